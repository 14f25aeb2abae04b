"""Opt-in: `serve` on a private PipeWire. Run it as `pw-jack pytest tests/live/rig_pipewire.py`."""

import os
import subprocess
from collections import Counter

import jack
import pytest

from agogic.cli import demo_score
from agogic.midi.song import note_messages
from support.jack_deck import Player, Recorder
from support.serving import Daemon, left_down, scale, strikes, struck_keys
from support.waiting import wait_until

FLAGS = ("--backend", "jack", "--input", "player:out", "--output", "recorder")
CONFIGURATION = """
context.properties = {
    core.daemon = true  core.name = pipewire-0  support.dbus = false
    default.clock.force-quantum = 1024  default.clock.quantum = 1024
}
context.spa-libs = { support.* = support/libspa-support }
context.modules = [
    { name = libpipewire-module-protocol-native } { name = libpipewire-module-access }
    { name = libpipewire-module-metadata } { name = libpipewire-module-client-node }
    { name = libpipewire-module-spa-node-factory } { name = libpipewire-module-link-factory }
]
context.objects = [{ factory = spa-node-factory
    args = { factory.name = support.node.driver  node.name = Dummy  priority.driver = 20000 } }]
"""


class PipeWire:
    def client(self, name):
        return jack.Client(name, no_start_server=True)


@pytest.fixture
def server(tmp_path, monkeypatch):
    assert "PipeWire" in jack.version_string(), "put pw-jack before pytest"
    for variable in ("PIPEWIRE_RUNTIME_DIR", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.delenv("PIPEWIRE_REMOTE", raising=False)
    (tmp_path / "rig.conf").write_text(CONFIGURATION)
    with subprocess.Popen(["pipewire", "-c", tmp_path / "rig.conf"]) as process:
        try:
            wait_until((tmp_path / "pipewire-0").exists, "PipeWire")
            yield PipeWire()
        finally:
            process.terminate()


def test_a_piece_is_performed_and_a_signal_leaves_nothing_sounding(server):
    music = note_messages(demo_score.notes())
    with (
        Player(server) as player,
        Recorder(server) as recorder,
        Daemon(*FLAGS, environment=os.environ) as daemon,
    ):
        recorder.wait_for_silence(player.play(music, lead_s=0.5) + 9.2)
        assert (struck_keys(recorder.heard), left_down(recorder.heard)) == (struck_keys(music), set())
        assert len({data[2] for _, data in strikes(recorder.heard)}) > 10
        player.play([(0.0, bytes.fromhex("902440"))])
        wait_until(lambda: left_down(recorder.heard), "the held note")
        daemon.process.terminate()
        assert (daemon.process.wait(30), left_down(recorder.heard)) == (0, set())
        assert daemon.logged("has gone") == []


def test_the_latency_is_declared_and_a_source_that_leaves_releases_only_its_own(server):
    with Player(server) as player, Recorder(server) as recorder, Daemon(*FLAGS, "--bypass"):
        listed = subprocess.check_output(["jack_lsp", "-l", "agogic:out"], text=True)
        assert "capture latency = [ 24000 24000 ]" in listed
        with Player(server, "second") as second:
            second.ports["out"].connect("agogic:in")
            player.play([(0.0, bytes.fromhex("903040"))], lead_s=0.5)
            second.play([(0.0, bytes.fromhex("903140"))], lead_s=0.5)
            wait_until(lambda: len(left_down(recorder.heard)) == 2, "the notes")
        wait_until(lambda: (0, 49) not in left_down(recorder.heard), "the release")
        recorder.wait_for(recorder.now_s + 0.5)
        assert left_down(recorder.heard) == {(0, 48)}


def test_bypass_is_exact_to_the_frame(server):
    with Player(server) as player, Recorder(server) as recorder, Daemon(*FLAGS, "--bypass"):
        recorder.wait_for_silence(player.play(scale(150, 0.0273), lead_s=0.5) + 4.8)
    assert [data for _, data in recorder.heard] == [data for _, data in player.sent]
    pairs = zip(player.sent, recorder.heard, strict=True)
    delays = Counter(round((heard_s - sent_s) * player.rate) for (sent_s, _), (heard_s, _) in pairs)
    assert delays[player.rate // 2] >= 0.99 * len(player.sent), delays

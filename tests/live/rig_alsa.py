"""Opt-in: `serve` on a real ALSA sequencer. alsa_vm.sh can lend one. See docs/testing.md."""

import signal
import time

import pytest
import rtmidi

from agogic.cli import demo_score
from agogic.midi.song import note_messages
from support.serving import Daemon, cpu_share, left_down, scale, strikes, struck_keys
from support.waiting import wait_until

pytestmark = pytest.mark.timeout(1500)

LATENCY_S = 2  # an emulated processor is slow
HELD = [(0.0, bytes.fromhex("902440")), (0.0, bytes.fromhex("b1407f"))]


class Keys:
    def __init__(self):
        self.port = rtmidi.MidiOut(rtmidi.API_LINUX_ALSA, "rig keys").open_virtual_port("out")

    def play(self, messages):
        zero_s = time.perf_counter()
        for time_s, data in messages:
            if (early_s := zero_s + time_s - time.perf_counter()) > 0:
                time.sleep(early_s)
            self.port.send_message(data)


class Synth:
    def __init__(self, name="rig synth", virtual=True):
        self.port = rtmidi.MidiIn(rtmidi.API_LINUX_ALSA, name, queue_size_limit=100_000)
        self.port.ignore_types(sysex=False, timing=False, active_sense=False)
        if virtual:
            self.port.open_virtual_port("in")
        self._heard, self._time_s = [], 0.0

    def heard(self):
        while event := self.port.get_message():
            self._time_s += event[1]
            self._heard.append((self._time_s, bytes(event[0])))
        return self._heard

    def assert_gets(self, keys, music):
        before = len(self.heard())
        keys.play(music)
        time.sleep(LATENCY_S + 1)
        wait_until(
            lambda: len(self.heard()) >= before + len(music) and not left_down(self.heard()), "the end"
        )
        heard = self.heard()[before:]
        assert struck_keys(heard) == struck_keys(music)
        return heard


@pytest.fixture(scope="module")
def keys():
    return Keys()


@pytest.fixture(scope="module")
def daemon(keys):
    flags = ("--backend", "alsa", "--name", "rig", "--input", "rig keys", "--output", "rig synth")
    with Daemon(*flags, "--latency-ms", 1000 * LATENCY_S, patience_s=1200) as daemon:
        yield daemon
    print("".join(daemon.lines))


def plug_in(daemon):
    connections = len(daemon.logged("connected to the output"))
    synth = Synth()
    daemon.wait_for_log("connected to the output", connections + 1)
    time.sleep(0.5)
    return synth


@pytest.fixture
def synth(daemon):
    synth = plug_in(daemon)
    yield synth
    synth.port.delete()


def test_a_piece_is_performed(keys, synth):
    heard = synth.assert_gets(keys, note_messages(demo_score.notes()))
    assert len({data[2] for _, data in strikes(heard)}) > 10


def test_a_burst_of_2000_events_is_carried_whole(keys, synth):
    synth.assert_gets(keys, [(0.0, data) for _, data in scale(1000, 1)])


def test_clock_and_sysex_pass_in_order(keys, synth):
    music = [(0.0, data) for data in (b"\xfa", b"\xf8", b"\xf0\x7d" + bytes(1000) + b"\xf7", b"\xfc")]
    assert [data for _, data in synth.assert_gets(keys, music)] == [data for _, data in music]


def test_a_synth_that_restarts_at_once_under_its_old_number_is_reconnected_and_reset(daemon, keys):
    synth = plug_in(daemon)
    keys.play(HELD)
    wait_until(lambda: left_down(synth.heard()) >= {(0, 36), (1, "pedal")}, "the held note")
    heard = synth.heard()
    synth.port.delete()
    returned = plug_in(daemon)
    wait_until(lambda: not left_down(heard + returned.heard()), "the reset")
    keys.play([(0.0, bytes.fromhex("802400")), (0.0, bytes.fromhex("b14000"))])
    returned.assert_gets(keys, scale(5, 0.1))
    returned.port.delete()


def test_connections_made_by_hand_are_looked_after():
    def connect(client):
        (index,) = [
            index for index, name in enumerate(client.get_ports()) if name.startswith(wanted[type(client)])
        ]
        client.open_port(index)
        time.sleep(3)  # until the daemon has seen it

    wanted = {rtmidi.MidiOut: "hand:in ", rtmidi.MidiIn: "hand:out "}
    flags = ("--backend", "alsa", "--name", "hand", "--bypass", "--clock-input", "absent")
    with Daemon(*flags, until="no clock input matches", patience_s=1200):
        synth, sources = (
            Synth("by hand", virtual=False),
            [rtmidi.MidiOut(rtmidi.API_LINUX_ALSA, name) for name in "AB"],
        )
        connect(synth.port)
        for number, source in enumerate(sources):
            connect(source)
            source.send_message([0x90, 48 + number, 64])
            wait_until(lambda number=number: (0, 48 + number) in left_down(synth.heard()), "the note")
        sources[1].close_port()
        wait_until(lambda: (0, 49) not in left_down(synth.heard()), "the release")
        time.sleep(2)
        assert left_down(synth.heard()) == {(0, 48)}
        assert struck_keys(synth.heard()) == {(0, 48): 1, (0, 49): 1}

        synth.port.close_port()
        sources[0].close_port()
        time.sleep(3)
        connect(synth.port)
        wait_until(lambda: not left_down(synth.heard()), "the reset")


def test_an_idle_daemon_sleeps(daemon, synth):
    share = cpu_share(daemon.processes, 20)
    print(f"idle: {share:.2%} of a processor")
    assert share < 0.5  # only that it does not spin


def test_a_signal_leaves_nothing_sounding(daemon, keys, synth):
    keys.play(HELD)
    wait_until(lambda: left_down(synth.heard()) >= {(0, 36), (1, "pedal")}, "the held note")
    daemon.process.send_signal(signal.SIGTERM)
    assert (daemon.process.wait(60), left_down(synth.heard())) == (0, set())

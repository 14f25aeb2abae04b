import signal
from operator import attrgetter

import pytest

from agogic.cli import demo_score
from agogic.midi.song import note_messages, read_song, write_song
from support.broker import Mosquitto
from support.jackd import RATE
from support.serving import left_down, run_agogic, scale, strikes, struck_keys

HELD = [(0.0, bytes.fromhex("903c40")), (0.0, bytes.fromhex("b1407f")), (0.0, bytes.fromhex("914340"))]


def frames(messages, zero_s=0.0):
    return [(round((time_s - zero_s) * RATE), data) for time_s, data in messages]


def test_a_score_comes_back_performed_while_mqtt_changes_temperature_and_model(studio, tmp_path):
    broker = studio.enter(Mosquitto(tmp_path))
    studio.serve("--mqtt", broker.url, "--temperature", 0)
    observer = studio.enter(broker.observer())
    observer.wait_for_state(temperature=0, model="piano")
    music = note_messages(note for note in demo_score.notes() if note.onset_s < 5)
    zero_s = studio.player.play(music)

    studio.player.wait_for(zero_s + 1)
    observer.publish("agogic/agogic/set/temperature", "0.9")
    observer.publish("agogic/agogic/set/model", "pop")
    observer.wait_for_state(temperature=0.9, model="pop")
    heard = studio.hear(zero_s + 5.7)

    assert (struck_keys(heard), left_down(heard)) == (struck_keys(music), set())
    pairs = zip(strikes(music), strikes(heard), strict=True)
    shifts_s = [heard_s - zero_s - 0.5 - sent_s for (sent_s, _), (heard_s, _) in pairs]
    assert 0.002 < max(map(abs, shifts_s)) <= 0.1
    for half in (strikes(heard)[:20], strikes(heard)[-20:]):
        assert len({data[2] for _, data in half}) > 5


def test_serve_plays_what_render_writes(studio, tmp_path):
    flat, rendered, live = (tmp_path / f"{name}.mid" for name in ("flat", "rendered", "live"))
    flags = ("--latency-ms", 500, "--seed", 7, "--meter", "2/4", "--temperature", 1)
    music = note_messages(demo_score.notes())
    write_song(flat, music, meter=demo_score.METER)
    assert run_agogic("render", flat, "-o", rendered, *flags).returncode == 0
    studio.serve(*flags)
    clock = [(0.0, b"\xfa")] + [(index / 48, b"\xf8") for index in range(48 * 10)]
    zero_s = studio.player.play(music, clock) + 0.5
    studio.player.client.set_freewheel(True)  # the same frames, sooner
    write_song(live, [(time_s - zero_s, data) for time_s, data in studio.hear(zero_s + 8.7)])
    studio.player.client.set_freewheel(False)

    by_key = attrgetter("pitch", "onset_s")
    expected, played = (sorted(read_song(path).notes(), key=by_key) for path in (rendered, live))
    differing = [
        (ours, theirs)
        for ours, theirs in zip(played, expected, strict=True)
        if abs(ours.velocity - theirs.velocity) > 1
        or max(abs(ours.onset_s - theirs.onset_s), abs(ours.end_s - theirs.end_s)) > 0.001
    ]
    assert len(differing) <= len(expected) / 100, differing
    assert len({note.velocity for note in played}) > 10


@pytest.mark.parametrize(
    ("flags", "latency_ms", "stop"),
    [(["--bypass"], 500, signal.SIGINT), (["--amount", 0], 25, signal.SIGTERM)],
)
def test_the_input_returns_to_the_frame_and_a_signal_leaves_nothing_sounding(studio, flags, latency_ms, stop):
    daemon = studio.serve(*flags, "--latency-ms", latency_ms)
    others = ["b00005", "c007", "e01040", "d033", "f8", "fc", "f20400", "903e00", "f07e7f0901f7", "b07b00"]
    music = scale(40, 0.0173) + [(0.7 + index / 99, bytes.fromhex(data)) for index, data in enumerate(others)]
    studio.recorder.wait_for(studio.player.play(music + [(0.9, data) for _, data in HELD]) + 1.5)
    assert frames(studio.recorder.heard, latency_ms / 1000) == frames(studio.player.sent)
    assert len(studio.player.sent) == len(music) + len(HELD)

    port_process = daemon.port_process
    daemon.process.send_signal(stop)
    if stop == signal.SIGTERM:  # systemd sends it to both
        port_process.send_signal(stop)
    assert daemon.process.wait(30) == 0
    assert left_down(studio.hear(studio.recorder.now_s + 0.1)) == set()
    assert not port_process.is_running()
    assert daemon.logged("error") == []


def test_notes_pass_while_the_engine_compiles_and_a_signal_does_not_wait_for_it(studio, tmp_path):
    daemon = studio.serve("--latency-ms", 50, until="connected to the input", NUMBA_CACHE_DIR=str(tmp_path))
    studio.recorder.waits_for = None
    studio.recorder.wait_for(studio.player.play(scale(4, 0.02) + [(0.1, data) for _, data in HELD]) + 0.2)
    assert frames(studio.recorder.heard, 0.05) == frames(studio.player.sent)
    daemon.process.send_signal(signal.SIGINT)
    daemon.wait_for_log("stopped before the engine was ready")
    assert daemon.process.wait(2) == 0
    assert left_down(studio.hear(studio.recorder.now_s + 0.1)) == set()
    assert daemon.logged("error") == daemon.logged("warning") == []


def test_a_flood_loses_no_note(studio):
    studio.serve()
    music = sorted(
        message for channel in range(16) for message in scale(500, 0.002, channel)
    )  # 16,000 a second
    heard = studio.hear(studio.player.play(music) + 2)
    assert (struck_keys(heard), left_down(heard)) == (struck_keys(music), set())


def test_what_cannot_work_is_refused_in_one_line(studio):
    def refusal(*flags, status=2, **environment):
        run = run_agogic("serve", *flags, environment=studio.server.environment | environment)
        (line,) = run.stderr.splitlines()
        assert run.returncode == status
        return line

    assert "--latency-ms 22 or more" in refusal("--latency-ms", 21)
    assert "agogic render" in refusal("--rubato", "free")
    assert "agogic render" in refusal("--retake", "1-4:2")
    assert "did you mean 'piano'" in refusal("--model", "pian")
    assert "another --name" in refusal("--name", "player", status=1)
    assert "start jackd" in refusal("--backend", "jack", status=1, JACK_DEFAULT_SERVER="agogic-test-absent")


def test_ports_lists_what_there_is(studio):
    listed = run_agogic("ports", "--backend", "jack", environment=studio.server.environment).stdout.split()
    assert listed[listed.index("--input") + 1 :][:2] == ["player:out", "player:clock"]
    assert listed[listed.index("--output") + 1 :] == ["recorder:in"]


def test_an_export_faster_than_real_time_is_still_performed(studio):
    daemon, music = studio.serve(), scale(300, 0.1)
    studio.recorder.waits_for = None
    zero_s = studio.player.play(music, lead_s=60)
    studio.player.client.set_freewheel(True)
    heard = studio.hear(zero_s + 31)
    studio.player.client.set_freewheel(False)
    assert (struck_keys(heard), left_down(heard)) == (struck_keys(music), set())
    daemon.process.terminate()
    daemon.wait_for_log("300 of them shaped; 0 messages went out plain")

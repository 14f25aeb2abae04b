import os
import shutil

from agogic.cli import demo_score
from agogic.midi.song import read_song
from support.broker import Mosquitto, free_port
from support.serving import run_agogic


def findings(run):
    return {line.split()[1]: line for line in run.stdout.splitlines()[:-2]}


def test_the_demo_performs_the_rondo_without_torch(tmp_path):
    run = run_agogic(
        "demo", "-o", tmp_path / "new", environment=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert (run.returncode, "numba" in imported, "torch" in imported) == (0, True, False), run.stderr[-2000:]
    flat, performed = (read_song(tmp_path / "new" / f"{name}.mid").notes() for name in ("flat", "performed"))
    assert [note.pitch for note in flat[:6]] == [71, 69, 68, 69, 57, 72]
    assert sorted(note.pitch for note in performed) == sorted(note.pitch for note in demo_score.notes())
    velocities = {note.velocity for note in performed}
    assert len(velocities) > 10
    assert f"{min(velocities)} to {max(velocities)}" in run.stdout
    assert (tmp_path / "new" / "comparison.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "new" / "performed.wav").exists() == ("listen to both" in run.stdout)
    band = [read_song(tmp_path / "new" / f"band-{name}.mid").notes() for name in ("flat", "performed")]
    written, played = (sorted((note.channel, note.pitch) for note in notes) for notes in band)
    assert (written, {channel for channel, _ in played}) == (played, set(demo_score.BAND_NAMES))
    assert len({note.velocity for note in band[1]}) > 2 * len({note.velocity for note in band[0]})
    assert ("saxophone" in run.stdout, run.stdout.count("not for commercial use")) == (True, 1)
    assert shutil.which("fluidsynth") or "install it" in run.stdout


def test_both_hands_of_the_rondo_fill_their_bars():
    ends_s = [note.end_s for note in demo_score.notes()]
    assert ends_s.count(max(ends_s)) == 2
    assert max(ends_s) == 17 * demo_score.QUARTER_S


def test_the_doctor_passes_a_working_studio_and_gives_the_track_delay(studio, tmp_path):
    with Mosquitto(tmp_path) as broker:
        run = run_agogic(
            "doctor", "--mqtt", broker.url, "--latency-ms", 120, environment=studio.server.environment
        )
    found = findings(run)
    assert (run.returncode, [*found]) == (
        0,
        ["MIDI", "priority", "broker", "models", "plug-in", "jitter", "engine"],
    ), run
    assert "jack, with 2 inputs and 1 outputs" in found["MIDI"]
    assert run.stdout.endswith("-120 ms\n")
    assert studio.recorder.heard == []


def test_the_doctor_names_each_thing_that_fails():
    flags = ("--backend", "jack", "--mqtt", f"mqtt://127.0.0.1:{free_port()}", "--model", "pianno")
    run = run_agogic("doctor", *flags, environment=os.environ | {"JACK_DEFAULT_SERVER": "agogic-test-absent"})
    failed = [subject for subject, line in findings(run).items() if line.startswith("FAIL")]
    assert (run.returncode, failed) == (1, ["MIDI", "broker", "models"])

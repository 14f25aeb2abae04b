import json
import subprocess
import sys

import mido
import pytest

from support.scores import bars, score


def agogic(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "agogic", *map(str, arguments)], capture_output=True, text=True
    )


def test_a_composed_piece_is_analyzed_as_asked_for(tmp_path):
    path = tmp_path / "new" / "piece.mid"
    made = agogic(
        "compose", "--key", "f#m", "--bars", 8, "--meter", "3/4", "--tempo", 120, "--seed", 1, "-o", path
    )
    assert made.returncode == 0
    file = mido.MidiFile(path)
    assert file.length == pytest.approx(12)
    assert [message.key for message in file if message.type == "key_signature"] == ["F#m"]

    chart = json.loads(agogic("analyze", path, "--json").stdout)
    assert chart["key"] == "F# minor"
    assert len(chart["chords"]) == 8
    assert chart["chords"][6] == {
        "bar": 7,
        "start_s": 9,
        "key": "F# minor",
        "chord": "C#",
        "beats": ["C#"] * 3,
    }
    lines = agogic("analyze", path, "--meter", "6/4").stdout.splitlines()
    assert (lines[0], lines[-1].split()) == ("Key: F# minor", ["4", "C#", "F#m"])


def test_a_score_is_analyzed(tmp_path):
    (tmp_path / "tune.xml").write_text(score(bars("G3+B3+D4:4 | C4+E4+G4:4 | D4+F#4+A4:4 | G3+B3+D4:4")))
    chart = json.loads(agogic("analyze", tmp_path / "tune.xml", "--json").stdout)
    assert (chart["key"], [bar["chord"] for bar in chart["chords"]]) == ("G major", ["G", "C", "D", "G"])


def test_compose_replaces_its_own_piece_and_no_other(tmp_path):
    (mine := tmp_path / "mine.mid").write_bytes(b"a life's work")
    assert (agogic("compose", "-o", mine).returncode, mine.read_bytes()) == (2, b"a life's work")
    assert [agogic("compose", "-o", mine, *flags).returncode for flags in (["--overwrite"], [])] == [0, 0]


@pytest.mark.parametrize("name", ["flat.mid", "performed.mid", "comparison.png", "flat.wav", "band-flat.mid"])
def test_the_demo_neither_replaces_nor_deletes_a_users_file(tmp_path, name):
    (tmp_path / name).write_text("mine")
    result = agogic("demo", "-o", tmp_path)
    assert (result.returncode, "--overwrite" in result.stderr) == (2, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_the_printed_seed_repeats_a_piece_and_another_does_not(tmp_path):
    first, again, other = (tmp_path / f"{name}.mid" for name in "abc")
    seed = int(agogic("compose", "-o", first).stderr.split()[-1])
    agogic("compose", "--seed", seed, "-o", again)
    agogic("compose", "--seed", seed + 1, "-o", other)
    assert first.read_bytes() == again.read_bytes() != other.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["compose", "--key", "H dorian", "-o"], "not a major or minor key"),
        (["compose", "--bars", "0", "-o"], "--bars"),
        (["analyze"], "cannot read"),
        (["analyze", "--meter", "waltz"], "meter"),
    ],
)
def test_a_bad_request_gets_one_line_and_no_file(tmp_path, arguments, cause):
    result = agogic(*arguments, tmp_path / "piece.mid")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert cause in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "cause"), [("pieces/", "names no file"), ("piece.wav", "would hold MIDI")])
def test_a_piece_is_not_written_under_the_name_of_a_folder_or_a_sound(tmp_path, name, cause):
    result = agogic("compose", "-o", f"{tmp_path}/{name}")
    assert (result.returncode, cause in result.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_a_folder_that_cannot_be_made_is_named_with_a_remedy(tmp_path):
    (tmp_path / "file").touch()
    result = agogic("demo", "-o", tmp_path / "file" / "demo")
    assert result.returncode == 1
    assert result.stderr.endswith("demo: Not a directory; check the path and its permissions\n")

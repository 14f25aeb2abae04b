import gc
import multiprocessing
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from agogic.cli.main import main
from agogic.cli.progress import reporting
from agogic.midi.smf import decode
from agogic.midi.song import read_song
from agogic.system import workers
from support.audio import why_no_audio
from support.scores import bars, score
from support.smf_bytes import NOTE, SLIPS, smf, two_hands

MANUAL = Path(__file__).parents[2] / "docs" / "files.md"
EXAMPLES = re.findall(r"^agogic render (.*)$", MANUAL.read_text(), re.MULTILINE)


@pytest.fixture
def render(tmp_path, monkeypatch, capsys):
    """Runs the command beside flat.mid and scores/, and returns its status, output and lines of errors."""
    monkeypatch.chdir(tmp_path)
    Path("scores/sub").mkdir(parents=True)
    for name in ("flat.mid", "scores/sub/flat.MID"):
        Path(name).write_bytes(two_hands())

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["agogic", "render", *shlex.split(arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        return stopped.value.code or 0, out, err.splitlines()

    # The command tunes the collector for a process of its own.
    thresholds = gc.get_threshold()
    yield run
    gc.unfreeze()
    gc.set_threshold(*thresholds)


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_manuals_examples_write_what_they_say(render, example):
    if "--audio" in example and why_no_audio():
        pytest.skip(why_no_audio())
    status, out, errors = render(example)
    assert (status, errors) == (0, [])
    written = re.findall(r"^[\w/\\-]+\.\w+", out, re.MULTILINE)
    assert len(written) == (3 if re.search("--takes|--plot|--compare", example) else 1)
    assert all(Path(name).stat().st_size > 100 for name in written)


def test_takes_differ_and_the_printed_seed_gives_one_again(render):
    _, out, _ = render("flat.mid -o take.mid --takes 2")
    render(f"flat.mid -o again/ --seed {out.split()[-1]}")
    first, second, again = (
        Path(name).read_bytes() for name in ("take-1.mid", "take-2.mid", "again/flat.mid")
    )
    assert first != second == again


@pytest.mark.unportable  # a link, and a name with a line break
def test_in_a_folder_a_bad_file_stops_nothing_and_changes_no_other_result(render):
    Path("scores/a.mid").write_bytes(smf(NOTE))
    Path("scores/bad\n.mid").write_text("not MIDI")
    Path("scores/gone.mid").symlink_to("nowhere")
    status, out, errors = render("scores -o out --seed 1")
    assert (status, out.splitlines()[-1]) == (2, "Rendered 2 of 4 files")
    assert ["bad\\n.mid: not a MIDI file" in errors[0], "cannot read" in errors[1], len(errors)] == [
        True,
        True,
        2,
    ]
    render("flat.mid -o alone.mid --seed 1")
    assert Path("out/sub/flat.MID").read_bytes() == Path("alone.mid").read_bytes()


def test_a_slip_is_one_warning_however_many_takes(render):
    Path("odd.mid").write_bytes(SLIPS["eight sharps"][0])
    warning = "agogic: warning: odd.mid: rendered despite an odd key signature"
    assert render("odd.mid -o out.mid --takes 2 -q") == (0, "", [warning])


def test_only_the_flag_makes_it_play_as_live(render):
    for name, flags in (("default", ""), ("profile", "--profile live"), ("flag", "--latency-ms 10")):
        render(f"flat.mid -o {name}.mid --temperature 0 {flags}")
    default, flag = Path("default.mid").read_bytes(), Path("flag.mid").read_bytes()
    assert default != flag != Path("profile.mid").read_bytes()


def test_the_sound_alone_can_be_kept(render):
    if why_no_audio():
        pytest.skip(why_no_audio())
    assert render(f"flat.mid -o {os.devnull} --audio out.wav -q") == (0, "", [])
    assert Path("out.wav").stat().st_size > 10_000


def test_the_input_is_replaced_when_asked(render):
    assert render("flat.mid -o flat.mid --overwrite")[0] == 0
    assert Path("flat.mid").read_bytes() != two_hands()
    assert render("scores/sub/flat.MID -o flat.mid")[0] == 2, "it is now the only copy of the piece"


@pytest.mark.parametrize(
    ("arguments", "precious"),
    [
        ("flat.mid -o song.als", "song.als"),
        ("flat.mid -o mine.mid", "mine.mid"),
        ("flat.mid -o take.mid --takes 2", "take-2.mid"),
        ("flat.mid -o out.mid --plot photo.png", "photo.png"),
        ("flat.mid -o out.mid --audio mix.wav", "mix.wav"),
        ("flat.mid -o out.mid --audio mix.wav --compare", "mix-before.wav"),
        ("scores -o scores/bach", "scores/bach/sub/flat.MID"),
    ],
)
def test_a_users_file_is_never_replaced_unasked(render, arguments, precious):
    Path(precious).parent.mkdir(parents=True, exist_ok=True)
    Path(precious).write_bytes(smf(NOTE))
    before = set(Path().rglob("*"))
    status, _, (line,) = render(arguments)
    assert (status, str(Path(precious)) in line, "--overwrite" in line) == (2, True, True)
    assert (Path(precious).read_bytes(), set(Path().rglob("*"))) == (smf(NOTE), before)


def test_an_output_is_replaced_until_it_is_edited_or_is_the_input(render):
    assert [render("flat.mid -o out.mid --plot out.svg")[0] for _ in range(2)] == [0, 0]
    assert render("out.mid -o out.mid")[0] == 2
    Path("out.mid").write_bytes(smf(NOTE))
    assert render("flat.mid -o out.mid")[0] == 2
    assert [render(f"flat.mid -o out.mid {flag}")[0] for flag in ("--overwrite", "")] == [0, 0]


def test_a_non_commercial_model_is_named_once_a_run_with_a_profile_that_has_none(render):
    Path("scores/a.mid").write_bytes(two_hands())
    (notice,) = [line for line in render("scores -o out")[1].splitlines() if "commercial" in line]
    assert notice.startswith("The model piano is CC BY-NC-SA 4.0: not for commercial use")
    status, out, _ = render(f"flat.mid -o open.mid {re.search(r'--profile [a-z]+', notice)[0]}")
    assert (status, len(out.splitlines())) == (0, 1)


def test_the_plan_has_a_row_a_player_for_each_file_and_writes_nothing(render):
    names = ["<part-name>Flute \u202e</part-name>", "<part-name>Piano</part-name>"]
    Path("scores/duo.xml").write_text(score(bars("C5"), bars("C4"), listed=names), encoding="utf-8")
    Path("scores/bad.mid").write_text("not MIDI")
    before = set(Path().rglob("*"))
    status, out, (error,) = render("scores --plan")
    title, headings, flute, piano = out.split("\n\n")[0].splitlines()
    assert (status, "bad.mid" in error, set(Path().rglob("*"))) == (2, True, before)
    assert (title, headings.split()[:3]) == (f"{Path('scores/duo.xml')}:", ["channels", "tracks", "family"])
    assert ("2 Flute \\u202e" in flute, piano.index("CC BY-NC-SA")) == (True, headings.index("licence"))


def test_amount_0_adds_no_event_and_can_be_run_twice(render):
    assert [render("flat.mid -o out.mid --amount 0")[0] for _ in range(2)] == [0, 0]
    assert decode(Path("out.mid").read_bytes()) == decode(two_hands())


def test_the_help_shows_spans_as_they_are_typed(render):
    words = " ".join(render("--help")[1].split())
    assert "such as 30-45, or 0- for all" in words
    assert "[default: 30]" not in words


def test_a_span_past_the_end_is_refused(render):
    status, _, (line,) = render("flat.mid -o out.mid --plot out.png --plot-span 1e308-")
    assert (status, "the music ends at" in line, Path("out.png").exists()) == (2, True, False)


def test_a_score_is_performed_into_a_folder_under_a_midi_name(render):
    Path("tune.musicxml").write_text(score(bars("C4 D4 E4 F4 | G4 A4 B4 C5 | B4 A4 G4 F4")))
    assert render("tune.musicxml -o played/ -q") == (0, "", [])
    notes = read_song(Path("played/tune.mid")).notes()
    assert [note.pitch for note in notes[:3]] == [60, 62, 64]
    assert len({note.velocity for note in notes}) > 2


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_give_the_bytes_and_the_lines_that_one_core_gives(render, monkeypatch, method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {method}")
    monkeypatch.setattr(workers, "START_METHOD", method)
    for name, data in (("a", two_hands(60)), ("b", b"not MIDI"), ("c", SLIPS["eight sharps"][0])):
        Path(f"scores/{name}.mid").write_bytes(data)
    runs = []
    for jobs in (1, 2):
        result = render(f"scores -o out --seed 1 --takes 2 --jobs {jobs}")
        runs.append((result, {path: path.read_bytes() for path in Path("out").rglob("*.*")}))
        shutil.rmtree("out")
    assert runs[0] == runs[1]
    assert (len(runs[0][0][2]), len(runs[0][1]), multiprocessing.active_children()) == (2, 6, [])


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("absent.mid -o out.mid", 2, "cannot read absent.mid"),
        ("flat.mid", 2, "Missing option '-o'"),
        ("flat.mid -o .", 2, "--overwrite"),
        ("flat.mid -o out.WAV", 2, "--audio"),
        ("flat.mid -o out.png", 2, "--plot"),
        ("flat.mid other.mid -o out", 2, "(other.mid). See"),
        ("flat.mid -o out.mid --takes 2 --temperature 0", 2, "all be the same"),
        ("flat.mid -o out.mid --plot out.png --plot-span 9-3", 2, "30-45"),
        ("flat.mid -o out.mid --audio out.wav --soundfont flat.mid", 2, "not a SoundFont"),
        ("scores -o out --model pianno", 2, "piano"),
        ("flat.mid -o flat.mid/out.mid", 1, "cannot write"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(render, arguments, status, cause):
    got, out, (line,) = render(arguments)
    assert (got, out, cause in line) == (status, "", True)
    assert (sorted(os.listdir()), Path("flat.mid").read_bytes()) == (["flat.mid", "scores"], two_hands())


@pytest.mark.unportable
def test_long_work_shows_progress_on_a_terminal_with_names_as_they_are(monkeypatch):
    screen, terminal = os.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with open(screen, "rb", buffering=0) as shown, open(terminal, "w") as stderr:
        monkeypatch.setattr(sys, "stderr", stderr)
        with reporting() as report:
            report.progress("[/red].mid", 0.5, lengthy=True)
        text = ""
        while "[/red].mid" not in text:
            text += shown.read(4096).decode(errors="replace")
    assert "50%" in text

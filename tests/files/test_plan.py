from pathlib import Path

import pytest

from agogic.errors import InputError
from agogic.files.plan import Outputs, plan_jobs
from agogic.system.outputs import Writer


@pytest.fixture(autouse=True)
def _songs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.mid", "B.MIDI", "sub/a.Kar", "._a.mid", ".trash/c.mid", "notes.txt", "out/a.mid"):
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).touch()


def planned(source, *outputs, overwrite=False, takes=1):
    jobs = plan_jobs(Path(source), Outputs(*map(Path, outputs)), Writer("render", overwrite), takes)
    return [str(path) for job in jobs for take in job.takes for path in take.paths()]


def test_a_folder_keeps_names_and_subfolders_and_leaves_out_its_own_output():
    assert planned("in", "in/out") == ["in/out/B.MIDI", "in/out/a.mid", "in/out/sub/a.Kar"]


def test_a_file_goes_into_a_folder_under_its_own_name():
    assert planned("in/a.mid", "in/sub", "in/sub") == ["in/sub/a.mid", "in/sub/a.mid.png"]


def test_a_score_gets_a_midi_name_but_not_its_exports_and_other_xml_is_left_out():
    for name in ("A.musicxml", "c.mxl", "d.xml"):
        Path("in", name).write_text("<score-partwise>")
    Path("in/project.xml").write_text("<project/>")
    Path("in/empty.xml").touch()
    names = [Path(path).name for path in planned("in", "in/out")]
    assert names == ["A.musicxml.mid", "B.MIDI", "a.mid", "c.mid", "d.mid", "a.Kar"]


def test_takes_are_numbered_so_that_they_sort():
    assert planned("in/a.mid", "x.mid", "x.png", takes=10)[:3] == ["x-01.mid", "x-01.png", "x-02.mid"]


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_the_input_is_not_overwritten_through_a_link_unless_asked(link):
    link(Path("link.mid"), Path("in/a.mid"))
    with pytest.raises(InputError, match="--overwrite"):
        planned("in/a.mid", "link.mid")
    assert planned("in/a.mid", "link.mid", overwrite=True) == ["link.mid"]


def test_a_folder_is_not_overwritten_through_a_link():
    Path("link").symlink_to("in")
    with pytest.raises(InputError, match="--overwrite"):
        planned("in", "link")


def test_the_input_is_not_overwritten_by_way_of_a_folder_that_does_not_exist_yet():
    with pytest.raises(InputError, match="--overwrite"):
        planned("in/a.mid", "in/new/../a.mid")


def test_one_input_never_replaces_another():
    Path("in/a-2.mid").touch()
    with pytest.raises(InputError, match=r"a-2\.mid is one of the input files"):
        planned("in", "in", takes=2, overwrite=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("in", "one.mid"), "is a folder"),
        (("in", "out", "one.png"), "is a folder"),
        (("in/a.mid", "x.png", "x.png"), "would hold MIDI"),
        (("in/a.mid", "x.musicxml"), "not a score"),
        (("in/a.mid", "x.mid", "x.bmp"), "picture format"),
        (("in/a.mid", "x.mid", "x.png", "x.mp3"), "only WAV"),
    ],
)
def test_outputs_that_cannot_be_meant_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        planned(*arguments)


def test_two_outputs_that_are_one_file_are_refused():
    Path("x.png").symlink_to("x.mid")
    with pytest.raises(InputError, match="written twice"):
        planned("in/a.mid", "x.mid", "x.png")


def test_a_folder_without_midi_files_is_refused():
    Path("empty").mkdir()
    with pytest.raises(InputError, match="no MIDI files"):
        planned("empty", "out")

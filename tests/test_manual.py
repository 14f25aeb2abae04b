"""The examples of the README and the manual do what they say, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from agogic.cli import demo_score
from agogic.midi.song import note_messages, read_song, write_song
from support.corpora import drum_notes, write_take
from support.serving import run_agogic

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def example(page, heading):
    """The first block of code under a heading."""
    section = (ROOT / page).read_text(encoding="utf-8").split(f"\n## {heading}\n")[1]
    return re.search(r"```\w+\n(.*?)```", section, re.S)[1]


def run(line):
    """What a terminal would show."""
    program, *arguments = shlex.split(line, comments=True)
    result = run_agogic(*arguments)
    assert (program, result.returncode) == ("agogic", 0), result.stderr
    return result.stderr + result.stdout


def notes(name):
    return read_song(Path(name)).notes()


def is_a_performance_of(flat, played):
    pitches = [sorted(note.pitch for note in notes(name)) for name in (flat, played)]
    return pitches[0] == pitches[1] and len({note.velocity for note in notes(played)}) > 5


def test_the_readmes_first_examples():
    flat = Path("agogic-demo/flat.mid")
    write_song(
        flat, note_messages(demo_score.notes()), quarter_s=demo_score.QUARTER_S, meter=demo_score.METER
    )
    shown = "".join(map(run, example("README.md", "Use").splitlines()))
    performances = ["played.mid", "free-1.mid", "free-2.mid", "free-3.mid"]
    assert all(is_a_performance_of(flat, name) for name in performances)
    assert len({Path(name).read_bytes() for name in performances}) == len(performances)
    assert Path("played.png").read_bytes().startswith(b"\x89PNG")
    assert all(licence in shown for licence in ("CC BY-NC-SA 4.0", "CC BY 4.0", "MIT"))


def test_the_adapted_kit_of_the_example_is_the_one_that_plays():
    for seed in range(3):
        write_take(Path(f"takes/take {seed}.mid"), drum_notes(seed, bars=20, accent=-20))
    write_take(Path("beat.mid"), [note._replace(velocity=80) for note in drum_notes(9, spread_s=0)])
    seed = "".join(map(run, example("docs/models.md", "Your own touch").splitlines())).split()[-1]
    run(f"agogic render beat.mid -o shipped.mid --seed {seed}")
    assert is_a_performance_of("beat.mid", "played.mid")
    assert notes("played.mid") != notes("shipped.mid")


def test_the_analysis_example_prints_what_the_page_shows():
    transcript = example("docs/harmony.md", "Analyze a file")
    lines = re.findall(r"^\$ (.*)$", transcript, re.MULTILINE)
    assert "".join(f"$ {line}\n{run(line)}" for line in lines) == transcript


def test_the_composed_example_is_performed():
    for line in example("docs/harmony.md", "Compose a piece").splitlines():
        run(line)
    assert is_a_performance_of("piece.mid", "played.mid")


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    def resolves(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [link for link in links if not resolves(link)] == []

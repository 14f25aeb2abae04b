"""A licence is told from what the files hold, and is never dropped."""

import pytest

from agogic.predictive.catalog import load_model
from agogic.predictive.manifest import About
from agogic.training.corpora import provenance
from agogic.training.corpora.reading import read_corpora
from support.commands import agogic
from support.corpora import keyboard_notes, keyboard_score, write_aligned, write_match, write_take

NON_COMMERCIAL = "CC BY-NC-SA 4.0"


def licences(*paths):
    return [source.licence for source in read_corpora(paths).sources]


@pytest.fixture
def published(monkeypatch):
    """The score of seed 0 stands for one of (n)ASAP's, whose files may not be kept here."""
    notes = [(f"n{number}", pitch) for number, (_, _, pitch) in enumerate(keyboard_score(0))]
    monkeypatch.setattr(provenance, "NASAP_SCORES", {provenance.score_digest(notes)})


def test_a_published_score_is_known_under_any_name_and_line_ending(tmp_path, published):
    path = write_match(tmp_path / "mine" / "take.match", keyboard_score(0), keyboard_notes(0))
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert licences(path) == [NON_COMMERCIAL]


def test_a_folders_name_gives_no_licence(tmp_path):
    assert licences(write_aligned(tmp_path / "asap-batik", [1])) == ["unknown"]


def test_batiks_playing_is_known_by_its_header(tmp_path):
    path = write_match(tmp_path / "sonata.match", keyboard_score(1), keyboard_notes(1))
    path.write_text("info(performer,Roland Batik).\n" + path.read_text())
    assert read_corpora([path]).sources == [provenance.BATIK]


def test_giantmidi_needs_both_its_notice_and_its_transcribers_files(tmp_path):
    own = write_take(tmp_path / "own.mid", keyboard_notes(0))
    transcribed = bytearray(own.read_bytes())
    transcribed[9], transcribed[11], transcribed[12:14] = 1, 2, (384).to_bytes(2)
    (folder := tmp_path / "folder").mkdir()
    (folder / "0.mid").write_bytes(transcribed)
    takes = [folder / "0.mid"]
    assert provenance.of_takes(takes, provenance.notices_in(folder)) == [provenance.UNRECOGNISED]
    (folder / "LICENSE.md").write_text("A selection from GiantMIDI-Piano.")
    notices = provenance.notices_in(folder)
    assert provenance.of_takes(takes, notices) == [provenance.GIANTMIDI]
    assert provenance.of_takes([*takes, own], notices) == [provenance.GIANTMIDI, provenance.UNRECOGNISED]


@pytest.mark.parametrize(("flags", "own"), [((), "unknown"), (("--licence", "CC0"), "CC0")])
def test_a_given_licence_replaces_only_the_unknown_one(tmp_path, published, flags, own):
    corpus = write_aligned(tmp_path / "mixed", [0, 1])
    warnings = agogic("train", corpus, "-o", tmp_path / "model", "--kind", "linear", *flags).stderr
    about = load_model(str(tmp_path / "model")).manifest.about
    assert about.licence == f"{NON_COMMERCIAL} and {own}"
    assert about.non_commercial
    assert about.licence_unknown == ("--licence states it" in warnings) == (not flags)


def test_an_adapted_model_keeps_its_bases_licence(tmp_path):
    take = write_take(tmp_path / "take.mid", keyboard_notes(0))
    agogic("adapt", "piano", take, "-o", tmp_path / "mine", "--licence", "MIT")
    assert load_model(str(tmp_path / "mine")).manifest.about.licence == f"{NON_COMMERCIAL} and MIT"


@pytest.mark.parametrize(
    ("licence", "non_commercial", "unknown"),
    [
        *((each, True, False) for each in (NON_COMMERCIAL, "MIT and cc-by-nc-4.0", "PolyForm Noncommercial")),
        *((each, False, False) for each in ("CC BY 4.0", "ODbL 1.0", "Acme Inc. licence", "NCSA")),
        *((each, False, True) for each in ("", "MIT and unknown")),
    ],
)
def test_a_licence_says_whether_it_allows_paid_work(licence, non_commercial, unknown):
    about = About(licence=licence)
    assert (about.non_commercial, about.licence_unknown) == (non_commercial, unknown)

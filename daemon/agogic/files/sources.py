"""The files that can be played: MIDI files and MusicXML scores."""

from pathlib import Path

from agogic.midi import smf

SCORE_SUFFIXES = frozenset({".musicxml", ".xml", ".mxl"})
SUFFIXES = smf.SUFFIXES | SCORE_SUFFIXES


def is_score(path: Path) -> bool:
    return path.suffix.lower() in SCORE_SUFFIXES


def is_source(path: Path) -> bool:
    """Whether a file in a folder is meant to be played. Many programs keep other things in .xml files."""
    if path.suffix.lower() != ".xml":
        return path.suffix.lower() in SUFFIXES
    from agogic.files.musicxml.document import opens_as_score

    return opens_as_score(path)


def read_source(path: Path) -> smf.MidiFile:
    """Raises InputError, naming `path`, for what cannot be played."""
    if not is_score(path):
        return smf.read_file(path)
    from agogic.files.musicxml.reader import read_score

    return read_score(path)

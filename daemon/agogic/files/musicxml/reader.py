"""MusicXML files, for the rest of agogic."""

from pathlib import Path

from agogic.errors import InputError, located
from agogic.files.musicxml.document import LARGEST_SCORE_BYTES, parse_document
from agogic.files.musicxml.export import export
from agogic.files.musicxml.marking import mark_notes
from agogic.files.musicxml.notation import WrittenScore
from agogic.files.musicxml.score import read_written
from agogic.files.musicxml.ties import join_ties
from agogic.midi.marks import Marks
from agogic.midi.smf import MidiFile
from agogic.system.collector import collector_paused


@collector_paused()
def read_score(path: Path) -> MidiFile:
    """The score as a notation program would export it, with each note's marks beside it."""
    score = _read(path)
    with located(path):
        return export(score)


@collector_paused()
def marks_by_id(path: Path) -> dict[str, Marks]:
    """What rendering the score gives each note that has an `id`, on every pass of a repeat."""
    parts = _read(path).parts
    for part in parts:
        join_ties(part.notes)
    return {note.id: note.marks for part in parts for note in part.notes if note.id}


def _read(path: Path) -> WrittenScore:
    try:
        with path.open("rb") as stream:
            data = stream.read(LARGEST_SCORE_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror}; check the name and its permissions"
        ) from error
    with located(path):
        score = read_written(parse_document(data))
    mark_notes(score)
    return score

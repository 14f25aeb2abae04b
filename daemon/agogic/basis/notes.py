"""The table of notes that kernels read, and how much of it they may see."""

from agogic.basis.family import CHORD_WINDOW_S, Indices, Table
from agogic.system.compiled import compiled

ONSET = 0  # seconds; all notes of a chord have its first onset
PITCH = 1
END = 2  # the note-off's time; infinite until it comes
HORIZON = 3  # the last moment of input that may be used to describe this note
# The fields of `Place`. BAR_QUARTERS is 0 where the metre is unknown.
QUARTERS, BAR, BAR_PHASE, BAR_QUARTERS, BEAT_QUARTERS = 4, 5, 6, 7, 8
TOP, BOTTOM = 9, 10  # the highest and lowest pitch of the note's chord
COLUMNS = 11

HISTORY_CHORDS = AHEAD_CHORDS = 48  # these bound the cost of a note, however dense the music


@compiled
def chord_is_seen(notes: Table, bounds: Indices, chord: int, horizon_s: float) -> bool:
    """Whether a later chord exists and was complete by the horizon."""
    return chord < len(bounds) - 1 and notes[bounds[chord], ONSET] + CHORD_WINDOW_S <= horizon_s


@compiled
def seen_end(notes: Table, row: int, horizon_s: float) -> float:
    """A note's end, or the horizon if it is still held then."""
    end_s: float = notes[row, END]
    return min(end_s, horizon_s)

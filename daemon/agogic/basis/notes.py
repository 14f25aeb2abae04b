"""The table of notes that kernels read, and how much of it they may see."""

from agogic.basis.family import CHORD_WINDOW_S, Indices, Table
from agogic.midi.marks import Marks
from agogic.system.compiled import inlined

# What `Score.add` and `Score.extend` are given. All notes of a chord have its first onset. END is the
# note-off's time, and infinite until that comes.
ONSET, PITCH, END, VELOCITY = range(4)
MARKS = 4  # the first of the fields of `Marks`
# What `Score.describe` is given. HORIZON is the last moment of input that may be used to describe the note.
HORIZON = MARKS + len(Marks._fields)
# The fields of `Place`. BAR_QUARTERS is 0 where the metre is unknown.
QUARTERS, BAR, BAR_PHASE, BAR_QUARTERS, BEAT_QUARTERS = range(HORIZON + 1, HORIZON + 6)
# Seconds to the piece's last onset, and to the last one before its next long rest. NaN unless in a file.
TO_END, TO_REST = range(HORIZON + 6, HORIZON + 8)
TOP, BOTTOM, COLUMNS = range(HORIZON + 8, HORIZON + 11)  # the highest and lowest pitch of the note's chord

HISTORY_CHORDS = AHEAD_CHORDS = 48  # these bound the cost of a note, however dense the music


@inlined
def chord_is_seen(notes: Table, bounds: Indices, chord: int, horizon_s: float) -> bool:
    """Whether a later chord exists and was complete by the horizon."""
    return chord < len(bounds) - 1 and notes[bounds[chord], ONSET] + CHORD_WINDOW_S <= horizon_s


@inlined
def seen_end(notes: Table, row: int, horizon_s: float) -> float:
    """A note's end, or the horizon if it is still held then."""
    end_s: float = notes[row, END]
    return min(end_s, horizon_s)

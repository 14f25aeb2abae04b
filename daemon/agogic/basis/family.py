"""What a family of basis functions is, and the table of notes that it reads.

A family's kernel is compiled, and called as `kernel(notes, bounds, first, last, state, out)`:

notes   one row a note, in order of onset, with the columns below
bounds  chord c is rows bounds[c] to bounds[c + 1] - 1, in no particular order of pitch
first, last   the chords to describe: first to last - 1. Each is described once, and in order
state   the family's own memory, `state_size` zeros at the start of a passage
out     one zeroed row for each note of those chords, one column for each name

Three rules keep live play and training identical. A kernel sees only what the stream had shown by
its chord's HORIZON (see `chord_is_seen` and `seen_end`). It looks at most `HISTORY_CHORDS` back,
since older rows are dropped. And it treats a chord's rows alike, whatever their order.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from agogic.system.compiled import compiled

Table: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Features: TypeAlias = NDArray[np.float32]

ONSET = 0  # seconds; all notes of a chord have its first onset
PITCH = 1
END = 2  # the note-off's time; infinite until it comes
HORIZON = 3  # the last moment of input that may be used to describe this note
# The fields of `Place`. BAR_QUARTERS is 0 where the metre is unknown.
QUARTERS, BAR, BAR_PHASE, BAR_QUARTERS, BEAT_QUARTERS = 4, 5, 6, 7, 8
TOP, BOTTOM = 9, 10  # the highest and lowest pitch of the note's chord
COLUMNS = 11

CHORD_WINDOW_S = 0.005
HISTORY_CHORDS = 48
AHEAD_CHORDS = 48
# Notes this close sound together. Like every threshold in time, it avoids the values of common grids,
# where a timestamp's rounding would decide the outcome.
TOGETHER_S = 0.0213


@dataclass(frozen=True)
class Family:
    name: str
    functions: tuple[str, ...]
    kernel: Callable[[Table, Indices, int, int, Table, Features], None]
    state_size: int = 0


@compiled
def chord_is_seen(notes: Table, bounds: Indices, chord: int, horizon_s: float) -> bool:
    """Whether a later chord exists and was complete by the horizon."""
    return chord < len(bounds) - 1 and notes[bounds[chord], ONSET] + CHORD_WINDOW_S <= horizon_s


@compiled
def seen_end(notes: Table, row: int, horizon_s: float) -> float:
    """A note's end, or the horizon if it is still held then."""
    end_s: float = notes[row, END]
    return min(end_s, horizon_s)


@compiled
def log_time(seconds: float) -> float:
    """Octaves of time about a quarter of a second, levelling off below 20 ms and at 8 s."""
    return math.log2(min(seconds, 8.0) * 4 + 0.08)


@compiled
def interval(semitones: float) -> float:
    """A signed interval within -1 to 1, finest for steps."""
    return semitones / (abs(semitones) + 5)


def each(templates: str, values: tuple[object, ...]) -> tuple[str, ...]:
    """Names for a block of functions that repeats: `each("a{} b{}", (1, 2))` is a1, b1, a2, b2."""
    return tuple(name.replace("{}", str(value)) for value in values for name in templates.split())

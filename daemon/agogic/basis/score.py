"""The score window: the notes that a part has shown so far, and their basis functions."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from agogic.basis.family import Features, Indices, Row, Table
from agogic.basis.notes import (
    BOTTOM,
    COLUMNS,
    END,
    HISTORY_CHORDS,
    HORIZON,
    MARKS,
    ONSET,
    PITCH,
    TOP,
    VELOCITY,
)
from agogic.basis.registry import Basis
from agogic.midi.marks import Marks
from agogic.midi.metre import Place
from agogic.system.compiled import kernel

NO_PLACE = Place(0.0, 0, 0.0, 0.0, 0.0)
FLAT_VELOCITY = 64
_ADDED = VELOCITY + 1  # the columns that every added note has
_WRITTEN = np.array([VELOCITY, PITCH, END])


class Score:
    """Notes go in as they arrive, and chords are described in order once their look-ahead has passed.

    Only a bounded history is kept, so neither memory nor the cost of a note grows with the stream.
    """

    def __init__(self) -> None:
        self._notes: Table = np.zeros((256, COLUMNS))
        self._bounds: Indices = np.zeros(257, np.int64)
        self._rows = self._chords = 0
        self._described = 0  # chords
        self._dropped = 0  # rows
        self._incoming: list[float] = []  # those columns of each note not yet in the table
        self._incoming_marks: dict[int, Marks] = {}
        self._has_marks = False
        self._states: dict[str, Row] = {}

    def add(
        self, onset_s: float, pitch: int, velocity: int = FLAT_VELOCITY, marks: Marks | None = None
    ) -> int:
        """Adds a sounding note, and returns its number for `end`. Equal onsets form a chord."""
        index = len(self._incoming) // _ADDED
        self._incoming += (onset_s, pitch, math.inf, velocity)
        if marks:
            self._incoming_marks[index], self._has_marks = marks, True
        return self._dropped + self._rows + index

    def end(self, number: int, end_s: float) -> None:
        row = number - self._dropped
        if row >= self._rows:
            self._incoming[_ADDED * (row - self._rows) + END] = end_s
        elif row >= 0:
            self._notes[row, END] = end_s

    def extend(self, notes: ArrayLike) -> None:
        """Adds rows of onset, pitch and end at once. Velocity may follow, and then the marks."""
        new = np.ascontiguousarray(notes, np.float64)
        self._has_marks |= new.shape[1] > MARKS
        if self._rows + len(new) > len(self._notes):
            self._drop_before(max(self._described - HISTORY_CHORDS, 0), room=len(new))
        self._chords = _append(self._notes, self._bounds, self._chords, new)
        self._rows += len(new)

    def restart(self) -> None:
        """Forgets what has been described: the next chord starts a passage."""
        self._drop_before(self._described, room=0)
        self._states.clear()

    def describe(self, basis: Basis, contexts: Sequence[Sequence[float]] | Table) -> tuple[Features, Indices]:
        """The basis functions of the next chords' notes, and each chord's bounds among those rows.

        `contexts` has a row for each of those chords: its horizon, the fields of its `Place` and, if they
        are known, TO_END and TO_REST.
        """
        if self._incoming:
            self.extend(table_of(self._incoming, _ADDED))
            for index, marks in self._incoming_marks.items():
                self._notes[self._rows - len(self._incoming) // _ADDED + index, MARKS:HORIZON] = marks
            self._incoming.clear()
            self._incoming_marks.clear()
        first, last = self._described, self._described + len(contexts)
        notes, bounds = self._notes, self._bounds[: self._chords + 1]
        _set_contexts(notes, bounds, first, np.ascontiguousarray(contexts, np.float64))
        own_bounds = bounds[first : last + 1] - bounds[first]
        features = np.zeros((own_bounds[-1], basis.size), np.float32)
        for member, columns in basis.layout:
            if member.reads_marks and not self._has_marks:
                continue
            state = self._states.get(member.name)
            if state is None:
                state = self._states[member.name] = np.zeros(member.state_size)
            member.kernel(notes, bounds, first, last, state, features[:, columns])
        self._described = last
        return features, own_bounds

    def latest(self, count: int) -> Table:
        """The velocity, pitch and end of that many notes, the last to have been described."""
        stop = self._bounds[self._described]
        return self._notes[stop - count : stop].take(_WRITTEN, axis=1)

    def _drop_before(self, chord: int, room: int) -> None:
        row = int(self._bounds[chord])
        notes, bounds = self._notes[row : self._rows], self._bounds[chord : self._chords + 1] - row
        capacity = len(notes) + room + 256
        self._notes, self._bounds = np.zeros((capacity, COLUMNS)), np.zeros(capacity + 1, np.int64)
        self._notes[: len(notes)], self._bounds[: len(bounds)] = notes, bounds
        self._rows, self._chords = len(notes), len(bounds) - 1
        self._described -= chord
        self._dropped += row


def table_of(cells: list[float], width: int) -> Table:
    """From its rows laid end to end, which takes half the time of a list of rows."""
    return np.fromiter(cells, float, len(cells)).reshape(-1, width)


@kernel
def _append(notes: Table, bounds: Indices, chords: int, new: Table) -> int:
    row = bounds[chords]
    for index in range(len(new)):
        for column in range(TOP):
            unknown = FLAT_VELOCITY if column == VELOCITY else np.nan
            notes[row, column] = new[index, column] if column < new.shape[1] else unknown
        top = bottom = new[index, PITCH]
        if chords > 0 and notes[row - 1, ONSET] == notes[row, ONSET]:
            top, bottom = max(top, notes[row - 1, TOP]), min(bottom, notes[row - 1, BOTTOM])
        else:
            chords += 1
        row += 1
        bounds[chords] = row
        for member in range(bounds[chords - 1], row):
            notes[member, TOP], notes[member, BOTTOM] = top, bottom
    return chords


@kernel
def _set_contexts(notes: Table, bounds: Indices, first: int, contexts: Table) -> None:
    for index in range(len(contexts)):
        for row in range(bounds[first + index], bounds[first + index + 1]):
            for column in range(contexts.shape[1]):
                notes[row, HORIZON + column] = contexts[index, column]

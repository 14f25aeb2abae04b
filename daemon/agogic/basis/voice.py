"""Voice leading: the line that a note continues, and where that line is seen to go."""

import math

from agogic.basis.family import (
    END,
    HORIZON,
    ONSET,
    PITCH,
    TOP,
    Family,
    Features,
    Indices,
    Table,
    chord_is_seen,
    each,
    interval,
    log_time,
    seen_end,
)
from agogic.system.compiled import compiled

_STEPS = 3
_LINK = "{}_found {}_interval {}_distance {}_repeat {}_gap {}_length {}_is_top"
_LINK_SIZE = len(_LINK.split())
_FUNCTIONS = (
    *each(_LINK, ("back1", "back2", "back3", "ahead1", "ahead2", "ahead3")),
    *("rest_before", "rest_after", "fills_gap", "peak", "trough"),
)
_SEARCHED_CHORDS = 8
_FARTHEST = 16.0  # in the units of `_neighbour`'s cost: semitones


@compiled
def _neighbour(
    notes: Table, bounds: Indices, row: int, chord: int, direction: int, horizon: float
) -> tuple[int, int]:
    """The row and chord of the note that most plausibly precedes or follows `row` in its voice.

    That is the nearest in pitch, with penalties for a rest or an overlap between the two.
    """
    best, best_chord, best_cost = -1, -1, _FARTHEST
    for distance in range(1, _SEARCHED_CHORDS + 1):
        other_chord = chord + direction * distance
        if other_chord < 0 or (direction > 0 and not chord_is_seen(notes, bounds, other_chord, horizon)):
            break
        for other in range(bounds[other_chord], bounds[other_chord + 1]):
            earlier, later = (row, other) if direction > 0 else (other, row)
            gap = notes[later, ONSET] - notes[earlier, ONSET]
            slack = (notes[later, ONSET] - seen_end(notes, earlier, horizon)) / (gap + 0.05)
            step = notes[other, PITCH] - notes[row, PITCH]
            # The odd coefficients break ties the same way whatever the order of a chord's notes.
            cost = abs(step) + 0.013 * step + 0.61 * distance + 5.3 * min(abs(slack), 1.0) + 1.1 * gap
            if cost < best_cost:
                best, best_chord, best_cost = other, other_chord, cost
        if best_cost < 0.61 * (distance + 1):
            break
    return best, best_chord


@compiled
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Table, out: Features) -> None:
    for chord in range(first, last):
        for row in range(bounds[chord], bounds[chord + 1]):
            own, now, horizon = out[row - bounds[first]], notes[row, ONSET], notes[row, HORIZON]
            tail = 2 * _STEPS * _LINK_SIZE
            length = log_time(seen_end(notes, row, horizon) - now)
            for side in range(2):
                direction, current, current_chord = 2 * side - 1, row, chord
                for step in range(_STEPS):
                    other, current_chord = _neighbour(
                        notes, bounds, current, current_chord, direction, horizon
                    )
                    if other < 0:
                        break
                    column = (side * _STEPS + step) * _LINK_SIZE
                    leap = direction * (notes[other, PITCH] - notes[current, PITCH])
                    gap = abs(notes[other, ONSET] - notes[current, ONSET])
                    own[column], own[column + 1] = 1, interval(leap)
                    own[column + 2], own[column + 3] = interval(abs(leap)), leap == 0
                    own[column + 4] = log_time(gap)
                    own[column + 5] = log_time(seen_end(notes, other, horizon) - notes[other, ONSET]) - length
                    own[column + 6] = notes[other, PITCH] == notes[other, TOP]
                    if step == 0:
                        earlier = row if side else other
                        sounded = min(notes[earlier, END], horizon) - notes[earlier, ONSET]
                        own[tail + side] = max(1 - sounded / (gap + 0.01), -1.0)
                        if side:
                            own[tail + 2] = math.exp(-30 * own[tail + 1] ** 2)
                    current = other
            arriving, leaving = own[1], own[_STEPS * _LINK_SIZE + 1]
            own[tail + 3], own[tail + 4] = arriving > 0 > leaving, arriving < 0 < leaving


VOICE = Family("voice", _FUNCTIONS, _describe)

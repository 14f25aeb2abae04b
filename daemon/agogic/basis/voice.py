"""Voice leading: the line that a note continues, and where that line is seen to go."""

import math

from agogic.basis.family import (
    Family,
    Features,
    Indices,
    Layout,
    Row,
    Table,
    neighbours,
)
from agogic.basis.notes import HORIZON, ONSET, PITCH, TOP, chord_is_seen, seen_end
from agogic.basis.scaling import interval, log_time
from agogic.system.compiled import inlined, kernel

_STEPS = 3  # notes followed on each side: enough to show a turn or a run
_LINK = Layout("found interval distance repeat gap length is_top")
_COLUMN = Layout(
    {"links": _LINK.repeated(neighbours(_STEPS))}, "rest_before rest_after fills_gap peak trough"
)
_NEXT_LINK = _COLUMN.links + _STEPS * _LINK.width
_SEARCHED_CHORDS = 8  # a melody's notes may have a bar of accompaniment between them
# What a link costs, in semitones of leap: for each chord crossed, for a full rest or overlap, for each
# second, and for rising. The odd values break ties the same way whatever the order of a chord's notes.
_CHORD_COST, _SLACK_COST, _SECOND_COST, _RISE_COST = 0.61, 5.3, 1.1, 0.013
_FARTHEST = 16.0  # a costlier link, about a tenth, is to another voice
_SLACK_FLOOR_S, _REST_FLOOR_S = 0.05, 0.01  # added to a gap, so that shares of a tiny one stay small
_FILL_SHARPNESS = 30  # a note that leaves 15% of its gap silent counts as half filling it


@inlined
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
            slack = (notes[later, ONSET] - seen_end(notes, earlier, horizon)) / (gap + _SLACK_FLOOR_S)
            step = notes[other, PITCH] - notes[row, PITCH]
            cost = abs(step) + _RISE_COST * step + _CHORD_COST * distance
            cost = cost + _SLACK_COST * min(abs(slack), 1.0) + _SECOND_COST * gap
            if cost < best_cost:
                best, best_chord, best_cost = other, other_chord, cost
        if best_cost < _CHORD_COST * (distance + 1):
            break
    return best, best_chord


@kernel
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Row, out: Features) -> None:
    for chord in range(first, last):
        for row in range(bounds[chord], bounds[chord + 1]):
            own, now, horizon = out[row - bounds[first]], notes[row, ONSET], notes[row, HORIZON]
            length = log_time(seen_end(notes, row, horizon) - now)
            for side in range(2):
                direction, current, current_chord = 2 * side - 1, row, chord
                for step in range(_STEPS):
                    other, current_chord = _neighbour(
                        notes, bounds, current, current_chord, direction, horizon
                    )
                    if other < 0:
                        break
                    link = _COLUMN.links + (side * _STEPS + step) * _LINK.width
                    leap = direction * (notes[other, PITCH] - notes[current, PITCH])
                    gap = abs(notes[other, ONSET] - notes[current, ONSET])
                    other_length = log_time(seen_end(notes, other, horizon) - notes[other, ONSET])
                    own[link + _LINK.found], own[link + _LINK.interval] = 1, interval(leap)
                    own[link + _LINK.distance], own[link + _LINK.repeat] = interval(abs(leap)), leap == 0
                    own[link + _LINK.gap], own[link + _LINK.length] = log_time(gap), other_length - length
                    own[link + _LINK.is_top] = notes[other, PITCH] == notes[other, TOP]
                    if step == 0:
                        earlier, rest = (row, _COLUMN.rest_after) if side else (other, _COLUMN.rest_before)
                        sounded = seen_end(notes, earlier, horizon) - notes[earlier, ONSET]
                        own[rest] = max(1 - sounded / (gap + _REST_FLOOR_S), -1.0)
                        if side:
                            own[_COLUMN.fills_gap] = math.exp(-_FILL_SHARPNESS * own[rest] ** 2)
                    current = other
            arriving, leaving = own[_COLUMN.links + _LINK.interval], own[_NEXT_LINK + _LINK.interval]
            own[_COLUMN.peak], own[_COLUMN.trough] = arriving > 0 > leaving, arriving < 0 < leaving


VOICE = Family("voice", _COLUMN.names, _describe)

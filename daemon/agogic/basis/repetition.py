"""Whether a note repeats a figure, and whether its passage has been heard before.

What followed a passage last time is the only view of the future that outreaches the look-ahead.
"""

import math

from agogic.basis.family import (
    BOTTOM,
    ONSET,
    PITCH,
    TOP,
    Family,
    Features,
    Indices,
    Table,
    each,
    interval,
    log_time,
)
from agogic.system.compiled import compiled

_LAGS = (1, 2, 3, 4, 6, 8, 12)
_LAG_COUNT = len(_LAGS)
_MEMORY = "{}_heard {}_recency {}_next_gap {}_next_move"
_FUNCTIONS = (
    *each("same_pitch_{}_back", _LAGS),
    *("pitch_recency", "pitch_class_recency"),
    *each(_MEMORY, ("passage", "contour")),
)
# The state: when each pitch and pitch class last sounded, the two slots that await their sequel,
# and a direct-mapped table of (key, time, next gap, next move).
_CLASSES_AT, _OPEN_AT, _TABLE_AT = 128, 140, 142
_SLOTS = 2039
_KEY_CHORDS = 4
_EPOCH_S = 1e9  # added to stored times, so that the state's initial zeros mean long ago


@compiled
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Table, out: Features) -> None:
    for chord in range(first, last):
        start, stop = bounds[chord], bounds[chord + 1]
        now, top = notes[start, ONSET] + _EPOCH_S, notes[start, TOP]
        for row in range(start, stop):
            own, pitch = out[row - bounds[first]], int(notes[row, PITCH])
            for index in range(_LAG_COUNT):
                if chord >= _LAGS[index]:
                    for other in range(bounds[chord - _LAGS[index]], bounds[chord - _LAGS[index] + 1]):
                        if notes[other, PITCH] == pitch:
                            own[index] = 1
            own[_LAG_COUNT] = log_time((now - state[pitch]) / 4)
            own[_LAG_COUNT + 1] = log_time((now - state[_CLASSES_AT + pitch % 12]) / 2)
        for row in range(start, stop):
            pitch = int(notes[row, PITCH])
            state[pitch] = state[_CLASSES_AT + pitch % 12] = now

        for transposable in range(2):
            awaiting = int(state[_OPEN_AT + transposable])
            if awaiting and chord:
                state[awaiting + 2] = log_time(now - state[awaiting + 1])
                state[awaiting + 3] = interval(top - notes[start - 1, TOP])
            if chord < _KEY_CHORDS:
                continue
            key = 1 + transposable
            for other in range(chord - _KEY_CHORDS + 1, chord + 1):
                head = bounds[other]
                if transposable:
                    code = int(notes[head, TOP] - notes[head - 1, TOP]) + 128
                else:
                    code = int(notes[head, TOP] * 128 + notes[head, BOTTOM])
                key = (key * 16411 + code * 7 + bounds[other + 1] - head) % 2147483629
            slot = _TABLE_AT + 4 * (key % _SLOTS)
            if state[slot] == key:
                recency = math.log2(min(now - state[slot + 1], 600.0) + 0.1) / 3
                for row in range(start, stop):
                    own, column = out[row - bounds[first]], _LAG_COUNT + 2 + 4 * transposable
                    own[column], own[column + 1] = 1, recency
                    own[column + 2], own[column + 3] = state[slot + 2], state[slot + 3]
            state[slot], state[slot + 1], state[_OPEN_AT + transposable] = key, now, slot


REPETITION = Family("repetition", _FUNCTIONS, _describe, _TABLE_AT + 4 * _SLOTS)

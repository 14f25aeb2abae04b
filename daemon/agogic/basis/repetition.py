"""Whether a note repeats a figure, and whether its passage has been heard before.

What followed a passage last time is the only view of the future that outreaches the look-ahead.
"""

import math

from agogic.basis.family import Family, Features, Indices, Layout, Row, Table, each
from agogic.basis.notes import BOTTOM, ONSET, PITCH, TOP
from agogic.basis.scaling import interval, log_time
from agogic.system.compiled import kernel

_LAGS = (1, 2, 3, 4, 6, 8, 12)  # in chords: the periods of common figures
_MEMORY = Layout("heard recency next_gap next_move")
_KINDS = ("passage", "contour")  # the same outer notes, and the same top line in any key
_COLUMN = Layout(
    {"same_pitch": each("same_pitch_{}_back", _LAGS)},
    "pitch_recency pitch_class_recency",
    {"memories": _MEMORY.repeated(_KINDS)},
)
# Passages are remembered in a direct-mapped hash table. The latest entry of each kind awaits its sequel.
_ENTRY = Layout("key time next_gap next_move")
_ENTRIES = 2039  # a prime, and a few minutes of music
_STATE = Layout({"pitch_times": 128, "class_times": 12, "awaiting": 2, "table": _ENTRIES * _ENTRY.width})
_KEY_CHORDS = 4  # fewer would match by chance
_HASH_BASE, _HASH_STEP, _HASH_MODULUS = 16411, 7, 2147483629  # primes; a float holds the key exactly
_EPOCH_S = 1e9  # added to stored times, so that the state's initial zeros mean long ago
_PITCH_MEMORY, _CLASS_MEMORY = 4, 2  # these stretch log_time's range, since pitches return more rarely
_JUST_NOW_S, _LONG_AGO_S, _RECENCY_OCTAVES = 0.1, 600.0, 3  # these keep recency within about -1 to 3


@kernel
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Row, out: Features) -> None:
    for chord in range(first, last):
        start, stop = bounds[chord], bounds[chord + 1]
        now, top = notes[start, ONSET] + _EPOCH_S, notes[start, TOP]
        for row in range(start, stop):
            own, pitch = out[row - bounds[first]], int(notes[row, PITCH])
            for index in range(len(_LAGS)):
                if chord >= _LAGS[index]:
                    for other in range(bounds[chord - _LAGS[index]], bounds[chord - _LAGS[index] + 1]):
                        if notes[other, PITCH] == pitch:
                            own[_COLUMN.same_pitch + index] = 1
            own[_COLUMN.pitch_recency] = log_time((now - state[_STATE.pitch_times + pitch]) / _PITCH_MEMORY)
            class_age = now - state[_STATE.class_times + pitch % 12]
            own[_COLUMN.pitch_class_recency] = log_time(class_age / _CLASS_MEMORY)
        for row in range(start, stop):
            pitch = int(notes[row, PITCH])
            state[_STATE.pitch_times + pitch] = state[_STATE.class_times + pitch % 12] = now

        for transposable in range(2):
            awaiting = int(state[_STATE.awaiting + transposable])
            if awaiting and chord:
                state[awaiting + _ENTRY.next_gap] = log_time(now - state[awaiting + _ENTRY.time])
                state[awaiting + _ENTRY.next_move] = interval(top - notes[start - 1, TOP])
            if chord < _KEY_CHORDS:
                continue
            key = 1 + transposable
            for other in range(chord - _KEY_CHORDS + 1, chord + 1):
                head = bounds[other]
                if transposable:
                    code = int(notes[head, TOP] - notes[head - 1, TOP]) + 128
                else:
                    code = int(notes[head, TOP] * 128 + notes[head, BOTTOM])
                key = (key * _HASH_BASE + code * _HASH_STEP + bounds[other + 1] - head) % _HASH_MODULUS
            entry = _STATE.table + _ENTRY.width * (key % _ENTRIES)
            if state[entry + _ENTRY.key] == key:
                age = min(now - state[entry + _ENTRY.time], _LONG_AGO_S)
                recency = math.log2(age + _JUST_NOW_S) / _RECENCY_OCTAVES
                for row in range(start, stop):
                    own, at = out[row - bounds[first]], _COLUMN.memories + _MEMORY.width * transposable
                    own[at + _MEMORY.heard], own[at + _MEMORY.recency] = 1, recency
                    own[at + _MEMORY.next_gap] = state[entry + _ENTRY.next_gap]
                    own[at + _MEMORY.next_move] = state[entry + _ENTRY.next_move]
            state[entry + _ENTRY.key], state[entry + _ENTRY.time] = key, now
            state[_STATE.awaiting + transposable] = entry


REPETITION = Family("repetition", _COLUMN.names, _describe, _STATE.width)

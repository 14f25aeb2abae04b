"""How a part's lengths are written: full, gated, detached or played. It tells staccato from a DAW's gate."""

import math

from agogic.basis.family import Family, Features, Indices, Layout, Row, Table, each
from agogic.basis.notes import AHEAD_CHORDS, END, HORIZON, ONSET, chord_is_seen
from agogic.system.compiled import inlined, kernel

_SPANS_S = (2.0, 20.0)  # a bar, and a section
_SPANS = len(_SPANS_S)
# What lies between a note's end and the next onset: silence's share of the two, and whether there is none.
_RELEASE = Layout("silence meets")
_COLUMN = Layout({"habits": _RELEASE.repeated(each("behind{:g}s", _SPANS_S))}, "seen silence meets")
_SUM = Layout("notes silence meets")
_STATE = Layout("counted_to", {"sums": _SPANS * _SUM.width})
_SEARCHED_CHORDS = 16  # a longer note says little of the touch
_OVERLAP_S = 0.0043  # an end this soon after an onset still belongs to it
_MEETING_S = 0.011  # an export leaves a tick or two between notes
_FLOOR_S = 0.02  # added to a gap, so that shares of a tiny one stay small


@inlined
def _release(notes: Table, row: int, next_s: float) -> tuple[float, float]:
    silence_s = next_s - notes[row, END]
    share = silence_s / (next_s - notes[row, ONSET] + _FLOOR_S)
    return share, math.exp(-((silence_s / _MEETING_S) ** 2))


@kernel
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Row, out: Features) -> None:
    for chord in range(first, last):
        start, stop = bounds[chord], bounds[chord + 1]
        now, horizon = notes[start, ONSET], notes[start, HORIZON]
        counted_s, state[_STATE.counted_to] = state[_STATE.counted_to], min(now + _OVERLAP_S, horizon)
        for span in range(_SPANS if chord else 0):
            sums = state[_STATE.sums + span * _SUM.width :]
            for slot in range(_SUM.width):
                sums[slot] *= math.exp((notes[start - 1, ONSET] - now) / _SPANS_S[span])
            for row in range(bounds[max(chord - _SEARCHED_CHORDS, 0)], start):
                if counted_s < notes[row, END] <= state[_STATE.counted_to]:
                    silence, meets = _release(notes, row, now)
                    sums[_SUM.notes] += 1
                    sums[_SUM.silence] += silence
                    sums[_SUM.meets] += meets
        for row in range(start, stop):
            own = out[row - bounds[first]]
            for span in range(_SPANS):
                sums, at = state[_STATE.sums + span * _SUM.width :], _COLUMN.habits + span * _RELEASE.width
                # One imagined note of full length stands for a part that has shown none yet.
                own[at + _RELEASE.silence] = sums[_SUM.silence] / (sums[_SUM.notes] + 1)
                own[at + _RELEASE.meets] = (sums[_SUM.meets] + 1) / (sums[_SUM.notes] + 1)
            for other in range(chord + 1, chord + AHEAD_CHORDS):
                if not chord_is_seen(notes, bounds, other, horizon):
                    break
                if notes[row, END] <= notes[bounds[other], ONSET] + _OVERLAP_S:
                    own[_COLUMN.seen] = 1
                    own[_COLUMN.silence], own[_COLUMN.meets] = _release(
                        notes, row, notes[bounds[other], ONSET]
                    )
                    break


LENGTHS = Family("lengths", _COLUMN.names, _describe, _STATE.width)

"""Basis functions for a drum kit on the General MIDI map: the drum, its neighbours and its pattern."""

import math

import numpy as np

from agogic.basis.family import (
    AHEAD_CHORDS,
    BAR_PHASE,
    BAR_QUARTERS,
    HISTORY_CHORDS,
    HORIZON,
    ONSET,
    PITCH,
    QUARTERS,
    Family,
    Features,
    Indices,
    Table,
    chord_is_seen,
    each,
    log_time,
)
from agogic.system.compiled import compiled

# Hand percussion has no data of its own, so it stands in for the drum that has the same job.
_PIECES = {
    "kick": (35, 36),
    "snare": (38,),
    "rimshot": (39, 40),
    "side_stick": (31, 37, 56, 58, 67, 68, 75, 76, 77),
    "closed_hat": (22, 42, 54, 69, 70, 73, 80, 82),
    "pedal_hat": (44,),
    "open_hat": (26, 46, 74, 81),
    "high_tom": (48, 50, 60, 62, 63, 65),
    "low_tom": (41, 43, 45, 47, 61, 64, 66),
    "ride": (51, 59),
    "bell": (53,),
    "crash": (49, 52, 55, 57),
}
_NAMES, _COUNT = tuple(_PIECES), len(_PIECES)
_PIECE_OF = np.full(128, _NAMES.index("side_stick"))
for _index, _pitches in enumerate(_PIECES.values()):
    _PIECE_OF[list(_pitches)] = _index
# Neighbours are described by limb and job, which generalises better than by drum.
_GROUPS = ("kick", "snare", "time", "foot", "tom", "accent")
_GROUP_OF, _GROUP_COUNT = np.array([0, 1, 1, 1, 2, 3, 5, 4, 4, 2, 2, 5]), len(_GROUPS)
_NEIGHBOURS = ("back1", "back2", "back3", "ahead1", "ahead2", "ahead3")
_LAGS_QUARTERS = (0.5, 1.0, 2.0, 4.0)
_SPANS_S = (1.0, 4.0, 30.0)
_FUNCTIONS = (
    *each("is_{}", _NAMES),
    *each("with_{}", _NAMES),
    *each("{}_found {}_gap {}_same " + " ".join("{}_" + group for group in _GROUPS), _NEIGHBOURS),
    *each("own_{}_found own_{}_gap", _NEIGHBOURS),
    *each("own_{}_quarters_back", _LAGS_QUARTERS),
    *each("own_rate_{}s all_rate_{}s", _SPANS_S),
    *each("share_of_{}", _NAMES),
    *each("own_habit_{}", ("here", "sixteenth1", "sixteenth2", "sixteenth3", "sixteenth4")),
    *each("kit_habit_sixteenth{}", (1, 2, 3, 4)),
    *each("sixteenth_{}", tuple(range(1, 17))),
    *("look_ahead", "passage_start"),
)
_NEIGHBOUR_SIZE = 3 + _GROUP_COUNT
_NEIGHBOURS_AT = 2 * _COUNT
_OWN_AT = _NEIGHBOURS_AT + 6 * _NEIGHBOUR_SIZE
_LAGS_AT = _OWN_AT + 12
_RATES_AT = _LAGS_AT + 4
_SHARES_AT = _RATES_AT + 6
_HABITS_AT = _SHARES_AT + _COUNT
_STEP_AT = _HABITS_AT + 9
# The state: first and latest onset; each drum's decaying count by span; its count by sixteenth.
_COUNTS_AT, _PATTERN_AT = 2, 2 + 3 * _COUNT
_STATE_SIZE = _PATTERN_AT + 16 * _COUNT


@compiled
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Table, out: Features) -> None:
    for chord in range(first, last):
        start, stop = bounds[chord], bounds[chord + 1]
        now, horizon = notes[start, ONSET], notes[start, HORIZON]
        if chord == 0:
            state[0] = state[1] = now
        gap, age, state[1] = max(now - state[1], 0.0), now - state[0], now
        for span in range(3):
            kept = math.exp(-gap / _SPANS_S[span])
            for piece in range(_COUNT):
                state[_COUNTS_AT + span * _COUNT + piece] *= kept
        kept = math.exp(-gap / 12)
        for index in range(_PATTERN_AT, _STATE_SIZE):
            state[index] = state[index] * kept + 1e-12
        metred = notes[start, BAR_QUARTERS] > 0
        step = math.floor(notes[start, BAR_PHASE] * 4 + 0.43) % 16

        for row in range(start, stop):
            own, piece = out[row - bounds[first]], _PIECE_OF[int(notes[row, PITCH])]
            own[piece] = 1
            for other in range(start, stop):
                if other != row:
                    own[_COUNT + _PIECE_OF[int(notes[other, PITCH])]] = 1
            _describe_neighbours(notes, bounds, chord, piece, own)
            everything = 0.0
            for span in range(3):
                known_s = 0.5 + _SPANS_S[span] * (1 - math.exp(-age / _SPANS_S[span]))
                counts, everything = _COUNTS_AT + span * _COUNT, 0.0
                for other in range(_COUNT):
                    everything += state[counts + other]
                own[_RATES_AT + 2 * span] = math.log2(1 + min(state[counts + piece] / known_s, 20.0))
                own[_RATES_AT + 2 * span + 1] = math.log2(1 + min(everything / known_s, 40.0))
            for other in range(_COUNT):
                own[_SHARES_AT + other] = math.sqrt(state[_COUNTS_AT + 2 * _COUNT + other] / (everything + 1))
            if metred:
                own[_STEP_AT + step] = 1
                _describe_habits(state, piece, step, own)
            own[_STEP_AT + 16], own[_STEP_AT + 17] = log_time(horizon - now), math.exp(-age / 2)

        for row in range(start, stop):
            piece = _PIECE_OF[int(notes[row, PITCH])]
            for span in range(3):
                state[_COUNTS_AT + span * _COUNT + piece] += 1
            state[_PATTERN_AT + 16 * piece + step] += metred


@compiled
def _describe_neighbours(notes: Table, bounds: Indices, chord: int, piece: int, own: Features) -> None:
    """The three nearest chords on each side, and the three nearest strokes of the same drum."""
    here = bounds[chord]
    for side in range(2):
        found, own_onset, chord_onset = 0, notes[here, ONSET], notes[here, ONSET]
        for distance in range(1, (AHEAD_CHORDS if side else HISTORY_CHORDS) // 2):
            other = chord + distance if side else chord - distance
            if other < 0 or (side and not chord_is_seen(notes, bounds, other, notes[here, HORIZON])):
                break
            onset, struck = notes[bounds[other], ONSET], False
            column = _NEIGHBOURS_AT + (3 * side + distance - 1) * _NEIGHBOUR_SIZE
            for row in range(bounds[other], bounds[other + 1]):
                other_piece = _PIECE_OF[int(notes[row, PITCH])]
                struck |= other_piece == piece
                if distance <= 3:
                    own[column + 3 + _GROUP_OF[other_piece]] = 1
            if distance <= 3:
                own[column], own[column + 1], own[column + 2] = 1, log_time(abs(onset - chord_onset)), struck
                chord_onset = onset
            if struck and found < 3:
                column = _OWN_AT + 6 * side + 2 * found
                own[column], own[column + 1] = 1, log_time(abs(onset - own_onset))
                found, own_onset = found + 1, onset
            if struck and not side and notes[here, BAR_QUARTERS]:
                for lag in range(4):
                    if (
                        abs(notes[here, QUARTERS] - notes[bounds[other], QUARTERS] - _LAGS_QUARTERS[lag])
                        < 0.06
                    ):
                        own[_LAGS_AT + lag] = 1


@compiled
def _describe_habits(state: Table, piece: int, step: int, own: Features) -> None:
    """How this drum's recent strokes, and the kit's, spread over the bar and over the beat."""
    own_total, kit_total, most = 1.0, 1.0, 1.0
    for index in range(16 * _COUNT):
        count = state[_PATTERN_AT + index]
        own[_HABITS_AT + 5 + index % 4] += count
        kit_total += count
        if index // 16 == piece:
            own[_HABITS_AT + 1 + index % 4] += count
            own_total, most = own_total + count, max(most, count)
    own[_HABITS_AT] = state[_PATTERN_AT + 16 * piece + step] / most
    for index in range(4):
        own[_HABITS_AT + 1 + index] /= own_total
        own[_HABITS_AT + 5 + index] /= kit_total


KIT = Family("kit", _FUNCTIONS, _describe, _STATE_SIZE)

"""Basis functions for a drum kit on the General MIDI map: the drum, its neighbours and its pattern."""

import math

import numpy as np

from agogic.basis.family import (
    Family,
    FeatureRow,
    Features,
    Indices,
    Layout,
    Row,
    Table,
    each,
    neighbours,
)
from agogic.basis.notes import (
    AHEAD_CHORDS,
    BAR_PHASE,
    BAR_QUARTERS,
    HISTORY_CHORDS,
    HORIZON,
    ONSET,
    PITCH,
    QUARTERS,
    chord_is_seen,
)
from agogic.basis.scaling import SUBNORMAL_GUARD, log_time
from agogic.system.compiled import inlined, occasional_kernel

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
_GROUPS = {
    "kick": "kick", "snare": "snare rimshot side_stick", "time": "closed_hat ride bell",
    "foot": "pedal_hat", "tom": "high_tom low_tom", "accent": "open_hat crash",
}  # fmt: skip
_GROUP_OF = np.array([[name in names.split() for names in _GROUPS.values()].index(True) for name in _NAMES])
_DEPTH = 3  # neighbours on each side: with the stroke itself, a beat of sixteenths
_CHORD, _STROKE = Layout("found gap same", {"groups": tuple(_GROUPS)}), Layout("found gap")
_LAGS_QUARTERS = (0.5, 1.0, 2.0, 4.0)  # the periods at which grooves repeat
_LAG_SLACK_QUARTERS = 0.06  # less than a triplet differs from a sixteenth
_SPANS_S = (1.0, 4.0, 30.0)  # a fill, two bars, a section
_SPANS, _RATE = len(_SPANS_S), Layout("own all")
_BEAT_STEPS, _BAR_STEPS = 4, 16  # habits are kept by sixteenth
_STEP_ROUNDING = 0.43  # nearly a half, which would put thirty-second notes on the edge
_COLUMN = Layout(
    {"is_piece": each("is_{}", _NAMES), "with_piece": each("with_{}", _NAMES)},
    {"chords": _CHORD.repeated(neighbours(_DEPTH))},
    {"strokes": _STROKE.repeated(each("own_{}", neighbours(_DEPTH)))},
    {"lags": each("own_{}_quarters_back", _LAGS_QUARTERS)},
    {"rates": tuple(f"{whose}_rate_{span}s" for span in _SPANS_S for whose in _RATE.names)},
    {"shares": each("share_of_{}", _NAMES)},
    "own_habit_here",
    {"own_habits": each("own_habit_sixteenth{}", range(1, _BEAT_STEPS + 1))},
    {"kit_habits": each("kit_habit_sixteenth{}", range(1, _BEAT_STEPS + 1))},
    {"steps": each("sixteenth_{}", range(1, _BAR_STEPS + 1))},
    "look_ahead passage_start",
)
# Each drum's strokes are counted, decaying, by span and by step of the bar.
_STATE = Layout("first_onset latest_onset", {"counts": _SPANS * _COUNT, "pattern": _COUNT * _BAR_STEPS})
_HABIT_S, _OPENING_S = 12, 2  # a groove is learnt in a few bars; an opening lasts about one
_LEAST_KNOWN_S = 0.5  # added to the time observed, so that the first strokes have a finite rate
_MOST_OWN_RATE, _MOST_RATE = 20.0, 40.0  # strokes a second: a roll on one drum, and on two


@occasional_kernel
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Row, out: Features) -> None:
    for chord in range(first, last):
        start, stop = bounds[chord], bounds[chord + 1]
        now, horizon = notes[start, ONSET], notes[start, HORIZON]
        if chord == 0:
            state[_STATE.first_onset] = state[_STATE.latest_onset] = now
        gap, age = max(now - state[_STATE.latest_onset], 0.0), now - state[_STATE.first_onset]
        state[_STATE.latest_onset] = now
        for span in range(_SPANS):
            kept = math.exp(-gap / _SPANS_S[span])
            for piece in range(_COUNT):
                state[_STATE.counts + span * _COUNT + piece] *= kept
        kept = math.exp(-gap / _HABIT_S)
        for index in range(_STATE.pattern, _STATE.width):
            state[index] = state[index] * kept + SUBNORMAL_GUARD
        metred = notes[start, BAR_QUARTERS] > 0
        step = math.floor(notes[start, BAR_PHASE] * _BEAT_STEPS + _STEP_ROUNDING) % _BAR_STEPS

        for row in range(start, stop):
            own, piece = out[row - bounds[first]], _PIECE_OF[int(notes[row, PITCH])]
            own[_COLUMN.is_piece + piece] = 1
            for other in range(start, stop):
                if other != row:
                    own[_COLUMN.with_piece + _PIECE_OF[int(notes[other, PITCH])]] = 1
            _describe_neighbours(notes, bounds, chord, piece, own)
            counts, everything = 0, 0.0
            for span in range(_SPANS):
                known_s = _LEAST_KNOWN_S + _SPANS_S[span] * (1 - math.exp(-age / _SPANS_S[span]))
                counts, everything = _STATE.counts + span * _COUNT, 0.0
                for other in range(_COUNT):
                    everything += state[counts + other]
                at = _COLUMN.rates + span * _RATE.width
                own[at + _RATE.own] = math.log2(1 + min(state[counts + piece] / known_s, _MOST_OWN_RATE))
                own[at + _RATE.all] = math.log2(1 + min(everything / known_s, _MOST_RATE))
            for other in range(_COUNT):  # over the last span, the longest
                own[_COLUMN.shares + other] = math.sqrt(state[counts + other] / (everything + 1))
            if metred:
                own[_COLUMN.steps + step] = 1
                _describe_habits(state, piece, step, own)
            own[_COLUMN.look_ahead] = log_time(horizon - now)
            own[_COLUMN.passage_start] = math.exp(-age / _OPENING_S)

        for row in range(start, stop):
            piece = _PIECE_OF[int(notes[row, PITCH])]
            for span in range(_SPANS):
                state[_STATE.counts + span * _COUNT + piece] += 1
            state[_STATE.pattern + _BAR_STEPS * piece + step] += metred


@inlined
def _describe_neighbours(notes: Table, bounds: Indices, chord: int, piece: int, own: FeatureRow) -> None:
    """The nearest chords on each side, and the nearest strokes of the same drum."""
    here = bounds[chord]
    for side in range(2):
        found, own_onset, chord_onset = 0, notes[here, ONSET], notes[here, ONSET]
        for distance in range(1, (AHEAD_CHORDS if side else HISTORY_CHORDS) // 2):
            other = chord + distance if side else chord - distance
            if other < 0 or (side and not chord_is_seen(notes, bounds, other, notes[here, HORIZON])):
                break
            onset, struck = notes[bounds[other], ONSET], False
            at = _COLUMN.chords + (_DEPTH * side + distance - 1) * _CHORD.width
            for row in range(bounds[other], bounds[other + 1]):
                other_piece = _PIECE_OF[int(notes[row, PITCH])]
                struck |= other_piece == piece
                if distance <= _DEPTH:
                    own[at + _CHORD.groups + _GROUP_OF[other_piece]] = 1
            if distance <= _DEPTH:
                own[at + _CHORD.found], own[at + _CHORD.gap] = 1, log_time(abs(onset - chord_onset))
                own[at + _CHORD.same], chord_onset = struck, onset
            if struck and found < _DEPTH:
                at = _COLUMN.strokes + (_DEPTH * side + found) * _STROKE.width
                own[at + _STROKE.found], own[at + _STROKE.gap] = 1, log_time(abs(onset - own_onset))
                found, own_onset = found + 1, onset
            if struck and not side and notes[here, BAR_QUARTERS]:
                quarters = notes[here, QUARTERS] - notes[bounds[other], QUARTERS]
                for lag in range(len(_LAGS_QUARTERS)):
                    if abs(quarters - _LAGS_QUARTERS[lag]) < _LAG_SLACK_QUARTERS:
                        own[_COLUMN.lags + lag] = 1


@inlined
def _describe_habits(state: Row, piece: int, step: int, own: FeatureRow) -> None:
    """How this drum's recent strokes, and the kit's, spread over the bar and over the beat."""
    own_total, kit_total, most = 1.0, 1.0, 1.0
    for index in range(_BAR_STEPS * _COUNT):
        count = state[_STATE.pattern + index]
        own[_COLUMN.kit_habits + index % _BEAT_STEPS] += count
        kit_total += count
        if index // _BAR_STEPS == piece:
            own[_COLUMN.own_habits + index % _BEAT_STEPS] += count
            own_total, most = own_total + count, max(most, count)
    own[_COLUMN.own_habit_here] = state[_STATE.pattern + _BAR_STEPS * piece + step] / most
    for index in range(_BEAT_STEPS):
        own[_COLUMN.own_habits + index] /= own_total
        own[_COLUMN.kit_habits + index] /= kit_total


KIT = Family("kit", _COLUMN.names, _describe, _STATE.width)

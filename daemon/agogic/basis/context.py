"""Decaying summaries of density, weight and register behind a note and, as far as seen, ahead of it."""

import math

import numpy as np

from agogic.basis.family import (
    AHEAD_CHORDS,
    BOTTOM,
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

_BEHIND_S = (0.25, 1.0, 4.0, 16.0, 64.0)
_AHEAD_S = (0.25, 1.0, 4.0)
_SPANS_S = _BEHIND_S + _AHEAD_S
_BEHIND, _SPANS = len(_BEHIND_S), len(_SPANS_S)
_SUMMARY = "{}_chord_rate {}_chord_size {}_top {}_bottom {}_pitch {}_length"
_SUMMARY_SIZE = len(_SUMMARY.split())
# How busy each band of pitch around the note is: this tells a melody from the top of an accompaniment.
_BANDS = "{}_far_below {}_below {}_just_below {}_same {}_just_above {}_above {}_far_above"
_BAND_EDGES = (-128, -12, -4, 0, 1, 5, 13, 128)
_BAND_COUNT = len(_BAND_EDGES) - 1
_ROLL_SPANS_S = (0.4, 2.5, 0.8)  # two behind, one ahead
_FUNCTIONS = (
    *each(_SUMMARY, (*(f"behind{span:g}s" for span in _BEHIND_S), *(f"ahead{span:g}s" for span in _AHEAD_S))),
    *each(_BANDS, ("recent", "earlier", "coming")),
    *("passage_age", "passage_start"),
)
# The state: the passage's first and latest onset, the sums behind, and the two piano rolls behind.
_CHORDS, _NOTES, _TOPS, _BOTTOMS, _PITCHES, _LENGTHS = range(6)
_SUMS_AT, _ROLLS_AT = 2, 2 + 6 * _BEHIND
_STATE_SIZE = _ROLLS_AT + 2 * 128


@compiled
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Table, out: Features) -> None:
    sums, totals = np.zeros((_SPANS, 6)), np.zeros(6)
    rolls, below = np.zeros((3, 128)), np.zeros((3, 129))
    for index in range(6 * _BEHIND):
        sums[index // 6, index % 6] = state[_SUMS_AT + index]
    for index in range(2 * 128):
        rolls[index // 128, index % 128] = state[_ROLLS_AT + index]

    for chord in range(first, last):
        start, stop = bounds[chord], bounds[chord + 1]
        now, horizon = notes[start, ONSET], notes[start, HORIZON]
        if not sums[_BEHIND - 1, _CHORDS]:
            state[0] = state[1] = now
        gap, age, state[1] = now - state[1], now - state[0], now
        for span in range(_SPANS):
            kept = math.exp(-gap / _SPANS_S[span]) if span < _BEHIND else 0.0
            for column in range(6):
                sums[span, column] *= kept
        for span in range(3):
            kept = math.exp(-gap / _ROLL_SPANS_S[span]) if span < 2 else 0.0
            for pitch in range(128):
                # The floor keeps idle pitches from decaying into slow subnormal numbers.
                rolls[span, pitch] = rolls[span, pitch] * kept + 1e-12

        for other in range(chord, chord + AHEAD_CHORDS):
            if other > chord and not chord_is_seen(notes, bounds, other, horizon):
                break
            head = bounds[other]
            onset, longest = notes[head, ONSET], 0.0
            totals[_CHORDS], totals[_NOTES], totals[_PITCHES] = 1, bounds[other + 1] - head, 0
            totals[_TOPS], totals[_BOTTOMS] = notes[head, TOP], notes[head, BOTTOM]
            # Three spans, each four times the last, share one exponential.
            weight = math.exp((now - onset) / _AHEAD_S[-1])
            for row in range(head, bounds[other + 1]):
                totals[_PITCHES] += notes[row, PITCH]
                longest = max(longest, seen_end(notes, row, horizon) - onset)
                if other > chord:
                    rolls[2, int(notes[row, PITCH])] += weight**5
            totals[_LENGTHS] = min(longest, 2.0)
            for span in range(_SPANS - 1, -1 if other == chord else _BEHIND - 1, -1):
                for column in range(6):
                    sums[span, column] += weight * totals[column]
                weight = weight**4

        shared = out[start - bounds[first]]
        for span in range(_SPANS):
            column, chords, span_s = span * _SUMMARY_SIZE, sums[span, _CHORDS], _SPANS_S[span]
            known_s = span_s * (1 - math.exp(-(age if span < _BEHIND else horizon - now) / span_s))
            shared[column] = math.log2(min(chords / (known_s + 0.2), 40.0) / 5)
            shared[column + 1] = math.log2(sums[span, _NOTES] / chords)
            shared[column + 2] = (notes[start, TOP] - sums[span, _TOPS] / chords) / 12
            shared[column + 3] = (notes[start, BOTTOM] - sums[span, _BOTTOMS] / chords) / 12
            shared[column + 4] = sums[span, _PITCHES] / sums[span, _NOTES]
            shared[column + 5] = log_time(sums[span, _LENGTHS] / chords)
        for span in range(3):
            for pitch in range(128):
                below[span, pitch + 1] = below[span, pitch] + rolls[span, pitch]

        bands = _SPANS * _SUMMARY_SIZE
        for row in range(stop - 1, start - 1, -1):
            own, pitch = out[row - bounds[first]], int(notes[row, PITCH])
            for column in range(bands):
                own[column] = shared[column]
            for column in range(4, bands, _SUMMARY_SIZE):
                own[column] = interval((pitch - own[column]) / 3)
            for span in range(3):
                for band in range(_BAND_COUNT):
                    low = min(max(pitch + _BAND_EDGES[band], 0), 128)
                    high = min(max(pitch + _BAND_EDGES[band + 1], 0), 128)
                    count = (below[span, high] - below[span, low]) / _ROLL_SPANS_S[span]
                    own[bands + span * _BAND_COUNT + band] = count / (count + 2)
            own[bands + 3 * _BAND_COUNT] = 1 - math.exp(-age / 20)
            own[bands + 3 * _BAND_COUNT + 1] = math.exp(-age)
            rolls[0, pitch] += 1
            rolls[1, pitch] += 1

    for index in range(6 * _BEHIND):
        state[_SUMS_AT + index] = sums[index // 6, index % 6]
    for index in range(2 * 128):
        state[_ROLLS_AT + index] = rolls[index // 128, index % 128]


CONTEXT = Family("context", _FUNCTIONS, _describe, _STATE_SIZE)

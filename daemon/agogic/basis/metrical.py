"""A note's place in the beat, the bar and the group of bars. All zero where the metre is unknown."""

import math

from agogic.basis.family import (
    BAR,
    BAR_PHASE,
    BAR_QUARTERS,
    BEAT_QUARTERS,
    HORIZON,
    ONSET,
    QUARTERS,
    Family,
    Features,
    Indices,
    Table,
    seen_end,
)
from agogic.system.compiled import compiled

_FUNCTIONS = (
    *("known", "on_bar", "on_half_bar", "on_beat", "on_half_beat", "on_third_of_beat", "on_quarter_of_beat"),
    *("bar_phase", "bar_sine", "bar_cosine", "beat_phase", "beat_sine", "beat_cosine", "in_second_beat"),
    *("in_last_beat", "duple", "triple", "compound", "odd_bar", "four_bar_sine", "four_bar_cosine"),
    *(
        "tempo_known",
        "beat_length",
        "bar_length",
        "beats_since_last",
        "time_to_bar",
        "beats_long",
        "over_bar",
    ),
)
_SLACK_BEATS = 0.04


@compiled
def _nearness(beats: float, period: float) -> float:
    """1 on a multiple of the period, falling to 0 well before the nearest common subdivision."""
    distance = beats - period * math.floor(beats / period + 0.5)
    return math.exp(-((distance / _SLACK_BEATS) ** 2))


@compiled
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Table, out: Features) -> None:
    for chord in range(first, last):
        start = bounds[chord]
        if not notes[start, BAR_QUARTERS]:
            continue
        now, beat = notes[start, ONSET], notes[start, BEAT_QUARTERS]
        beats, bar = notes[start, BAR_PHASE] / beat, notes[start, BAR_QUARTERS] / beat
        whole_beats = math.floor(beats + _SLACK_BEATS)
        shared = out[start - bounds[first]]
        shared[0], shared[1] = 1, _nearness(beats, bar)
        shared[2] = _nearness(beats, bar / 2) if bar % 2 == 0 else shared[1]
        for division in range(1, 5):
            shared[2 + division] = _nearness(beats, 1 / division)
        shared[7], shared[10] = beats / bar, beats - whole_beats
        shared[8], shared[9] = math.sin(math.tau * beats / bar), math.cos(math.tau * beats / bar)
        shared[11], shared[12] = math.sin(math.tau * beats), math.cos(math.tau * beats)
        shared[13], shared[14] = whole_beats == 1, whole_beats >= bar - 1
        shared[15], shared[16], shared[17] = bar == 2, bar == 3, beat * 16 % 3 == 0
        shared[18] = notes[start, BAR] % 2
        in_group = math.tau * (notes[start, BAR] % 4 + beats / bar) / 4
        shared[19], shared[20] = math.sin(in_group), math.cos(in_group)

        # The tempo comes from the two places, so it is the same whether a clock or a file gave them.
        beat_s = 0.0
        if chord and notes[start - 1, BAR_QUARTERS]:
            elapsed = (notes[start, QUARTERS] - notes[start - 1, QUARTERS]) / beat
            if elapsed > 0.05:
                state[0] = (now - notes[start - 1, ONSET]) / elapsed
            beat_s = state[0]
            if beat_s:
                beat_s = min(max(beat_s, 0.1), 6.0)
                shared[21], shared[22], shared[23] = 1, math.log2(beat_s / 0.6), math.log2(beat_s * bar / 2)
                shared[24] = math.log2(min(max(elapsed, 0.0), 8.0) + 0.03) + 1.5
                shared[25] = math.exp(-2 * (bar - beats) * beat_s)

        for row in range(bounds[chord + 1] - 1, start - 1, -1):
            own = out[row - bounds[first]]
            for column in range(26):
                own[column] = shared[column]
            if beat_s:
                long = (seen_end(notes, row, notes[row, HORIZON]) - now) / beat_s
                own[26] = math.log2(min(long, 8.0) + 0.03) + 1.5
                own[27] = beats + long > bar + 0.11


METRICAL = Family("metrical", _FUNCTIONS, _describe, state_size=1)

"""A note's place in the beat, the bar and the group of bars. All zero where the metre is unknown."""

import math

from agogic.basis.family import Family, Features, Indices, Layout, Row, Table
from agogic.basis.notes import BAR, BAR_PHASE, BAR_QUARTERS, BEAT_QUARTERS, HORIZON, ONSET, QUARTERS, seen_end
from agogic.system.compiled import inlined, kernel

_COLUMN = Layout(
    "known on_bar on_half_bar",
    {"on_division": ("on_beat", "on_half_beat", "on_third_of_beat", "on_quarter_of_beat")},
    "bar_phase bar_sine bar_cosine beat_phase beat_sine beat_cosine in_second_beat in_last_beat",
    "duple triple compound odd_bar four_bar_sine four_bar_cosine",
    "tempo_known beat_length bar_length beats_since_last time_to_bar beats_long over_bar",
)
_STATE = Layout("beat_s")
_SLACK_BEATS = 0.04  # half of the distance from a third of a beat to a quarter
_LEAST_BEATS = 0.05  # over less, a timestamp's rounding would spoil the tempo
_SHORTEST_BEAT_S, _LONGEST_BEAT_S = 0.1, 6.0  # 600 to 10 a minute; beyond is a jump or a pause
_USUAL_BEAT_S, _USUAL_BAR_S = 0.6, 2  # a moderate tempo reads as zero
_BAR_LINE_PULL_S = 0.5  # the approach of a bar line counts for about a beat
_OVERHANG_BEATS = 0.11  # more than a legato overlap, and on no common grid


@inlined
def _nearness(beats: float, period: float) -> float:
    """1 on a multiple of the period, falling to 0 well before the nearest common subdivision."""
    distance = beats - period * math.floor(beats / period + 0.5)
    return math.exp(-((distance / _SLACK_BEATS) ** 2))


@inlined
def _log_beats(beats: float) -> float:
    """Octaves of time about a third of a beat, levelling off below 0.03 beats and at 8."""
    return math.log2(min(beats, 8.0) + 0.03) + 1.5


@kernel
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Row, out: Features) -> None:
    for chord in range(first, last):
        start = bounds[chord]
        if not notes[start, BAR_QUARTERS]:
            continue
        now, beat = notes[start, ONSET], notes[start, BEAT_QUARTERS]
        beats, bar = notes[start, BAR_PHASE] / beat, notes[start, BAR_QUARTERS] / beat
        whole_beats = math.floor(beats + _SLACK_BEATS)
        shared = out[start - bounds[first]]
        shared[_COLUMN.known], shared[_COLUMN.on_bar] = 1, _nearness(beats, bar)
        shared[_COLUMN.on_half_bar] = _nearness(beats, bar / 2) if bar % 2 == 0 else shared[_COLUMN.on_bar]
        for division in range(1, 5):
            shared[_COLUMN.on_division + division - 1] = _nearness(beats, 1 / division)
        shared[_COLUMN.bar_phase], shared[_COLUMN.beat_phase] = beats / bar, beats - whole_beats
        in_bar, in_beat = math.tau * beats / bar, math.tau * beats
        shared[_COLUMN.bar_sine], shared[_COLUMN.bar_cosine] = math.sin(in_bar), math.cos(in_bar)
        shared[_COLUMN.beat_sine], shared[_COLUMN.beat_cosine] = math.sin(in_beat), math.cos(in_beat)
        shared[_COLUMN.in_second_beat], shared[_COLUMN.in_last_beat] = (
            whole_beats == 1,
            whole_beats >= bar - 1,
        )
        shared[_COLUMN.duple], shared[_COLUMN.triple] = bar == 2, bar == 3
        shared[_COLUMN.compound] = beat * 16 % 3 == 0  # a dotted beat
        shared[_COLUMN.odd_bar] = notes[start, BAR] % 2
        in_four = math.tau * (notes[start, BAR] % 4 + beats / bar) / 4
        shared[_COLUMN.four_bar_sine], shared[_COLUMN.four_bar_cosine] = math.sin(in_four), math.cos(in_four)

        # The tempo comes from the two places, so it is the same whether a clock or a file gave them.
        beat_s = 0.0
        if chord and notes[start - 1, BAR_QUARTERS]:
            elapsed = (notes[start, QUARTERS] - notes[start - 1, QUARTERS]) / beat
            if elapsed > _LEAST_BEATS:
                state[_STATE.beat_s] = (now - notes[start - 1, ONSET]) / elapsed
            beat_s = state[_STATE.beat_s]
            if beat_s:
                beat_s = min(max(beat_s, _SHORTEST_BEAT_S), _LONGEST_BEAT_S)
                shared[_COLUMN.tempo_known], shared[_COLUMN.beat_length] = (
                    1,
                    math.log2(beat_s / _USUAL_BEAT_S),
                )
                shared[_COLUMN.bar_length] = math.log2(beat_s * bar / _USUAL_BAR_S)
                shared[_COLUMN.beats_since_last] = _log_beats(max(elapsed, 0.0))
                shared[_COLUMN.time_to_bar] = math.exp(-(bar - beats) * beat_s / _BAR_LINE_PULL_S)

        for row in range(bounds[chord + 1] - 1, start - 1, -1):
            own = out[row - bounds[first]]
            for column in range(_COLUMN.beats_long):  # those before it describe the whole chord
                own[column] = shared[column]
            if beat_s:
                long = (seen_end(notes, row, notes[row, HORIZON]) - now) / beat_s
                own[_COLUMN.beats_long] = _log_beats(long)
                own[_COLUMN.over_bar] = beats + long > bar + _OVERHANG_BEATS


METRICAL = Family("metrical", _COLUMN.names, _describe, _STATE.width)

"""The tempo at each place on the page, from metronome marks, tempo words, ritardandos and fermatas."""

from bisect import bisect_left, bisect_right
from itertools import groupby

from agogic.files.musicxml.marking import all_signs, tempo_changes
from agogic.files.musicxml.notation import QUARTER, Sign, WrittenBar, WrittenScore
from agogic.midi.metre import COMMON_TIME

_UNMARKED = 120.0  # quarters a minute, as in MIDI
_SLOWEST, _FASTEST = 4.0, 2000.0  # a MIDI file cannot go below 3.6
RAMP_REACHES = {-1.0: 0.8, 1.0: 1.2}  # the share of the tempo at the end of a ritardando or accelerando
_RAMP_STEP = QUARTER // 2
FERMATA_HOLD = 1.75  # the piano model is trained on this and on the reaches
_WORD_AND_MARK = 4 * QUARTER  # a metronome mark this near a word is that word's
_BY_PRECEDENCE = ("metronome", "tempo primo", "tempo word", "tempo step", "a tempo")


def tempos(score: WrittenScore) -> dict[int, float]:
    """Quarters a minute, by the tick from which each holds."""
    signs = all_signs(score)
    stated = [sign.onset for sign in signs if sign.kind == "metronome"]
    steady = _steady(signs, score.bars, stated)
    onsets = list(steady)
    factors = {0: 1.0}
    for ramp in tempo_changes(score).all:
        if not _any_within(stated, ramp.onset + 1, ramp.end):  # else the writer has spelled it out
            for tick in range(ramp.onset, ramp.end, _RAMP_STEP):
                share = min((tick + _RAMP_STEP - ramp.onset) / (ramp.end - ramp.onset), 1.0)
                factors[tick] = 1 + (RAMP_REACHES[ramp.direction] - 1) * share
            factors[ramp.end] = 1.0
    factor_onsets = sorted(factors)
    holds = [
        (start, end) for start, end in _fermatas(score, signs) if not _is_spelled_out(steady, start, end)
    ]
    hold_edges = [tick for hold in holds for tick in hold]

    def tempo(tick: int) -> float:
        value = steady[onsets[bisect_right(onsets, tick) - 1]]
        value *= factors[factor_onsets[bisect_right(factor_onsets, tick) - 1]]
        value /= FERMATA_HOLD if bisect_right(hold_edges, tick) % 2 else 1
        return min(max(value, _SLOWEST), _FASTEST)

    return {tick: tempo(tick) for tick in sorted({*steady, *factors, *hold_edges})}


def _steady(signs: list[Sign], bars: list[WrittenBar], stated: list[int]) -> dict[int, float]:
    steady = {0: _UNMARKED}
    first: float | None = None
    tempo = _UNMARKED
    for onset, together in groupby((s for s in signs if s.kind in _BY_PRECEDENCE), lambda sign: sign.onset):
        sign = min(together, key=lambda each: _BY_PRECEDENCE.index(each.kind))
        if sign.kind == "metronome":
            tempo = sign.value
        elif _any_within(stated, onset - _WORD_AND_MARK, onset + _WORD_AND_MARK) or sign.kind == "a tempo":
            continue
        elif sign.kind == "tempo word":
            tempo = sign.value * _beat_quarters(bars[sign.bar])
        else:
            tempo = tempo * sign.value if sign.kind == "tempo step" else first or tempo
        if first is None and onset <= bars[0].end + _WORD_AND_MARK:  # it holds for an upbeat too
            steady[0] = tempo
        steady[onset], first = tempo, first or steady[0]
    return steady


def _beat_quarters(bar: WrittenBar) -> float:
    """What a tempo word counts. Players take a long beat somewhat slower, and a short one faster."""
    return float((bar.meter or COMMON_TIME).beat_quarters ** 0.5)


def _fermatas(score: WrittenScore, signs: list[Sign]) -> list[tuple[int, int]]:
    """What is held: from the last attack under a fermata to its end. In order, and apart."""
    attacks = sorted({note.onset for part in score.parts for note in part.notes})
    spans = []
    for sign in signs:
        if sign.kind == "fermata" and sign.end is not None and sign.end > sign.onset:
            index = bisect_left(attacks, sign.end)
            spans.append((max(sign.onset, attacks[index - 1] if index else 0), sign.end))
    holds: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if holds and start <= holds[-1][1]:
            holds[-1] = holds[-1][0], max(end, holds[-1][1])
        else:
            holds.append((start, end))
    return holds


def _is_spelled_out(steady: dict[int, float], start: int, end: int) -> bool:
    """Writers make a fermata sound by hiding a slow tempo under it and the usual one after it."""
    return start in steady and steady.get(end, 0.0) > steady[start]


def _any_within(ticks: list[int], start: int, end: int) -> bool:
    return bisect_left(ticks, start) < bisect_left(ticks, end)

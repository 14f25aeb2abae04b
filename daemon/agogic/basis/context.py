"""Decaying summaries of density, weight and register behind a note and, as far as seen, ahead of it."""

import math

from agogic.basis.family import Family, Features, Indices, Layout, Row, Table, each
from agogic.basis.notes import AHEAD_CHORDS, BOTTOM, HORIZON, ONSET, PITCH, TOP, chord_is_seen, seen_end
from agogic.basis.scaling import SUBNORMAL_GUARD, interval, log_time
from agogic.system.compiled import inlined, kernel

_BEHIND_S = (0.25, 1.0, 4.0, 16.0, 64.0)  # from a note to a section
_AHEAD_S = (0.25, 1.0, 4.0)
_SPAN_RATIO = 4  # of each span to the last, so that one exponential and its powers weigh them all
_SPANS_S = _BEHIND_S + _AHEAD_S
_BEHIND, _SPANS = len(_BEHIND_S), len(_SPANS_S)
_SUMMARY = Layout("chord_rate chord_size top bottom pitch length")
_SUM = Layout("chords notes tops bottoms pitches lengths")  # what a summary is made from
# How busy each band of pitch around the note is: this tells a melody from the top of an accompaniment.
_BAND = Layout("far_below below just_below same just_above above far_above")
_BAND_EDGES = (-128, -12, -4, 0, 1, 5, 13, 128)  # within a third, within an octave, and beyond
_ROLL = Layout("recent earlier coming")  # decaying counts of each pitch; those behind come first
_ROLL_SPANS_S = (0.4, 2.5, 0.8)  # about a beat, a bar, and the next two beats
_COMING_POWER = round(_AHEAD_S[-1] / _ROLL_SPANS_S[_ROLL.coming])
_COLUMN = Layout(
    {"summaries": _SUMMARY.repeated(each("behind{:g}s", _BEHIND_S) + each("ahead{:g}s", _AHEAD_S))},
    {"bands": _BAND.repeated(_ROLL.names)},
    "passage_age passage_start",
)
# The state is rows of 129. Those of the spans and of `totals` begin with the fields of `_SUM`.
_ROW = Layout(
    {"sums": _SPANS, "rolls": _ROLL.width},
    {"below": _ROLL.width},  # for each roll, its sum over the pitches under each one
    "totals scalars",
)
_SCALAR, _ROW_LENGTH = Layout("first_onset latest_onset"), 129
_LONGEST_NOTE_S = 2.0  # so that one pedal point does not swamp a mean length
_LEAST_KNOWN_S = 0.2  # added to the time observed, so that a first chord has a finite rate
_USUAL_RATE, _MOST_RATE = 5, 40.0  # chords a second: a moderate flow reads as zero; nobody plays faster
_HALF_BUSY_RATE = 2  # notes a second at which a band reads one half
_REGISTER_STEP = 3  # register is judged in minor thirds, more coarsely than a melody's steps
_SETTLING_S = 20  # a passage is under way after a few phrases


@kernel
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Table, out: Features) -> None:
    sums, rolls, below = state[_ROW.sums :], state[_ROW.rolls :], state[_ROW.below :]
    totals, scalars = state[_ROW.totals], state[_ROW.scalars]
    for chord in range(first, last):
        start, stop = bounds[chord], bounds[chord + 1]
        now, horizon = notes[start, ONSET], notes[start, HORIZON]
        if not sums[_BEHIND - 1, _SUM.chords]:
            scalars[_SCALAR.first_onset] = scalars[_SCALAR.latest_onset] = now
        gap, age = now - scalars[_SCALAR.latest_onset], now - scalars[_SCALAR.first_onset]
        scalars[_SCALAR.latest_onset] = now
        # What lies behind fades, and what lies ahead is summed afresh.
        for span in range(_SPANS):
            kept = math.exp(-gap / _SPANS_S[span]) if span < _BEHIND else 0.0
            for column in range(_SUM.width):
                sums[span, column] *= kept
        for roll in range(_ROLL.width):
            kept = math.exp(-gap / _ROLL_SPANS_S[roll]) if roll < _ROLL.coming else 0.0
            counts = rolls[roll]
            for pitch in range(128):
                counts[pitch] = counts[pitch] * kept + SUBNORMAL_GUARD
        _add_chords(notes, bounds, chord, sums, rolls, totals)

        shared = out[start - bounds[first]]
        for span in range(_SPANS):
            at, span_s = _COLUMN.summaries + span * _SUMMARY.width, _SPANS_S[span]
            known_s = span_s * (1 - math.exp(-(age if span < _BEHIND else horizon - now) / span_s))
            chords = sums[span, _SUM.chords]
            rate = min(chords / (known_s + _LEAST_KNOWN_S), _MOST_RATE)
            shared[at + _SUMMARY.chord_rate] = math.log2(rate / _USUAL_RATE)
            shared[at + _SUMMARY.chord_size] = math.log2(sums[span, _SUM.notes] / chords)
            shared[at + _SUMMARY.top] = (notes[start, TOP] - sums[span, _SUM.tops] / chords) / 12
            shared[at + _SUMMARY.bottom] = (notes[start, BOTTOM] - sums[span, _SUM.bottoms] / chords) / 12
            shared[at + _SUMMARY.pitch] = sums[span, _SUM.pitches] / sums[span, _SUM.notes]
            shared[at + _SUMMARY.length] = log_time(sums[span, _SUM.lengths] / chords)
        for roll in range(_ROLL.width):
            total = 0.0
            for pitch in range(128):
                total += rolls[roll, pitch]
                below[roll, pitch + 1] = total

        # The first row goes last, because the others copy from it.
        for row in range(stop - 1, start - 1, -1):
            own, pitch = out[row - bounds[first]], int(notes[row, PITCH])
            for column in range(_COLUMN.summaries, _COLUMN.bands):
                own[column] = shared[column]
            for column in range(_COLUMN.summaries + _SUMMARY.pitch, _COLUMN.bands, _SUMMARY.width):
                own[column] = interval((pitch - own[column]) / _REGISTER_STEP)
            for roll in range(_ROLL.width):
                for band in range(_BAND.width):
                    low = min(max(pitch + _BAND_EDGES[band], 0), 128)
                    high = min(max(pitch + _BAND_EDGES[band + 1], 0), 128)
                    rate = (below[roll, high] - below[roll, low]) / _ROLL_SPANS_S[roll]
                    own[_COLUMN.bands + roll * _BAND.width + band] = rate / (rate + _HALF_BUSY_RATE)
            own[_COLUMN.passage_age] = 1 - math.exp(-age / _SETTLING_S)
            own[_COLUMN.passage_start] = math.exp(-age)
            rolls[_ROLL.recent, pitch] += 1
            rolls[_ROLL.earlier, pitch] += 1


@inlined
def _add_chords(notes: Table, bounds: Indices, chord: int, sums: Table, rolls: Table, totals: Row) -> None:
    """Adds a chord to every span, and those seen after it to the spans ahead. `totals` is scratch space."""
    now, horizon = notes[bounds[chord], ONSET], notes[bounds[chord], HORIZON]
    for other in range(chord, chord + AHEAD_CHORDS):
        if other > chord and not chord_is_seen(notes, bounds, other, horizon):
            break
        head = bounds[other]
        onset, longest = notes[head, ONSET], 0.0
        totals[_SUM.chords], totals[_SUM.notes], totals[_SUM.pitches] = 1, bounds[other + 1] - head, 0
        totals[_SUM.tops], totals[_SUM.bottoms] = notes[head, TOP], notes[head, BOTTOM]
        weight = math.exp((now - onset) / _AHEAD_S[-1])
        for row in range(head, bounds[other + 1]):
            totals[_SUM.pitches] += notes[row, PITCH]
            longest = max(longest, seen_end(notes, row, horizon) - onset)
            if other > chord:
                rolls[_ROLL.coming, int(notes[row, PITCH])] += weight**_COMING_POWER
        totals[_SUM.lengths] = min(longest, _LONGEST_NOTE_S)
        for span in range(_SPANS - 1, -1 if other == chord else _BEHIND - 1, -1):
            for column in range(_SUM.width):
                sums[span, column] += weight * totals[column]
            weight = weight**_SPAN_RATIO


def _kernel(notes: Table, bounds: Indices, first: int, last: int, state: Row, out: Features) -> None:
    _describe(notes, bounds, first, last, state.reshape(_ROW.width, _ROW_LENGTH), out)


CONTEXT = Family("context", _COLUMN.names, _kernel, _ROW.width * _ROW_LENGTH)

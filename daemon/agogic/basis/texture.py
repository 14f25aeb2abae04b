"""A note's pitch and length, and its place in the chord and among the notes still held."""

import math

from agogic.basis.family import Family, Features, Indices, Layout, Row, Table, each
from agogic.basis.notes import BOTTOM, END, HISTORY_CHORDS, HORIZON, ONSET, PITCH, TOP, seen_end
from agogic.basis.scaling import LONGEST_S, interval, log_time
from agogic.system.compiled import inlined, kernel

_COLUMN = Layout(
    "pitch pitch_squared length length_known length_below_longest length_above_shortest",
    "chord_size alone is_top is_bottom is_inner notes_above notes_below to_top to_bottom",
    "to_next_above to_next_below octave_above octave_below hand_above hand_below hand_top_length",
    "chord_top chord_bottom held held_above held_below highest_sounding lowest_sounding",
    "to_held_top to_held_bottom held_top_age held_top_left held_bottom_age",
    "just_released silence_before above_bass_third above_bass_fifth above_bass_octave",
    {"sounding": each("sounding_interval_{}", range(7))},  # by interval class
    "chord_dissonance",
)
_MIDDLE_PITCH, _PITCH_SPREAD = 64, 16  # these bring a piano's range to within about 3 of zero
_HAND_SPAN = 12  # a hand reaches an octave
_MOST_HELD = 32  # more than two hands hold; it bounds the cost of a note
_TOGETHER_S = 0.0213  # a note that ends this soon after an onset is not heard as held
_JUST_RELEASED_S = 3 * _TOGETHER_S  # a gap that still passes for legato
_HELD_OFFSET = 4  # lifts a log_time above 0, which means that nothing is held
# Dissonance counts the semitones that a note sounds against in full, and the milder clashes in part.
_SEMITONE, _TONE, _TRITONE = _COLUMN.sounding + 1, _COLUMN.sounding + 2, _COLUMN.sounding + 6
_TONE_CLASH, _TRITONE_CLASH = 0.5, 0.7
# Counts are capped, so that a cluster looks like the thickest chords that the models have seen.
_MOST_ON_A_SIDE, _MOST_DISSONANCE, _MOST_COUNTED = 6, 3, 4
_COUNTS = (
    *(_COLUMN.octave_above, _COLUMN.octave_below, _COLUMN.hand_above, _COLUMN.hand_below),
    *(_COLUMN.held_above, _COLUMN.held_below, *range(_COLUMN.sounding, _COLUMN.chord_dissonance)),
)


@kernel
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Row, out: Features) -> None:
    for chord in range(first, last):
        start, stop = bounds[chord], bounds[chord + 1]
        now, horizon = notes[start, ONSET], notes[start, HORIZON]
        top, bottom = notes[start, TOP], notes[start, BOTTOM]
        _describe_struck(notes, start, stop, out, bounds[first])

        # The earlier notes that sound on through this chord. The state is only room for their pitches.
        held_count, held_top, held_bottom, released, last_end = 0, -1, -1, 0, now - LONGEST_S
        for row in range(start - 1, bounds[max(chord - HISTORY_CHORDS, 0)] - 1, -1):
            end = notes[row, END]
            last_end = max(last_end, min(end, now))
            if end <= min(now + _TOGETHER_S, horizon):
                released += end > now - _JUST_RELEASED_S
            elif held_count < _MOST_HELD:
                state[held_count] = notes[row, PITCH]
                held_count += 1
                if held_top < 0 or notes[row, PITCH] > notes[held_top, PITCH]:
                    held_top = row
                if held_bottom < 0 or notes[row, PITCH] < notes[held_bottom, PITCH]:
                    held_bottom = row
        bass = min(bottom, notes[held_bottom, PITCH]) if held_count else bottom

        dissonance = 0.0
        for row in range(start, stop):
            own, pitch = out[row - bounds[first]], notes[row, PITCH]
            for index in range(held_count):
                step = state[index] - pitch
                own[_COLUMN.held_above if step > 0 else _COLUMN.held_below] += 1
                own[_COLUMN.sounding + _interval_class(step)] += 1
            own[_COLUMN.held] = math.log2(1 + held_count)
            own[_COLUMN.highest_sounding] = pitch == top and not own[_COLUMN.held_above]
            own[_COLUMN.lowest_sounding] = pitch == bottom and not own[_COLUMN.held_below]
            if held_count:
                own[_COLUMN.to_held_top] = interval(notes[held_top, PITCH] - pitch)
                own[_COLUMN.to_held_bottom] = interval(notes[held_bottom, PITCH] - pitch)
                own[_COLUMN.held_top_age] = _HELD_OFFSET + log_time(now - notes[held_top, ONSET])
                own[_COLUMN.held_top_left] = _HELD_OFFSET + log_time(seen_end(notes, held_top, horizon) - now)
                own[_COLUMN.held_bottom_age] = _HELD_OFFSET + log_time(now - notes[held_bottom, ONSET])
            own[_COLUMN.just_released] = math.log2(1 + released)
            own[_COLUMN.silence_before] = log_time(now - last_end)
            semitones = int(pitch - bass) % 12
            own[_COLUMN.above_bass_third] = semitones == 3 or semitones == 4
            own[_COLUMN.above_bass_fifth], own[_COLUMN.above_bass_octave] = semitones == 7, semitones == 0
            dissonance += own[_SEMITONE] + _TONE_CLASH * own[_TONE] + _TRITONE_CLASH * own[_TRITONE]
            for column in _COUNTS:
                own[column] = min(own[column], _MOST_COUNTED)
        dissonance = min(dissonance / (stop - start), _MOST_DISSONANCE)
        for row in range(start, stop):
            out[row - bounds[first], _COLUMN.chord_dissonance] = dissonance


@inlined
def _describe_struck(notes: Table, start: int, stop: int, out: Features, first_row: int) -> None:
    """Each note of a chord by itself, and among those struck with it."""
    now, horizon = notes[start, ONSET], notes[start, HORIZON]
    top, bottom = notes[start, TOP], notes[start, BOTTOM]
    longest, shortest = now, math.inf
    for row in range(start, stop):
        longest = max(longest, seen_end(notes, row, horizon))
        shortest = min(shortest, seen_end(notes, row, horizon))
    longest, shortest = log_time(longest - now), log_time(shortest - now)
    for row in range(start, stop):
        own, pitch = out[row - first_row], notes[row, PITCH]
        length = log_time(seen_end(notes, row, horizon) - now)
        own[_COLUMN.pitch] = (pitch - _MIDDLE_PITCH) / _PITCH_SPREAD
        own[_COLUMN.pitch_squared] = own[_COLUMN.pitch] * own[_COLUMN.pitch]
        own[_COLUMN.length], own[_COLUMN.length_known] = length, notes[row, END] <= horizon
        own[_COLUMN.length_below_longest] = longest - length
        own[_COLUMN.length_above_shortest] = length - shortest
        own[_COLUMN.chord_size], own[_COLUMN.alone] = math.log2(stop - start), stop - start == 1
        own[_COLUMN.is_top], own[_COLUMN.is_bottom] = pitch == top, pitch == bottom
        own[_COLUMN.is_inner] = bottom < pitch < top
        own[_COLUMN.to_top], own[_COLUMN.to_bottom] = interval(top - pitch), interval(pitch - bottom)
        own[_COLUMN.chord_top] = (top - _MIDDLE_PITCH) / _PITCH_SPREAD
        own[_COLUMN.chord_bottom] = (bottom - _MIDDLE_PITCH) / _PITCH_SPREAD
        above, below, hand_top = 128.0, 128.0, row
        for other in range(start, stop):
            step = notes[other, PITCH] - pitch
            if step > 0:
                own[_COLUMN.notes_above] = min(own[_COLUMN.notes_above] + 1, _MOST_ON_A_SIDE)
                above = min(above, step)
                own[_COLUMN.octave_above] += step == 12
                own[_COLUMN.hand_above] += step <= _HAND_SPAN
                if step <= _HAND_SPAN and notes[other, PITCH] > notes[hand_top, PITCH]:
                    hand_top = other
            elif step < 0:
                own[_COLUMN.notes_below] = min(own[_COLUMN.notes_below] + 1, _MOST_ON_A_SIDE)
                below = min(below, -step)
                own[_COLUMN.octave_below] += step == -12
                own[_COLUMN.hand_below] += step >= -_HAND_SPAN
            if step:
                own[_COLUMN.sounding + _interval_class(step)] += 1
        own[_COLUMN.to_next_above], own[_COLUMN.to_next_below] = interval(above), interval(below)
        own[_COLUMN.hand_top_length] = log_time(seen_end(notes, hand_top, horizon) - now) - length


@inlined
def _interval_class(semitones: float) -> int:
    within_octave = int(abs(semitones)) % 12
    return min(within_octave, 12 - within_octave)


TEXTURE = Family("texture", _COLUMN.names, _describe, _MOST_HELD)

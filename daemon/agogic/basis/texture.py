"""A note's pitch and length, and its place in the chord and among the notes still held."""

import math

import numpy as np

from agogic.basis.family import (
    BOTTOM,
    END,
    HISTORY_CHORDS,
    HORIZON,
    ONSET,
    PITCH,
    TOGETHER_S,
    TOP,
    Family,
    Features,
    Indices,
    Table,
    each,
    interval,
    log_time,
    seen_end,
)
from agogic.system.compiled import compiled

_FUNCTIONS = (
    *("pitch", "pitch_squared", "length", "length_known", "length_below_longest", "length_above_shortest"),
    *("chord_size", "alone", "is_top", "is_bottom", "is_inner", "notes_above", "notes_below"),
    *("to_top", "to_bottom", "to_next_above", "to_next_below", "octave_above", "octave_below"),
    *("hand_above", "hand_below", "hand_top_length", "chord_top", "chord_bottom"),
    *("held", "held_above", "held_below", "highest_sounding", "lowest_sounding"),
    *("to_held_top", "to_held_bottom", "held_top_age", "held_top_left", "held_bottom_age"),
    *("just_released", "silence_before", "above_bass_third", "above_bass_fifth", "above_bass_octave"),
    *each("sounding_interval_{}", (0, 1, 2, 3, 4, 5, 6)),
    "chord_dissonance",
)
_HAND_SPAN = 12


@compiled
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Table, out: Features) -> None:
    held = np.zeros(32, np.int64)
    for chord in range(first, last):
        start, stop = bounds[chord], bounds[chord + 1]
        now, horizon = notes[start, ONSET], notes[start, HORIZON]
        top, bottom = notes[start, TOP], notes[start, BOTTOM]

        held_count, held_top, held_bottom, released, last_end = 0, -1, -1, 0, now - 8.0
        for row in range(start - 1, bounds[max(chord - HISTORY_CHORDS, 0)] - 1, -1):
            end = notes[row, END]
            last_end = max(last_end, min(end, now))
            if end <= min(now + TOGETHER_S, horizon):
                released += end > now - 3 * TOGETHER_S
            elif held_count < len(held):
                held[held_count] = row
                held_count += 1
                if held_top < 0 or notes[row, PITCH] > notes[held_top, PITCH]:
                    held_top = row
                if held_bottom < 0 or notes[row, PITCH] < notes[held_bottom, PITCH]:
                    held_bottom = row
        bass = min(bottom, notes[held_bottom, PITCH]) if held_count else bottom
        longest, shortest = now, math.inf
        for row in range(start, stop):
            longest = max(longest, seen_end(notes, row, horizon))
            shortest = min(shortest, seen_end(notes, row, horizon))
        longest, shortest = log_time(longest - now), log_time(shortest - now)

        dissonance = 0.0
        for row in range(start, stop):
            own, pitch = out[row - bounds[first]], notes[row, PITCH]
            length = log_time(seen_end(notes, row, horizon) - now)
            own[0] = (pitch - 64) / 16
            own[1] = own[0] * own[0]
            own[2], own[3] = length, notes[row, END] <= horizon
            own[4], own[5] = longest - length, length - shortest
            own[6], own[7] = math.log2(stop - start), stop - start == 1
            own[8], own[9], own[10] = pitch == top, pitch == bottom, bottom < pitch < top
            own[13], own[14] = interval(top - pitch), interval(pitch - bottom)
            own[22], own[23] = (top - 64) / 16, (bottom - 64) / 16

            above, below, hand_top = 128.0, 128.0, row
            for other in range(start, stop):
                step = notes[other, PITCH] - pitch
                if step > 0:
                    own[11] = min(own[11] + 1, 6)
                    above = min(above, step)
                    own[17] += step == 12
                    own[19] += step <= _HAND_SPAN
                    if step <= _HAND_SPAN and notes[other, PITCH] > notes[hand_top, PITCH]:
                        hand_top = other
                elif step < 0:
                    own[12] = min(own[12] + 1, 6)
                    below = min(below, -step)
                    own[18] += step == -12
                    own[20] += step >= -_HAND_SPAN
                if step:
                    own[39 + _interval_class(step)] += 1
            own[15], own[16] = interval(above), interval(below)
            own[21] = log_time(seen_end(notes, hand_top, horizon) - now) - length

            for index in range(held_count):
                step = notes[held[index], PITCH] - pitch
                own[25 if step > 0 else 26] += 1
                own[39 + _interval_class(step)] += 1
            own[24] = math.log2(1 + held_count)
            own[27], own[28] = own[8] and not own[25], own[9] and not own[26]
            if held_count:
                own[29] = interval(notes[held_top, PITCH] - pitch)
                own[30] = interval(notes[held_bottom, PITCH] - pitch)
                own[31] = 4 + log_time(now - notes[held_top, ONSET])
                own[32] = 4 + log_time(seen_end(notes, held_top, horizon) - now)
                own[33] = 4 + log_time(now - notes[held_bottom, ONSET])
            own[34], own[35] = math.log2(1 + released), log_time(now - last_end)
            degree = int(pitch - bass) % 12
            own[36], own[37], own[38] = degree == 3 or degree == 4, degree == 7, degree == 0
            dissonance += own[40] + 0.5 * own[41] + 0.7 * own[45]
            for column in (17, 18, 19, 20, 25, 26, 39, 40, 41, 42, 43, 44, 45):
                own[column] = min(own[column], 4)
        for row in range(start, stop):
            out[row - bounds[first], 46] = min(dissonance / (stop - start), 3)


@compiled
def _interval_class(semitones: float) -> int:
    within_octave = int(abs(semitones)) % 12
    return min(within_octave, 12 - within_octave)


TEXTURE = Family("texture", _FUNCTIONS, _describe)

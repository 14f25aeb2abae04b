"""Basis functions from the key-chord-note model, run as a filter that forgets.

A stream has no segments, so between two onsets the chord is drawn afresh from the key, and more
rarely the key from its prior, with a chance that grows with the seconds between them. The filter
keeps the joint belief in key and chord. Notes seen ahead refine what is reported, but enter that
belief only when their turn comes. Shipped models were trained on these exact values.
"""

from functools import cache
from math import exp, log

import numpy as np

from agogic.basis.family import HORIZON, ONSET, PITCH, Family, Features, Indices, Table, chord_is_seen
from agogic.basis.key_chord_note import STATES, shipped_parameters
from agogic.system.compiled import compiled

CHORD_LIFE_S = 1.2
KEY_LIFE_S = 60.0
CHANCE_SHARE = 0.08
_AHEAD_S, _AHEAD_CHORDS = 1.513, 6
_CHANGE_MEMORY_S, _MODULATION_MEMORY_S = 1.5, 6.0
_LEAST_GAP_S = 0.001

# The first nine describe the note, and the rest its whole chord.
FUNCTIONS = (
    "is_chord_root", "is_chord_third", "is_chord_fifth", "is_chord_seventh",
    "is_tonic", "is_dominant", "is_leading_note", "is_outside_key", "note_surprise",
    "minor_key", "key_certainty", "minor_chord", "chord_certainty",
    "tonic_function", "dominant_function", "subdominant_function", "other_function",
    "harmonic_change", "recent_harmonic_change", "coming_harmonic_change", "recent_modulation",
    "chord_surprise",
)  # fmt: skip
_NOTE_SURPRISE, _MINOR_KEY, _TONIC_FUNCTION, _CHANGE, _CHORD_SURPRISE = 8, 9, 13, 17, 21

# The state is rows of 24. Row z < 24 is the joint belief in key z and each chord, times _TOTAL.
_KEYS, _CHORDS = 24, 25  # its margins
_SEEN_KEYS, _SEEN_CHORDS = 26, 27  # the same with the look-ahead, as last reported
_FRESH = 28  # what a fresh chord would be
_EXPECTED = 29  # the belief in the chord before its notes were heard
_FUTURE, _UNCHANGED = 30, 31  # for each chord, the chance of the notes ahead; and of them with no change
_SCALARS = 32
_TOTAL, _LAST_ONSET, _RECENT_CHANGE, _RECENT_MODULATION = range(4)
_STATE_ROWS = 33

_SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10, 11))  # minor has both sevenths


@compiled
def _pitch_classes(notes: Table, bounds: Indices, chord: int) -> int:
    """One bit for each. Doubling a note at the octave is no new evidence."""
    bits = 0
    for row in range(bounds[chord], bounds[chord + 1]):
        bits |= 1 << (int(notes[row, PITCH]) % 12)
    return bits


@compiled
def _hear(state: Table, gap_s: float, heard: Table, theta: Table, upsilon: Table) -> float:
    """One step of the filter, given p(notes | chord). Returns the chance that the chord was kept."""
    kept, key_kept = exp(-gap_s / CHORD_LIFE_S), exp(-gap_s / KEY_LIFE_S)
    rescaled = kept / state[_SCALARS, _TOTAL]
    for y in range(STATES):
        state[_FRESH, y] = 0.0
    total = 0.0
    for z in range(STATES):
        key = key_kept * state[_KEYS, z] + (1 - key_kept) * theta[z]
        redrawn = key - kept * state[_KEYS, z]
        mass = 0.0
        for y in range(STATES):
            fresh = redrawn * upsilon[z, y]
            state[_FRESH, y] += fresh
            state[z, y] = (rescaled * state[z, y] + fresh) * heard[y]
            mass += state[z, y]
        state[_KEYS, z] = mass
        total += mass
    state[_SCALARS, _TOTAL] = total
    for y in range(STATES):
        state[_KEYS, y] /= total
        state[_EXPECTED, y] = kept * state[_CHORDS, y] + state[_FRESH, y]
        state[_FRESH, y] /= 1 - kept
    return kept


@compiled
def _look_ahead(notes: Table, bounds: Indices, chord: int, state: Table, evidence: Table) -> None:
    """The backward pass over the chords seen ahead, during which the key is taken to hold."""
    horizon_s, onset_s = notes[bounds[chord], HORIZON], notes[bounds[chord], ONSET]
    last = chord
    while (
        last < chord + _AHEAD_CHORDS
        and chord_is_seen(notes, bounds, last + 1, horizon_s)
        and notes[bounds[last + 1], ONSET] <= onset_s + _AHEAD_S
    ):
        last += 1
    for y in range(STATES):
        state[_FUTURE, y] = state[_UNCHANGED, y] = 1.0
    for later in range(last, chord, -1):
        bits = _pitch_classes(notes, bounds, later)
        kept = exp((notes[bounds[later - 1], ONSET] - notes[bounds[later], ONSET]) / CHORD_LIFE_S)
        redrawn = 0.0
        for y in range(STATES):
            redrawn += (1 - kept) * state[_FRESH, y] * evidence[bits, y] * state[_FUTURE, y]
        for y in range(STATES):
            state[_FUTURE, y] = kept * evidence[bits, y] * state[_FUTURE, y] + redrawn
            state[_UNCHANGED, y] *= (kept + (1 - kept) * state[_FRESH, y]) * evidence[bits, y]


@compiled
def _describe_chord(state: Table, gap_s: float, kept: float, heard: Table, out: Features, row: int) -> None:
    """Joins past and future into the reported beliefs, and fills the chord's columns of one row."""
    total = same_as_before = same_ahead = 0.0
    for y in range(STATES):
        weight = heard[y] * state[_FUTURE, y]
        total += state[_EXPECTED, y] * weight
        same_as_before += state[_CHORDS, y] * (kept + (1 - kept) * state[_FRESH, y]) * weight
        same_ahead += state[_EXPECTED, y] * heard[y] * state[_UNCHANGED, y]
        state[_CHORDS, y] = state[_EXPECTED, y] * heard[y] / state[_SCALARS, _TOTAL]
    key_shift = chord_shift = best_key = best_chord = minor_key = minor_chord = 0.0
    tonic = dominant = subdominant = 0.0
    for z in range(STATES):
        key = 0.0
        for y in range(STATES):
            key += state[z, y] * state[_FUTURE, y] / total
        chord = state[_EXPECTED, z] * heard[z] * state[_FUTURE, z] / total
        key_shift += abs(key - state[_SEEN_KEYS, z]) / 2
        chord_shift += abs(chord - state[_SEEN_CHORDS, z]) / 2
        state[_SEEN_KEYS, z], state[_SEEN_CHORDS, z] = key, chord
        best_key, best_chord = max(best_key, key), max(best_chord, chord)
        if z >= 12:
            minor_key += key
            minor_chord += chord
        second, fourth, fifth = (z + 2) % 12 + 12, (z + 5) % 12, (z + 7) % 12
        tonic += state[z, z] * state[_FUTURE, z]
        subdominant += state[z, second] * state[_FUTURE, second]
        for quality in range(0, STATES, 12):
            subdominant += state[z, fourth + quality] * state[_FUTURE, fourth + quality]
            dominant += state[z, fifth + quality] * state[_FUTURE, fifth + quality]
    scalars = state[_SCALARS]
    scalars[_RECENT_CHANGE] = scalars[_RECENT_CHANGE] * exp(-gap_s / _CHANGE_MEMORY_S) + chord_shift
    scalars[_RECENT_MODULATION] = scalars[_RECENT_MODULATION] * exp(-gap_s / _MODULATION_MEMORY_S) + key_shift
    out[row, _MINOR_KEY] = minor_key
    out[row, _MINOR_KEY + 1] = best_key
    out[row, _MINOR_KEY + 2] = minor_chord
    out[row, _MINOR_KEY + 3] = best_chord
    out[row, _TONIC_FUNCTION] = tonic / total
    out[row, _TONIC_FUNCTION + 1] = dominant / total
    out[row, _TONIC_FUNCTION + 2] = subdominant / total
    out[row, _TONIC_FUNCTION + 3] = 1 - (tonic + dominant + subdominant) / total
    out[row, _CHANGE] = max(1 - same_as_before / total, 0.0)
    out[row, _CHANGE + 1] = 2 * scalars[_RECENT_CHANGE] / (2 + scalars[_RECENT_CHANGE])
    out[row, _CHANGE + 2] = 1 - same_ahead / total
    out[row, _CHANGE + 3] = 2 * scalars[_RECENT_MODULATION] / (2 + scalars[_RECENT_MODULATION])


@compiled
def _describe_note(
    state: Table, pitch: int, evidence: Table, outside: Table, out: Features, row: int
) -> None:
    # Each column sums the beliefs in the roots or tonics from which this pitch is the named interval.
    chords, keys = state[_SEEN_CHORDS], state[_SEEN_KEYS]
    unison, fifth = pitch % 12, (pitch + 5) % 12
    semitone, tone = (pitch + 1) % 12, (pitch + 2) % 12
    out[row, 0] = chords[unison] + chords[unison + 12]
    out[row, 1] = chords[(pitch + 8) % 12] + chords[(pitch + 9) % 12 + 12]
    out[row, 2] = chords[fifth] + chords[fifth + 12]
    out[row, 3] = chords[semitone] + chords[tone] + chords[tone + 12]
    out[row, 4] = keys[unison] + keys[unison + 12]
    out[row, 5] = keys[fifth] + keys[fifth + 12]
    out[row, 6] = keys[semitone] + keys[semitone + 12]
    foreign = times_chance = 0.0
    for y in range(STATES):
        foreign += keys[y] * outside[unison, y]
        times_chance += state[_EXPECTED, y] * evidence[1 << unison, y]
    out[row, 7] = foreign
    out[row, _NOTE_SURPRISE] = -log(times_chance) / 2


@compiled
def _describe(
    notes: Table, bounds: Indices, first: int, last: int, state: Table, out: Features,
    theta: Table, upsilon: Table, evidence: Table, outside: Table,
) -> None:  # fmt: skip
    for chord in range(first, last):
        start, stop = bounds[chord] - bounds[first], bounds[chord + 1] - bounds[first]
        onset_s = notes[bounds[chord], ONSET]
        gap_s = max(onset_s - state[_SCALARS, _LAST_ONSET], _LEAST_GAP_S)
        if state[_SCALARS, _TOTAL] == 0:  # a passage starts as if after an endless rest
            state[_SCALARS, _TOTAL], gap_s = 1.0, np.inf
        state[_SCALARS, _LAST_ONSET] = onset_s
        heard = evidence[_pitch_classes(notes, bounds, chord)]
        kept = _hear(state, gap_s, heard, theta, upsilon)
        _look_ahead(notes, bounds, chord, state, evidence)
        _describe_chord(state, gap_s, kept, heard, out, start)
        surprise = 0.0
        for row in range(start, stop):
            _describe_note(state, int(notes[bounds[first] + row, PITCH]), evidence, outside, out, row)
            surprise += out[row, _NOTE_SURPRISE]
        out[start, _CHORD_SURPRISE] = surprise / (stop - start)
        for row in range(start + 1, stop):
            for column in range(_MINOR_KEY, _CHORD_SURPRISE + 1):
                out[row, column] = out[start, column]


@cache
def _tables() -> tuple[Table, Table, Table, Table]:
    """Theta, Upsilon, p(set of pitch classes | chord) over chance, and [pitch class, key] is foreign."""
    model = shipped_parameters().softened(CHANCE_SHARE)
    sets = (np.arange(1 << 12)[:, None] >> np.arange(12)) & 1
    evidence = np.exp(sets @ np.log(12 * model.pitch_class_given_chord).T)
    outside = [[(pitch - key) % 12 not in _SCALES[key // 12] for key in range(STATES)] for pitch in range(12)]
    return model.key_prior, np.ascontiguousarray(model.chord_given_key), evidence, np.array(outside, float)


def _kernel(notes: Table, bounds: Indices, first: int, last: int, state: Table, out: Features) -> None:
    # The tables are arguments because numba would freeze globals into its cache.
    _describe(notes, bounds, first, last, state.reshape(_STATE_ROWS, STATES), out, *_tables())


HARMONY = Family("harmony", FUNCTIONS, _kernel, state_size=_STATE_ROWS * STATES)

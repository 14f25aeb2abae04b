"""Basis functions from the key-chord-note model, run as a filter that forgets.

A stream has no segments, so between two onsets the chord is drawn afresh from the key, and more
rarely the key from its prior, with a chance that grows with the seconds between them. The filter
keeps the joint belief in key and chord. Notes seen ahead refine what is reported, but enter that
belief only when their turn comes. Shipped models were trained on these exact values.
"""

from functools import cache
from math import exp, log

import numpy as np

from agogic.basis.family import Family, Features, Indices, Layout, Row, Table
from agogic.basis.key_chord_note import STATES, shipped_parameters
from agogic.basis.notes import HORIZON, ONSET, PITCH, chord_is_seen
from agogic.system.compiled import inlined, kernel

CHORD_LIFE_S = 1.2  # a harmony lasts about half a bar
KEY_LIFE_S = 60.0  # and a key about a section
CHANCE_SHARE = 0.08  # of notes that belong to no chord, so that one passing note overturns nothing
_AHEAD_S, _AHEAD_CHORDS = 1.513, 6  # later notes mostly belong to another harmony
_CHANGE_MEMORY_S, _MODULATION_MEMORY_S = 1.5, 6.0  # about a bar, and about a phrase
_MOST_RECENT = 2  # a sum of recent changes levels off here
_LEAST_GAP_S = 0.001  # with no gap at all, the chance of a fresh chord would be 0 / 0

_COLUMN = Layout(
    "is_chord_root is_chord_third is_chord_fifth is_chord_seventh",
    "is_tonic is_dominant is_leading_note is_outside_key note_surprise",
    # The rest describe the note's whole chord.
    "minor_key key_certainty minor_chord chord_certainty",
    "tonic_function dominant_function subdominant_function other_function",
    "harmonic_change recent_harmonic_change coming_harmonic_change recent_modulation chord_surprise",
)
# The state is rows of 24, the major keys or chords and then the minor.
_ROW = Layout(
    {"joint": STATES},  # row z is the joint belief in key z and each chord, times the scalar `total`
    "keys chords",  # its margins
    "seen_keys seen_chords",  # the same with the look-ahead, as last reported
    "fresh",  # what a fresh chord would be
    "expected",  # the belief in the chord before its notes were heard
    "future unchanged",  # for each chord, the chance of the notes ahead; and of them with no change
    "scalars",
)
_SCALAR = Layout("total last_onset recent_change recent_modulation")

_SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10, 11))  # minor has both sevenths


@inlined
def _pitch_classes(notes: Table, bounds: Indices, chord: int) -> int:
    """One bit for each. Doubling a note at the octave is no new evidence."""
    bits = 0
    for row in range(bounds[chord], bounds[chord + 1]):
        bits |= 1 << (int(notes[row, PITCH]) % 12)
    return bits


@inlined
def _hear(state: Table, gap_s: float, heard: Row, theta: Row, upsilon: Table) -> float:
    """One step of the filter, given p(notes | chord). Returns the chance that the chord was kept."""
    kept, key_kept = exp(-gap_s / CHORD_LIFE_S), exp(-gap_s / KEY_LIFE_S)
    rescaled = kept / state[_ROW.scalars, _SCALAR.total]
    for y in range(STATES):
        state[_ROW.fresh, y] = 0.0
    total = 0.0
    for z in range(STATES):
        key = key_kept * state[_ROW.keys, z] + (1 - key_kept) * theta[z]
        redrawn = key - kept * state[_ROW.keys, z]
        mass = 0.0
        for y in range(STATES):
            fresh = redrawn * upsilon[z, y]
            state[_ROW.fresh, y] += fresh
            state[z, y] = (rescaled * state[z, y] + fresh) * heard[y]
            mass += state[z, y]
        state[_ROW.keys, z] = mass
        total += mass
    state[_ROW.scalars, _SCALAR.total] = total
    for y in range(STATES):
        state[_ROW.keys, y] /= total
        state[_ROW.expected, y] = kept * state[_ROW.chords, y] + state[_ROW.fresh, y]
        state[_ROW.fresh, y] /= 1 - kept
    return kept


@inlined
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
        state[_ROW.future, y] = state[_ROW.unchanged, y] = 1.0
    for later in range(last, chord, -1):
        bits = _pitch_classes(notes, bounds, later)
        kept = exp((notes[bounds[later - 1], ONSET] - notes[bounds[later], ONSET]) / CHORD_LIFE_S)
        redrawn = 0.0
        for y in range(STATES):
            redrawn += (1 - kept) * state[_ROW.fresh, y] * evidence[bits, y] * state[_ROW.future, y]
        for y in range(STATES):
            state[_ROW.future, y] = kept * evidence[bits, y] * state[_ROW.future, y] + redrawn
            state[_ROW.unchanged, y] *= (kept + (1 - kept) * state[_ROW.fresh, y]) * evidence[bits, y]


@inlined
def _describe_chord(state: Table, gap_s: float, kept: float, heard: Row, out: Features, row: int) -> None:
    """Joins past and future into the reported beliefs, and fills the chord's columns of one row."""
    total = same_as_before = same_ahead = 0.0
    for y in range(STATES):
        weight = heard[y] * state[_ROW.future, y]
        total += state[_ROW.expected, y] * weight
        same_as_before += state[_ROW.chords, y] * (kept + (1 - kept) * state[_ROW.fresh, y]) * weight
        same_ahead += state[_ROW.expected, y] * heard[y] * state[_ROW.unchanged, y]
        state[_ROW.chords, y] = state[_ROW.expected, y] * heard[y] / state[_ROW.scalars, _SCALAR.total]
    key_shift = chord_shift = best_key = best_chord = minor_key = minor_chord = 0.0
    tonic = dominant = subdominant = 0.0
    for z in range(STATES):
        key = 0.0
        for y in range(STATES):
            key += state[z, y] * state[_ROW.future, y] / total
        chord = state[_ROW.expected, z] * heard[z] * state[_ROW.future, z] / total
        key_shift += abs(key - state[_ROW.seen_keys, z]) / 2
        chord_shift += abs(chord - state[_ROW.seen_chords, z]) / 2
        state[_ROW.seen_keys, z], state[_ROW.seen_chords, z] = key, chord
        best_key, best_chord = max(best_key, key), max(best_chord, chord)
        if z >= 12:
            minor_key += key
            minor_chord += chord
        second, fourth, fifth = (z + 2) % 12 + 12, (z + 5) % 12, (z + 7) % 12
        tonic += state[z, z] * state[_ROW.future, z]
        subdominant += state[z, second] * state[_ROW.future, second]
        for quality in range(0, STATES, 12):
            subdominant += state[z, fourth + quality] * state[_ROW.future, fourth + quality]
            dominant += state[z, fifth + quality] * state[_ROW.future, fifth + quality]
    scalars = state[_ROW.scalars]
    change = scalars[_SCALAR.recent_change] * exp(-gap_s / _CHANGE_MEMORY_S) + chord_shift
    modulation = scalars[_SCALAR.recent_modulation] * exp(-gap_s / _MODULATION_MEMORY_S) + key_shift
    scalars[_SCALAR.recent_change], scalars[_SCALAR.recent_modulation] = change, modulation
    out[row, _COLUMN.minor_key], out[row, _COLUMN.key_certainty] = minor_key, best_key
    out[row, _COLUMN.minor_chord], out[row, _COLUMN.chord_certainty] = minor_chord, best_chord
    out[row, _COLUMN.tonic_function] = tonic / total
    out[row, _COLUMN.dominant_function] = dominant / total
    out[row, _COLUMN.subdominant_function] = subdominant / total
    out[row, _COLUMN.other_function] = 1 - (tonic + dominant + subdominant) / total
    out[row, _COLUMN.harmonic_change] = max(1 - same_as_before / total, 0.0)
    out[row, _COLUMN.recent_harmonic_change] = _MOST_RECENT * change / (_MOST_RECENT + change)
    out[row, _COLUMN.coming_harmonic_change] = 1 - same_ahead / total
    out[row, _COLUMN.recent_modulation] = _MOST_RECENT * modulation / (_MOST_RECENT + modulation)


@inlined
def _describe_note(
    state: Table, pitch: int, evidence: Table, outside: Table, out: Features, row: int
) -> None:
    # Each column sums the beliefs in the roots or tonics from which this pitch is the named interval.
    chords, keys = state[_ROW.seen_chords], state[_ROW.seen_keys]
    unison, fifth = pitch % 12, (pitch + 5) % 12
    semitone, tone = (pitch + 1) % 12, (pitch + 2) % 12
    out[row, _COLUMN.is_chord_root] = chords[unison] + chords[unison + 12]
    out[row, _COLUMN.is_chord_third] = chords[(pitch + 8) % 12] + chords[(pitch + 9) % 12 + 12]
    out[row, _COLUMN.is_chord_fifth] = chords[fifth] + chords[fifth + 12]
    out[row, _COLUMN.is_chord_seventh] = chords[semitone] + chords[tone] + chords[tone + 12]
    out[row, _COLUMN.is_tonic] = keys[unison] + keys[unison + 12]
    out[row, _COLUMN.is_dominant] = keys[fifth] + keys[fifth + 12]
    out[row, _COLUMN.is_leading_note] = keys[semitone] + keys[semitone + 12]
    foreign = times_chance = 0.0
    for y in range(STATES):
        foreign += keys[y] * outside[unison, y]
        times_chance += state[_ROW.expected, y] * evidence[1 << unison, y]
    out[row, _COLUMN.is_outside_key] = foreign
    out[row, _COLUMN.note_surprise] = -log(times_chance) / 2


@kernel
def _describe(
    notes: Table, bounds: Indices, first: int, last: int, state: Table, out: Features,
    theta: Row, upsilon: Table, evidence: Table, outside: Table,
) -> None:  # fmt: skip
    for chord in range(first, last):
        start, stop = bounds[chord] - bounds[first], bounds[chord + 1] - bounds[first]
        onset_s = notes[bounds[chord], ONSET]
        gap_s = max(onset_s - state[_ROW.scalars, _SCALAR.last_onset], _LEAST_GAP_S)
        if state[_ROW.scalars, _SCALAR.total] == 0:  # a passage starts as if after an endless rest
            state[_ROW.scalars, _SCALAR.total], gap_s = 1.0, np.inf
        state[_ROW.scalars, _SCALAR.last_onset] = onset_s
        heard = evidence[_pitch_classes(notes, bounds, chord)]
        kept = _hear(state, gap_s, heard, theta, upsilon)
        _look_ahead(notes, bounds, chord, state, evidence)
        _describe_chord(state, gap_s, kept, heard, out, start)
        surprise = 0.0
        for row in range(start, stop):
            _describe_note(state, int(notes[bounds[first] + row, PITCH]), evidence, outside, out, row)
            surprise += out[row, _COLUMN.note_surprise]
        out[start, _COLUMN.chord_surprise] = surprise / (stop - start)
        for row in range(start + 1, stop):
            for column in range(_COLUMN.minor_key, _COLUMN.chord_surprise + 1):
                out[row, column] = out[start, column]


@cache
def _tables() -> tuple[Row, Table, Table, Table]:
    """Theta, Upsilon, p(set of pitch classes | chord) over chance, and [pitch class, key] is foreign."""
    model = shipped_parameters().softened(CHANCE_SHARE)
    sets = (np.arange(1 << 12)[:, None] >> np.arange(12)) & 1
    evidence = np.exp(sets @ np.log(12 * model.pitch_class_given_chord).T)
    outside = [[(pitch - key) % 12 not in _SCALES[key // 12] for key in range(STATES)] for pitch in range(12)]
    return model.key_prior, np.ascontiguousarray(model.chord_given_key), evidence, np.array(outside, float)


def _kernel(notes: Table, bounds: Indices, first: int, last: int, state: Row, out: Features) -> None:
    # The tables are arguments because numba would freeze globals into its cache.
    _describe(notes, bounds, first, last, state.reshape(_ROW.width, STATES), out, *_tables())


HARMONY = Family("harmony", _COLUMN.names, _kernel, state_size=_ROW.width * STATES)

import numpy as np
import pytest

from agogic.basis.family import CHORD_WINDOW_S
from agogic.basis.harmony import CHANCE_SHARE, CHORD_LIFE_S, HARMONY, KEY_LIFE_S
from agogic.basis.key_chord_note import shipped_parameters
from agogic.basis.notes import COLUMNS, END, HORIZON, ONSET, PITCH

C, F, G, A_MINOR = (60, 64, 67), (53, 57, 60), (55, 59, 62), (57, 60, 64)
CADENCE = [C, F, G, C]


def describe(chords, onsets_s=None, ahead_s=0.5, step=None):
    onsets_s = np.arange(len(chords)) if onsets_s is None else onsets_s
    sizes = [len(chord) for chord in chords]
    bounds = np.cumsum([0, *sizes])
    notes = np.zeros((bounds[-1], COLUMNS))
    notes[:, ONSET], notes[:, PITCH], notes[:, END] = (
        np.repeat(onsets_s, sizes),
        np.concatenate(chords),
        np.inf,
    )
    notes[:, HORIZON] = notes[:, ONSET] + ahead_s
    state, out = np.zeros(HARMONY.state_size), np.zeros((len(notes), len(HARMONY.functions)), np.float32)
    step = step or len(chords)
    for first in range(0, len(chords), step):
        HARMONY.kernel(notes, bounds, first, min(first + step, len(chords)), state, out[bounds[first] :])
    return out


def column(out, name):
    return out[:, HARMONY.functions.index(name)]


@pytest.fixture
def noise():
    random = np.random.default_rng(0)
    chords = [random.integers(0, 117, random.integers(1, 6)) for _ in range(60)]
    return chords, np.cumsum(random.uniform(0.01, 0.6, len(chords)))


def test_names_each_notes_place_in_chord_and_key():
    out = describe([*CADENCE * 2, (55, 59, 62, 65)])[-4:]
    names = ["is_chord_root", "is_chord_third", "is_chord_fifth", "is_chord_seventh"]
    assert np.array_equal([column(out, name) > 0.5 for name in names], np.eye(4))
    assert column(out, "is_dominant")[0] > 0.7
    assert column(out, "is_leading_note")[1] > 0.7


def test_follows_the_functions_of_a_cadence():
    out = describe(CADENCE * 3)[-12::3]
    names = ["tonic_function", "subdominant_function", "dominant_function", "other_function"]
    beliefs = np.array([column(out, name) for name in names])
    assert beliefs.argmax(axis=0).tolist() == [0, 1, 2, 0]
    assert beliefs.sum(axis=0) == pytest.approx(1, abs=1e-6)


def test_tells_minor_from_major():
    minor = describe([A_MINOR, (50, 53, 57), (52, 56, 59), A_MINOR] * 2)
    for name in ("minor_key", "minor_chord"):
        assert column(minor, name)[-1] > 0.8 > 0.2 > column(describe(CADENCE * 2), name)[-1]


def test_a_foreign_note_is_outside_the_key_and_surprising():
    out = describe([*CADENCE * 2, (60, 64, 67, 73)])[-4:]
    assert column(out, "is_outside_key")[3] > 0.7 > 0.1 > column(out, "is_outside_key")[:3].max()
    assert column(out, "note_surprise")[3] > 0.5 > 0 > column(out, "note_surprise")[:3].max()
    assert column(out, "chord_surprise") == pytest.approx(column(out, "note_surprise").mean(), abs=1e-6)


def test_harmonic_change_is_seen_coming_marked_and_remembered():
    out = describe([C] * 8 + [G] * 8, np.arange(16) / 2, ahead_s=0.6)[::3]
    assert (column(out, "harmonic_change")[1:] > 0.5).nonzero()[0].tolist() == [7]
    assert (column(out, "coming_harmonic_change") > 0.5).nonzero()[0].tolist() == [7]
    recent = column(out, "recent_harmonic_change")
    assert recent[7] < recent[10] < recent[9] < recent[8]


def test_forgets_the_old_key_after_a_modulation():
    out = describe(CADENCE * 20 + [np.add(chord, 4) for chord in CADENCE] * 2)[::3]
    assert column(out, "is_tonic")[-1] > 0.8
    assert column(out, "recent_modulation")[-5] > 0.4 > 0.2 > column(out, "recent_modulation")[79]


def test_notes_seen_ahead_name_an_arpeggios_first_note():
    arpeggio, onsets_s = [(64,), (67,), (72,), (67,), (60,)], np.arange(5) / 10
    assert column(describe(arpeggio, onsets_s, ahead_s=0.5), "is_chord_third")[0] > 0.8
    assert column(describe(arpeggio, onsets_s, ahead_s=0.0), "is_chord_third")[0] < 0.3


def test_matches_a_plain_filter_over_all_576_states(noise):
    model = shipped_parameters().softened(CHANCE_SHARE)
    fresh = model.key_prior[:, None] * model.chord_given_key
    joint, last_s, roots, tonics = fresh, -np.inf, [], []
    for chord, onset_s in zip(*noise, strict=True):
        kept, key_kept = np.exp((last_s - onset_s) / np.array([CHORD_LIFE_S, KEY_LIFE_S]))
        redrawn = joint.sum(axis=1, keepdims=True) * model.chord_given_key
        joint = kept * joint + (key_kept - kept) * redrawn + (1 - key_kept) * fresh
        joint = joint * model.pitch_class_given_chord[:, np.unique(chord % 12)].prod(axis=1)
        joint, last_s = joint / joint.sum(), onset_s
        roots += [joint[:, pitch % 12 :: 12].sum() for pitch in chord]
        tonics += [joint[pitch % 12 :: 12].sum() for pitch in chord]
    out = describe(*noise, ahead_s=0.0)
    assert column(out, "is_chord_root") == pytest.approx(roots, abs=1e-6)
    assert column(out, "is_tonic") == pytest.approx(tonics, abs=1e-6)


@pytest.mark.parametrize("semitones", [1, 6, 11])
def test_is_the_same_in_every_key(noise, semitones):
    chords, onsets_s = noise
    moved = describe([chord + semitones for chord in chords], onsets_s)
    assert moved == pytest.approx(describe(*noise), abs=1e-5)


def test_is_the_same_chord_by_chord_and_whatever_the_order_of_rows(noise):
    chords, onsets_s = noise
    whole = describe(*noise)
    assert np.array_equal(describe(*noise, step=1), whole)
    by_chord = np.split(whole, np.cumsum([len(chord) for chord in chords])[:-1])
    backwards = describe([chord[::-1] for chord in chords], onsets_s)
    assert backwards == pytest.approx(np.concatenate([rows[::-1] for rows in by_chord]), abs=1e-6)


def test_sees_nothing_beyond_the_horizon(noise):
    chords, onsets_s = noise
    whole, row = describe(*noise), 0
    for chord, onset_s in zip(chords, onsets_s, strict=True):
        seen = np.searchsorted(onsets_s + CHORD_WINDOW_S, onset_s + 0.5, "right")
        assert np.array_equal(describe(chords[:seen], onsets_s[:seen])[row], whole[row])
        row += len(chord)


def test_stays_in_range_through_clusters_floods_and_long_rests():
    chords = [range(128), (0,), (127,), (1, 2, 3)] * 500
    onsets_s = np.cumsum(np.resize([0.006] * 700 + [1e6], len(chords)))
    assert np.abs(describe(chords, onsets_s, ahead_s=4)).max() <= 2


def test_keeps_the_values_that_shipped_models_were_trained_on():
    out = describe([*CADENCE, (69,), (68,), A_MINOR], np.arange(7) * 0.3, ahead_s=0.7)
    trained_on = [
        0.5973, 0.0413, 0.0383, 0.0026, 0.1950, 0.0741, 0.0047, 0.0175, 0.0472, 0.3263, 0.4211,
        0.6268, 0.5878, 0.3203, 0.1254, 0.1509, 0.4033, 0.3580, 0.7183, 0.2430, 0.5437, 0.0472,
    ]  # fmt: skip
    assert out[12] == pytest.approx(trained_on, abs=2e-4)

from itertools import islice

import numpy as np
import pytest

from agogic.basis.key_chord_note import KeyChordNote, load_parameters, shipped_parameters
from agogic.training.fit.harmony import fit
from agogic.training.fit.harmony_em import em_steps, triad_templates
from support.commands import agogic
from support.pop_corpus import write_pop_song


def sampled_passages(model, count, segments, notes, seed):
    random = np.random.default_rng(seed)
    keys = random.choice(24, count, p=model.key_prior)
    chords = [random.choice(24, segments, p=model.chord_given_key[key]) for key in keys]
    return [random.multinomial(notes, model.note_given_chord[each]).astype(float) for each in chords]


def likelihoods(passages, start, steps):
    return np.array([value for _, value in islice(em_steps(passages, start), steps)])


@pytest.mark.parametrize("seed", range(5))
def test_likelihood_never_falls_on_music(seed):
    history = likelihoods(sampled_passages(shipped_parameters(), 20, 8, 6, seed), triad_templates(), 40)
    assert np.diff(history).min() > -1e-9
    assert history[-1] > history[1] > history[0]


@pytest.mark.parametrize("seed", range(5))
def test_likelihood_never_falls_on_noise_from_a_random_start(seed):
    random = np.random.default_rng(seed)
    passages = [random.poisson(0.05, (random.integers(1, 9), 88)).astype(float) for _ in range(10)]
    start = KeyChordNote(
        random.dirichlet(np.ones(2)),
        random.dirichlet(np.ones(24), 2).reshape(2, 2, 12),
        random.dirichlet(np.ones(12), 2),
        triad_templates().octave_share,
    )
    history = likelihoods(passages, start, 60)
    assert np.diff(history).min() > -1e-9
    assert history[-1] > history[1] > history[0]


def test_likelihood_is_the_sum_over_every_key_and_chord():
    model = shipped_parameters()
    passages = sampled_passages(model, 3, 2, 4, seed=0)
    theta, upsilon, psi = model.key_prior, model.chord_given_key, model.note_given_chord
    expected = 0.0
    for passage in passages:
        first, second = (np.prod(psi**counts, axis=1) for counts in passage)
        expected += np.log(np.einsum("z,za,a,zb,b->", theta, upsilon, first, upsilon, second))
    assert likelihoods(passages, model, 1)[0] == pytest.approx(expected / (3 * 2 * 4))


def test_recovers_the_model_that_made_the_notes():
    truth = shipped_parameters()
    model, _ = fit(sampled_passages(truth, 400, 32, 10, seed=1))
    assert model.note_in_chord == pytest.approx(truth.note_in_chord, abs=0.01)
    assert model.chord_in_key == pytest.approx(truth.chord_in_key, abs=0.02)
    assert model.mode_prior == pytest.approx(truth.mode_prior, abs=0.07)


def test_fitting_a_folder_writes_parameters_and_a_card(tmp_path):
    write_pop_song(tmp_path / "songs" / "001", [(48, 52, 55), (53, 57, 60), (55, 59, 62), (48, 52, 55)] * 2)
    agogic("train", "--kind", "harmony", tmp_path / "songs", "-o", tmp_path / "new" / "model")
    model = load_parameters(tmp_path / "new" / "model")
    assert model.chord_given_key[0, [0, 5, 7]] == pytest.approx([0.5, 0.25, 0.25], abs=0.01)
    assert "32 notes in 8 half bars" in (tmp_path / "new" / "model" / "README.md").read_text()

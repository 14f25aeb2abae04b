import numpy as np
import pytest

from agogic.training.fit.noise import fit_noise


def passages(slow, slow_s, chord, note, largest_chord=4, missing=0.0):
    """The slow term is drawn from its covariance matrix, not by the sampler's recursion."""
    rng = np.random.default_rng(0)
    times_s = np.cumsum(rng.choice([0.125, 0.25, 0.5], 500))
    root = np.linalg.cholesky(np.exp(-np.abs(times_s - times_s[:, None]) / slow_s))
    for _ in range(120):
        sizes = rng.integers(1, largest_chord + 1, len(times_s))
        shared = slow * root @ rng.normal(size=len(sizes)) + rng.normal(0, chord, len(sizes))
        residuals = np.repeat(shared, sizes) + rng.normal(0, note, sizes.sum())
        residuals[rng.random(len(residuals)) < missing] = np.nan
        yield np.repeat(times_s, sizes), np.append(0, np.cumsum(sizes)), residuals


@pytest.mark.parametrize("terms", [(0.6, 3.0, 0.3, 0.4), (0.01, 0.7, 0.02, 0.005)])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_known_terms_are_recovered(terms, missing):
    fit = fit_noise(passages(*terms, missing=missing))
    assert (fit.slow_noise, fit.chord_noise, fit.note_noise) == pytest.approx(
        (terms[0], *terms[2:]), rel=0.06
    )
    assert fit.slow_s == pytest.approx(terms[1], rel=0.2)


def test_independent_noise_is_all_put_down_to_the_note():
    fit = fit_noise(passages(0, 1.0, 0, 0.5))
    assert fit.note_noise == pytest.approx(0.5, rel=0.01)
    assert max(fit.slow_noise, fit.chord_noise) < 0.05


def test_a_single_line_still_shows_its_slow_term():
    fit = fit_noise(passages(0.6, 2.0, 0, 0.4, largest_chord=1))
    assert (fit.slow_noise, fit.chord_noise, fit.note_noise) == pytest.approx((0.6, 0, 0.4), rel=0.06)


def test_nothing_known_gives_no_noise():
    assert fit_noise([(np.zeros(1), np.array([0, 1]), np.array([np.nan]))]).noise_variance == 0

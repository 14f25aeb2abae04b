import numpy as np
import pytest

from agogic.training.fit.linear import linear_posterior


def fitted(basis, targets):
    return linear_posterior(basis.T @ basis, basis.T @ targets, targets @ targets, len(targets))


def problem(notes, functions, alpha, beta):
    rng = np.random.default_rng(0)
    basis, weights = rng.normal(size=(notes, functions)), rng.normal(0, alpha**-0.5, functions)
    return basis, weights, basis @ weights + rng.normal(0, beta**-0.5, notes)


@pytest.mark.parametrize(("alpha", "beta"), [(25.0, 4.0), (0.5, 100.0)])
def test_known_weights_and_precisions_are_recovered(alpha, beta):
    basis, weights, targets = problem(6000, 400, alpha, beta)
    found = fitted(basis, targets)
    assert found.alpha == pytest.approx(alpha, rel=0.2)  # 400 weights fix it to about 7%
    assert found.beta == pytest.approx(beta, rel=0.06)
    # The true weights are as far from the mean as the posterior says they should be.
    assert np.linalg.solve(found.root, weights - found.mean).std() == pytest.approx(1, abs=0.1)
    assert np.corrcoef(weights, found.mean)[0, 1] > 0.99


def test_the_posterior_is_equation_23_even_with_repeated_and_empty_columns():
    basis, _, targets = problem(60, 8, 2.0, 3.0)
    basis = np.column_stack([basis, basis[:, 0], np.zeros(60)])
    found = fitted(basis, targets)
    covariance = np.linalg.inv(found.alpha * np.eye(10) + found.beta * basis.T @ basis)
    assert found.root @ found.root.T == pytest.approx(covariance, abs=1e-6)
    assert found.mean == pytest.approx(found.beta * covariance @ basis.T @ targets, abs=1e-6)


def test_em_ends_at_the_maximum_of_the_evidence():
    basis, _, targets = problem(40, 15, 2.0, 3.0)

    def log_evidence(alpha, beta):
        covariance = np.eye(40) / beta + basis @ basis.T / alpha
        return -(np.linalg.slogdet(covariance)[1] + targets @ np.linalg.solve(covariance, targets)) / 2

    found = fitted(basis, targets)
    best = np.array([found.alpha, found.beta])
    for step in ((1.01, 1), (0.99, 1), (1, 1.01), (1, 0.99)):
        assert log_evidence(*best * step) < log_evidence(*best)

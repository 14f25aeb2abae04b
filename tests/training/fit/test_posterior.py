"""The Laplace approximation and Algorithm 1, against autograd and numerical integration."""

import numpy as np
import pytest

from agogic.training.evaluate.likelihood import effective_sample_size
from agogic.training.fit.importance import sample_mode
from agogic.training.fit.subspace import Block, SubspacePosterior


def test_the_gradient_and_the_gauss_newton_matrix_match_autograd():
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(0)

    def normal(*shape):
        return rng.standard_normal(shape, np.float32)

    blocks = [Block(normal(n, 4), normal(n, 9), normal(n, 3), np.abs(normal(n, 3))) for n in (20, 7)]
    posterior = SubspacePosterior(blocks, normal(4, 9), normal(9, 3), alpha=2.5, trained=rng.random(4))

    def exact(array):
        return torch.tensor(array, dtype=torch.float64)

    def log_density(point):
        total = posterior.alpha * (point + exact(posterior.trained)).square().sum()
        for block in blocks:
            change = exact(block.inputs) @ point.diag() @ exact(posterior.directions_out)
            outputs = (exact(block.activation) + change).relu() @ exact(posterior.output)
            total = total + (exact(block.precisions) * (outputs - exact(block.targets)).square()).sum()
        return -total / 2

    point = rng.normal(0, 0.3, 4)
    gradient, precision = posterior.gauss_newton(point)
    assert posterior.log_density(point) == pytest.approx(log_density(exact(point)).item(), rel=1e-5)
    assert gradient == pytest.approx(torch.func.grad(log_density)(exact(point)).numpy(), rel=1e-4)
    # A rectifier has no curvature, so here the Gauss-Newton matrix is the whole Hessian.
    hessian = torch.autograd.functional.hessian(log_density, exact(point))
    assert precision == pytest.approx(-hessian.numpy(), rel=1e-4, abs=1e-3)


class Squared:
    """Observations of w^2, which cannot tell w from -w: two modes, each of them skewed."""

    alpha, beta, observed = 0.5, 2.0, np.array([0.7, 1.5, 1.1, 0.8, 1.3, 0.9])

    def log_density(self, point):
        return -(self.beta * np.sum((self.observed - point[0] ** 2) ** 2) + self.alpha * point[0] ** 2) / 2

    def gauss_newton(self, point):
        slope = 2 * point[0]
        gradient = self.beta * slope * np.sum(self.observed - point[0] ** 2) - self.alpha * point[0]
        return np.array([gradient]), np.array([[self.alpha + self.beta * len(self.observed) * slope**2]])


def test_on_a_bimodal_problem_the_mixture_matches_integration_and_laplace_does_not():
    posterior, rng = Squared(), np.random.default_rng(0)
    targets, step = np.linspace(-5, 5, 501, retstep=True)

    def predictive(points, weights):
        """Of a new target, 2w plus noise."""
        return (
            np.exp(-(((targets[:, None] - 2 * points) / 0.2) ** 2) / 2) @ weights / (0.2 * np.sqrt(2 * np.pi))
        )

    grid = np.linspace(-3, 3, 2001)
    density = np.exp([posterior.log_density([each]) for each in grid])
    truth = predictive(grid, density / density.sum())

    def distance(points, weights):
        """Total variation, from 0 to 1."""
        return np.abs(predictive(points, weights) - truth).sum() * step / 2

    modes = [sample_mode(posterior, np.array([start]), 4000, rng) for start in (1.5, -0.7)]
    points = np.concatenate([mode.centre + mode.offsets[:, 0] for mode in modes])
    assert distance(points, np.concatenate([mode.weights for mode in modes]) / 2) < 0.025
    # It takes both the modes and the importance weights.
    assert distance(points, np.full(8000, 1 / 8000)) > 0.05
    laplace = np.exp(-(((grid - modes[0].centre) / modes[0].root[0]) ** 2) / 2)
    assert distance(grid, laplace / laplace.sum()) > 0.45


class Gaussian:
    mean, precision = np.array([3.0, -2.0]), np.array([[4e4, 1e4], [1e4, 9e4]])

    def log_density(self, point):
        return -1e6 - (point - self.mean) @ self.precision @ (point - self.mean) / 2  # exp would give 0

    def gauss_newton(self, point):
        return self.precision @ (self.mean - point), self.precision


def test_a_gaussian_posterior_is_found_exactly_and_its_samples_weigh_the_same():
    mode = sample_mode(Gaussian(), np.zeros(2), 32, np.random.default_rng(0))
    assert mode.centre == pytest.approx(Gaussian.mean)
    assert mode.root @ mode.root.T @ Gaussian.precision == pytest.approx(np.eye(2), abs=1e-9)
    assert mode.weights == pytest.approx(np.full(32, 1 / 32))
    assert effective_sample_size(mode.weights) == pytest.approx(32)
    assert effective_sample_size(np.array([0.5, 0.5, 0, 0])) == 2

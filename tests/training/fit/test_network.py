"""What is trained in torch is what numpy plays."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from agogic.predictive.network import NetworkPredictor  # noqa: E402
from agogic.training.fit.network import Shape, TorchNetwork, _Recurrence  # noqa: E402

MODES, FUNCTIONS, TARGETS, WIDTH, HEAD, DIRECTIONS = 3, 7, 2, 10, 9, 4
SIZES = np.random.default_rng(0).integers(1, 5, 37)
BOUNDS, NOTES = np.append(0, np.cumsum(SIZES)), SIZES.sum()
FEATURES = np.random.default_rng(1).standard_normal((NOTES, FUNCTIONS), np.float32)


@pytest.fixture(params=[0, 6], ids=["feedforward", "recurrent"])
def twins(request):
    """The same random network in both libraries."""
    torch.manual_seed(0)
    network = TorchNetwork(FUNCTIONS, TARGETS, Shape(MODES, WIDTH, request.param, HEAD)).eval()
    for parameter in network.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    tensors = {name.removeprefix("layers."): value for name, value in network.state_dict().items()} | {
        "subspace.in": torch.randn(MODES, WIDTH, DIRECTIONS),
        "subspace.out": torch.randn(MODES, DIRECTIONS, HEAD),
        "laplace.root": torch.randn(MODES, DIRECTIONS, DIRECTIONS).tril(),
        "mixture.points": torch.randn(MODES, 5, DIRECTIONS),
        "mixture.weights": torch.randn(MODES, 5).softmax(dim=1),
    }
    return network, NetworkPredictor(
        {name: each.numpy() for name, each in tensors.items()}, FUNCTIONS, TARGETS
    )


def in_torch(network, predictor, coordinates):
    """Each mode's outputs, with the subspace's change made to the weights themselves."""
    into, out_of = (torch.tensor(predictor.tensors[f"subspace.{side}"]) for side in ("in", "out"))
    moved = {"layers.note.weight": network.layers["note"].weight + into @ coordinates.diag() @ out_of}
    chords = torch.tensor(np.repeat(np.arange(len(SIZES)), SIZES))
    inputs = torch.tensor(FEATURES).expand(MODES, 1, -1, -1), chords.expand(MODES, 1, -1)
    return torch.func.functional_call(network, moved, inputs)[:, 0]


def in_numpy(predictor, mode, coordinates, gaussian):
    draws = np.tile(predictor.component(mode, coordinates.numpy()), (NOTES, 1))
    return predictor.predict(FEATURES, BOUNDS, predictor.new_state(), draws, gaussian)


def close_to(tensor):
    return pytest.approx(tensor.detach().numpy(), rel=1e-4, abs=1e-3)


def test_the_mean_and_each_modes_components_match_torch(twins):
    coordinates = torch.randn(DIRECTIONS) / 3
    for mode in range(MODES):
        mean, component = in_numpy(twins[1], mode, coordinates, gaussian=False)
        assert mean == close_to(in_torch(*twins, torch.zeros(DIRECTIONS)).mean(dim=0))
        assert component == close_to(in_torch(*twins, coordinates)[mode])


def test_the_linear_gaussian_prediction_is_the_first_order_expansion(twins):
    coordinates, origin = torch.randn(DIRECTIONS) / 3, torch.zeros(DIRECTIONS)
    jacobian = torch.autograd.functional.jacobian(lambda point: in_torch(*twins, point)[0], origin)
    mean, sample = in_numpy(twins[1], 0, coordinates, gaussian=True)
    assert mean == close_to(in_torch(*twins, origin)[0])
    assert sample == close_to(in_torch(*twins, origin)[0] + jacobian @ coordinates)
    assert sample != close_to(in_torch(*twins, coordinates)[0])


def test_draws_follow_the_laplace_covariance_or_the_importance_weights(twins):
    predictor, rng = twins[1], np.random.default_rng(0)
    gaussian, mixture = (
        np.array([predictor.draw(rng, each) for _ in range(5000)]).reshape(5000, MODES, -1)
        for each in (True, False)
    )
    root = predictor.tensors["laplace.root"][0]
    assert np.cov(np.linalg.solve(root, gaussian[:, 0, 1:].T)) == pytest.approx(np.eye(DIRECTIONS), abs=0.06)
    shares = (mixture[:, :, None, 1:] == predictor.tensors["mixture.points"]).all(axis=-1).mean(axis=0)
    assert shares == pytest.approx(predictor.tensors["mixture.weights"] / MODES, abs=0.015)


@pytest.mark.parametrize("steps", [1, 2, 7, 12])
def test_the_recurrence_equals_a_plain_loop_and_passes_gradcheck(steps):
    torch.manual_seed(steps)
    keep, inflow = (torch.rand(2, steps, 3, dtype=torch.float64, requires_grad=True) for _ in range(2))
    states = [0]
    for step in range(steps):
        states.append(keep[:, step] * states[-1] + inflow[:, step])
    assert torch.allclose(_Recurrence.apply(keep, inflow), torch.stack(states[1:], dim=1))
    assert torch.autograd.gradcheck(_Recurrence.apply, (keep, inflow))

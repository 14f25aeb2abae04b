"""Lets a network be asked many things about one passage, for the cost of one."""

from agogic.basis.family import Features, Indices
from agogic.predictive.model import Model
from agogic.predictive.network import NetworkPredictor
from agogic.predictive.predictor import Array, Predictor


def predictor_for(model: Model, features: Features, bounds: Indices) -> Predictor:
    """The model's predictor, which must be given only these features and bounds, from a new state."""
    is_network = isinstance(model.predictor, NetworkPredictor)
    return _OnePassage(model, features, bounds) if is_network else model.predictor


class _OnePassage(NetworkPredictor):
    """Draws move only the head, so the layers below it, which are most of the work, run once."""

    def __init__(self, model: Model, features: Features, bounds: Indices) -> None:
        super().__init__(model.predictor.tensors, features.shape[1], len(model.manifest.targets))
        self._head_inputs = super().head_inputs(features, bounds, self.new_state())

    def head_inputs(self, features: Features, bounds: Indices, state: Array) -> tuple[Array, Array]:
        return self._head_inputs

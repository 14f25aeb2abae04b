import numpy as np
import pytest

from agogic.predictive.catalog import load_model
from agogic.training.dataset.passage import predictor_for


@pytest.mark.parametrize("gaussian", [False, True])
def test_every_draw_of_a_passage_is_what_the_model_itself_predicts(gaussian):
    model, rng = load_model("piano"), np.random.default_rng(0)
    features = rng.random((12, len(model.manifest.functions)), np.float32)
    bounds = np.array([0, 3, 4, 8, 12])
    predictors = model.predictor, predictor_for(model, features, bounds)
    for _ in range(3):
        draws = np.tile(model.predictor.draw(rng, gaussian), (12, 1))
        own, shared = (
            each.predict(features, bounds, each.new_state(), draws, gaussian) for each in predictors
        )
        assert np.array_equal(own, shared)

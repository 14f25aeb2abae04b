"""The frozen files of commit 161047c, and the figures by which they are compared."""

import json
from pathlib import Path

import numpy as np

from agogic.midi.metre import Meter
from support.describing import describe

FOLDER = Path(__file__).parents[1] / "format_1"


def frozen(name):
    return json.loads((FOLDER / f"{name}.json").read_bytes())


def answers(model):
    """Some of the model's means, and one sum for each of its basis functions."""
    inputs, means = [], []
    for passage in frozen("passages")[model.manifest.instrument]:
        meter = passage["meter"] and Meter(*passage["meter"])
        features, bounds = describe(
            model.basis, passage["notes"], meter=meter, look_ahead_s=passage["look_ahead_s"]
        )
        inputs.append(model.inputs(features))
        means.append(model.predictor.predict(inputs[-1], bounds, model.predictor.new_state(), None, False)[0])
    columns = np.concatenate(inputs).astype(float)
    sums = np.cos(np.arange(len(columns))) @ columns
    return np.concatenate(means)[::40], dict(zip(model.manifest.functions, sums.tolist(), strict=True))

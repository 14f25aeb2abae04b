import numpy as np
import pytest

from agogic.predictive.layer import Layer


@pytest.mark.parametrize("rows", [1, 2, 40, 41, 100])
@pytest.mark.parametrize(
    ("modes", "inputs", "spare", "units"), [(1, 369, 0, 128), (3, 48, 24, 5), (3, 7, 0, 1)]
)
@pytest.mark.parametrize("zeros", [0.0, 0.4, 1.0])
def test_few_rows_and_many_give_the_plain_product(rows, modes, inputs, spare, units, zeros):
    rng = np.random.default_rng(rows)
    weight, bias = (rng.normal(size=(3, count, units)).astype(np.float32) for count in (inputs, 1))
    values = rng.normal(size=(modes, rows, inputs + spare)).astype(np.float32)
    values[rng.random(values.shape) < zeros] = 0
    expected = values[:, :, :inputs].astype(float) @ weight + bias
    assert Layer(weight, bias).apply(values) == pytest.approx(expected, abs=1e-4)

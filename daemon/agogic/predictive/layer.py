"""A fully connected layer, with weights of its own for each mode."""

from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agogic.predictive.predictor import Array, Matrix, Stack
from agogic.system.blas import one_blas_thread
from agogic.system.compiled import inlined, kernel

# For a chord's few rows the cost is fetching the weights, and BLAS copies them all before it starts.
_FEW_ROWS = 40
_AT_ONCE = 8  # inputs: their values just fit in the processor's registers, beside the sums
_CACHE_LINE_BYTES = 64

# Unsigned, so that no index is checked for counting from the end.
_Positions: TypeAlias = Annotated[NDArray[np.uint32], "uint32[::1]"]

# glibc hands freed memory back, to be faulted in again by the next batch, until it has seen a block freed
# that is half as large as all of a batch's outputs. See M_MMAP_THRESHOLD in mallopt(3).
np.empty(4 << 20, np.uint8)


class Layer:
    def __init__(self, weight: Array, bias: Array) -> None:
        """weight (modes, inputs, units); bias (modes, 1, units)."""
        self.weight, self.bias = _aligned(weight), _aligned(bias)
        self._modes, self._inputs, self._units = weight.shape

    def apply(self, inputs: Stack) -> Stack:
        """Takes (modes or 1, rows, inputs or more), and gives (modes, rows, units)."""
        outputs = np.empty((self._modes, inputs.shape[1], self._units), np.float32)
        if inputs.shape[1] <= _FEW_ROWS:
            active = np.empty(self._inputs, np.uint32)
            _apply_skipping_zeros(inputs, self.weight, self.bias, active, outputs)
        else:
            with one_blas_thread():
                np.matmul(inputs[:, :, : self._inputs], self.weight, out=outputs)
            outputs += self.bias
        return outputs


def _aligned(values: Array) -> Array:
    """A copy that starts on a cache line, so that no vector of it takes two fetches."""
    room = np.empty(values.size + _CACHE_LINE_BYTES, np.float32)
    start = -room.ctypes.data % _CACHE_LINE_BYTES // room.itemsize
    copy = room[start : start + values.size].reshape(values.shape)
    copy[...] = values
    return copy


@kernel
def _apply_skipping_zeros(inputs: Stack, weight: Stack, bias: Stack, active: _Positions, out: Stack) -> None:
    """Two fifths of the basis functions and rectified units are zero. `active` is room to list the rest."""
    for mode in range(len(out)):
        w, rows = weight[mode], inputs[mode % len(inputs)]
        count = _list_active(rows, active)
        for row in range(len(rows)):
            x, sums = rows[row], out[mode, row]
            for unit in range(len(sums)):
                sums[unit] = bias[mode, 0, unit]
            for at in range(count % _AT_ONCE):
                a = active[at]
                xa = x[a]
                for unit in range(len(sums)):
                    sums[unit] += xa * w[a, unit]
        # Each block of weights serves every row while it is in the nearest cache.
        for at in range(count % _AT_ONCE, count, _AT_ONCE):
            a, b, c, d = active[at], active[at + 1], active[at + 2], active[at + 3]
            e, f, g, h = active[at + 4], active[at + 5], active[at + 6], active[at + 7]
            for row in range(len(rows)):
                x, sums = rows[row], out[mode, row]
                xa, xb, xc, xd, xe, xf, xg, xh = x[a], x[b], x[c], x[d], x[e], x[f], x[g], x[h]
                for unit in range(len(sums)):
                    first = xa * w[a, unit] + xb * w[b, unit] + xc * w[c, unit] + xd * w[d, unit]
                    second = xe * w[e, unit] + xf * w[f, unit] + xg * w[g, unit] + xh * w[h, unit]
                    sums[unit] += first + second


@inlined
def _list_active(rows: Matrix, active: _Positions) -> int:
    """Puts first in `active` the inputs that are not zero in some row, and counts them."""
    for index in range(len(active)):
        active[index] = 0
    for row in range(len(rows)):
        for index in range(len(active)):
            active[index] |= rows[row, index] != 0
    count = 0
    for index in range(len(active)):
        is_active = active[index]
        active[count] = index
        count += is_active
    return count

"""Works on a file's columns a block at a time: a long file has millions of rows."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Value = TypeVar("Value", bound=np.generic)

_BLOCK_ROWS = 16_384  # few enough to stay in the processor's cache


def blockwise(function: Callable[..., NDArray[Value]], *columns: NDArray[Any]) -> NDArray[Value]:
    """`function(*columns)`, if it takes each row alone, without a whole column for each of its steps."""
    first = function(*(column[:_BLOCK_ROWS] for column in columns))
    result = np.empty(len(columns[0]), first.dtype)
    result[:_BLOCK_ROWS] = first
    for start in range(_BLOCK_ROWS, len(result), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        result[block] = function(*(column[block] for column in columns))
    return result

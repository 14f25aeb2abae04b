"""The one way that hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compiles on first use and caches on disk. Infinities and NaN keep their meaning."""
    # numba's cache watches only a function's own file: after editing a helper, clear __pycache__.
    jit = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp"})
    return cast(Function, jit(function))

"""Keeps numpy's matrix products on the calling thread, whatever the program that imports us has set."""

from contextlib import AbstractContextManager, nullcontext

import numpy  # noqa: F401  (the controller finds only the libraries that are loaded)
from threadpoolctl import ThreadpoolController

_BLAS = ThreadpoolController().select(user_api="blas")


def one_blas_thread() -> AbstractContextManager[object]:
    """The matrices are small: on a busy machine a pool of BLAS threads makes them ten times slower."""
    is_pooled = any(library.num_threads > 1 for library in _BLAS.lib_controllers)
    limit: AbstractContextManager[object] = _BLAS.limit(limits=1) if is_pooled else nullcontext()
    return limit

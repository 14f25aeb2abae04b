"""The one way that hot loops are compiled."""

# numba's cache has no type annotations.
# mypy: allow-untyped-calls

import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.serialize import dumps

from agogic.system.fingerprint import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    # Else fresh code calls a helper's own machine code and cached code calls a copy, which rounds
    # differently, and a seed's first performance is not quite the same as its later ones.
    "forceinline": True,
    "fastmath": {"contract", "reassoc", "arcp"},
}


class _CheckedCode(CompileResultCacheImpl):
    """Damaged machine code would crash the process, so it is stored with a checksum."""

    def reduce(self, result: Any) -> tuple[int, bytes]:
        code = dumps(super().reduce(result))
        return crc32(code), code

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, code = stored
        return super().rebuild(context, pickle.loads(code)) if crc32(code) == checksum else None


class _ForgivingCache(FunctionCache):
    """What cannot be read is compiled again, and what cannot be written is not kept."""

    _impl_class: Any = _CheckedCode

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # numba watches only a function's own file, though it builds in helpers and constants from others.
        return super()._index_key(signature, codegen), fingerprint(self._py_func, _OPTIONS)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling damaged bytes may raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(signature, result)


def compiled(function: Function) -> Function:
    """Compiles on first use, and caches on disk if it can. Infinities and NaN keep their meaning."""
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written to
        dispatcher._cache = _ForgivingCache(function)
    return cast(Function, dispatcher)

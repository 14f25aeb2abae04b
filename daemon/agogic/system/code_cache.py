"""Keeps numba's machine code on disk, and never lets a damaged or stale copy run."""

# numba's cache has no type annotations.
# mypy: allow-untyped-calls

import pickle
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any
from zlib import crc32

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.serialize import dumps

from agogic.system.fingerprint import fingerprint


class _CheckedCode(CompileResultCacheImpl):
    """Damaged machine code would crash the process, so it is stored with a checksum."""

    def reduce(self, result: Any) -> tuple[int, bytes]:
        code = dumps(super().reduce(result))
        return crc32(code), code

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, code = stored
        return super().rebuild(context, pickle.loads(code)) if crc32(code) == checksum else None


class CodeCache(FunctionCache):
    """What cannot be read is compiled again, and what cannot be written is not kept."""

    _impl_class: Any = _CheckedCode

    def __init__(self, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
        """Raises RuntimeError if no folder can be written to."""
        super().__init__(function)
        self._options = options

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # numba watches only a function's own file, though it builds in helpers and constants from others.
        return super()._index_key(signature, codegen), fingerprint(self._py_func, self._options)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Code that allocates nothing runs without numba's run-time, whose loading is a third of a command.
        load = super().load_overload if self._options.get("_nrt", True) else self._load_overload
        try:
            return load(signature, context)
        except Exception:  # unpickling damaged bytes may raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(signature, result)

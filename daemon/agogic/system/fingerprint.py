"""A digest of all that numba builds into a function's machine code, in whichever file it was written."""

from collections.abc import Iterator
from hashlib import sha256
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


def fingerprint(*values: object) -> bytes:
    """Of constants, and of functions with the helpers and constants that they use."""
    return sha256(repr(list(_ingredients(values, (), set()))).encode()).digest()


def code_size(function: object) -> int:
    """The bytes of its own and its helpers' bytecode: a guess at how long it takes to compile."""
    return sum(len(each) for each in _ingredients(function, (), set()) if isinstance(each, bytes))


def _ingredients(value: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[object]:
    """All that numba may build into machine code from `value`, in terms that are the same in every process.

    `names` are the attributes that may be asked of it.
    """
    value = getattr(value, "py_func", value) if callable(value) else value
    parts: Any = ()
    if isinstance(value, FunctionType):
        yield value.__qualname__
        if value not in seen and value.__module__.partition(".")[0] not in ("numpy", "numba"):
            seen.add(value)
            names = _names(value.__code__)
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            parts = value.__code__, value.__defaults__, *cells, _named(value.__globals__, names)
    elif isinstance(value, CodeType):
        yield value.co_code
        yield value.co_names, value.co_varnames[: value.co_argcount]
        parts = value.co_consts
    elif isinstance(value, ModuleType):
        if (value, names) not in seen:
            seen.add((value, names))
            parts = [_named(vars(value), names)]
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, sha256(value.tobytes()).digest()
    elif isinstance(value, dict):
        parts = value.items()
    elif isinstance(value, set | frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        parts = value
    elif isinstance(value, type):  # an enumeration or a named tuple
        yield value, getattr(value, "__members__", None), getattr(value, "_fields", None)
    else:
        yield getattr(value, "__name__", None) if callable(value) else value
    for part in parts:
        yield from _ingredients(part, names, seen)


def _names(code: CodeType) -> tuple[str, ...]:
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each))
    return *code.co_names, *inner


def _named(space: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: space[name] for name in names if name in space}

"""Keeps the garbage collector out of work that makes many objects and leaves no cycles of them behind."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Else it walks through them again and again as they grow, which takes up to half of the time."""
    if not gc.isenabled():  # whoever paused it may resume it meanwhile, on another thread
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()

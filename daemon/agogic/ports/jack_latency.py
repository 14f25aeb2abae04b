"""Tells JACK how long the way from `in` to `out` is. JACK-Client lacks these calls."""

import ctypes
from typing import Any

_CAPTURE = 0  # JackCaptureLatency, which adds up downstream; the other kind adds up upstream
_Range = ctypes.c_uint32 * 2  # the least and the most frames
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p)


class DeclaredLatency:
    """Make it before the client is activated, and keep it for as long as the client."""

    def __init__(self, jack: Any, client: Any, source: Any, output: Any, frames: int) -> None:
        self._library = ctypes.CDLL(jack._libname)
        self._client, self._in, self._out = (
            ctypes.c_void_p(int(jack._ffi.cast("uintptr_t", each._ptr))) for each in (client, source, output)
        )
        self._frames = frames
        self._callback = _Callback(self._pass_on)
        self._library.jack_set_latency_callback(self._client, self._callback, None)

    def declare(self, frames: int) -> None:
        """Not from one of JACK's own threads."""
        if frames != self._frames:
            self._frames = frames
            self._library.jack_recompute_total_latencies(self._client)

    def _pass_on(self, mode: int, _: int | None) -> None:
        nearer, farther = (self._in, self._out) if mode == _CAPTURE else (self._out, self._in)
        frames = _Range()
        self._library.jack_port_get_latency_range(nearer, mode, frames)
        frames = _Range(*(each + self._frames for each in frames))
        self._library.jack_port_set_latency_range(farther, mode, frames)

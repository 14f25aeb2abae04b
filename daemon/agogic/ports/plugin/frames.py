"""What the shim and the daemon say to each other. docs/plugin.md describes it, and the shim's constants are
generated from these. Any change of meaning needs a new PROTOCOL_VERSION."""

import struct
from enum import IntEnum
from typing import NamedTuple

PROTOCOL_VERSION = 1
MAGIC = int.from_bytes(b"agogic", "little")

ENGINE_LATENCY_MS = 500.0
# The host cancels the delay, whatever it is. So the engine's look-ahead need not depend on the size of the
# host's blocks, and what is heard is what is exported: blocks and the journey come out of this instead.
# The sum is on the grid at no common tempo, which positions.py relies on.
HEADROOM_S = 0.21
LATENCY_S = ENGINE_LATENCY_MS / 1000 + HEADROOM_S


class FrameKind(IntEnum):
    # From the shim. The first three numbers, and the header, are the same in every version.
    HELLO = 1
    JOIN = 4
    MESSAGE = 5
    POSITION = 6
    VALUE = 7
    CLOCK = 8
    # From the daemon.
    WELCOME = 2
    REFUSAL = 3
    JOINED = 9
    ANSWER = 10
    ADDITION = 11
    HORIZON = 12
    BUSY = 13
    FORGOT = 14
    PANIC = 15
    RESTORATIONS = 16
    # Between `agogic plugin status` and the daemon.
    CENSUS = 17
    # Within the shim.
    LOST = 18


class Frame(NamedTuple):
    kind: int
    id: int = 0
    sample: int = 0
    body: bytes = b""


class FrameError(Exception):
    """The other end has broken the protocol."""


HEADER = struct.Struct("<HHIq")  # kind, size of the body, id, sample
RATE = struct.Struct("<d")
VALUE = struct.Struct("<f")
PLAIN_NOTES = struct.Struct("<I")
DEADLINE = struct.Struct("<q")
POSITION = struct.Struct("<8d")
MOST_RESTORATIONS = 256


def encode_frame(kind: FrameKind, id: int = 0, sample: int = 0, body: bytes = b"") -> bytes:
    return HEADER.pack(kind, len(body), id, sample) + body


class FrameParser:
    """Finds whole frames in a stream that is cut anywhere. It never holds more than one."""

    def __init__(self) -> None:
        self._unread = b""

    def feed(self, chunk: bytes) -> list[Frame]:
        unread, frames, at = self._unread + chunk, [], 0
        while len(unread) - at >= HEADER.size:
            kind, size, id, sample = HEADER.unpack_from(unread, at)
            if not FrameKind.HELLO <= kind < FrameKind.LOST:
                raise FrameError(f"there is no frame of kind {kind}")
            end = at + HEADER.size + size
            if end > len(unread):
                break
            frames.append(Frame(kind, id, sample, unread[end - size : end]))
            at = end
        self._unread = unread[at:]
        return frames


def unpack_body(layout: struct.Struct, body: bytes) -> tuple[float, ...]:
    if len(body) != layout.size:
        raise FrameError(f"a frame holds {len(body)} bytes instead of {layout.size}")
    return layout.unpack(body)

"""Asks the running daemon about itself and its instances."""

from dataclasses import dataclass

import msgspec

from agogic.errors import AgogicError
from agogic.ports.plugin.address import connect
from agogic.ports.plugin.frames import (
    MAGIC,
    PROTOCOL_VERSION,
    FrameError,
    FrameKind,
    FrameParser,
    encode_frame,
)

_PATIENCE_S = 5.0


@dataclass(frozen=True)
class InstanceFacts:
    name: str
    format: str
    host: str
    model: str
    notes: int
    shaped_notes: int
    plain_notes: int  # that the shim played itself, for want of an answer
    problem: str | None


@dataclass(frozen=True)
class Census:
    process_id: int
    broker: str | None
    instances: list[InstanceFacts]


def take_census() -> Census | None:
    """None if no daemon runs."""
    meeting = connect(_PATIENCE_S)
    if meeting is None:
        return None
    parser = FrameParser()
    try:
        with meeting.socket as end:
            end.sendall(encode_frame(FrameKind.CENSUS, PROTOCOL_VERSION, MAGIC, meeting.password))
            while chunk := end.recv(1 << 16):
                for frame in parser.feed(chunk):
                    if frame.kind == FrameKind.REFUSAL:
                        raise AgogicError(f"the daemon refuses: {frame.body.decode(errors='replace')}")
                    return msgspec.json.decode(frame.body, type=Census)
    except (TimeoutError, FrameError, msgspec.DecodeError):
        raise AgogicError("the daemon does not answer; end it, and a plug-in will start another") from None
    except ConnectionError:
        pass  # it was just leaving
    return None

"""One MIDI channel, and what the stream has said about it."""

from dataclasses import dataclass


@dataclass(slots=True, eq=False)
class Channel:
    port: int
    number: int  # 0-15
    program: int = 0
    parameter: tuple[int, int] = (127, 127)  # the selected registered parameter
    mpe_members: int | None = None  # as the stream has configured it

"""Timed MIDI messages, as the engine takes and gives them."""

from msgspec import Struct

from agogic.midi.marks import Marks

CLOCK_PORT = -1  # the `port` of events that came on the separate clock input


# These are made in a third of a dataclass's time, and the collector need not walk them.
class Event(Struct, gc=False):
    """One input message."""

    time_s: float
    data: bytes
    id: int  # rises with the order of arrival
    port: int = 0  # each port has sixteen channels of its own; only files have several
    track: int = 0  # in a file
    marks: Marks | None = None  # of a note-on that came from a score


class Answer(Struct, gc=False):
    """One output message, on the input's time line: whoever plays it adds the latency.

    Answers play in the order of (time_s, serial). Each input is answered once, except those on the
    clock port, which never are. A note-off that is not yet due may be revised: the same object, with
    the same serial, is then given again and replaces itself.
    """

    time_s: float
    data: bytes  # empty: play nothing
    serial: int
    source: int  # the id of the input that this answers or, if generated, accompanies
    generated: bool = False  # the engine's own addition, such as a pedal change

"""What the service and its port process say to each other, over a private socket pair.

The port process is sent `PortOptions` and replies `Opened` or `Failed`. After `Start` it opens its ports and
sends a `Tick` whenever the engine has work; the service acknowledges every tick with `Replies`.
"""

import marshal
import select
import socket
import struct
import sys
from typing import NamedTuple

Arrival = tuple[float, bytes, int]  # time_s, data, port: a message as a back end stamps it
Input = tuple[float, bytes, int, int]  # the fields of an Event
Reply = tuple[float, bytes, int, int, bool]  # the fields of an Answer
Timed = tuple[float, bytes]
Connection = tuple[str, str]  # one of our ports, by its short name, and the full name of its peer


class PortOptions(NamedTuple):
    """The back end, our name on it, and parts of the names of the ports to connect to."""

    backend: str = "auto"
    name: str = "agogic"
    input: str | None = None
    output: str | None = None
    clock_input: str | None = None


class Opened(NamedTuple):
    backend: str
    period_s: float  # the least time that the back end needs between an answer and its sound
    real_time: bool  # whether the process was granted real-time priority


class Failed(NamedTuple):
    reason: str
    bad_usage: bool


class Start(NamedTuple):
    latency_s: float
    # What a port process that died has left behind: keys that may be down, and its connections.
    orphaned_keys: list[int] | None
    connections: list[Connection]
    swell_levels: list[bytes] | None = None  # also left behind: where the controllers of swells belong
    engine_ready: bool = True  # if not, input is held back, and plays plain, until `Ready`


class Ready(NamedTuple):
    pass


class Tick(NamedTuple):
    inputs: list[Input]
    complete_s: float  # no input before this time is still to come
    reset: bool  # earlier input was dropped or withheld: the engine must forget it all first
    period_s: float
    connections: list[Connection] | None  # if they changed
    notices: list[tuple[int, str]]  # logging level and text
    # These three cover the time since the last tick.
    fallbacks: int
    late_events: int
    worst_lateness_s: float
    swell_levels: list[bytes] | None = None  # if they changed


class Replies(NamedTuple):
    replies: list[Reply]
    wake_s: float  # when the engine wants a tick even without input
    ticks: int  # how many this acknowledges
    forgot: bool  # the engine has lost track of what it was playing


class Latency(NamedTuple):
    latency_s: float
    from_s: float


class Busy(NamedTuple):
    """The driver is about to keep the port process from answering, which is no hang."""

    span_s: float


class Panic(NamedTuple):
    pass


class Stop(NamedTuple):
    pass


class Cable(NamedTuple):
    """Messages on their way to or from the loopback back end."""

    arrivals: list[Arrival]


Message = (
    PortOptions | Opened | Failed | Start | Ready | Tick | Replies | Latency | Busy | Panic | Stop | Cable
)
_KINDS: tuple[type[Message], ...] = Message.__args__
_HEADER = struct.Struct("<BI")
_READ_BYTES = 1 << 16


def encode(message: Message) -> bytes:
    body = marshal.dumps(tuple(message))
    return _HEADER.pack(_KINDS.index(type(message)), len(body)) + body


def socket_pair() -> tuple[socket.socket, socket.socket]:
    ends = socket.socketpair()
    if sys.platform == "win32":  # where it is TCP, which would hold small messages back
        for end in ends:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return ends


class Decoder:
    """Finds whole messages in a stream that is cut anywhere."""

    def __init__(self) -> None:
        self._unread = bytearray()

    def feed(self, chunk: bytes) -> list[Message]:
        unread = self._unread
        unread += chunk
        messages = []
        while len(unread) >= _HEADER.size:
            kind, size = _HEADER.unpack_from(unread)
            end = _HEADER.size + size
            if len(unread) < end:
                break
            messages.append(_KINDS[kind](*marshal.loads(unread[_HEADER.size : end])))
            del unread[:end]
        return messages


class Link:
    """The port process's end of a socket pair. Only the methods called `wait` ever block."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self.socket = end
        self.closed = False
        self.unsent = bytearray()
        self._decoder = Decoder()
        self._early: list[Message] = []

    def send(self, message: Message) -> None:
        self.unsent += encode(message)
        self._flush()

    def receive(self) -> list[Message]:
        if self.unsent:
            self._flush()
        messages, self._early = self._early, []
        try:
            while chunk := self.socket.recv(_READ_BYTES):
                messages += self._decoder.feed(chunk)
                if len(chunk) < _READ_BYTES:
                    return messages
        except BlockingIOError:
            return messages
        except ConnectionError:
            pass
        self.closed = True
        return messages

    def wait(self) -> Message | None:
        """The next message, or None if the other end has gone."""
        while not (messages := self.receive()):
            if self.closed:
                return None
            self.wait_for_news(None)
        first, *self._early = messages
        return first

    def wait_for_news(self, timeout_s: float | None, *others: socket.socket) -> bool:
        """Sleeps until `receive` has something to do or another socket is readable. False on timing out."""
        ours = [] if self.closed else [self.socket]
        return any(select.select([*ours, *others], ours if self.unsent else [], [], timeout_s))

    def _flush(self) -> None:
        try:
            del self.unsent[: self.socket.send(self.unsent)]
        except BlockingIOError:
            pass
        except ConnectionError:
            self.unsent.clear()

"""A back end with no MIDI system: a socket to the program that started the daemon stands for both cables."""

import math
import socket
from collections import deque
from time import perf_counter

from agogic.ports.backend import Listing
from agogic.ports.relay import Relay
from agogic.ports.timed import TimedBackend
from agogic.ports.wire import Arrival, Cable, Link, socket_pair


class LoopbackBackend(TimedBackend):
    """Like a sequencer, it takes input ahead of time and plays it to the daemon at the times given."""

    name = "loopback"

    def __init__(self, end: socket.socket) -> None:
        super().__init__(end)
        self._cable = Link(end)
        self._upcoming: deque[Arrival] = deque()
        self._played: list[Arrival] = []

    def listing(self) -> Listing:
        return Listing({}, {})

    def run(self, relay: Relay, recovering: bool) -> None:
        if recovering:
            relay.silence_output()
        self._play(relay)

    def close(self) -> None:
        self._cable.send(Cable(self._played))

    def _take_input(self, now_s: float) -> list[Arrival]:
        for message in self._cable.receive():
            if isinstance(message, Cable):
                self._upcoming += message.arrivals
        if self._cable.closed and self._doorbell is self._cable.socket:
            self._doorbell, self._unrung = socket_pair()  # a closed socket would ring for ever
        arrivals = []
        while self._upcoming and self._upcoming[0][0] <= now_s:
            arrivals.append(self._upcoming.popleft())
        return arrivals

    def _send(self, relay: Relay, data: bytes) -> None:
        self._played.append((perf_counter(), data, 0))

    def _do_chores(self, relay: Relay, free_until_s: float) -> float:
        if self._played:
            self._cable.send(Cable(self._played))
            self._played = []
        return self._upcoming[0][0] if self._upcoming else math.inf

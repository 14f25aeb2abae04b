"""The sender for back ends that can only send at once: it sleeps until just before a message, then spins."""

import socket
import time
from abc import ABC, abstractmethod
from time import perf_counter

from agogic.ports.relay import Relay
from agogic.ports.timers import sharpen_timers
from agogic.ports.wire import Arrival

# An ALSA client's queue holds 200 events, and what does not fit is lost without a word.
BURST_EVENTS = 48
EVENTS_A_SECOND = 8000
_PACE_STEP_S = 0.001
_LAST_WORDS_S = 0.05  # for the final releases to leave before the ports close


class TimedBackend(ABC):
    """Times are those of `perf_counter`, which all processes share."""

    period_s = 0.001

    def __init__(self, doorbell: socket.socket) -> None:
        self._doorbell = doorbell  # readable when there may be input
        self._allowance = float(BURST_EVENTS)
        self._allowed_s = 0.0

    @abstractmethod
    def _take_input(self, now_s: float) -> list[Arrival]:
        """All that has arrived by `now_s`, in order."""

    @abstractmethod
    def _send(self, relay: Relay, data: bytes) -> None: ...

    @abstractmethod
    def _do_chores(self, relay: Relay, free_until_s: float) -> float:
        """Called before each sleep. Gives the time at which the back end wants to be woken."""

    def _play(self, relay: Relay) -> None:
        spin_s = sharpen_timers()
        while True:
            now_s = perf_counter()
            relay.cycle(self._take_input(now_s), now_s, now_s + spin_s)
            self._send_due(relay)
            if relay.finished:
                time.sleep(_LAST_WORDS_S)
                return
            wake_s = perf_counter() + _PACE_STEP_S if relay.outbox else relay.next_cycle_s(spin_s)
            wake_s = min(wake_s, self._do_chores(relay, wake_s))
            relay.link.wait_for_news(max(wake_s - perf_counter(), 0), self._doorbell)

    def _send_due(self, relay: Relay) -> None:
        if not relay.outbox:
            return
        now_s = perf_counter()
        self._allowance = min(self._allowance + (now_s - self._allowed_s) * EVENTS_A_SECOND, BURST_EVENTS)
        self._allowed_s = now_s
        sent = []
        while relay.outbox and self._allowance >= 1:
            due_s, data = relay.outbox.popleft()
            while (now_s := perf_counter()) < due_s:
                pass
            self._send(relay, data)
            self._allowance -= 1
            sent.append((due_s, now_s, data))
        for report in sent:  # afterwards, so that a chord stays together
            relay.sent(*report)

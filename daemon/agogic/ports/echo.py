"""Finds and breaks a feedback loop from our output to our input.

An ostinato whose period is the latency also returns what was just sent. So a run of returns only raises a
suspicion, which a probe then settles: key pressure on note 0, which no instrument sounds.
"""

import math
import random
from collections import deque

from agogic.midi.messages import ACTIVE_SENSING, CHANNEL_OF, CLOCK, KEY_PRESSURE, SYSEX, is_note_off, note_off

_ROUND_TRIP_S = 0.05  # beyond the back end's own periods; enough for a DAW's track or a cable
_RETURNS_TO_SUSPECT = 4
_MISSES_TO_ACQUIT = 16
_PROBE_EVERY_S = 10.0


class EchoGuard:
    def __init__(self) -> None:
        self.looped = False
        self._sent: deque[tuple[float, bytes]] = deque()
        self._awaited: dict[bytes, int] = {}  # of the messages in `_sent`, those not yet back...
        self._returned: dict[bytes, int] = {}  # ...and the others
        self._returns = self._misses = 0  # in a row
        self._probe = b""
        self._probed_s = -math.inf

    def sent(self, time_s: float, data: bytes) -> None:
        # One clock is like another, so they are no evidence; but in a known loop they too must go.
        if self.looped or data[0] not in (CLOCK, ACTIVE_SENSING):
            data = _as_echoed(data)
            self._sent.append((time_s, data))
            self._awaited[data] = self._awaited.get(data, 0) + 1

    def is_echo(self, data: bytes) -> bool:
        """Whether an input is one of our own messages. Each message sent accounts for one input at most."""
        data = _as_echoed(data)
        if not _take_one(self._awaited, data):
            return False
        self._returned[data] = self._returned.get(data, 0) + 1
        if data == self._probe:
            self.looped, self._misses = True, 0
        return self.looped

    def review(self, now_s: float, period_s: float) -> bytes | None:
        """Stops waiting for old messages. Gives a probe to send, if they look like a loop."""
        probe = None
        while self._sent and self._sent[0][0] < now_s - _ROUND_TRIP_S - 3 * period_s:
            _, data = self._sent.popleft()
            if _take_one(self._returned, data):
                self._returns, self._misses = self._returns + 1, 0
            else:
                _take_one(self._awaited, data)
                self._returns, self._misses = 0, self._misses + 1
                self.looped &= self._misses < _MISSES_TO_ACQUIT
            suspect = self._returns >= _RETURNS_TO_SUSPECT and not self.looped
            if suspect and now_s >= self._probed_s + _PROBE_EVERY_S:
                channel = CHANNEL_OF[data[0]] if data[0] < SYSEX else 0  # one that the loop is known to carry
                probe = self._probe = bytes((KEY_PRESSURE | channel, 0, random.randrange(1, 128)))
                self._probed_s = now_s
        return probe


def _as_echoed(data: bytes) -> bytes:
    """Routers rewrite one kind of note-off as the other."""
    return note_off(CHANNEL_OF[data[0]], data[1]) if is_note_off(data) else data


def _take_one(counts: dict[bytes, int], data: bytes) -> bool:
    count = counts.pop(data, 0)
    if count > 1:
        counts[data] = count - 1
    return count > 0

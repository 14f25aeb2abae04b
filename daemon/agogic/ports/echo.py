"""Finds and breaks a feedback loop from our output to our input.

An ostinato whose period is the latency also returns what was just sent. So a return only raises a suspicion,
which a probe then settles: key pressure on note 0, which no instrument sounds. The suspects wait in the delay
meanwhile like any input, and are taken out of it if the probe comes back.
"""

import math
import random
from collections import deque

from agogic.midi import messages as midi
from agogic.ports.wire import Timed

_ROUND_TRIP_S = 0.05  # beyond the back end's own periods; enough for a DAW's track or a cable
_RETURNS_TO_SUSPECT = 4  # of other messages than note-ons, whose values repeat far more often
_MISSES_TO_ACQUIT = 16
_PROBE_EVERY_S = 10.0
_MOST_SUSPECTS = 4096


class EchoGuard:
    def __init__(self) -> None:
        self.looped = False
        self.suspects: deque[tuple[float, bytes, int]] = deque(maxlen=_MOST_SUSPECTS)  # time, data, id
        self._sent: deque[Timed] = deque()
        self._awaited: dict[bytes, int] = {}  # of the messages in `_sent`, those not yet back...
        self._returned: dict[bytes, int] = {}  # ...and the others
        self._returns = self._misses = 0  # in a row
        self._probe = b""  # the one that is out
        self._unsent_probe: bytes | None = None
        self._probed_s: dict[bool, float] = {}  # for a note-on, and for a run
        self._doubtful: list[bytes] = []  # releases taken for echoes, until the probe is back

    def sent(self, time_s: float, data: bytes) -> None:
        # One clock is like another, so they are no evidence; but in a known loop they too must go.
        if self.looped or data[0] not in (midi.CLOCK, midi.ACTIVE_SENSING):
            data = _as_echoed(data)
            self._sent.append((time_s, data))
            self._awaited[data] = self._awaited.get(data, 0) + 1

    def rewired(self) -> None:
        """The connections have changed, so what earlier probes found no longer holds."""
        self._probed_s.clear()

    def is_echo(self, time_s: float, data: bytes, id: int) -> bool:
        """Whether an input is one of our own messages. Each message sent accounts for one input at most."""
        echoed = _as_echoed(data)
        if not _take_one(self._awaited, echoed):
            return False
        self._returned[echoed] = self._returned.get(echoed, 0) + 1
        if data == self._probe:
            self.looped, self._misses, self._probe = True, 0, b""
            self._doubtful.clear()
        elif not self.looped:
            self.suspects.append((time_s, data, id))
            if midi.is_note_on(data):
                self._suspect(time_s, data, of_a_note=True)
        return self.looped

    def doubt(self, release: bytes) -> None:
        """An echo that would end something held may be the player's own, if the loop has just been undone."""
        self._doubtful.append(release)
        self._make_probe(release)

    def review(self, now_s: float, period_s: float) -> list[bytes]:
        """Stops waiting for old messages. Gives the doubted releases that were no echoes after all."""
        cleared: list[bytes] = []
        while self._sent and self._sent[0][0] < now_s - _ROUND_TRIP_S - 3 * period_s:
            sent_s, data = self._sent.popleft()
            if _take_one(self._returned, data):
                self._returns, self._misses = self._returns + 1, 0
                if self._returns >= _RETURNS_TO_SUSPECT and not self.looped:
                    self._suspect(now_s, data, of_a_note=False)
                continue
            _take_one(self._awaited, data)
            self._returns, self._misses = 0, self._misses + 1
            self.looped &= self._misses < _MISSES_TO_ACQUIT
            while self.suspects and self.suspects[0][0] <= sent_s:
                self.suspects.popleft()
            if data == self._probe:
                cleared, self._doubtful = self._doubtful, []
                self.looped, self._probe = False, b""
        return cleared

    def take_probe(self) -> bytes | None:
        probe, self._unsent_probe = self._unsent_probe, None
        return probe

    def forget_probe(self) -> None:
        """For when the output was dropped, and perhaps the probe with it."""
        self._probe, self._unsent_probe = b"", None
        self._doubtful.clear()

    def _suspect(self, now_s: float, data: bytes, of_a_note: bool) -> None:
        if now_s >= self._probed_s.get(of_a_note, -math.inf) + _PROBE_EVERY_S:
            self._probed_s[of_a_note] = now_s
            self._make_probe(data)

    def _make_probe(self, returned: bytes) -> None:
        if not self._probe:
            # On a channel that the loop is known to carry.
            channel = midi.CHANNEL_OF[returned[0]] if returned[0] < midi.SYSEX else 0
            probe = bytes((midi.KEY_PRESSURE | channel, 0, random.randrange(1, 128)))
            self._probe = self._unsent_probe = probe


def _as_echoed(data: bytes) -> bytes:
    """Routers rewrite one kind of note-off as the other."""
    return midi.note_off(midi.CHANNEL_OF[data[0]], data[1]) if midi.is_note_off(data) else data


def _take_one(counts: dict[bytes, int], data: bytes) -> bool:
    count = counts.pop(data, 0)
    if count > 1:
        counts[data] = count - 1
    return count > 0

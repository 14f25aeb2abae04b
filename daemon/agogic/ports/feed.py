"""Hands input and the passing of time to the engine, no faster than it takes them."""

import math
from collections import deque
from collections.abc import Callable

from agogic.midi.messages import SYSEX, is_note
from agogic.ports.controllers import is_set_up
from agogic.ports.delay import Delay
from agogic.ports.wire import Input

HEARTBEAT_S = 0.5
_MOST_TICKS_IN_FLIGHT = 4
_MOST_INPUTS_A_TICK = 2048
_LEAST_STEP_S = 0.0002
_STALLED_S = 1.0
# A note that has sounded plain still tells the engine where the music is, unless it is older than this.
_USELESS_AFTER_S = 0.25
# Programs, pedals and clock tell it something at any age. This many are a quarter of an hour of clock.
_MOST_MISSED = 50_000
_LONGEST_MISSED_BYTES = 64  # a longer SysEx is a dump, and means nothing to the engine


class Feed:
    def __init__(self, engine_ready: bool) -> None:
        self.engine_ready = engine_ready
        self.waiting: deque[Input] = deque()
        self._missed: deque[Input] = deque(maxlen=_MOST_MISSED)  # all older than those in `waiting`
        self.engine_wake_s = math.inf
        self._must_reset = False
        self._told_s = -math.inf
        self._in_flight: deque[float] = deque()  # when each unacknowledged tick was sent

    @property
    def is_answered(self) -> bool:
        return not self._in_flight

    @property
    def is_blocked(self) -> bool:
        return len(self._in_flight) >= _MOST_TICKS_IN_FLIGHT

    @property
    def next_tick_s(self) -> float:
        if self.is_blocked:
            return math.inf
        if self.engine_ready and (self.waiting or self._missed or self._must_reset):
            return -math.inf
        # A wake time that a tick in flight already covers will be replaced by that tick's answer.
        covered = self._in_flight and self.engine_wake_s <= self._told_s
        wake_s = math.inf if covered else max(self.engine_wake_s, self._told_s + _LEAST_STEP_S)
        return min(wake_s, self._told_s + HEARTBEAT_S)

    def stalled(self, now_s: float) -> bool:
        return bool(self._in_flight) and now_s > self._in_flight[0] + _STALLED_S

    def acknowledge(self, ticks: int, wake_s: float) -> None:
        for _ in range(ticks):
            self._in_flight.popleft()
        self.engine_wake_s = wake_s

    def restart(self, keep: Callable[[Input], bool]) -> None:
        """Has the engine forget what it is playing, and withholds the input that is not to be kept."""
        self.waiting = deque(filter(keep, self.waiting))
        self._must_reset = True

    def drop_playing(self) -> None:
        self.restart(keep=lambda input: is_set_up(input[1]) or input[1][0] > SYSEX)

    def drop_useless(self, now_s: float, delay: Delay) -> None:
        while self.waiting and delay.output_s(self.waiting[0][0]) < now_s - _USELESS_AFTER_S:
            data = self.waiting[0][1]
            if not is_note(data) and len(data) <= _LONGEST_MISSED_BYTES:
                self._missed.append(self.waiting[0])
            self.waiting.popleft()
            self._must_reset = True

    def take_tick(self, now_s: float) -> tuple[list[Input], float, bool]:
        """The inputs of the next tick, the time up to which they are complete, and whether to reset first."""
        self._in_flight.append(now_s)
        if not self.engine_ready:
            self._told_s = now_s
            return [], 0.0, False
        queue = self._missed or self.waiting
        inputs = [queue.popleft() for _ in range(min(len(queue), _MOST_INPUTS_A_TICK))]
        self._told_s = inputs[-1][0] if self._missed or self.waiting else now_s
        reset, self._must_reset = self._must_reset, False
        return inputs, self._told_s, reset

"""Where the input works a player's sustain pedal itself, so that ours gives way."""

import math
from collections import deque
from itertools import takewhile

FREE, DOWN, RAISED = range(3)  # ours to press; held by the input; left up by an input that pedals nearby

CAUGHT_S = 0.271  # a pedal that goes down this soon after a chord belongs to it
_WARNING_S = 0.411  # ours is up for this long before the input's goes down
# Each use of the pedal is taken to speak for a few bars more, so a lone mark costs little, and a player
# who has pedalled all along is trusted through a long dry passage.
_SPEAKS_FOR_S, _MOST_TRUST_S = 6.1, 300.0


class WrittenPedal:
    def __init__(self) -> None:
        self._moves: deque[tuple[float, object, bool]] = deque()  # that no chord has reached yet
        self._down: set[object] = set()
        self._trusted_until_s = -math.inf

    def trust_throughout(self) -> None:
        self._trusted_until_s = math.inf

    def move(self, time_s: float, channel: object, down: bool, idle: bool) -> None:
        """`idle`: no chord is waiting, so none will ask about an earlier time."""
        self._moves.append((time_s, channel, down))
        if idle:
            self._reach(time_s - CAUGHT_S)

    def at(self, onset_s: float, horizon_s: float) -> int:
        """For each chord in turn, from what had been seen by its horizon."""
        if not self._moves:
            return DOWN if self._down else RAISED if onset_s < self._trusted_until_s else FREE
        self._reach(onset_s)
        soon_s = min(onset_s + _WARNING_S, horizon_s)
        coming = takewhile(lambda move: move[0] <= soon_s, self._moves)
        press_s = next((time_s for time_s, _, down in coming if down), math.inf)
        if self._down or press_s <= onset_s + CAUGHT_S:
            return DOWN
        return RAISED if press_s < math.inf or onset_s < self._trusted_until_s else FREE

    def _reach(self, time_s: float) -> None:
        while self._moves and self._moves[0][0] <= time_s:
            moved_s, channel, down = self._moves.popleft()
            if down:
                self._down.add(channel)
            elif channel in self._down:  # a DAW's resets send 0, which says nothing about the music
                self._down.remove(channel)
                if not self._down and self._trusted_until_s < math.inf:
                    trusted_s = max(self._trusted_until_s, moved_s) + _SPEAKS_FOR_S
                    self._trusted_until_s = min(trusted_s, moved_s + _MOST_TRUST_S)

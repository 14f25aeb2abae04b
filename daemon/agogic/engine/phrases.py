"""Where phrase windows and passages begin."""

import math
from collections import deque

from agogic.engine.note import Chord, InputNote
from agogic.midi.metre import BAR_LINE_SLACK, Place
from agogic.midi.transport import SAME_MOMENT_S

# Like every threshold in time, these avoid the values of common grids.
_REST_S = 0.271  # time to breathe
_LONG_NOTE_S = 0.771  # an arrival
_GROUP_QUARTERS, _LONGEST_S = 4, 3.171  # a gesture lasts about a bar, and three seconds at most


class Phrases:
    """A window ends at a rest, after a long note, at a bar line, or when it has grown too long."""

    def __init__(self) -> None:
        self._opened_s = -math.inf
        self._last_s = -math.inf
        self._last_notes: list[InputNote] = []
        self._group = -1

    def opens(self, chord: Chord, place: Place, forced: bool) -> bool:
        onset_s = chord.onset_s
        chord.gap_s = gap_s = onset_s - self._last_s
        # Bar lines count by their place alone, so that the windows are the same wherever playback starts.
        group = int((place.quarters - place.bar_phase + BAR_LINE_SLACK) // _GROUP_QUARTERS)
        opens = (
            forced
            or gap_s > _LONG_NOTE_S
            or group != self._group
            or onset_s - self._opened_s > _LONGEST_S
            or (gap_s > _REST_S and all(note.held_until_s < onset_s - _REST_S for note in self._last_notes))
        )
        if opens:
            self._opened_s = onset_s
        self._last_s, self._last_notes, self._group = onset_s, chord.notes, group
        return opens


class Jumps:
    """The starts, stops and locates that still lie ahead of a part's next chord."""

    def __init__(self) -> None:
        self.pending: deque[tuple[float, float]] = deque()  # when each takes effect, and when it arrived

    def add(self, time_s: float, seen_s: float, idle: bool) -> None:
        # With no chord waiting, one jump in the past says all that several do.
        pending = self.pending
        while idle and len(pending) > 1 and max(pending[0][0], pending[1][0]) <= seen_s - SAME_MOMENT_S:
            pending.popleft()
        pending.append((time_s - SAME_MOMENT_S, seen_s))

    def reach(self, onset_s: float, horizon_s: float) -> tuple[bool, float]:
        """Whether the chord starts a passage, and its horizon, cut short at the end of that passage."""
        jumped = False
        while self.pending and self.pending[0][1] <= horizon_s:
            if self.pending[0][0] > onset_s:
                return jumped, min(horizon_s, self.pending[0][0])
            self.pending.popleft()
            jumped = True
        return jumped, horizon_s

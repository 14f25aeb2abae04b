"""Where in time the band is: the pianist's rubato, the drummer's timing, and any swing."""

import math
from collections import deque

from agogic.engine.budget import Budget
from agogic.engine.note import Chord, InputNote
from agogic.engine.routing import Route
from agogic.engine.swing import Swing
from agogic.engine.warp import FreeWarp, Warp
from agogic.midi.metre import MetreSource

_HIT_FADES_S = 0.4  # between hits the band keeps the last one's push or drag for about a beat
_DRUMS_LINGER_S = 2.5  # a bar's rest does not end the groove
_TIGHT_S = 0.005  # the farthest that a note strays from the drummer: together, but not one machine
_PIANIST_LEADS_S = 4.1  # after a learned rubato's last step, a rule does not take over for this long


class Ensemble:
    def __init__(self, budget: Budget, metre: MetreSource, free: bool) -> None:
        self.warp = FreeWarp(budget) if free else Warp(budget)
        self.hits: deque[Chord] = deque()  # the kits' chords, from their arrival until they are reached
        self.look_ahead_s = budget.look_ahead_s
        self._swing = Swing(metre)
        self._hit_s = self._led_s = -math.inf
        self._push_s = 0.0

    def shift(self, place_s: float, time_s: float, route: Route) -> float:
        """How far from `time_s` a release or a controller sounds, as it is decided at `place_s`."""
        shift_s = 0.0 if route.drums else self.warp.at(time_s)
        if self.hits or self._push_s:
            shift_s += self._drummer(place_s)
        if route.instrument.swing:
            shift_s += self._swing.at(time_s, place_s + self.look_ahead_s, route.instrument.swing)
        return shift_s

    def onset_shifts(self, note: InputNote) -> tuple[float, float, float]:
        """The band's shift at this note, the note's own on top of it, and its chord's earliest."""
        route, chord, time_s = note.route, note.chord, note.on.time_s
        shared_s = self._drummer(time_s) if self.hits or self._push_s else 0.0
        if route.instrument.swing:
            written_s = (note.follows or note).on.time_s
            shared_s += self._swing.onset(written_s, time_s + self.look_ahead_s, route.instrument.swing)
        if route.drums:
            return shared_s, note.offset_s, note.offset_s
        if chord is None:
            return shared_s + self.warp.at(time_s), 0.0, 0.0
        if note is chord.notes[0]:
            self._step(chord)
        own_s, lead_s = chord.offset_s + note.offset_s, chord.offset_s + chord.lead_s
        if time_s - self._hit_s < _DRUMS_LINGER_S:
            own_s, lead_s = _TIGHT_S * math.tanh(own_s / _TIGHT_S), _TIGHT_S * math.tanh(lead_s / _TIGHT_S)
        return shared_s + self.warp.at(time_s), own_s, lead_s

    def jump(self) -> None:
        self.warp.jump()
        self._push_s = 0.0

    def _step(self, chord: Chord) -> None:
        # A part with no rubato of its own must not use up the time in which another has some.
        if chord.route.bends_time:
            self._led_s = chord.onset_s
        elif not chord.added_s or chord.onset_s - self._led_s < _PIANIST_LEADS_S:
            return
        self.warp.step(chord.onset_s, chord.added_s, chord.gap_s)

    def _drummer(self, time_s: float) -> float:
        while self.hits and self.hits[0].onset_s <= time_s:
            hit = self.hits.popleft()
            if hit.onset_s > self._hit_s:  # a second kit rides the first
                self._hit_s, self._push_s = hit.onset_s, hit.offset_s
        if time_s <= self._hit_s or not self._push_s:
            return self._push_s
        return self._push_s * math.exp((self._hit_s - time_s) / _HIT_FADES_S)

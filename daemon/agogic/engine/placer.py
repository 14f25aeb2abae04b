"""The timeline's actions: each places one decided event in time and enters it in the output."""

import math
from bisect import insort
from collections import deque

from agogic.engine.budget import LATEST_S, Budget
from agogic.engine.channel import Channel
from agogic.engine.ensemble import Ensemble
from agogic.engine.lanes import Lanes
from agogic.engine.note import InputNote
from agogic.engine.output import Output
from agogic.engine.routing import Route, Router
from agogic.engine.timeline import BEFORE_INPUT, Timeline
from agogic.midi.events import CLOCK_PORT, Event
from agogic.midi.metre import MetreSource
from agogic.midi.transport import HALTS

_SAME_GESTURE_S = 0.271  # a release this soon after its channel's last strike moves with that strike


class Placer:
    def __init__(
        self, router: Router, timeline: Timeline, output: Output, budget: Budget, metre: MetreSource
    ) -> None:
        self.budget = budget
        self.ensemble = Ensemble(budget, metre, free=router.settings.rubato == "free")
        # The coming events that keep their exact time. Shaped ones must not be so late as to pass them.
        self.plain_chords: deque[tuple[float, float]] = deque()  # the chord's onset and its plain note's
        self.system_messages_s: deque[float] = deque()
        self._boundaries_s: deque[float] = deque()
        self._boundary_s, self._coming_s = -math.inf, math.inf  # the last one reached, and the next
        self._router, self._timeline, self._output = router, timeline, output
        stretch = self.ensemble.warp.least_stretch
        self._lanes = Lanes(output, timeline, router.foresight, stretch, lambda: self.budget.look_ahead_s)

    def set_budget(self, budget: Budget) -> None:
        self.budget, self.ensemble.look_ahead_s = budget, budget.look_ahead_s
        self.ensemble.warp.set_budget(budget)

    def add_boundary(self, time_s: float) -> None:
        """A loop point or the end: no note is moved across it, and our pedal is up there."""
        insort(self._boundaries_s, time_s)
        self._coming_s = self._boundaries_s[0]
        self._timeline.add(time_s, -1, BEFORE_INPUT, self._reach_boundary, None)

    def strike(self, place_s: float, note: InputNote) -> None:
        route, chord, on, output = note.route, note.chord, note.on, self._output
        earliest_s = output.earliest_onset(note)
        latest_s = self._latest(place_s, note.chord_s)
        if note.plain or route.drums:
            self.ensemble.warp.steady_keys.add((route.channel.number, on.data[1]))
        if note.plain:
            self._lanes.rest(route.master, place_s, on.id)
            output.strike(note, max(place_s, earliest_s), latest_s, note.velocity)
            return
        if self._boundary_s > earliest_s:
            earliest_s = self._boundary_s
        if self._coming_s <= place_s + self.budget.look_ahead_s:
            latest_s = min(latest_s, (place_s + self._coming_s) / 2)  # leaves the note time to sound
        shared_s, own_s, lead_s = self.ensemble.onset_shifts(note)
        if first := note.follows:
            time_s = place_s + first.struck_s - first.on.time_s
            earliest_s = max(earliest_s, output.channels[route.channel].onset_s)
        else:
            # With no room to come early, the whole chord waits and keeps its shape.
            time_s = place_s + shared_s + own_s
            if place_s + shared_s + lead_s < earliest_s:
                time_s = earliest_s - lead_s + own_s
        if not earliest_s <= time_s <= latest_s:
            time_s = max(min(time_s, latest_s), earliest_s)
        velocity = on.data[2] if route.instrument.keep_velocity else route.velocities[note.velocity]
        if chord is None:
            output.strike(note, time_s, latest_s, velocity)
            return
        pedal = self._lanes.key_down(note, time_s)
        output.strike(note, time_s, latest_s, velocity)
        note.own_shift_s = own_s
        if note is chord.notes[-1]:
            struck_s = (
                note.struck_s if note is chord.notes[0] else max([each.struck_s for each in chord.notes])
            )
            pedal.chord(place_s, struck_s, chord.pedal_depth, chord.clears_pedal, on.id)
            chord.notes = []  # with the cycle broken, spent notes are freed without the collector

    def clear_key(self, place_s: float, note: InputNote) -> None:
        """By the time that a note is decided, it may be too late to leave a long gap before it."""
        time_s = note.on.time_s + min(self.ensemble.warp.at(note.on.time_s), 0.0)
        self._output.clear_key(note, time_s, time_s)

    def strike_switch(self, place_s: float, note: InputNote) -> None:
        time_s = self._output.barrier(note.route.governed, self._shifted(place_s, place_s, note.route))
        self._output.strike(note, time_s, time_s, note.velocity)

    def release(self, place_s: float, note: InputNote) -> None:
        route, output, end_s = note.route, self._output, note.wanted_end_s
        pedal = self._lanes.key_up(note) if note.chord is not None else None
        if note.plain or route.drums:
            self.ensemble.warp.steady_keys.discard((route.channel.number, note.on.data[1]))
            time_s = end_s if note.plain else end_s + note.struck_s - note.on.time_s
        elif note.switch:
            time_s = max(self._shifted(place_s, end_s, route), output.channels[route.channel].onset_s)
        elif route.keeps_lengths:
            # It moves with the latest note, so an overlap keeps its length.
            channel = output.channels[route.channel]
            latest = channel.latest or note
            shift_s = latest.struck_s - latest.on.time_s
            if end_s - latest.on.time_s > _SAME_GESTURE_S or route.instrument.swing:
                shift_s = self.ensemble.shift(place_s, end_s, route) + latest.own_shift_s
            time_s = max(
                min(end_s + shift_s, self._latest(place_s, place_s) + end_s - place_s), channel.onset_s
            )
        else:
            # A note that is let go early keeps the length that it was given, wherever in its chord it came.
            own_s = note.own_shift_s if end_s < note.end_s else 0.0
            time_s = end_s + self.ensemble.shift(place_s, end_s, route) + own_s
            if pedal and self.budget.can_articulate and route.instrument.legato >= 0:
                time_s = pedal.hold_until_caught(note.struck_s, time_s)
        output.release(note, time_s, self._release_limit(place_s, note))
        if note.switch and note.release is not None:
            channel = output.channels[route.channel]
            channel.barrier_s = max(channel.barrier_s, min(note.release.time_s, place_s + LATEST_S))

    def control(self, place_s: float, subject: tuple[Event, Route, bool]) -> None:
        """A channel message other than a note, and whether the engine generated it."""
        event, route, generated = subject
        time_s = place_s if route.plain else self._shifted(place_s, place_s, route)
        time_s = self._lanes.make_way(event, route, time_s)
        time_s = self._output.barrier(route.governed, time_s, route.is_free_curve(event.data))
        self._output.answer(time_s, event.data, event.id, generated)
        self._lanes.follow(event, route, time_s)

    def forget_pedal(self, place_s: float, subject: tuple[Channel, Event]) -> None:
        master, cause = subject
        self._lanes.forget_pedal(master, place_s, cause.id)

    def system(self, place_s: float, event: Event) -> None:
        self.system_messages_s.popleft()
        if event.data in HALTS:
            self._lanes.lift_pedals(place_s, event)
        self._output.system(event, timekeeping=False)

    def reset(self, place_s: float, event: Event) -> None:
        self._lanes.reset(self._router.channels(event.port), place_s, event.id)

    def tick(self, place_s: float, event: Event) -> None:
        self._output.system(event, timekeeping=True)

    def jump(self, place_s: float, event: Event) -> None:
        self.ensemble.jump()
        if event.port != CLOCK_PORT:  # that one may be out of step with the notes, so the pedal stays
            self._lanes.lift_pedals(place_s, event)

    def hold_steady(self, place_s: float, time_s: float) -> None:
        self.ensemble.warp.hold_steady(time_s)

    def _reach_boundary(self, place_s: float, _: None) -> None:
        self._boundary_s = self._boundaries_s.popleft()
        self._coming_s = self._boundaries_s[0] if self._boundaries_s else math.inf
        self._lanes.lift_pedals(place_s, None)

    def _next_boundary(self, place_s: float) -> float:
        return self._coming_s if self._coming_s <= place_s + self.budget.look_ahead_s else math.inf

    def _release_limit(self, place_s: float, note: InputNote) -> float:
        """The boundary that the note was written to end by, if any."""
        if note.end_s <= self._boundary_s:
            return self._boundary_s
        return (
            self._coming_s if note.end_s <= self._coming_s <= place_s + self.budget.look_ahead_s else math.inf
        )

    def _shifted(self, place_s: float, time_s: float, route: Route) -> float:
        latest_s = min(self._latest(place_s, place_s), self._next_boundary(place_s))
        return max(min(time_s + self.ensemble.shift(place_s, time_s, route), latest_s), self._boundary_s)

    def _latest(self, place_s: float, chord_s: float) -> float:
        """How late an event may be, from what had been seen when it fell due."""
        plain_chords, latest_s = self.plain_chords, place_s + LATEST_S
        while plain_chords and plain_chords[0][0] <= chord_s:
            plain_chords.popleft()
        if plain_chords and plain_chords[0][1] <= place_s + self.budget.look_ahead_s:
            latest_s = min(latest_s, plain_chords[0][0])
        if self.system_messages_s and self.system_messages_s[0] <= place_s + self.budget.look_ahead_s:
            latest_s = min(latest_s, self.system_messages_s[0])
        return latest_s

"""The timeline's actions: each places one decided event in time and enters it in the output."""

from collections import deque

from agogic.engine.budget import LATEST_S, Budget
from agogic.engine.channel import Channel
from agogic.engine.note import InputNote
from agogic.engine.output import Output
from agogic.engine.pedal import Pedal
from agogic.engine.routing import Route, Router
from agogic.engine.timeline import Timeline
from agogic.engine.warp import FreeWarp, Warp
from agogic.midi.events import CLOCK_PORT, Event
from agogic.midi.messages import ENDS_NOTES, RESET_CONTROLLERS, SUSTAIN, controller_of
from agogic.midi.transport import HALTS

_ENDS_OUR_PEDAL = ENDS_NOTES | {SUSTAIN, RESET_CONTROLLERS}


class Placer:
    def __init__(self, router: Router, timeline: Timeline, output: Output, budget: Budget) -> None:
        self.budget = budget
        self.warp = FreeWarp(budget) if router.settings.rubato == "free" else Warp(budget)
        # The coming events that keep their exact time. Shaped ones must not be so late as to pass them.
        self.plain_chords: deque[tuple[float, float]] = deque()  # the chord's onset and its plain note's
        self.system_messages_s: deque[float] = deque()
        self._router, self._timeline, self._output = router, timeline, output
        self._pedals: dict[Channel, Pedal] = {}

    def pedal(self, master: Channel) -> Pedal:
        if master not in self._pedals:
            self._pedals[master] = Pedal(master, self._output, self._timeline, self.warp.least_stretch)
        return self._pedals[master]

    def strike(self, place_s: float, note: InputNote) -> None:
        route, chord, on, output = note.route, note.chord, note.on, self._output
        earliest_s = output.earliest_onset(note)
        latest_s = self._latest(place_s, note.chord_s)
        if note.plain or route.drums:
            self.warp.steady_keys.add((route.channel.number, on.data[1]))
        if note.plain:
            if route.master in self._pedals:
                self._pedals[route.master].lift(place_s, on.id)
            output.strike(note, max(place_s, earliest_s), latest_s, note.velocity)
            return
        if route.drums:
            time_s = place_s + note.offset_s
        elif chord is None:
            time_s = place_s + self.warp.at(place_s)
        else:
            # A part with no rubato of its own must not use up the time in which another has some.
            if note is chord.notes[0] and (route.bends_time or chord.added_s):
                self.warp.step(chord.onset_s, chord.added_s, chord.gap_s)
            # With no room to come early, the whole chord waits and keeps its shape.
            time_s = max(place_s + self.warp.at(place_s), earliest_s - chord.lead_s) + note.offset_s
        velocity = on.data[2] if route.instrument.keep_velocity else route.velocities[note.velocity]
        output.strike(note, max(min(time_s, latest_s), earliest_s), latest_s, velocity)
        if chord is not None:
            pedal = self.pedal(route.master)
            pedal.key_down()
            if note is chord.notes[-1]:
                struck_s = max(each.struck_s for each in chord.notes) if chord.notes[1:] else note.struck_s
                pedal.chord(place_s, struck_s, chord.pedal_depth, chord.clears_pedal, on.id)
                chord.notes = []  # with the cycle broken, spent notes are freed without the collector

    def clear_key(self, place_s: float, note: InputNote) -> None:
        """By the time that a note is decided, it may be too late to leave a long gap before it."""
        time_s = note.on.time_s + min(self.warp.at(note.on.time_s), 0.0)
        self._output.clear_key(note, time_s, time_s)

    def strike_switch(self, place_s: float, note: InputNote) -> None:
        route = note.route
        time_s = self._output.barrier(route.governed, self._warped(place_s))
        self._output.strike(note, time_s, time_s, note.velocity)

    def release(self, place_s: float, note: InputNote) -> None:
        route, output, end_s = note.route, self._output, note.wanted_end_s
        channel = output.channels[route.channel]
        assert note.off is not None
        if note.plain or route.drums:
            self.warp.steady_keys.discard((route.channel.number, note.on.data[1]))
            time_s = end_s if note.plain else end_s + note.struck_s - note.on.time_s
        elif note.switch:
            time_s = self._warped(end_s)
        elif route.instrument.keep_overlaps:
            # It moves with the latest note, so an overlap keeps its length.
            time_s = min(end_s + channel.shift_s, self._latest(place_s, place_s))
        else:
            time_s = end_s + self.warp.at(end_s)
        in_order = not note.plain and (note.switch or route.instrument.keep_overlaps)
        if note.chord is not None:
            pedal = self._pedals[route.master]
            if not in_order and self.budget.can_articulate:
                time_s = max(time_s, pedal.earliest_release(note.struck_s))
            pedal.key_up(note.end_s, note.off.id)
        output.release(note, max(time_s, channel.onset_s) if in_order else time_s)
        if in_order and note.release is not None:
            channel.barrier_s = max(channel.barrier_s, min(note.release.time_s, place_s + LATEST_S))

    def control(self, place_s: float, subject: tuple[Event, Route, bool]) -> None:
        """A channel message other than a note, and whether the engine generated it."""
        event, route, generated = subject
        data = event.data
        time_s = place_s if route.plain or route.drums else self._warped(place_s)
        if controller_of(data) in _ENDS_OUR_PEDAL:
            pedal = self.pedal(route.master)
            if data[1] not in ENDS_NOTES:
                pedal.input_is_down = data[1] == SUSTAIN and data[2] > 0
            pedal.lift(time_s, event.id)
            time_s = max(time_s, pedal.last_s)
        self._output.answer(self._output.barrier(route.governed, time_s), data, event.id, generated)

    def system(self, place_s: float, event: Event) -> None:
        self.system_messages_s.popleft()
        if event.data in HALTS:
            self._lift_pedals(place_s, event)
        self._output.system(event, self._router.channels.values())

    def tick(self, place_s: float, event: Event) -> None:
        self._output.system(event, None)

    def jump(self, place_s: float, event: Event) -> None:
        self.warp.jump()
        if event.port != CLOCK_PORT:  # that one may be out of step with the notes, so the pedal stays
            self._lift_pedals(place_s, event)

    def yield_pedal(self, place_s: float, subject: tuple[Channel, float]) -> None:
        """The input will press this master channel's pedal at that time."""
        self.pedal(subject[0]).yield_to_input(place_s, subject[1])

    def hold_steady(self, place_s: float, time_s: float) -> None:
        self.warp.hold_steady(time_s)

    def _lift_pedals(self, time_s: float, cause: Event) -> None:
        for master, pedal in self._pedals.items():
            if master.port == cause.port:
                pedal.lift(time_s, cause.id)

    def _warped(self, place_s: float) -> float:
        return min(place_s + self.warp.at(place_s), self._latest(place_s, place_s))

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

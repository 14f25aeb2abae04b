"""Reads the input: forms chords, hands notes to their players, and puts everything on the timeline."""

import math
from collections.abc import Callable

from agogic.engine.channel import Channel
from agogic.engine.input_state import ChannelInput, InputState
from agogic.engine.note import InputNote
from agogic.engine.part import Part
from agogic.engine.placer import Placer
from agogic.engine.releases import Releases
from agogic.engine.routing import Route, Router
from agogic.engine.timeline import AFTER_INPUT, BEFORE_INPUT, INPUT, Timeline
from agogic.midi.events import Event
from agogic.midi.messages import (
    ENDS_NOTES,
    LOOP_POINT,
    PEDALS,
    RESET_CONTROLLERS,
    SUSTAIN,
    VELOCITY_PREFIX,
    control_change,
    controller_of,
)
from agogic.midi.transport import SAME_MOMENT_S

_STEADY_WARNING_S = 0.5  # time for the rubato to come home before a drum enters


class Intake:
    def __init__(
        self, router: Router, timeline: Timeline, placer: Placer, notice: Callable[[str], None]
    ) -> None:
        self.state = InputState()
        self.releases = Releases(self.state, timeline, placer, router.foresight)
        self._router, self._timeline, self._placer, self._notice = router, timeline, placer, notice
        self._taken_prefixes: set[int] = set()
        self._steady_s = -math.inf

    def note_on(self, event: Event, route: Route, overloaded: bool) -> None:
        time_s, (_, pitch, velocity), placer = event.time_s, event.data, self._placer
        plain, state = route.plain or overloaded, self.state.channels[route.channel]
        if pitch in route.switches and not plain:
            note = InputNote(event, route, velocity, time_s, plain, switch=True)
            self._timeline.add(
                self.state.switch_place(route.channel, time_s), event.id, INPUT, placer.strike_switch, note
            )
        else:
            chord_s = self.state.chords.add(time_s, placer.budget.chord_window_s)
            note = InputNote(event, route, velocity, chord_s, plain)
            if plain or route.drums:
                self._announce_steady(note)
            if route.model is not None and not plain and time_s < self.state.chords.closes_s:
                opened = (self.state.parts.get(route.player) or self._new_part(route.player)).add(note)
                if opened and route.drums:
                    placer.ensemble.hits.append(opened)
            if state.prefix:
                self._take_prefix(state, note)
            if route.slow_keys and not plain:
                ahead_s = min(route.restrike_gap_s, placer.budget.look_ahead_s)
                place_s = max(time_s - ahead_s, state.controlled_s, self.state.system_s)
                self._timeline.add(place_s, event.id, INPUT, placer.clear_key, note)
            self._timeline.add_input(event, self._strike, note)
        self.releases.hold(note, state)

    def note_off(self, event: Event, route: Route) -> None:
        if not self.releases.pair(event, route.channel):
            self.control(event, route)  # it ends nothing that we know of, but it may end something

    def control(self, event: Event, route: Route) -> None:
        data, time_s, channel = event.data, event.time_s, route.channel
        controller = controller_of(data)
        if controller == VELOCITY_PREFIX and not route.plain:
            self.state.channels[channel].prefix = event
            self._timeline.add(time_s, event.id, INPUT, self._place_prefix, (event, route, False))
            return
        self._router.observe(channel, data)
        if controller in ENDS_NOTES:
            for governed in route.governed:
                self.releases.end_notes(governed, event, time_s, time_s)
            if route.master is channel and route.player in self.state.parts:
                self.state.parts[route.player].jump(time_s, time_s)
        elif controller in PEDALS:
            route = self._pedal_moves(event, route)
        elif controller == RESET_CONTROLLERS:
            self._hear_pedal(route.master, None, time_s)
        elif controller == LOOP_POINT and not route.verbatim:
            self._placer.add_boundary(time_s)
        self._place_control(event, route, INPUT)

    def system(self, event: Event) -> None:
        if self._router.observe_system(event.port, event.data):
            for channel in self._router.channels(event.port):
                self._hear_pedal(channel, None, event.time_s)
            self._timeline.add(event.time_s, event.id, BEFORE_INPUT, self._placer.reset, event)
        self.state.system_s = event.time_s
        self._placer.system_messages_s.append(event.time_s)
        self._timeline.add(self.state.system_s, event.id, INPUT, self._placer.system, event)

    def jump(self, time_s: float, event: Event) -> None:
        for part in self.state.parts.values():
            part.jump(time_s, event.time_s)
        place_s = max(time_s - SAME_MOMENT_S, event.time_s - self._placer.budget.look_ahead_s)
        self._timeline.add(place_s, event.id, BEFORE_INPUT, self._placer.jump, event)

    def silence(self, cause: Event | None, time_s: float, begun_by_s: float) -> None:
        """Releases, at `time_s`, the notes and pedals that went down by `begun_by_s` on the cause's port."""
        for channel in self._router.channels(cause.port if cause else None):
            state = self.state.channels[channel]
            if not (state.held or state.pedals):
                continue
            self.releases.end_notes(channel, cause, time_s, begun_by_s)
            route = self._router.route(channel.port, channel.number)
            for number, pressed in list(state.pedals.items()):
                if pressed.time_s <= begun_by_s and not route.verbatim:
                    del state.pedals[number]
                    lifted = control_change(channel.number, number, 0)
                    up = Event(time_s, lifted, (cause or pressed).id, channel.port)
                    if number == SUSTAIN:
                        self._hear_pedal(route.master, None, time_s)
                    self._place_control(up, route, BEFORE_INPUT if cause else AFTER_INPUT)

    def close_chord(self) -> None:
        """The open chord is about to be decided. A straggler on its very instant only rides the warp."""
        self.state.chords.close()

    def _strike(self, place_s: float, note: InputNote) -> None:
        self._placer.strike(place_s, note)
        if note.awaits_strike:
            note.awaits_strike = False
            if note.off is not None:
                self.releases.schedule(note)

    def _take_prefix(self, state: ChannelInput, note: InputNote) -> None:
        prefix, state.prefix = state.prefix, None
        window_s = self._placer.budget.chord_window_s
        if prefix and note.on.time_s < prefix.time_s + window_s and prefix.time_s >= self.state.system_s:
            note.prefix = prefix
            self._taken_prefixes.add(prefix.id)

    def _place_prefix(self, place_s: float, subject: tuple[Event, Route, bool]) -> None:
        """One that a note has taken is played with that note. Any other is an ordinary controller."""
        event, route, _ = subject
        if event.id in self._taken_prefixes:
            self._taken_prefixes.remove(event.id)
            return
        if (state := self.state.channels[route.channel]).prefix is event:
            state.prefix = None
        self._placer.control(place_s, subject)

    def _place_control(self, event: Event, route: Route, rank: int) -> None:
        if controller_of(event.data) in (SUSTAIN, RESET_CONTROLLERS):
            self._leave_former_zone(event, route)
        is_curve = route.is_free_curve(event.data)
        for channel in route.governed:
            state = self.state.channels[channel]
            state.controlled_s, state.prefix = event.time_s, None
            if not is_curve:
                state.barrier_s = event.time_s
        self._timeline.add(event.time_s, event.id, rank, self._placer.control, (event, route, rank != INPUT))

    def _leave_former_zone(self, event: Event, route: Route) -> None:
        """If the MPE zones have changed under a held pedal, its former master would never see it lift."""
        state = self.state.channels[route.channel]
        former, state.pedal_master = state.pedal_master, route.master if SUSTAIN in state.pedals else None
        if former is not None and former is not route.master:
            self._hear_pedal(former, None, event.time_s)
            self._timeline.add(
                event.time_s, event.id, BEFORE_INPUT, self._placer.forget_pedal, (former, event)
            )

    def _pedal_moves(self, event: Event, route: Route) -> Route:
        _, number, value = event.data
        if value:  # half pedal counts
            self.state.channels[route.channel].pedals[number] = event
        else:
            self.state.channels[route.channel].pedals.pop(number, None)
        if number == SUSTAIN:
            route = self._router.join(event.port, route.channel.number) if value else route
            self._hear_pedal(route.master, route.player if value else None, event.time_s)
        return route

    def _hear_pedal(self, master: Channel, player: Channel | None, time_s: float) -> None:
        """`player` is whose sustain pedal goes down. For a lift it is None: that may have changed since."""
        state = self.state.channels[master]
        if player and state.pedalling is None:
            state.pedalling = self.state.parts.get(player) or self._new_part(player)
        if part := state.pedalling:
            part.pedal.move(time_s, master, player is not None, idle=not part.waiting)
        if player is None:
            state.pedalling = None

    def _announce_steady(self, note: InputNote) -> None:
        placer, time_s = self._placer, note.on.time_s
        if note.plain and (not placer.plain_chords or placer.plain_chords[-1][0] != note.chord_s):
            placer.plain_chords.append((note.chord_s, time_s))
        if time_s > self._steady_s + _STEADY_WARNING_S:
            self._steady_s = time_s
            place_s = time_s - min(_STEADY_WARNING_S, placer.budget.look_ahead_s)
            self._timeline.add(place_s, note.on.id, BEFORE_INPUT, placer.hold_steady, time_s)

    def _new_part(self, player: Channel) -> Part:
        foresight = self._router.foresight
        self.state.parts[player] = part = Part(player, foresight, self._notice)
        if (player.port, player.number) in foresight.pedalled:
            part.pedal.trust_throughout()
        return part

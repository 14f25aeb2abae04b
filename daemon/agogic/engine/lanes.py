"""The controllers that the engine works itself, pedal and swells, and how they give way to the input's."""

import math
from collections.abc import Callable, Iterable

from agogic.engine.channel import Channel
from agogic.engine.foresight import Foresight
from agogic.engine.note import InputNote
from agogic.engine.output import Output
from agogic.engine.pedal import Pedal
from agogic.engine.routing import Route
from agogic.engine.swells import Swells
from agogic.engine.timeline import Timeline
from agogic.midi.events import Event
from agogic.midi.messages import ENDS_NOTES, RESET_CONTROLLERS, SUSTAIN, VOLUME, controller_of

_ENDS_OUR_PEDAL = ENDS_NOTES | {SUSTAIN, RESET_CONTROLLERS}


class Lanes:
    def __init__(
        self,
        output: Output,
        timeline: Timeline,
        foresight: Foresight,
        least_stretch: float,
        look_ahead_s: Callable[[], float],
    ) -> None:
        self._output, self._timeline, self._foresight = output, timeline, foresight
        self._least_stretch, self._look_ahead_s = least_stretch, look_ahead_s
        self._pedals: dict[Channel, Pedal] = {}  # by player
        self._pedal_on: dict[Channel, Pedal] = {}  # by each channel that one goes to
        self._left_s: dict[Channel, float] = {}
        self._swells: dict[Channel, Swells] = {}

    def key_down(self, note: InputNote, time_s: float) -> Pedal:
        """Called just before a performed note is struck. Gives its player's pedal."""
        route = note.route
        pedal = self._pedal(route, time_s, note.on.id)
        pedal.key_down()
        if route.swells:
            self._swells_of(route).key_down(note, time_s)
        elif route.master in self._swells:
            self._swells[route.master].put_back(time_s, note.on.id)
        return pedal

    def key_up(self, note: InputNote) -> Pedal:
        assert note.off is not None
        pedal = self._pedals[note.route.player]
        pedal.key_up(note.end_s, note.off.id)
        if note.route.swells:
            self._swells[note.route.master].key_up(note.end_s, note.off.id)
        return pedal

    def rest(self, master: Channel, time_s: float, source: int) -> None:
        """The channel is no longer performed."""
        if master in self._pedal_on:
            self._pedal_on[master].lift(time_s, source)
            self._leave(master, time_s, source)
        if master in self._swells:
            self._swells[master].put_back(time_s, source)

    def make_way(self, event: Event, route: Route, time_s: float) -> float:
        """Called before the input's controller is played. Gives the time at which it follows ours."""
        controller = controller_of(event.data)
        if controller in _ENDS_OUR_PEDAL and route.master in self._pedal_on:
            pedal = self._pedal_on[route.master]
            pedal.lift(time_s, event.id)
            time_s = max(time_s, pedal.last_s)
        if controller is not None and (
            controller in route.instrument.expression or route.master in self._swells
        ):
            swells = self._swells_of(route)
            if controller == RESET_CONTROLLERS:
                swells.reset(time_s, event.id, kept=(VOLUME,))  # as RP-015 has it
            swells.hear(event.time_s, controller, event.data[2])
            time_s = max(time_s, swells.last_s)
        return time_s

    def follow(self, event: Event, route: Route, time_s: float) -> None:
        """Called once the input's controller has been played."""
        controller = controller_of(event.data)
        if controller in (SUSTAIN, RESET_CONTROLLERS):
            depth = event.data[2] if controller == SUSTAIN else 0
            if depth and route.model and not route.plain:
                self._pedal(route, time_s, event.id)
            if pedal := self._pedal_on.get(route.master):
                pedal.follow_input(route.master, depth, time_s, event.id, route.channel is route.master)

    def forget_pedal(self, master: Channel, time_s: float, source: int) -> None:
        """The input's pedal, which went down under this master, has moved under another."""
        if pedal := self._pedal_on.get(master):
            pedal.follow_input(master, 0, time_s, source, sent_there=False)

    def reset(self, channels: Iterable[Channel], time_s: float, source: int) -> None:
        """The instruments are about to forget their pedals and controllers."""
        for channel in channels:
            self.rest(channel, time_s, source)
            if channel in self._swells:
                self._swells[channel].reset(time_s, source)

    def lift_pedals(self, time_s: float, cause: Event | None) -> None:
        """Those on the cause's port, or all."""
        for player, pedal in self._pedals.items():
            if cause is None or player.port == cause.port:
                pedal.lift(time_s, cause.id if cause else None)

    def _pedal(self, route: Route, time_s: float, source: int) -> Pedal:
        master, pedal = route.master, self._pedals.get(route.player)
        if pedal is None:
            pedal = self._pedals[route.player] = Pedal(self._output, self._timeline, self._least_stretch)
        if self._pedal_on.get(master) is not pedal:
            self._leave(master, time_s, source)
            has_own = (master.port, master.number, SUSTAIN) in self._foresight.controlled
            pedal.join(master, time_s, source, has_own, self._left_s.get(master, -math.inf))
            self._pedal_on[master] = pedal
        return pedal

    def _leave(self, master: Channel, time_s: float, source: int) -> None:
        if pedal := self._pedal_on.pop(master, None):
            pedal.leave(master, time_s, source)
            self._left_s[master] = pedal.last_s

    def _swells_of(self, route: Route) -> Swells:
        master = route.master
        if master not in self._swells:
            self._swells[master] = swells = Swells(master, self._output, self._timeline, self._look_ahead_s)
            for controller in route.instrument.expression:
                if (master.port, master.number, controller) in self._foresight.controlled:
                    swells.leave_alone(controller)
        return self._swells[master]

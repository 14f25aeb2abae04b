"""The engine's face: timed events in, timed answers out. It has no clock, and does no I/O.

What it answers depends only on the input and on when settings changed, never on how often it is
advanced. So a file, which is fed in large steps, plays just as the same stream does live.
"""

import math
from collections.abc import Mapping
from weakref import WeakSet

from agogic.basis.family import Series
from agogic.engine.budget import OFFLINE_BUDGET, Budget
from agogic.engine.cast import Player, players_of
from agogic.engine.foresight import Foresight
from agogic.engine.intake import Intake
from agogic.engine.output import Output
from agogic.engine.overload import Overload
from agogic.engine.placer import Placer
from agogic.engine.routing import Router
from agogic.engine.timeline import Timeline
from agogic.engine.warp import FreeWarp
from agogic.midi.events import CLOCK_PORT, Answer, Event
from agogic.midi.host_transport import HOST_STOP
from agogic.midi.messages import (
    CHANNEL_OF,
    CHANNELS,
    CONTROL_CHANGE,
    KIND_OF,
    NOTE_ON,
    TIMEKEEPING,
    is_channel_message,
)
from agogic.midi.metre import COMMON_TIME, MetreSource
from agogic.midi.transport import HALTS, ClockFollower, is_transport
from agogic.predictive.model import Model
from agogic.settings.controllers import apply_controller
from agogic.settings.declarations import Settings
from agogic.system.compiled import load_kernels

# A DAW's clock port sends Stop at every wrap of a loop, and may be out of step with the notes.
_CLOCK_STOP_GRACE_S = 1.0
_UNENDED_NOTE_S = 0.5  # a last note with no note-off is still heard


class Performer:
    """Call it from one thread only."""

    def __init__(
        self,
        settings: Settings,
        models: Mapping[str, Model],
        *,
        metre: MetreSource | None = None,
        offline: bool = False,
        least_margin_s: float = 0.0,
        foresight: Foresight | None = None,
    ) -> None:
        """
        metre: a file's grid; None follows the stream's MIDI clock.
        offline: look as far ahead as helps, whatever the latency.
        least_margin_s: the least time that the back end needs between a decision and its sound.
        foresight: what else a file tells beforehand.
        """
        self.now_s = -math.inf
        self.notes = 0
        self._offline, self._least_margin_s = offline, least_margin_s
        self._clock = ClockFollower()
        self._metre = metre or self._clock
        self._has_clock_port = False
        self._notices: dict[str, bool] = {}  # whether each is still to be taken
        self._overload = Overload(self._notice)
        self._shaped_before_reset = 0
        self._router, self._announced = Router(settings, models, foresight or Foresight()), 0
        self._start(Output())
        for time_s in self._router.foresight.boundaries_s:
            self._placer.add_boundary(time_s)

    @property
    def settings(self) -> Settings:
        return self._router.settings

    @property
    def shaped_notes(self) -> int:
        return self._shaped_before_reset + sum(
            part.shaped_notes for part in self._intake.state.parts.values()
        )

    @property
    def next_decision_s(self) -> float:
        """When `advance` next has work to do."""
        if self._output.answers:
            return self.now_s
        return min(self._timeline.next_place_s + self._placer.budget.look_ahead_s, self._silence_due_s)

    @property
    def settled_s(self) -> float:
        """No answer before this time will be added or revised."""
        return self._output.floor_s

    def feed(self, event: Event) -> None:
        """Takes the next input, in order of time and id. Any bytes are accepted."""
        data = event.data
        self.now_s = time_s = event.time_s
        if time_s >= self._silence_due_s:
            self._silence_after_stop()
        if event.port == CLOCK_PORT:
            self._follow_clock_port(event)
            return
        overloaded = not self._offline and self._overload.count(time_s)
        if not is_channel_message(data):
            self._feed_system(event)
            return
        kind, number, router = KIND_OF[data[0]], CHANNEL_OF[data[0]], self._router
        key = CHANNELS * event.port + number
        if kind == NOTE_ON and data[2]:
            self.notes += 1
            route = router.played.get(key) or router.route_note(event.port, number)
            self._intake.note_on(event, route, overloaded)
            return
        route = router.routes.get(key) or router.route(event.port, number)
        if kind <= NOTE_ON:
            self._intake.note_off(event, route)
        elif kind == CONTROL_CHANGE and data[1] in route.settings.controllers:
            router.configure(apply_controller(route.settings, data[1], data[2]), router.models, at_once=True)
            self._timeline.add_input(event, self._consume, event)
        else:
            self._intake.control(event, route)

    def advance(self, now_s: float) -> list[Answer]:
        """All input up to `now_s` has been fed. Returns the answers made or revised since the last call."""
        if now_s > self.now_s:
            self.now_s = now_s
        self._catch_up(now_s)
        return self._take_answers()

    def finish(self) -> list[Answer]:
        """The input has ended: decides the rest, and releases every note and pedal."""
        if self._silence_due_s < math.inf:
            self._silence_after_stop()
        end_s = max(self.now_s, self._intake.state.last_held_onset_s + _UNENDED_NOTE_S)
        self._intake.silence(None, end_s, end_s)
        self._intake.close_chord()
        self._decide(math.inf)
        return self._take_answers()

    def configure(self, settings: Settings, models: Mapping[str, Model]) -> None:
        """Applies from each part's next phrase window. Bypass and latency apply to the next event."""
        self._catch_up(self.now_s)  # what was already due belongs to the old settings
        budget, placer = self._budget(settings), self._placer
        retimed = settings.latency_ms != self.settings.latency_ms and not self._offline
        if retimed:
            # What came under the old delay is decided now, and what follows may not reach back before it.
            self._intake.close_chord()
            self._decide(self.now_s + placer.budget.look_ahead_s, seen_s=self.now_s)
            self._output.floor_s = max(self._output.floor_s, self.now_s)
            placer.set_budget(budget)
        self._router.configure(settings, models, at_once=retimed)
        self._configure_clock(settings)

    def reset(self) -> None:
        """Forgets all waiting input and sounding notes, which the caller has silenced, but no instrument."""
        self._shaped_before_reset = self.shaped_notes
        self._start(self._output.successor())

    def take_notices(self) -> list[str]:
        """What is worth logging. Each is given once."""
        if not any(self._notices.values()):
            return []
        fresh = [text for text, untaken in self._notices.items() if untaken]
        self._notices.update(dict.fromkeys(fresh, False))
        return fresh

    def take_players(self) -> list[Player]:
        """Those that have begun to play, or have gained a channel, since the last call."""
        if self._announced == len(self._router.cast):
            return []
        routes = list(self._router.cast.values())
        known, self._announced = players_of(routes[: self._announced]), len(routes)
        return [player for player in players_of(routes) if player not in known]

    def free_time(self, times_s: Series) -> Series:
        """Where free rubato takes each time of the input's line. Call it after `finish`."""
        warp = self._placer.ensemble.warp
        return warp.drift(times_s) if isinstance(warp, FreeWarp) else times_s

    def _start(self, output: Output) -> None:
        self._output, self._timeline, settings = output, Timeline(), self.settings
        self._placer = Placer(self._router, self._timeline, self._output, self._budget(settings), self._metre)
        self._intake = Intake(self._router, self._timeline, self._placer, self._notice)
        self._stopped_s = self._silence_due_s = math.inf
        self._configure_clock(settings)

    def _budget(self, settings: Settings) -> Budget:
        live = Budget.of_latency(settings.latency_ms / 1000, self._least_margin_s)
        return OFFLINE_BUDGET if self._offline else live

    def _configure_clock(self, settings: Settings) -> None:
        self._clock.meter = settings.meter or COMMON_TIME
        self._clock.offset_s = settings.clock_offset_ms / 1000

    def _catch_up(self, now_s: float) -> None:
        if now_s >= self._silence_due_s:
            self._silence_after_stop()
        self._decide(now_s)
        self._clock.forget_before(now_s - self._placer.budget.look_ahead_s)

    def _decide(self, now_s: float, seen_s: float = math.inf) -> None:
        budget, output = self._placer.budget, self._output
        look_ahead_s, early_s = budget.look_ahead_s, budget.early_s
        for part in self._intake.state.parts.values():
            if part.waiting and part.waiting[0].onset_s + look_ahead_s <= now_s:
                part.decide(now_s, seen_s, budget, self._metre)
        for place_s, _, _, _, action, subject in self._timeline.take(look_ahead_s, now_s):
            if place_s - early_s > output.floor_s:
                output.floor_s = place_s - early_s
            action(place_s, subject)

    def _take_answers(self) -> list[Answer]:
        answers, self._output.answers = self._output.answers, []
        return answers

    def _feed_system(self, event: Event) -> None:
        data, time_s = event.data, event.time_s
        jumps = not self._has_clock_port and self._clock.feed(time_s, data)
        if not data or data[0] in TIMEKEEPING:
            self._timeline.add_input(event, self._placer.tick, event)
            return
        if data in HALTS:
            self._intake.silence(event, time_s, time_s)
        if jumps or data in HALTS:
            self._intake.jump(time_s - self._clock.offset_s * jumps, event)
        self._intake.system(event)

    def _follow_clock_port(self, event: Event) -> None:
        if not is_transport(event.data):
            return
        # A host's transport outranks a clock at the notes' port only while it rolls.
        self._has_clock_port |= event.data[0] != HOST_STOP[0]
        if self._clock.feed(event.time_s, event.data):
            time_s = event.time_s - self._clock.offset_s
            self._intake.jump(time_s, event)
            if event.data in HALTS:
                self._stopped_s = max(time_s, event.time_s)
                self._silence_due_s = self._stopped_s + _CLOCK_STOP_GRACE_S
            elif self._clock.running:
                self._silence_due_s = math.inf

    def _silence_after_stop(self) -> None:
        due_s, self._silence_due_s = self._silence_due_s, math.inf
        self._intake.silence(None, due_s, self._stopped_s)

    def _consume(self, place_s: float, event: Event) -> None:
        self._output.answer(place_s, b"", event.id)

    def _notice(self, text: str) -> None:
        self._notices.setdefault(text, True)


_warmed: WeakSet[Model] = WeakSet()


def warm_up(models: Mapping[str, Model]) -> None:
    """Compiles, or loads from the cache, every loop that these models need. Safe in any thread."""
    load_kernels()
    for model in models.values():
        if model not in _warmed:
            performer = Performer(Settings(model="warming", temperature=1.0), {"warming": model})
            for index in range(3):
                performer.feed(Event(index / 4, bytes((NOTE_ON, 60 + index, 64)), index))
                performer.advance(index / 4)
            performer.finish()
            _warmed.add(model)

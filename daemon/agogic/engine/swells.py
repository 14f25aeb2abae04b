"""The curves that the engine adds to a sustained instrument's controllers."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass

from agogic.engine.channel import Channel
from agogic.engine.note import InputNote
from agogic.engine.output import Output
from agogic.engine.timeline import AFTER_INPUT, Timeline
from agogic.midi.messages import RESTING_VALUES, control_change

_STEP_S, _SMOOTH_S = 0.0371, 0.19  # steps too fine to hear, towards a goal that is reached as a bow would
_PHRASE_STEPS = 14.0  # of velocity: a note that is played this much louder is near the top of the curve
# A long note grows and fades, fully if it lasts this long, or if its end is not yet seen.
_ARCH, _FULL_ARCH_S, _LONGEST_ARCH_S = 0.9, 1.5, 8.0
_DEPTH = 18.0  # either side of the written level, for a controller that chooses the dynamic, such as CC 1
_VOLUME_DEPTH = 0.13  # a share, for one that only turns down: about 5 dB from top to bottom
_SUDDEN_STEPS = 12  # a larger change of written velocity is a subito, and is not glided into
_TAIL_S = 0.97  # the last note has died away, so putting a controller back is not heard
_YIELD_S = 30.0


@dataclass(slots=True)
class _Lane:
    written: int | None = None  # the input's last value
    written_s: float = -math.inf
    yields_until_s: float = -math.inf
    sent: int | None = None  # ours, if that is what the instrument has now


class Swells:
    """One channel's. They follow the phrase that the model plays, and arch over each long note."""

    def __init__(
        self, channel: Channel, output: Output, timeline: Timeline, look_ahead_s: Callable[[], float]
    ) -> None:
        self.last_s = -math.inf  # when our last message sounds
        self._channel, self._output, self._timeline = channel, output, timeline
        self._lanes: defaultdict[int, _Lane] = defaultdict(_Lane)
        self._note: InputNote | None = None  # the latest; None at rest
        self._look_ahead_s = look_ahead_s
        self._keys_down, self._silent_s = 0, -math.inf
        self._shape = self._level = 0.0  # from -1 to 1, and as a velocity
        self._stepping = False

    def leave_alone(self, controller: int) -> None:
        self._lanes[controller].yields_until_s = math.inf

    def hear(self, place_s: float, controller: int, value: int) -> None:
        """One value is a level to play around. A controller that moves is the writer's own swell."""
        lane = self._lanes[controller]
        if value != lane.written and (self._keys_down or place_s - lane.written_s < _YIELD_S):
            lane.yields_until_s = max(lane.yields_until_s, place_s + _YIELD_S)
        lane.written, lane.written_s, lane.sent = value, place_s, None

    def key_down(self, note: InputNote, time_s: float) -> None:
        """Called just before the note is struck at `time_s`."""
        place_s, source = note.on.time_s, note.on.id
        if self._note and self._note.route.swells != note.route.swells:
            self.put_back(time_s, source)
        starts, self._note = self._note is None, note
        self._keys_down += 1
        if starts or abs(note.on.data[2] - self._level) > _SUDDEN_STEPS:
            self._move(place_s, time_s, note, 1.0)
        if not self._stepping:
            self._stepping = True
            self._timeline.add(place_s + _STEP_S, source, AFTER_INPUT, self._step, None)

    def key_up(self, written_end_s: float, source: int) -> None:
        self._keys_down -= 1
        if not self._keys_down:
            self._silent_s = written_end_s + _TAIL_S
            self._timeline.add(self._silent_s, source, AFTER_INPUT, self._put_back_if_silent, source)

    def put_back(self, time_s: float, source: int) -> None:
        self._note = None
        for controller, lane in self._lanes.items():
            if lane.sent is not None:
                resting = RESTING_VALUES.get(controller, 0) if lane.written is None else lane.written
                self._send(time_s, controller, resting, source)
                lane.sent = None

    def reset(self, time_s: float, source: int, kept: Collection[int] = ()) -> None:
        """The instrument's controllers return to their resting values, whatever the input had set."""
        self.put_back(time_s, source)
        for controller, lane in self._lanes.items():
            if controller not in kept:
                lane.written = None

    def _put_back_if_silent(self, place_s: float, source: int) -> None:
        if not self._keys_down and place_s >= self._silent_s:
            self.put_back(place_s, source)

    def _step(self, place_s: float, _: None) -> None:
        note = self._note
        self._stepping = bool(note and self._keys_down and place_s - note.on.time_s < _LONGEST_ARCH_S)
        if note and self._stepping:
            time_s = place_s + min(note.struck_s - note.on.time_s, 0.0)
            self._move(place_s, time_s, note, -math.expm1(-_STEP_S / _SMOOTH_S))
            self._timeline.add(place_s + _STEP_S, note.on.id, AFTER_INPUT, self._step, None)

    def _move(self, place_s: float, time_s: float, note: InputNote, share: float) -> None:
        settings, written = note.route.settings, note.on.data[2]
        goal = math.tanh(
            (note.velocity - written) / _PHRASE_STEPS + settings.amount * self._arch(place_s, note)
        )
        self._shape += share * (goal - self._shape)
        self._level += share * (written - self._level)
        for controller in note.route.swells:
            lane = self._lanes[controller]
            if place_s < lane.yields_until_s:
                continue
            if controller in RESTING_VALUES:
                top = RESTING_VALUES[controller] if lane.written is None else lane.written
                value = top * (1 + _VOLUME_DEPTH * (self._shape - 1))
            else:
                value = min(max((lane.written or self._level) + _DEPTH * self._shape, 1), 127)
            self._send(time_s, controller, round(value), note.on.id)

    def _arch(self, place_s: float, note: InputNote) -> float:
        age_s, is_seen = place_s - note.on.time_s, note.end_s <= place_s + self._look_ahead_s()
        length_s = note.end_s - note.on.time_s if is_seen else age_s + max(self._look_ahead_s(), _FULL_ARCH_S)
        phase = min(age_s / max(length_s, _STEP_S), 1.0)
        return _ARCH * min(length_s / _FULL_ARCH_S, 1.0) * (math.sin(math.pi * phase) - 0.5)

    def _send(self, time_s: float, controller: int, value: int, source: int) -> None:
        lane, output = self._lanes[controller], self._output
        if value != lane.sent:
            barrier_s = max(output.channels[self._channel].barrier_s, output.system_s)
            lane.sent, self.last_s = value, max(time_s, self.last_s, output.floor_s, barrier_s)
            output.answer(self.last_s, control_change(self._channel.number, controller, value), source, True)

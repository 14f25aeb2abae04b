"""The sustain pedal that the engine adds to one part."""

import math

from agogic.engine.channel import Channel
from agogic.engine.output import Output
from agogic.engine.timeline import AFTER_INPUT, Timeline
from agogic.midi.messages import PEDAL_DOWN, SUSTAIN, control_change

# None is in the middle, where a switch-like instrument would flutter and a half-pedalling one would blur.
_LEVELS = (0, 9, 18, 27, 36, 80, 92, 104, 116, 127)
_HYSTERESIS = 0.7  # in steps between levels
_DAMPING_S, _LEAST_DAMPING_S = 0.06, 0.051  # up for less than 50 ms, and the strings keep ringing
_CATCH_S = 0.015  # for the dampers to be clear before the key rises
_SHORTEST_HOLD_S = 0.2  # no foot changes faster
_HOLD_IN_SILENCE_S = 0.317  # a longer rest is meant to be heard
_INPUT_PEDALS_FOR_S = 300.0  # after the input's last pedal, how long it is taken to have its own


class Pedal:
    """Pedals as pianists do: up as the new harmony is struck, and down again just after."""

    def __init__(
        self, master: Channel, output: Output, timeline: Timeline, least_stretch: float = 1.0
    ) -> None:
        self._damping_s = max(_DAMPING_S, _LEAST_DAMPING_S / least_stretch)
        self.last_s = -math.inf  # when our last message sounds
        self.yield_until_s = -math.inf
        self._channel, self._output, self._timeline = master, output, timeline
        self._channel_output = output.channels[master]
        self.input_is_down = False
        self._sent = self._wanted = 0
        self._lifted_s = self._pressed_s = -math.inf
        self._chord_s = -math.inf  # the last chord, as written
        self._keys_down = 0
        self._last_end_s = -math.inf  # as written

    def key_down(self) -> None:
        self._keys_down += 1

    def key_up(self, written_end_s: float, source: int) -> None:
        self._keys_down -= 1
        if written_end_s > self._last_end_s:
            self._last_end_s = written_end_s
        if not self._keys_down and (self._sent or self._wanted):
            place_s = self._last_end_s + _HOLD_IN_SILENCE_S
            self._timeline.add(place_s, source, AFTER_INPUT, self._lift_if_silent, source)

    def chord(self, place_s: float, struck_s: float, depth: float, clears: bool, source: int) -> None:
        """A chord has been struck, its last note at `struck_s`."""
        self._chord_s = place_s
        if self.input_is_down or place_s < self.yield_until_s:
            depth = 0.0
        steps = depth * (len(_LEVELS) - 1)
        wanted = self._wanted
        if abs(steps - _LEVELS.index(wanted)) > _HYSTERESIS:
            self._wanted = wanted = _LEVELS[round(steps)]
        if wanted < PEDAL_DOWN:
            self._send(struck_s, wanted, source)
            return
        if self._sent >= PEDAL_DOWN and clears and struck_s - self._pressed_s > _SHORTEST_HOLD_S:
            self._send(struck_s, 0, source)
        wait_s = self._lifted_s + self._damping_s - struck_s
        if wait_s > 0:
            self._timeline.add(place_s + wait_s, source, AFTER_INPUT, self._press_later, source)
        else:
            self._press(struck_s, source)

    def earliest_release(self, struck_s: float) -> float:
        """A note struck as the pedal changes is held until the pedal has caught it."""
        changing = self._wanted >= PEDAL_DOWN > self._sent and struck_s > self._lifted_s - self._damping_s
        return self._lifted_s + self._damping_s + _CATCH_S if changing else -math.inf

    def lift(self, time_s: float, source: int) -> None:
        self._wanted = 0
        self._send(time_s, 0, source)

    def yield_to_input(self, place_s: float, pedalled_s: float) -> None:
        self.yield_until_s = max(self.yield_until_s, pedalled_s + _INPUT_PEDALS_FOR_S)

    def _lift_if_silent(self, place_s: float, source: int) -> None:
        if not self._keys_down and place_s >= self._last_end_s + _HOLD_IN_SILENCE_S:
            self.lift(place_s, source)

    def _press_later(self, place_s: float, source: int) -> None:
        if self._wanted >= PEDAL_DOWN > self._sent:
            self._press(self._lifted_s + self._damping_s, source)

    def _press(self, time_s: float, source: int) -> None:
        if self._sent < PEDAL_DOWN:
            # Legato overlaps from before the chord must not be caught and blur it.
            for note in self._channel_output.releasing:
                if note.end_s <= self._chord_s:
                    self._output.bring_forward(note, time_s)
        self._send(time_s, self._wanted, source)

    def _send(self, time_s: float, value: int, source: int) -> None:
        if value == self._sent:
            return
        output = self._output
        self.last_s = time_s = max(time_s, self.last_s, output.floor_s, self._channel_output.barrier_s)
        if value < PEDAL_DOWN <= self._sent:
            self._lifted_s = time_s
        elif self._sent < PEDAL_DOWN <= value:
            self._pressed_s = time_s
        self._sent = value
        output.answer(time_s, control_change(self._channel.number, SUSTAIN, value), source, True)

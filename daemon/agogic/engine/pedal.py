"""The sustain pedal that the engine adds to one player, on each of its channels."""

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
_HOLD_IN_SILENCE_S = 0.107  # a longer gap is a rest, and was written to be heard


class Pedal:
    """Pedals as pianists do: up as the new harmony is struck, and down again just after."""

    def __init__(self, output: Output, timeline: Timeline, least_stretch: float = 1.0) -> None:
        self._damping_s = max(_DAMPING_S, _LEAST_DAMPING_S / least_stretch)
        self.last_s = -math.inf  # when our last message sounds
        self._output, self._timeline = output, timeline
        self._depths: dict[Channel, int] = {}  # on each of the player's channels, the last that we sent
        self._written: dict[Channel, int] = {}  # the input's depth, on those where it works the pedal
        self._source, self._will_press = 0, False
        self._sent = self._wanted = 0
        self._lifted_s = self._pressed_s = -math.inf
        self._chord_s = -math.inf  # the last chord, as written
        self._keys_down = 0
        self._last_end_s = -math.inf  # as written

    def join(self, channel: Channel, time_s: float, source: int, has_own: bool, left_s: float) -> None:
        """`left_s`: when another pedal last let go of this channel, whose strings then need time to damp."""
        if time_s < left_s + self._damping_s:
            self.lift(time_s, source)
            self._lifted_s = max(self._lifted_s, left_s)
        self._depths[channel] = 0
        if has_own:
            self._written[channel] = 0
        self._spread(time_s, source)

    def leave(self, channel: Channel, time_s: float, source: int) -> None:
        self._set(channel, 0, time_s, source)
        del self._depths[channel]
        self._written.pop(channel, None)
        self._spread(time_s, source)

    def follow_input(
        self, channel: Channel, depth: int, time_s: float, source: int, sent_there: bool
    ) -> None:
        """The input's pedal on one channel is the pedal of them all. Ours has been lifted.

        sent_there: else it came on a member of that channel's MPE zone, and replaced nothing of ours.
        """
        if depth or channel in self._written:
            self._written[channel] = depth
            if sent_there:
                self._depths[channel] = 0
        self._spread(time_s, source)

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
        self._chord_s, self._source = place_s, source
        if self._written and any(self._written.values()):
            depth = 0.0
        if not (depth or self._wanted or self._sent):
            return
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
        if wait_s <= 0:
            self._press(struck_s, source)
        elif not self._will_press:
            self._will_press = True
            self._timeline.add(place_s + wait_s, source, AFTER_INPUT, self._press_later, source)

    def hold_until_caught(self, struck_s: float, release_s: float) -> float:
        """A note struck as the pedal changes is held until the pedal has caught it."""
        if self._wanted >= PEDAL_DOWN > self._sent and struck_s > self._lifted_s - self._damping_s:
            return max(release_s, self._lifted_s + self._damping_s + _CATCH_S)
        return release_s

    def lift(self, time_s: float, source: int | None = None) -> None:
        self._wanted = 0
        self._send(time_s, 0, self._source if source is None else source)

    def _lift_if_silent(self, place_s: float, source: int) -> None:
        if not self._keys_down and place_s >= self._last_end_s + _HOLD_IN_SILENCE_S:
            self.lift(place_s, source)

    def _press_later(self, place_s: float, source: int) -> None:
        self._will_press = False
        if self._wanted >= PEDAL_DOWN > self._sent:
            self._press(self._lifted_s + self._damping_s, source)

    def _press(self, time_s: float, source: int) -> None:
        if self._sent < PEDAL_DOWN:
            # Legato overlaps from before the chord must not be caught and blur it.
            for channel in self._depths:
                for note in self._output.channels[channel].releasing:
                    if note.release and note.release.time_s > time_s and note.end_s <= self._chord_s:
                        self._output.bring_forward(note, time_s)
        self._send(time_s, self._wanted, source)

    def _send(self, time_s: float, value: int, source: int) -> None:
        if value == self._sent:
            return
        time_s = self._earliest(time_s)
        if value < PEDAL_DOWN <= self._sent:
            self._lifted_s = time_s
        elif self._sent < PEDAL_DOWN <= value:
            self._pressed_s = time_s
        self._sent = value
        self._spread(time_s, source)

    def _spread(self, time_s: float, source: int) -> None:
        written = max(self._written.values()) if self._written else 0
        for channel in self._depths:
            self._set(channel, self._sent or (0 if channel in self._written else written), time_s, source)

    def _set(self, channel: Channel, depth: int, time_s: float, source: int) -> None:
        if depth != self._depths[channel]:
            self._depths[channel], self.last_s = depth, self._earliest(time_s)
            self._output.answer(self.last_s, control_change(channel.number, SUSTAIN, depth), source, True)

    def _earliest(self, time_s: float) -> float:
        output = self._output
        for channel in self._depths:
            if (barrier_s := output.channels[channel].barrier_s) > time_s:
                time_s = barrier_s
        return max(time_s, self.last_s, output.floor_s, output.system_s)

"""The output's account of every note. Whatever times are asked of it, these hold:

- Each note is struck once and released once, and a key is released before it is struck again.
- Chords do not swap, on any channel.
- A controller stays on its side of its channel's note-ons and note-offs; a system message, of all.
- Nothing is set, or moved, to before `floor_s`, which may already have been played.

Where wishes conflict, a release that is not yet due is brought forward. Only if that is not enough is
the later event delayed.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from agogic.engine.channel import Channel
from agogic.engine.note import InputNote
from agogic.midi.events import Answer, Event
from agogic.midi.messages import note_off

_SHORTEST_NOTE_S = 0.025  # samplers may drop a shorter one
_LEAST_GAP_S = 0.001  # keeps a release ahead of the next strike, however times round
_NEUTRAL_RELEASE = 64


@dataclass(slots=True)
class ChannelOutput:
    """One channel's output, up to the last decision."""

    keys: dict[int, InputNote] = field(default_factory=dict)  # by pitch, the last note struck
    releasing: list[InputNote] = field(default_factory=list)  # whose releases may still be to come
    releasing_limit: int = 0  # the length at which that list is next cleared of past releases
    barrier_s: float = -math.inf  # the last controller: nothing later in the input may precede it
    onset_s: float = -math.inf
    shift_s: float = 0.0  # of the last note from its written time


class Output:
    def __init__(self, serial: int = 0) -> None:
        self.answers: list[Answer] = []
        self.channels: defaultdict[Channel, ChannelOutput] = defaultdict(ChannelOutput)
        self.floor_s = -math.inf
        self.system_s = -math.inf  # the last system message that everything must respect
        self._lane_s = -math.inf  # the last system message of any kind
        self._chord_s = self._chord_floor_s = self._onset_s = -math.inf
        self._serial = serial

    def successor(self) -> "Output":
        """An empty one whose serials go on from these, so that none is taken for a revision."""
        return Output(self._serial)

    def answer(self, time_s: float, data: bytes, source: int, generated: bool = False) -> Answer:
        self._serial += 1
        answer = Answer(time_s, data, self._serial, source, generated)
        self.answers.append(answer)
        return answer

    def earliest_onset(self, note: InputNote) -> float:
        if note.chord_s != self._chord_s:
            self._chord_s, self._chord_floor_s = note.chord_s, self._onset_s
        channel = self.channels[note.route.channel]
        # A plain note keeps its exact time even if another channel's chord has come late.
        chord_floor_s = channel.onset_s if note.plain else self._chord_floor_s
        return max(self.floor_s, self.system_s, channel.barrier_s, chord_floor_s)

    def strike(self, note: InputNote, time_s: float, latest_s: float, velocity: int) -> None:
        channel, on = self.channels[note.route.channel], note.on
        status, pitch, written = on.data
        time_s = self.clear_key(note, time_s, latest_s)
        self.answer(time_s, on.data if velocity == written else bytes((status, pitch, velocity)), on.id)
        channel.keys[pitch], channel.shift_s, note.struck_s = note, time_s - on.time_s, time_s
        if time_s > channel.onset_s:
            channel.onset_s = time_s
        if time_s > self._onset_s and not note.switch:
            self._onset_s = time_s

    def release(self, note: InputNote, time_s: float) -> None:
        off, channel = note.off, self.channels[note.route.channel]
        assert off is not None
        if note.release is not None:  # a later strike of its key has already ended it
            if not note.forced:
                self.answer(off.time_s, b"", off.id)
            return
        note.release_floor_s = floor_s = max(note.struck_s, channel.barrier_s, self.system_s)
        time_s = max(time_s, floor_s, self.floor_s)
        if not note.plain:
            time_s = max(time_s, note.struck_s + min(note.end_s - note.on.time_s, _SHORTEST_NOTE_S))
        note.release = self.answer(time_s, _own_off(note) if note.forced else off.data, off.id, note.forced)
        releasing = channel.releasing
        releasing.append(note)
        if len(releasing) > channel.releasing_limit:
            releasing[:] = [each for each in releasing if each.release and each.release.time_s > self.floor_s]
            channel.releasing_limit = 2 * len(releasing) + 64

    def barrier(self, channels: Iterable[Channel], time_s: float) -> float:
        """The time, at or after `time_s`, at which a controller follows all that is decided on `channels`."""
        time_s = max(time_s, self.floor_s, self.system_s)
        outputs = [self.channels[channel] for channel in channels]
        for channel in outputs:
            time_s = max(time_s, channel.barrier_s, channel.onset_s)
        for channel in outputs:
            channel.barrier_s = time_s
            for note in channel.releasing:
                self.bring_forward(note, time_s)
            channel.releasing.clear()
        return time_s

    def system(self, event: Event, channels: Iterable[Channel] | None) -> None:
        """With no channels, as for clock ticks, it keeps its order only among system messages."""
        self._lane_s = time_s = max(event.time_s, self._lane_s)
        if channels is not None:
            self._lane_s = self.system_s = time_s = self.barrier(channels, time_s)
        self.answer(time_s, event.data, event.id)

    def bring_forward(self, note: InputNote, time_s: float) -> None:
        release = note.release
        time_s = max(time_s, note.release_floor_s, self.floor_s)
        if release is not None and release.time_s > time_s:
            release.time_s = time_s
            self.answers.append(release)

    def clear_key(self, note: InputNote, time_s: float, latest_s: float) -> float:
        """Ends the key's last note in time for the next, and returns when that one may start."""
        channel = self.channels[note.route.channel]
        previous = channel.keys.get(note.on.data[1])
        if previous is None:
            return time_s
        release = previous.release
        if note.plain and previous.plain:
            return max(time_s, release.time_s if release else previous.struck_s)
        gap_s = 0.0 if note.plain or note.switch else note.route.instrument.restrike_gap_ms / 1000
        if release is not None and release.time_s <= time_s - gap_s:
            return time_s
        # When strikes come fast, the gap may take no more than half of the time between them.
        wanted_s = max(time_s - gap_s, (previous.struck_s + time_s) / 2)
        if release is None:
            previous.release_floor_s = max(previous.struck_s, channel.barrier_s, self.system_s)
            end_s = max(wanted_s, previous.release_floor_s, self.floor_s)
            # The input's own note-off is kept for its release velocity, if it had come by now.
            off = previous.off if previous.end_s <= note.on.time_s and not previous.forced else None
            previous.release = release = self.answer(
                end_s, off.data if off else _own_off(previous), note.on.id, True
            )
        else:
            self.bring_forward(previous, wanted_s)
        # An ordinary key would rather be on time than have its whole gap.
        wait_s = max(time_s - wanted_s, _LEAST_GAP_S) if note.route.slow_keys else _LEAST_GAP_S
        return max(time_s, release.time_s, min(release.time_s + min(gap_s, wait_s), latest_s))


def _own_off(note: InputNote) -> bytes:
    return note_off(note.route.channel.number, note.on.data[1], _NEUTRAL_RELEASE)

"""The output's account of every note. Whatever times are asked of it, these hold:

- Each note is struck once and released once, and a key is released before it is struck again.
- Chords do not swap, on any channel.
- A controller stays on its side of its channel's note-ons and, unless it is a curve under notes whose
  lengths may change, of its note-offs. A system message stays on its side of everything.
- Nothing is set, or moved, to before `floor_s`, which may already have been played.

Where wishes conflict, a release that is not yet due is brought forward. Only if that is not enough is
the later event delayed.
"""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from agogic.engine.channel import Channel
from agogic.engine.note import LEGATO_OVERLAP_S, MOST_VOICES_ON_A_KEY, InputNote
from agogic.midi.events import Answer, Event
from agogic.midi.messages import note_off

_SHORTEST_NOTE_S = 0.025  # samplers may drop a shorter one
_LEAST_GAP_S = 0.001  # keeps a release ahead of the next strike, however times round
_NEUTRAL_RELEASE = 64
_JOIN_S = 0.031  # a shorter gap is how an export writes notes that meet
_NEARBY_S = 0.2  # a release from longer ago cannot have come to overlap the next note


@dataclass(slots=True)
class ChannelOutput:
    """One channel's output, up to the last decision."""

    keys: dict[int, InputNote] = field(default_factory=dict)  # by pitch, the last note struck
    # By pitch, the notes of other tracks that were left sounding under that one.
    under: dict[int, list[InputNote]] = field(default_factory=dict)
    releasing: list[InputNote] = field(default_factory=list)  # whose releases may still be to come
    releasing_limit: int = 0  # the length at which that list is next cleared of past releases
    barrier_s: float = -math.inf  # the last controller: nothing later in the input may precede it
    curve_s: float = -math.inf  # the last controller that only note-ons must respect
    onset_s: float = -math.inf
    latest: InputNote | None = None  # the last note struck


class Output:
    def __init__(self, serial: int = 0) -> None:
        self.answers: list[Answer] = []
        self.channels: defaultdict[Channel, ChannelOutput] = defaultdict(ChannelOutput)
        self.floor_s = -math.inf
        self.system_s = -math.inf  # the last system message that everything must respect
        self._lane_s = -math.inf  # the last system message of any kind
        self._chord_s = self._chord_floor_s = self._onset_s = -math.inf
        self._busy: dict[Channel, None] = {}  # those that have changed since the last system message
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
        return max(self.floor_s, self.system_s, channel.barrier_s, channel.curve_s, chord_floor_s)

    def strike(self, note: InputNote, time_s: float, latest_s: float, velocity: int) -> None:
        channel, on = self.channels[note.route.channel], note.on
        status, pitch, written = on.data
        if note.route.keeps_lengths and not (note.plain or note.switch or note.route.drums):
            time_s = self._rejoin(channel, on.time_s, time_s)
        time_s = self.clear_key(note, time_s, latest_s)
        if note.prefix:
            self.answer(time_s, note.prefix.data, note.prefix.id)
        self.answer(time_s, on.data if velocity == written else bytes((status, pitch, velocity)), on.id)
        channel.keys[pitch], channel.latest, note.struck_s = note, note, time_s
        self._busy[note.route.channel] = None
        if time_s > channel.onset_s:
            channel.onset_s = time_s
        if time_s > self._onset_s and not note.switch:
            self._onset_s = time_s

    def release(self, note: InputNote, time_s: float, latest_s: float) -> None:
        off, channel = note.off, self.channels[note.route.channel]
        assert off is not None
        if note.release is not None:  # a later strike of its key has already ended it
            if not note.forced:
                self.answer(off.time_s, b"", off.id)
            return
        note.release_floor_s = floor_s = max(note.struck_s, channel.barrier_s, self.system_s)
        note.release_ceiling_s = latest_s
        if not (note.plain or note.struck_s + _SHORTEST_NOTE_S <= time_s <= latest_s):
            shortest_s = min(note.end_s - note.on.time_s, _SHORTEST_NOTE_S)
            time_s = min(max(time_s, note.struck_s + shortest_s), latest_s)
        if time_s < floor_s or time_s < self.floor_s:
            time_s = max(floor_s, self.floor_s)
        self._busy[note.route.channel] = None
        note.release = self.answer(time_s, _own_off(note) if note.forced else off.data, off.id, note.forced)
        releasing = channel.releasing
        releasing.append(note)
        if len(releasing) > channel.releasing_limit:
            floor_s = self.floor_s
            releasing[:] = [each for each in releasing if each.release and each.release.time_s >= floor_s]
            channel.releasing_limit = 2 * len(releasing) + 16

    def barrier(self, channels: Collection[Channel], time_s: float, curve: bool = False) -> float:
        """The time, at or after `time_s`, at which a controller follows all that is decided on `channels`."""
        time_s = max(time_s, self.floor_s, self.system_s)
        outputs = [self.channels[channel] for channel in channels]
        for channel in outputs:
            time_s = max(time_s, channel.barrier_s, channel.curve_s, channel.onset_s)
        for channel in outputs:
            channel.curve_s = time_s
            if not curve:
                channel.barrier_s = time_s
                for note in channel.releasing:
                    self.bring_forward(note, time_s)
                channel.releasing.clear()
        self._busy.update(dict.fromkeys(channels))
        return time_s

    def system(self, event: Event, timekeeping: bool) -> None:
        """A clock's tick and its like keep their order only among system messages."""
        self._lane_s = time_s = max(event.time_s, self._lane_s)
        if not timekeeping:
            self._lane_s = self.system_s = time_s = self.barrier(list(self._busy), time_s)
            self._busy.clear()
        self.answer(time_s, event.data, event.id)

    def bring_forward(self, note: InputNote, time_s: float) -> None:
        release = note.release
        time_s = max(time_s, note.release_floor_s, self.floor_s)
        if release is not None and release.time_s > time_s:
            release.time_s = time_s
            self.answers.append(release)

    def clear_key(self, note: InputNote, time_s: float, latest_s: float) -> float:
        """Ends the key's earlier notes in time for this one, and returns when it may start."""
        channel, pitch = self.channels[note.route.channel], note.on.data[1]
        previous = channel.keys.get(pitch)
        if previous is None:
            return time_s
        if previous.on.track == note.on.track and not channel.under:
            return self._end_before(previous, note, time_s, latest_s)
        # A DAW may give each track an instrument of its own, so no track cuts another's note short.
        for other in dict.fromkeys((*channel.under.pop(pitch, ())[-MOST_VOICES_ON_A_KEY:], previous)):
            if other.on.track != note.on.track and other.end_s > note.on.time_s + LEGATO_OVERLAP_S:
                channel.under.setdefault(pitch, []).append(other)
            else:
                time_s = self._end_before(other, note, time_s, latest_s)
        return time_s

    def _rejoin(self, channel: ChannelOutput, written_s: float, time_s: float) -> float:
        """Moves the last releases so that notes written to meet do, and no gap becomes an overlap."""
        for note in reversed(channel.releasing):
            release, gap_s = note.release, written_s - note.wanted_end_s
            if gap_s > _NEARBY_S:
                break
            if release is None or gap_s < 0 or note.plain or release.time_s < self.floor_s:
                continue
            is_last = channel.keys[note.on.data[1]] is note and channel.onset_s <= release.time_s
            joined_s = min(time_s - gap_s, note.release_ceiling_s)
            if gap_s < _JOIN_S and is_last and release.time_s < joined_s:
                release.time_s = joined_s
                self.answers.append(release)
            self.bring_forward(note, time_s - min(gap_s, _JOIN_S))
            time_s = max(time_s, release.time_s)
        return time_s

    def _end_before(self, previous: InputNote, note: InputNote, time_s: float, latest_s: float) -> float:
        release = previous.release
        if note.plain and previous.plain:
            return max(time_s, release.time_s if release else previous.struck_s)
        gap_s = 0.0 if note.plain or note.switch else note.route.restrike_gap_s
        if release is not None and release.time_s <= time_s - gap_s:
            return time_s
        # When strikes come fast, the gap may take no more than half of the time between them.
        wanted_s = max(time_s - gap_s, (previous.struck_s + time_s) / 2)
        if release is None:
            barrier_s = self.channels[note.route.channel].barrier_s
            previous.release_floor_s = max(previous.struck_s, barrier_s, self.system_s)
            end_s = max(wanted_s, previous.release_floor_s, self.floor_s)
            # The input's own note-off is kept for its release velocity, if it had come by now.
            off = previous.off if previous.end_s <= note.on.time_s and not previous.forced else None
            previous.release = release = self.answer(
                end_s, off.data if off else _own_off(previous), note.on.id, True
            )
        else:
            self.bring_forward(previous, wanted_s)
        wait_s = time_s - wanted_s
        if not note.route.slow_keys:  # an ordinary key would rather be on time than have its whole gap
            wait_s = min(wait_s, note.on.time_s - release.time_s)
        return max(
            time_s, release.time_s, min(release.time_s + min(gap_s, max(wait_s, _LEAST_GAP_S)), latest_s)
        )


def _own_off(note: InputNote) -> bytes:
    return note_off(note.route.channel.number, note.on.data[1], _NEUTRAL_RELEASE)

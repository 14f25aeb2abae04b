"""What to play and when: the engine's answers where they come in time, else the input itself.

No I/O and no clock. Whatever the engine does or fails to do:

- every input sounds once, as its answer or, at its deadline, plain;
- a plain message never overtakes what belongs before it on its channel;
- no pedal or swell stays where the engine left it, once the engine has lost track of it.
"""

import math
from collections import deque
from collections.abc import Set
from dataclasses import dataclass

from agogic.midi import messages as midi
from agogic.midi.revisions import RevisionQueue
from agogic.ports.controllers import BorrowedControllers, VelocityPrefixes, is_set_up
from agogic.ports.delay import Delay
from agogic.ports.held_keys import HeldKeys
from agogic.ports.wire import Reply, Timed

LONGEST_WARP_S = 0.1  # no note starts farther from its place
_SYSTEM_LANE = 16
# An addition of the engine's that is later than this would land in the wrong harmony.
_STALE_S = 0.05


@dataclass(slots=True)
class _Entry:
    time_s: float
    data: bytes
    serial: int
    source: int
    owed: bool  # it stands for its input; otherwise it is an addition, or came too late for that


class Schedule:
    def __init__(self, latency_s: float, sounding: HeldKeys) -> None:
        self.sounding = sounding
        self.delay = Delay(latency_s)
        self.borrowed = BorrowedControllers()
        self.fallbacks = 0
        self._inputs: deque[tuple[float, int, bytes]] = deque()
        self._unanswered: set[int] = set()
        self._entries = RevisionQueue[_Entry]()  # named by serial and source
        self._lanes: list[dict[tuple[int, int], _Entry]] = [{} for _ in range(_SYSTEM_LANE + 1)]
        self._last_id = -1
        self._doubted_id = -1  # the engine does not know what became of inputs up to this one
        self._plain_presses: dict[tuple[bool, int], tuple[int, float]] = {}  # the last one's id and time
        self._excused_id = -1  # up to this one, going out plain is no failure of the engine's
        self._prefixes = VelocityPrefixes()
        self._due: list[Timed] = []

    def __len__(self) -> int:
        return len(self._unanswered) + len(self._entries)

    @property
    def next_due_s(self) -> float:
        return self.delay.output_s(min(self._next_input(), self._next_answer())[0])

    def expect(self, time_s: float, data: bytes, id: int) -> None:
        self._inputs.append((time_s, id, data))
        self._unanswered.add(id)
        self._prefixes.expect(data, id)
        self._last_id = id

    def answer(self, reply: Reply) -> None:
        time_s, data, serial, source, generated = reply
        if earlier := self._withdraw(serial, source):
            owed = earlier.owed
        elif owed := not generated and source in self._unanswered:
            self._unanswered.remove(source)
        elif not generated and not midi.is_note_off(data):
            return
        if data:
            entry = _Entry(time_s, data, serial, source, owed)
            self._lanes[_lane(data)][serial, source] = entry
            self._entries.put((serial, source), time_s, serial, entry)
        elif owed:
            self._prefixes.arrange(data, source, out_of_turn=False)

    def change_latency(self, latency_s: float, from_s: float) -> None:
        if self:
            self.delay.change(latency_s, from_s)
        else:
            self.delay = Delay(latency_s)

    def doubt_engine(self, now_s: float) -> None:
        """The engine has stalled or forgotten what it was playing, so it cannot lift its own pedals."""
        self._doubted_id = self._last_id
        self.lift_engine_pedals(now_s)

    def lift_engine_pedals(self, now_s: float) -> None:
        """And puts back its swells."""
        for data in self.borrowed.restorations():
            self._play(now_s, data)

    def excuse_engine(self) -> None:
        """What has arrived so far will not count among the `fallbacks`."""
        self._excused_id = self._last_id

    def retract(self, ids: Set[int]) -> set[int]:
        """Drops these inputs and their answers. Gives the ids of those that have sounded already."""
        sounded = set(ids) - {id for id, _ in self._waiting()}
        self._unanswered -= ids
        for entry in [entry for entry in self._entries if entry.source in ids]:
            self._withdraw(entry.serial, entry.source)
        return sounded

    def clear(self) -> list[bytes]:
        """Drops the playing that has not sounded. `sounding` stays, for whoever releases what has.

        Gives what must be played at once instead: the engine's pedals and swells put back, and the waiting
        programs, volumes and the like. Clock and transport stay, since their followers count them.
        """
        waiting = self._waiting()
        self.lift_engine_pedals(0.0)
        for _, data in waiting:
            if is_set_up(data):
                self._play(0.0, data)
        messages, self._due = [data for _, data in self._due], []
        timing = {id for id, data in waiting if midi.SYSEX < data[0] < midi.SYSTEM_RESET}
        self._unanswered &= timing
        for entry in [entry for entry in self._entries if not (entry.owed and entry.source in timing)]:
            self._withdraw(entry.serial, entry.source)
        self._prefixes = VelocityPrefixes()
        self._doubted_id = self._excused_id = self._last_id
        return messages

    def take_due(self, now_s: float, until_s: float) -> list[Timed]:
        """What is to sound before `until_s`, in order, each with the output time that it was meant for."""
        while True:
            next_input, next_answer = self._next_input(), self._next_answer()
            output_s = self.delay.output_s(min(next_input, next_answer)[0])
            if output_s >= until_s:
                due, self._due = self._due, []
                return due
            if next_input < next_answer:
                self._fall_back(output_s, *self._inputs.popleft())
            elif entry := self._entries.peek():
                self._play_answer(output_s, entry, stale=output_s < now_s - _STALE_S, out_of_turn=False)

    def _waiting(self) -> list[tuple[int, bytes]]:
        """The id of each input that has not sounded, and what is to stand for it."""
        waiting = [(id, data) for _, id, data in self._inputs if id in self._unanswered]
        return sorted(waiting + [(entry.source, entry.data) for entry in self._entries if entry.owed])

    def _next_input(self) -> tuple[float, int]:
        inputs = self._inputs
        while inputs and inputs[0][1] not in self._unanswered:
            inputs.popleft()
        return inputs[0][:2] if inputs else (math.inf, 0)

    def _next_answer(self) -> tuple[float, int]:
        entry = self._entries.peek()
        return (entry.time_s, entry.source) if entry else (math.inf, 0)

    def _withdraw(self, serial: int, source: int) -> _Entry | None:
        if entry := self._entries.withdraw((serial, source)):
            del self._lanes[_lane(entry.data)][serial, source]
        return entry

    def _play(self, output_s: float, data: bytes, by_engine: bool = False) -> None:
        self.sounding.note(data)
        if midi.controller_of(data) is not None:
            self.borrowed.note(data, by_engine)
        self._due.append((output_s, data))

    def _play_answer(self, output_s: float, entry: _Entry, stale: bool, out_of_turn: bool) -> None:
        self._withdraw(entry.serial, entry.source)
        if entry.owed:
            for data in self._prefixes.arrange(entry.data, entry.source, out_of_turn):
                self._play(output_s, data)
        elif self._still_wanted(entry, stale):
            self._play(output_s, entry.data, by_engine=True)
        elif midi.controller_of(entry.data) not in (None, *midi.PEDALS):
            # This may have been the end of a swell, which must not stop half-way.
            for data in self.borrowed.restorations(_lane(entry.data)):
                if data[1] == entry.data[1]:
                    self._play(output_s, data)

    def _still_wanted(self, entry: _Entry, stale: bool) -> bool:
        if entry.source > self._doubted_id and not stale and not midi.is_note_off(entry.data):
            return True
        if not self.sounding.needs(entry.data):
            return False
        # It may have been meant to make way for a press that has since gone out plain.
        id, time_s = self._plain_presses.get(_control(entry.data), (-1, 0.0))
        return (entry.source, entry.time_s) > (id, time_s + LONGEST_WARP_S)

    def _fall_back(self, output_s: float, time_s: float, id: int, data: bytes) -> None:
        self._unanswered.remove(id)
        self.fallbacks += id > self._excused_id
        if data[0] not in midi.TIMEKEEPING:
            self._doubted_id = max(self._doubted_id, id)
            for entry in self._predecessors(data, id):
                self._play_answer(output_s, entry, stale=True, out_of_turn=True)
            for message in self._preparations(data):
                self._play(output_s, message)
            if midi.is_note_on(data) or (midi.controller_of(data) is not None and data[2]):
                self._plain_presses[_control(data)] = id, time_s
        for message in self._prefixes.arrange(data, id, out_of_turn=True):
            self._play(output_s, message)

    def _predecessors(self, data: bytes, id: int) -> list[_Entry]:
        """The answers to earlier inputs that were held back, and must not come after `data`."""
        lane = _lane(data)
        if lane == _SYSTEM_LANE:
            waiting = [*self._entries]
        else:
            waiting = [*self._lanes[lane].values(), *self._lanes[_SYSTEM_LANE].values()]
        waiting = [entry for entry in waiting if entry.source < id]
        if midi.is_note(data):
            # Other keys may ring on, unless they are released in order to be struck again.
            keys = {midi.key_of(data)} | {
                midi.key_of(entry.data) for entry in waiting if midi.is_note_on(entry.data)
            }
            waiting = [
                entry
                for entry in waiting
                if not midi.is_note_off(entry.data) or midi.key_of(entry.data) in keys
            ]
        return sorted(waiting, key=lambda entry: (entry.time_s, entry.serial))

    def _preparations(self, data: bytes) -> list[bytes]:
        """The releases that the engine would have seen to, had it answered `data`."""
        lane, keys = _lane(data), self.sounding.keys
        releases = self.borrowed.restorations(lane)
        if midi.is_note_on(data) and midi.key_of(data) in keys:
            releases.append(midi.note_off(lane, data[1]))
        elif midi.controller_of(data) in midi.ENDS_NOTES:
            releases += [
                midi.note_off(lane, pitch) for channel, pitch in map(midi.split_key, keys) if channel == lane
            ]
        return releases


def _control(data: bytes) -> tuple[bool, int]:
    """The key or the pedal that a message moves."""
    return midi.is_note(data), midi.key_of(data)


def _lane(data: bytes) -> int:
    return midi.CHANNEL_OF[data[0]] if data[0] < midi.SYSEX else _SYSTEM_LANE

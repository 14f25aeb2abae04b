"""Controllers that need more care than a delay: those that the engine moves, and those tied to a note."""

from agogic.midi import messages as midi

_RESET_WITH_CONTROLLERS = (1, 11)  # by Reset All Controllers, besides the pedals
_PLAYED = frozenset({*midi.PEDALS, midi.VELOCITY_PREFIX, midi.ALL_SOUND_OFF, midi.ALL_NOTES_OFF})


def is_set_up(data: bytes) -> bool:
    """Whether it lasts, like a program, a volume or a SysEx, and is no part of the playing."""
    controller = midi.controller_of(data)
    if controller is not None:
        return controller not in _PLAYED
    return midi.KIND_OF[data[0]] in (midi.PROGRAM_CHANGE, midi.SYSEX, midi.SYSTEM_RESET)


class BorrowedControllers:
    """The pedals and swells that the engine has moved, and where the writer had them. Named by `key_of`."""

    def __init__(self) -> None:
        self.changed = False  # set when `levels` changes
        self._written: dict[int, int] = {}
        self._out: set[int] = set()
        self._swelled: set[int] = set()  # ever

    def note(self, data: bytes, by_engine: bool) -> None:
        """Takes each control change that is played."""
        channel, controller, key = midi.CHANNEL_OF[data[0]], data[1], midi.key_of(data)
        if controller == midi.RESET_CONTROLLERS:
            for each in _RESET_WITH_CONTROLLERS:
                self.note(
                    midi.control_change(channel, each, midi.RESTING_VALUES.get(each, 0)), by_engine=False
                )
        elif controller == midi.VELOCITY_PREFIX or controller >= midi.ALL_SOUND_OFF:
            return
        elif not by_engine:
            self._out.discard(key)
            if controller not in midi.PEDALS:
                self.changed |= key in self._swelled and self._written.get(key) != data[2]
                self._written[key] = data[2]
        elif data == self._level(key):
            self._out.discard(key)
        else:
            self._out.add(key)
            if controller not in midi.PEDALS and key not in self._swelled:
                self._swelled.add(key)
                self.changed = True

    def adopt(self, levels: list[bytes]) -> None:
        """Takes over the `levels` of a port process that has died."""
        for data in levels:
            self._written[midi.key_of(data)] = data[2]
            self._swelled.add(midi.key_of(data))

    def restorations(self, channel: int | None = None) -> list[bytes]:
        """The messages that put back what is not where the writer had it."""
        return [self._level(key) for key in sorted(self._out) if channel in (None, midi.split_key(key)[0])]

    def levels(self) -> list[bytes]:
        """The same for an instrument that may have missed the end of any swell."""
        return [self._level(key) for key in sorted(self._swelled)]

    def _level(self, key: int) -> bytes:
        channel, controller = midi.split_key(key)
        value = self._written.get(key, midi.RESTING_VALUES.get(controller, 0))
        return midi.control_change(channel, controller, value)


class VelocityPrefixes:
    """Holds back a CC88 that would be played apart from its note. Inputs are named by their ids."""

    def __init__(self) -> None:
        self._latest: dict[int, int] = {}  # by channel: a prefix whose note has not arrived
        self._notes: dict[int, int | None] = {}  # of the prefixes that have not been played
        self._withheld: dict[int, bytes] = {}  # by note

    def expect(self, data: bytes, id: int) -> None:
        if midi.controller_of(data) == midi.VELOCITY_PREFIX:
            self._latest[midi.CHANNEL_OF[data[0]]] = id
            self._notes[id] = None
        elif self._latest and midi.is_note(data):
            prefix = self._latest.pop(midi.CHANNEL_OF[data[0]], None)
            if prefix is not None and prefix in self._notes:
                self._notes[prefix] = id

    def arrange(self, data: bytes, id: int, out_of_turn: bool) -> list[bytes]:
        """What to play in place of `data`, which stands for that input, and may be empty."""
        note = self._notes.pop(id, None)
        if note is not None and out_of_turn:
            self._withheld[note] = data
            return []
        prefix = self._withheld.pop(id, None)
        return [prefix, data] if prefix else [data]

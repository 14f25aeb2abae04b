"""Which keys, pedals and wheels a stream of messages has left down."""

from collections.abc import Iterable

from agogic.midi import messages as midi

# Some synthesizers want a note-off for each note-on, but a drum pad may never send any.
_MOST_STRIKES = 16
# For each channel, the messages that its sprung controls send when they are let go.
_PEDALS_UP = [
    {pedal: midi.control_change(channel, pedal, 0) for pedal in midi.PEDALS}
    for channel in range(midi.CHANNELS)
]
_CENTRED = {
    kind | channel: bytes((kind | channel, *value))
    for channel in range(midi.CHANNELS)
    for kind, value in ((midi.PITCH_BEND, (0, 64)), (midi.CHANNEL_PRESSURE, (0,)))
}


def rest_of(data: bytes) -> bytes | None:
    """If the message moves a pedal, the pitch wheel or channel pressure: the one that lets go of it."""
    if (controller := midi.controller_of(data)) is not None:
        return _PEDALS_UP[midi.CHANNEL_OF[data[0]]].get(controller)
    return _CENTRED.get(data[0]) if data else None


class HeldKeys:
    """All Notes Off clears nothing here, because not every instrument obeys it."""

    def __init__(self, touched: Iterable[int] = ()) -> None:
        self.keys: dict[int, int] = {}  # how many strikes of each key are unreleased
        self._owed_rests: set[bytes] = set()
        # Never forgotten: an instrument that is unplugged now may have been left with any of them.
        self._touched = set(touched)

    def note(self, data: bytes) -> None:
        if midi.is_note(data):
            key = midi.key_of(data)
            strikes = self.keys.pop(key, 0)
            if data[0] >= midi.NOTE_ON and data[2]:
                self.keys[key] = min(strikes + 1, _MOST_STRIKES)
                self._touched.add(key)
            elif strikes > 1:
                self.keys[key] = strikes - 1
        elif rest := rest_of(data):
            if data == rest:
                self._owed_rests.discard(rest)
            else:
                self._owed_rests.add(rest)

    def needs(self, data: bytes) -> bool:
        """Whether the message lets go of something that is down."""
        return midi.key_of(data) in self.keys if midi.is_note_off(data) else data in self._owed_rests

    def releases(self) -> list[bytes]:
        """The messages that would let go of everything."""
        notes = [_off(key) for key, strikes in self.keys.items() for _ in range(strikes)]
        return notes + sorted(self._owed_rests)

    def past_releases(self) -> list[bytes]:
        """Lets go of all that an instrument may have been left with, but of nothing that is down now."""
        rests = [*(rest for pedals in _PEDALS_UP for rest in pedals.values()), *_CENTRED.values()]
        notes = [_off(key) for key in sorted(self._touched - self.keys.keys())]
        return notes + [rest for rest in rests if rest not in self._owed_rests]

    def silence(self) -> list[bytes]:
        """Counts everything as released, and gives messages to silence an instrument in any state."""
        messages = self.releases() + self.past_releases()
        for channel in range(midi.CHANNELS):
            for controller in (midi.ALL_NOTES_OFF, midi.ALL_SOUND_OFF):
                messages.append(midi.control_change(channel, controller, 0))
        self.keys.clear()
        self._owed_rests.clear()
        return messages


def _off(key: int) -> bytes:
    return midi.note_off(*midi.split_key(key))

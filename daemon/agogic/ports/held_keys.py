"""Which keys and pedals a stream of messages has left down."""

from collections.abc import Iterable

from agogic.midi import messages as midi

# Some synthesizers want a note-off for each note-on, but a drum pad may never send any.
_MOST_STRIKES = 16


class HeldKeys:
    """All Notes Off clears nothing here, because not every instrument obeys it."""

    def __init__(self, touched: Iterable[int] = ()) -> None:
        self.keys: dict[int, int] = {}  # how many strikes of each key are unreleased
        self._pedals: set[int] = set()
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
        elif midi.controller_of(data) in midi.PEDALS:
            if data[2]:
                self._pedals.add(midi.key_of(data))
            else:
                self._pedals.discard(midi.key_of(data))

    def needs(self, data: bytes) -> bool:
        """Whether the message lets go of something that is down."""
        return midi.is_release(data) and midi.key_of(data) in (
            self.keys if midi.is_note(data) else self._pedals
        )

    def releases(self) -> list[bytes]:
        """The messages that would let go of everything."""
        notes = [
            midi.note_off(*midi.split_key(key)) for key, strikes in self.keys.items() for _ in range(strikes)
        ]
        return notes + [midi.control_change(*midi.split_key(key), 0) for key in sorted(self._pedals)]

    def silence(self) -> list[bytes]:
        """Forgets everything, and gives messages to silence an instrument that may have missed some."""
        messages = [
            midi.note_off(*midi.split_key(key)) for key in sorted(self._touched - self.keys.keys())
        ] + self.releases()
        for channel in range(midi.CHANNELS):
            for controller in (midi.SUSTAIN, midi.SOSTENUTO, midi.ALL_NOTES_OFF, midi.ALL_SOUND_OFF):
                messages.append(midi.control_change(channel, controller, 0))
        self.keys.clear()
        self._pedals.clear()
        self._touched.clear()
        return messages

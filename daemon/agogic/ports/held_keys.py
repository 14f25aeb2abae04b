"""Which keys and pedals a stream of messages has left down."""

from collections.abc import Iterable

from agogic.midi.messages import (
    ALL_NOTES_OFF,
    ALL_SOUND_OFF,
    CHANNELS,
    NOTE_ON,
    PEDALS,
    SOSTENUTO,
    SUSTAIN,
    control_change,
    controller_of,
    is_note,
    is_release,
    key_of,
    note_off,
    split_key,
)

# Some synthesizers want a note-off for each note-on, but a drum pad may never send any.
_MOST_STRIKES = 16


class HeldKeys:
    """All Notes Off clears nothing here, because not every instrument obeys it."""

    def __init__(self, touched: Iterable[int] = ()) -> None:
        self.keys: dict[int, int] = {}  # how many strikes of each key are unreleased
        self._pedals: set[int] = set()
        self._touched = set(touched)

    def note(self, data: bytes) -> None:
        if is_note(data):
            key = key_of(data)
            strikes = self.keys.pop(key, 0)
            if data[0] >= NOTE_ON and data[2]:
                self.keys[key] = min(strikes + 1, _MOST_STRIKES)
                self._touched.add(key)
            elif strikes > 1:
                self.keys[key] = strikes - 1
        elif controller_of(data) in PEDALS:
            if data[2]:
                self._pedals.add(key_of(data))
            else:
                self._pedals.discard(key_of(data))

    def needs(self, data: bytes) -> bool:
        """Whether the message lets go of something that is down."""
        return is_release(data) and key_of(data) in (self.keys if is_note(data) else self._pedals)

    def releases(self) -> list[bytes]:
        """The messages that would let go of everything."""
        notes = [note_off(*split_key(key)) for key, strikes in self.keys.items() for _ in range(strikes)]
        return notes + [control_change(*split_key(key), 0) for key in sorted(self._pedals)]

    def silence(self) -> list[bytes]:
        """Forgets everything, and gives messages to silence an instrument that may have missed some."""
        messages = [
            note_off(*split_key(key)) for key in sorted(self._touched - self.keys.keys())
        ] + self.releases()
        for channel in range(CHANNELS):
            for controller in (SUSTAIN, SOSTENUTO, ALL_NOTES_OFF, ALL_SOUND_OFF):
                messages.append(control_change(channel, controller, 0))
        self.keys.clear()
        self._pedals.clear()
        self._touched.clear()
        return messages

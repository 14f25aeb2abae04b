"""The system messages by which General MIDI, Roland's GS and Yamaha's XG reset instruments and make kits."""

import re

from agogic.midi.messages import CHANNELS, DRUM_CHANNEL

# The byte after the maker's is the device's number, and GS ends in a checksum.
_RESETS = {
    "GM": re.compile(rb"\xff|\xf0\x7e.\x09[\x01-\x03]\xf7", re.DOTALL),
    "GS": re.compile(rb"\xf0\x41.\x42\x12[\x40\x00]\x00\x7f...", re.DOTALL),
    "XG": re.compile(rb"\xf0\x43[\x10-\x1f]\x4c\x00\x00[\x7e\x7f]\x00\xf7"),
}
_GS_RHYTHM_PART = re.compile(rb"\xf0\x41.\x42\x12\x40([\x10-\x1f])\x15(.)..", re.DOTALL)
_XG_PART_MODE = re.compile(rb"\xf0\x43[\x10-\x1f]\x4c\x08([\x00-\x0f])\x07(.)\xf7", re.DOTALL)
_GS_PARTS = (DRUM_CHANNEL - 1, *(number for number in range(CHANNELS) if number != DRUM_CHANNEL - 1))

GM2_KITS, GM2_VOICES = 120, 121
XG_EFFECTS, XG_KITS = 64, (126, 127)  # GS keeps ordinary voices in those banks


def reset_to(data: bytes) -> str | None:
    """The standard that this message resets an instrument to, if it is a reset."""
    return next((name for name, pattern in _RESETS.items() if pattern.fullmatch(data)), None)


def kit_switch(data: bytes) -> tuple[int, bool] | None:
    """The channel that this message makes a kit or an ordinary part, and whether a kit."""
    if found := _GS_RHYTHM_PART.fullmatch(data):
        return _GS_PARTS[found[1][0] % CHANNELS], found[2][0] > 0
    if found := _XG_PART_MODE.fullmatch(data):
        return found[1][0], found[2][0] > 0
    return None

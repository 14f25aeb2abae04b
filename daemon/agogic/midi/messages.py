"""The facts of MIDI 1.0 messages, for the engine, the ports and files alike. A message is its bytes."""

NOTE_OFF = 0x80
NOTE_ON = 0x90
KEY_PRESSURE = 0xA0
CONTROL_CHANGE = 0xB0
PROGRAM_CHANGE = 0xC0
CHANNEL_PRESSURE = 0xD0
PITCH_BEND = 0xE0
SYSEX = 0xF0
TIME_CODE = 0xF1
SONG_POSITION = 0xF2
SONG_SELECT = 0xF3
SYSEX_END = 0xF7
CLOCK = 0xF8
START = 0xFA
CONTINUE = 0xFB
STOP = 0xFC
ACTIVE_SENSING = 0xFE
SYSTEM_RESET = 0xFF
# These come all the time and say nothing about the notes around them.
TIMEKEEPING = frozenset({CLOCK, TIME_CODE, ACTIVE_SENSING})

BANK_SELECT = 0
VOLUME, PAN, EXPRESSION = 7, 10, 11
SUSTAIN = 64
SOSTENUTO = 66
SOFT_PEDAL = 67
PEDALS = (SUSTAIN, SOSTENUTO, SOFT_PEDAL)
VELOCITY_PREFIX = 88  # the low bits of the next note's velocity
LOOP_POINT = 111  # undefined in MIDI, but game engines loop back to it
ALL_SOUND_OFF = 120
RESET_CONTROLLERS = 121
ALL_NOTES_OFF = 123
MONO_MODE, POLY_MODE = 126, 127
# The mode messages 124-127 imply All Notes Off.
ENDS_NOTES = frozenset({ALL_SOUND_OFF, ALL_NOTES_OFF, 124, 125, 126, 127})
RESTING_VALUES = {VOLUME: 100, EXPRESSION: 127}  # at power-on; the other controllers rest at 0
# Those that are drawn as curves: wheel, breath, foot, volume, pan, expression, timbre and effect sends.
CURVES = frozenset({1, 2, 4, VOLUME, PAN, EXPRESSION, 71, 74, 91, 93})
PEDAL_DOWN = 64  # the least controller value at which a pedal counts as pressed

CHANNELS = 16
DRUM_CHANNEL = 10  # General MIDI's kit, counted from 1 as users count

# How many data bytes follow each kind of status byte. SysEx has no fixed number, and the rest have none.
_DATA_LENGTHS = {
    NOTE_OFF: 2,
    NOTE_ON: 2,
    KEY_PRESSURE: 2,
    CONTROL_CHANGE: 2,
    PROGRAM_CHANGE: 1,
    CHANNEL_PRESSURE: 1,
    PITCH_BEND: 2,
    TIME_CODE: 1,
    SONG_POSITION: 2,
    SONG_SELECT: 1,
}
# By status byte, since a look-up is the cheapest way to ask. A system message is a kind of its own.
KIND_OF = tuple(status & 0xF0 if status < SYSEX else status for status in range(256))
CHANNEL_OF = tuple(status & 0x0F for status in range(256))
DATA_LENGTH_OF = tuple(_DATA_LENGTHS.get(kind, 0) for kind in KIND_OF)
_CHANNEL_LENGTH_OF = tuple(
    (1 + DATA_LENGTH_OF[status]) * (NOTE_OFF <= status < SYSEX) for status in range(256)
)


def is_channel_message(data: bytes) -> bool:
    """Whether any bytes are one whole, well-formed message for a channel."""
    return 1 < len(data) == _CHANNEL_LENGTH_OF[data[0]] and data[1] | data[-1] < 0x80


def is_note(data: bytes) -> bool:
    return len(data) == 3 and NOTE_OFF <= data[0] < KEY_PRESSURE


def is_note_on(data: bytes) -> bool:
    return len(data) == 3 and KIND_OF[data[0]] == NOTE_ON and data[2] > 0


def is_note_off(data: bytes) -> bool:
    """A note-on of velocity 0 is one too."""
    return is_note(data) and (data[0] < NOTE_ON or data[2] == 0)


def controller_of(data: bytes) -> int | None:
    return data[1] if len(data) == 3 and KIND_OF[data[0]] == CONTROL_CHANGE else None


def is_release(data: bytes) -> bool:
    """Whether it lets go of a key or a pedal."""
    return is_note_off(data) or (controller_of(data) in PEDALS and data[2] == 0)


def key_of(data: bytes) -> int:
    """One number for a message's channel and its note or controller."""
    return CHANNEL_OF[data[0]] << 7 | data[1] & 0x7F


def split_key(key: int) -> tuple[int, int]:
    """The channel, and the note or controller."""
    return divmod(key, 128)


def note_off(channel: int, pitch: int, velocity: int = 0) -> bytes:
    return bytes((NOTE_OFF | channel, pitch, velocity))


def control_change(channel: int, controller: int, value: int) -> bytes:
    return bytes((CONTROL_CHANGE | channel, controller, value))

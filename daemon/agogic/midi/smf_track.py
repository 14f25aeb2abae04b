"""The events of one track of a Standard MIDI File, to and from bytes.

A message is held as it would be sent, without running status and without the file's length fields:
`90 3C 40`, `F0 ... F7`, `F7 ...` for an escape or the rest of a split SysEx, `FF type ...` for a meta event.
"""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from itertools import chain
from operator import sub

from agogic.errors import InputError
from agogic.midi.marks import Marks
from agogic.midi.messages import DATA_LENGTH_OF, SYSEX, SYSEX_END

META = 0xFF
TEXT = b"\xff\x01"
TRACK_NAME = b"\xff\x03"
INSTRUMENT_NAME = b"\xff\x04"
MARKER = b"\xff\x06"
CUE_POINT = b"\xff\x07"
MIDI_PORT = b"\xff\x21"
END_OF_TRACK = b"\xff\x2f"
SET_TEMPO = b"\xff\x51"
TIME_SIGNATURE = b"\xff\x58"
KEY_SIGNATURE = b"\xff\x59"

LONGEST_DELTA = 0x0FFFFFFF  # four bytes of seven bits

_FRAMED_END = END_OF_TRACK + b"\x00"
_BYTES = [bytes([value]) for value in range(256)]


@dataclass(frozen=True)
class Track:
    ticks: Sequence[int]  # from the start of the track; never falling
    # A tuple, because the garbage collector would walk through a long list again and again.
    messages: tuple[bytes, ...]  # End of Track is not among them
    end_tick: int = 0
    marks: tuple[Marks | None, ...] = ()  # from a score, one for each message. A MIDI file holds none

    def __post_init__(self) -> None:
        if not isinstance(self.ticks, array):  # which takes a fifth of the room of a tuple and its numbers
            object.__setattr__(self, "ticks", array("q", self.ticks))


def decode_track(body: bytes, slips: set[str]) -> tuple[Track, int]:
    """The track at the start of `body`, and how many bytes it took. Adds what was odd to `slips`."""
    ticks = array("q")
    messages: list[bytes] = []
    known: dict[bytes, bytes] = {}  # equal messages share one object
    position = tick = running = 0
    try:
        while True:
            start = position
            delta = body[position]
            position += 1
            if delta > 0x7F:
                if (low := body[position]) > 0x7F:
                    delta, position = _read_quantity(body, start)
                else:  # two bytes, as nearly all the longer times are
                    delta, position = (delta & 0x7F) << 7 | low, position + 1
            tick += delta
            status = body[position]
            if status >= SYSEX:
                message, position = _read_system(body, position, slips)
                if message.startswith(END_OF_TRACK):
                    if not _continues(body, position):
                        break
                    slips.add("events after End of Track")
                    continue
            else:
                # Running status should end at a meta event or SysEx, but files rely on it lasting.
                if status > 0x7F:
                    running = status
                    position += 1
                elif not running:
                    raise InputError("an event has no status byte")
                end = position + DATA_LENGTH_OF[running]
                if (body[position] | body[end - 1]) > 0x7F:
                    slips.add("a data byte over 127 (read as 127)")
                    message = _BYTES[running] + bytes(min(value, 0x7F) for value in body[position:end])
                else:
                    message = _BYTES[running] + body[position:end]
                position = end
            ticks.append(tick)
            messages.append(known.setdefault(message, message))
    except IndexError:
        whole = start == len(body) or body.endswith(END_OF_TRACK)
        slips.add("a track with no End of Track" if whole else "a track that breaks off")
        position = len(body)
    return Track(ticks, tuple(messages), tick), position


def encode_track(track: Track) -> bytes:
    deltas = map(sub, track.ticks, chain([0], track.ticks))
    # A track has few different times and messages, so each is spelled once.
    events = zip(map(cache(_delta_time), deltas), map(cache(_framed), track.messages), strict=True)
    body = BytesIO()
    body.writelines(chain.from_iterable(events))
    last_tick = track.ticks[-1] if track.ticks else 0
    body.write(_delta_time(max(track.end_tick - last_tick, 0)) + _FRAMED_END)
    return body.getvalue()


def _continues(body: bytes, position: int) -> bool:
    """Whether an End of Track came too soon: more events follow, up to another one."""
    return position < len(body) and body.endswith(_FRAMED_END) and not body.startswith(b"MTrk", position)


def _read_system(body: bytes, start: int, slips: set[str]) -> tuple[bytes, int]:
    status = body[start]
    if status in (META, SYSEX, SYSEX_END):
        head_end = start + (2 if status == META else 1)
        length, position = _read_quantity(body, head_end)
    else:
        slips.add("a live-only system message")
        head_end = position = start + 1
        length = DATA_LENGTH_OF[status]
    if position + length > len(body):
        raise IndexError
    return body[start:head_end] + body[position : position + length], position + length


def _read_quantity(body: bytes, position: int) -> tuple[int, int]:
    value = 0
    while True:
        byte = body[position]
        position += 1
        value = value << 7 | byte & 0x7F
        if value > LONGEST_DELTA:
            raise InputError("a time or length is longer than four bytes")
        if byte < 0x80:
            return value, position


def _framed(message: bytes) -> bytes:
    if message[0] not in (META, SYSEX, SYSEX_END):
        return message
    head = 2 if message[0] == META else 1
    return message[:head] + _quantity(len(message) - head) + message[head:]


def _delta_time(ticks: int) -> bytes:
    if ticks < 0:
        raise ValueError("a track's ticks must not fall")
    # A silence too long for one delta time is bridged by empty text events.
    bridges = max(ticks - 1, 0) // LONGEST_DELTA
    rest = _quantity(ticks - bridges * LONGEST_DELTA)
    return (_quantity(LONGEST_DELTA) + _framed(TEXT)) * bridges + rest if bridges else rest


def _quantity(value: int) -> bytes:
    spelled = _BYTES[value & 0x7F]
    while value := value >> 7:
        spelled = _BYTES[value & 0x7F | 0x80] + spelled
    return spelled

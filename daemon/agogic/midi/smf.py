"""Standard MIDI Files, read and written without loss. For times in seconds and for notes, see song.py."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from agogic.errors import InputError
from agogic.midi.smf_track import KEY_SIGNATURE, Track, decode_track, encode_track
from agogic.system.atomic import write_atomically

LARGEST_FILE_BYTES = 10_000_000
SUFFIXES = frozenset({".mid", ".midi", ".kar", ".rmi", ".smf"})
SMPTE = 0x8000  # the bit of `division` which says that ticks divide frames, not quarter notes

_MOST_TRACKS = 0xFFFF
_LONGEST_PREAMBLE = 1024  # MacBinary and the like put a header of their own first
_REMEDY = "export it again as a Standard MIDI File"
_WRONG_LENGTH = "a wrong chunk length"
_CHUNK_NAME = re.compile(rb"[ -~]{4}")
_PADDING = re.compile(rb"(?:\x00*|\x1a*|\xff*|\s*)\Z")


@dataclass
class MidiFile:
    format: int  # 0: one track; 1: simultaneous tracks; 2: independent tracks
    division: int  # as in the header: ticks per quarter note, unless the SMPTE bit is set
    tracks: list[Track]
    header_extra: bytes = b""
    # Chunks of other kinds, whole, each with the number of tracks that come before it.
    other_chunks: list[tuple[int, bytes]] = field(default_factory=list)
    riff: tuple[bytes, bytes] | None = None  # the RIFF chunks before and after the MIDI data
    slips: set[str] = field(default_factory=set, compare=False)  # what was odd but readable


def read_file(path: Path) -> MidiFile:
    """Raises InputError, naming `path`, for what is not a playable MIDI file."""
    try:
        with path.open("rb") as stream:
            return decode(stream.read(LARGEST_FILE_BYTES + 1))
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror}; check the name and its permissions"
        ) from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def write_file(path: Path, file: MidiFile) -> None:
    write_atomically(path, encode(file))


def decode(data: bytes) -> MidiFile:
    if len(data) > LARGEST_FILE_BYTES:
        raise InputError(f"larger than {LARGEST_FILE_BYTES // 10**6} MB; split it into shorter files")
    slips: set[str] = set()
    data, riff = _unwrap(data, slips)
    if len(data) < 14:
        raise InputError(f"the MIDI header is cut short; {_REMEDY}")
    header_length, format, stated_tracks, division = struct.unpack_from(">IHHH", data, 4)
    if format > 2:
        raise InputError(f"unknown MIDI file type {format}; {_REMEDY} of type 0, 1 or 2")
    if not division & (0xFF if division & SMPTE else 0x7FFF):
        raise InputError(f"its time division is zero; {_REMEDY}")
    header_end = 8 + header_length
    if header_length != 6 and not (header_length > 6 and _chunk_fits(data, header_end)):
        slips.add(_WRONG_LENGTH)
        header_end = 14
    file = MidiFile(format, division, [], data[14:header_end], riff=riff, slips=slips)
    _read_chunks(data, header_end, file)
    if not file.tracks:
        raise InputError(f"it has no tracks; {_REMEDY}")
    if len(file.tracks) != stated_tracks:
        slips.add(f"{len(file.tracks)} track(s) where the header says {stated_tracks}")
    if format == 0 and len(file.tracks) > 1:
        slips.add("several tracks in a type 0 file")
    if any(map(_is_odd_key, _key_signatures(file))):
        slips.add("an odd key signature")
    return file


def encode(file: MidiFile) -> bytes:
    header = struct.pack(">HHH", file.format, len(file.tracks), file.division) + file.header_extra
    tracks = [(index, _chunk(b"MTrk", encode_track(track))) for index, track in enumerate(file.tracks)]
    chunks = sorted(file.other_chunks + tracks, key=lambda placed: placed[0])
    data = _chunk(b"MThd", header) + b"".join(chunk for _, chunk in chunks)
    if file.riff is None:
        return data
    before, after = file.riff
    form = b"RMID" + before + b"data" + struct.pack("<I", len(data)) + data + bytes(len(data) % 2) + after
    return b"RIFF" + struct.pack("<I", len(form)) + form


def _unwrap(data: bytes, slips: set[str]) -> tuple[bytes, tuple[bytes, bytes] | None]:
    """The bytes from `MThd` on, and the RIFF chunks around them if there are any."""
    if data.startswith(b"MThd"):
        return data, None
    if data.startswith(b"RIFF") and data[8:12] == b"RMID":
        position = 12
        while position + 8 <= len(data):
            end = position + 8 + int.from_bytes(data[position + 4 : position + 8], "little")
            padded_end = end + end % 2
            if data.startswith(b"data", position) and data.startswith(b"MThd", position + 8):
                if not (end <= len(data) <= padded_end or _CHUNK_NAME.match(data, padded_end)):
                    slips.add(_WRONG_LENGTH)
                    end = padded_end = len(data)
                return data[position + 8 : end], (data[12:position], data[padded_end:])
            position = padded_end
    start = data.find(b"MThd\0\0\0\6", 0, _LONGEST_PREAMBLE)
    if start > 0:
        slips.add("stray bytes before the header (left out)")
        return data[start:], None
    if data.startswith(b"SMF2CLIP"):
        raise InputError(f"a MIDI 2.0 clip, which agogic does not read; {_REMEDY} (MIDI 1.0)")
    raise InputError(f"{'not a MIDI file' if data else 'the file is empty'}; {_REMEDY}")


def _read_chunks(data: bytes, position: int, file: MidiFile) -> None:
    while position < len(data):
        if data.startswith(b"MTrk", position) and position + 8 <= len(data):
            position = _read_track(data, position, file)
        elif _chunk_fits(data, position):
            end = _stated_end(data, position)
            file.other_chunks.append((len(file.tracks), data[position:end]))
            position = end
        else:
            file.slips.add("stray bytes outside the tracks (left out)")
            position = _next_track(data, position + 1)


def _read_track(data: bytes, position: int, file: MidiFile) -> int:
    """Adds the track at `position` to `file`, and returns where it really ends."""
    if len(file.tracks) == _MOST_TRACKS:
        raise InputError(f"more than {_MOST_TRACKS} tracks; {_REMEDY}")
    start, stated_end = position + 8, _stated_end(data, position)
    next_track = _next_track(data, start)
    # A text may hold the letters MTrk, so a length may reach past them, unless lengths have proved wrong.
    believed = (stated_end <= next_track or _WRONG_LENGTH not in file.slips) and _is_boundary(
        data, stated_end
    )
    try:
        track, length = decode_track(data[start : stated_end if believed else next_track], file.slips)
    except InputError as error:
        raise InputError(f"track {len(file.tracks) + 1} is damaged ({error}); {_REMEDY}") from error
    file.tracks.append(track)
    if start + length != stated_end:
        file.slips.add(_WRONG_LENGTH)
    return start + length


def _is_boundary(data: bytes, position: int) -> bool:
    if data.startswith(b"MTrk", position) or _chunk_fits(data, position):
        return True
    return position <= len(data) and bool(_PADDING.match(data, position))


def _stated_end(data: bytes, position: int) -> int:
    return position + 8 + int.from_bytes(data[position + 4 : position + 8])


def _chunk_fits(data: bytes, position: int) -> bool:
    return bool(_CHUNK_NAME.match(data, position)) and _stated_end(data, position) <= len(data)


def _next_track(data: bytes, position: int) -> int:
    found = data.find(b"MTrk", position)
    return found if found >= 0 else len(data)


def _chunk(name: bytes, body: bytes) -> bytes:
    return name + len(body).to_bytes(4) + body


def _key_signatures(file: MidiFile) -> Iterator[bytes]:
    return (each for track in file.tracks for each in set(track.messages) if each.startswith(KEY_SIGNATURE))


def _is_odd_key(message: bytes) -> bool:
    return len(message) != 4 or abs(int.from_bytes(message[2:3], signed=True)) > 7 or message[3] > 1

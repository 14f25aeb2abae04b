"""A MIDI file as music: its tracks merged on one line of seconds, its notes, and new files."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from agogic.midi import messages as midi
from agogic.midi.blocks import blockwise
from agogic.midi.events import Event
from agogic.midi.marks import Marks
from agogic.midi.metre import COMMON_TIME, BeatGrid, Meter
from agogic.midi.smf import MidiFile, read_file, write_file
from agogic.midi.smf_track import KEY_SIGNATURE, META, MIDI_PORT, SET_TEMPO, TIME_SIGNATURE, TRACK_NAME, Track
from agogic.midi.tempo_map import Seconds, TempoMap, Ticks

Held = TypeVar("Held")
Numbers = NDArray[np.int32]  # of events, tracks or ports
Heads = NDArray[np.uint8]  # the first three bytes of each message, padded with zeros

_NEW_FILE_TICKS_PER_QUARTER = 960
_CLOCKS_PER_QUARTER = 24
PORTS = 256  # that a file can name. Multiples of this added to a port tell instruments on one channel apart
_KIND_OF, _CHANNEL_OF = np.array(midi.KIND_OF, np.uint8), np.array(midi.CHANNEL_OF, np.uint8)


class Note(NamedTuple):
    onset_s: float
    end_s: float
    pitch: int
    velocity: int
    channel: int = 0  # 0-15
    track: int = 0


@dataclass(frozen=True)
class Song:
    """Tracks that play together. The first six fields run in parallel, in playing order."""

    messages: tuple[bytes, ...]  # meta events included
    heads: Heads
    ticks: Ticks
    times_s: Seconds
    tracks: Numbers
    ports: Numbers
    marks: dict[int, Marks]  # of the notes that came from a score, by index
    end_ticks: list[int]  # of each track
    tempo_map: TempoMap
    slips: list[str]  # what was odd but readable

    @classmethod
    def of(cls, file: MidiFile) -> "Song":
        """The file as a player would play it: the independent tracks of type 2 follow one another."""
        song = cls.merge(_end_to_end(file.tracks) if file.format == 2 else file.tracks, file.division)
        return replace(song, slips=sorted(file.slips.union(song.slips)))

    @classmethod
    def pieces(cls, file: MidiFile) -> "list[Song]":
        """What is performed apart: the file, or each independent track of type 2."""
        groups = [[track] for track in file.tracks] if file.format == 2 else [file.tracks]
        return [cls.merge(tracks, file.division) for tracks in groups]

    @classmethod
    def merge(cls, tracks: Sequence[Track], division: int) -> "Song":
        messages, ticks = _laid(tracks)
        numbers = np.repeat(np.arange(len(tracks), dtype=np.int32), [len(track.ticks) for track in tracks])
        heads = heads_of(messages)
        ports, order = named_ports(messages, heads, numbers), np.arange(len(ticks))
        if len(tracks) > 1:
            order = _playing_order(heads, ticks, numbers)
            messages = tuple(map(messages.__getitem__, order.data))
            heads, ticks, numbers, ports = heads[order], ticks[order], numbers[order], ports[order]
        metas = ((int(ticks[row]), messages[row]) for row in np.flatnonzero(heads[:, 0] == META).tolist())
        slips: set[str] = set()
        tempo_map = TempoMap.read(division, metas, slips)
        end_ticks = [track.end_tick for track in tracks]
        times_s = blockwise(tempo_map.seconds, ticks)
        marks = _marks(tracks, order) if any(track.marks for track in tracks) else {}
        return cls(
            messages, heads, ticks, times_s, numbers, ports, marks, end_ticks, tempo_map, sorted(slips)
        )

    @property
    def grid(self) -> BeatGrid | None:
        """None where the file counts SMPTE frames instead of beats."""
        return self.tempo_map.grid()

    @property
    def meta_indices(self) -> Ticks:
        return np.flatnonzero(self.heads[:, 0] == META)

    @property
    def length_s(self) -> float:
        return float(self.tempo_map.seconds(np.append(self.ticks[-1:], self.end_ticks)).max())

    def events(self) -> Iterator[Event]:
        """Everything but the meta events. An event's `id` is its index in this song."""
        rows, marks = range(len(self.messages)), self.marks
        columns = self.times_s.data, self.messages, rows, self.ports.data, self.tracks.data
        events = map(Event, *columns, map(marks.get, rows)) if marks else map(Event, *columns)
        return compress(events, (self.heads[:, 0] != META).data)

    def sustain(self) -> Seconds:
        """Rows of (time, value): the sustain pedal's moves on any channel."""
        rows = (kinds_of(self.heads) == midi.CONTROL_CHANGE) & (self.heads[:, 1] == midi.SUSTAIN)
        return np.column_stack([self.times_s[rows], self.heads[rows, 2]])

    def notes(self) -> list[Note]:
        """By onset. A note with no release lasts to the end of the song."""
        kinds, channels = kinds_of(self.heads), channels_of(self.heads)
        pitches, velocities = self.heads[:, 1], self.heads[:, 2]
        is_strike = (kinds == midi.NOTE_ON) & (velocities > 0)
        is_silence = (kinds == midi.CONTROL_CHANGE) & np.isin(pitches, list(midi.ENDS_NOTES))
        rows = np.flatnonzero((kinds == midi.NOTE_ON) | (kinds == midi.NOTE_OFF) | is_silence)
        columns = midi.CHANNELS * self.ports + channels, pitches, is_strike, is_silence, self.times_s
        ends_s, tracks = [self.length_s] * len(kinds), self.tracks.tolist()
        held: dict[int, dict[int, deque[int]]] = defaultdict(lambda: defaultdict(deque))
        for row, address, pitch, strikes, silences, time_s in zip(
            rows.tolist(), *(each[rows].tolist() for each in columns), strict=True
        ):
            if strikes:
                held[address][pitch].append(row)
            elif silences:
                for struck in chain.from_iterable(held.pop(address, {}).values()):
                    ends_s[struck] = time_s
            elif waiting := held[address][pitch]:
                ends_s[take_released(waiting, tracks[row], tracks.__getitem__)] = time_s
        fields = self.times_s, np.array(ends_s), pitches, velocities, channels, self.tracks
        return list(map(Note._make, zip(*(each[is_strike].tolist() for each in fields), strict=True)))


def take_released(held: deque[Held], track: int, track_of: Callable[[Held], int]) -> Held:
    """Takes from a key's held notes the one that a note-off in `track` ends: its own, else the oldest."""
    if len(held) == 1:
        return held.pop()
    # Only the oldest few are searched, so that a pile of unreleased notes does not make this quadratic.
    position = next((at for at, each in enumerate(islice(held, 16)) if track_of(each) == track), 0)
    released = held[position]
    del held[position]
    return released


def heads_of(messages: Sequence[bytes]) -> Heads:
    return np.array(messages, "S3").view(np.uint8).reshape(-1, 3)


def kinds_of(heads: Heads) -> NDArray[np.uint8]:
    return _KIND_OF[heads[:, 0]]


def channels_of(heads: Heads) -> NDArray[np.uint8]:
    return _CHANNEL_OF[heads[:, 0]]


def named_ports(messages: Sequence[bytes], heads: Heads, tracks: Numbers) -> Numbers:
    """For messages laid track after track: the port that the track last named, else its first, else 0.

    MuseScore names a track's port only after its program change.
    """
    starts = np.searchsorted(tracks, np.arange(tracks.max(initial=0) + 1, dtype=np.int32)).tolist()
    changes = dict.fromkeys(starts, 0)
    for index in reversed(np.flatnonzero((heads[:, 0] == META) & (heads[:, 1] == MIDI_PORT[1])).tolist()):
        if len(messages[index]) > 2:
            changes[index] = changes[starts[tracks[index]]] = messages[index][2]
    rows, ports = np.array(sorted(changes.items()), np.int32).T
    return np.repeat(ports, np.diff(rows, append=len(tracks)))


def read_song(path: Path) -> Song:
    return Song.of(read_file(path))


def note_messages(notes: Iterable[Note]) -> list[tuple[float, bytes]]:
    """Timed note-ons and note-offs, in an order in which a repeated key is released before it is struck."""
    timed = []
    for note in sorted(notes):
        timed.append((note.onset_s, bytes([midi.NOTE_ON | note.channel, note.pitch, note.velocity])))
        timed.append((note.end_s, bytes([midi.NOTE_OFF | note.channel, note.pitch, 0])))
    # Rounding keeps sums of note lengths, which differ in their last bits, on the same instant.
    return sorted(timed, key=lambda pair: round(pair[0], 9))


def write_song(
    path: Path,
    messages: Iterable[tuple[float, bytes]],
    *,
    quarter_s: float = 0.5,
    meter: Meter = COMMON_TIME,
    key: tuple[int, bool] | None = None,
    name: str = "",
) -> None:
    """Writes (seconds, bytes) pairs as a new type 0 file. `key` is (sharps, whether minor)."""
    clocks_per_beat = min(round(_CLOCKS_PER_QUARTER * meter.beat_quarters), 0xFF)
    head = [
        SET_TEMPO + round(quarter_s * 1e6).to_bytes(3),
        TIME_SIGNATURE + bytes([meter.numerator, meter.denominator.bit_length() - 1, clocks_per_beat, 8]),
    ]
    if key:
        head.append(KEY_SIGNATURE + bytes([key[0] & 0xFF, key[1]]))
    if name:
        head.insert(0, TRACK_NAME + name.encode())
    timed = sorted(messages, key=lambda pair: round(pair[0], 9))
    ticks = [max(round(round(time_s, 9) / quarter_s * _NEW_FILE_TICKS_PER_QUARTER), 0) for time_s, _ in timed]
    track = Track((*[0] * len(head), *ticks), (*head, *(message for _, message in timed)))
    write_file(path, MidiFile(0, _NEW_FILE_TICKS_PER_QUARTER, [track]))


def _laid(tracks: Sequence[Track]) -> tuple[tuple[bytes, ...], Ticks]:
    """The messages and their ticks, track after track. A lone track's are not copied."""
    if len(tracks) == 1:
        return tracks[0].messages, np.asarray(tracks[0].ticks)
    messages = tuple(chain.from_iterable(track.messages for track in tracks))
    return messages, np.concatenate([np.zeros(0, np.int64), *(track.ticks for track in tracks)])


def _playing_order(heads: Heads, ticks: Ticks, tracks: Numbers) -> Ticks:
    """Each track keeps its order. On one tick, what precedes a track's first strike goes before any strike.

    So a release or a program change in one track is never taken to follow a note in another.
    """
    index = np.arange(len(ticks), dtype=np.int32)
    opens_tick = (np.diff(ticks, prepend=-1) != 0) | (np.diff(tracks, prepend=-1) != 0)
    strikes = (kinds_of(heads) == midi.NOTE_ON) & (heads[:, 2] > 0)
    last_strike = np.maximum.accumulate(np.where(strikes, index, -1))
    return np.lexsort((last_strike >= np.maximum.accumulate(np.where(opens_tick, index, 0)), ticks))


def _marks(tracks: Sequence[Track], order: Ticks) -> dict[int, Marks]:
    laid = [each for track in tracks for each in track.marks or [None] * len(track.ticks)]
    return {index: marks for index, source in enumerate(order.tolist()) if (marks := laid[source])}


def _end_to_end(tracks: list[Track]) -> list[Track]:
    defaults = [SET_TEMPO + (500_000).to_bytes(3), TIME_SIGNATURE + bytes([4, 2, _CLOCKS_PER_QUARTER, 8])]
    laid, start = [], 0
    for track in tracks:
        ticks = tuple(start + tick for tick in (0, 0, *track.ticks))
        start += track.end_tick
        laid.append(Track(ticks, (*defaults, *track.messages), start))
    return laid

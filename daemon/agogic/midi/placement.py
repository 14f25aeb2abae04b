"""Chooses each answer's tick and track, so that a player of the file takes them in the engine's order.

Players take the events of one tick track by track, so an answer waits a tick where that would put it out
of order. And a DAW gives each track an instrument of its own, so a release goes to the track that holds
the note, and all of a channel's added pedalling to one track.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from agogic.midi import messages as midi
from agogic.midi.answers import Answers
from agogic.midi.blocks import blockwise
from agogic.midi.song import Heads, Numbers, Song, channels_of, heads_of, kinds_of, take_released
from agogic.midi.tempo_map import Seconds, Ticks

_KEYS = 256  # that a byte can name


@dataclass(slots=True)
class _KeyOrder:
    """A key's latest event, and the tracks in which it is held, oldest first."""

    tick: int = -1
    time_s: float = 0.0
    track: int = 0
    as_written: bool = False
    held_in: deque[int] = field(default_factory=deque)


@dataclass(slots=True)
class _ChannelOrder:
    """A channel's latest tick, and the highest track that plays on that tick."""

    tick: int = -1
    track: int = 0
    written_tick: int = 0  # where the input had that track's event
    keys: defaultdict[int, _KeyOrder] = field(default_factory=lambda: defaultdict(_KeyOrder))


def place(song: Song, answers: Answers, ticks: Ticks, as_written: NDArray[np.bool_]) -> Numbers:
    """Moves on the `ticks`, which never fall, of the answers that must wait. Returns each answer's track."""
    homes = _home_tracks(song)
    heads, tracks = heads_of(answers.messages), song.tracks[answers.sources]
    addresses = blockwise(
        lambda sources, heads: _addresses(song.ports[sources], heads), answers.sources, heads
    )
    on_channel = heads[:, 0] < midi.SYSEX
    # Most channels keep to one track and repeat no key within a tick, and then nothing of theirs moves.
    shared = np.unique(addresses[on_channel & _is_away(addresses, tracks, homes)])
    contested = np.union1d(shared, _repeating(addresses, heads, ticks, answers.times_s))
    rows = np.flatnonzero(on_channel & blockwise(lambda block: np.isin(block, contested), addresses))

    channels: defaultdict[int, _ChannelOrder] = defaultdict(_ChannelOrder)
    # Views give plain numbers, which are quicker than numpy's, with no copy of a column.
    tick_of, track_of, address_of, is_unmoved = ticks.data, tracks.data, addresses.data, as_written.data
    times_s, sources, generated = answers.times_s.data, answers.sources.data, answers.generated.data
    messages, written_ticks = answers.messages, song.ticks.data
    for row in rows.data:
        data, address, time_s, unmoved = messages[row], address_of[row], times_s[row], bool(is_unmoved[row])
        channel, kind, written_tick = channels[address], midi.KIND_OF[data[0]], written_ticks[sources[row]]
        tick, track = max(tick_of[row], channel.tick), track_of[row]
        key = channel.keys[data[1]] if kind < midi.KEY_PRESSURE else None
        if key is not None:
            if kind == midi.NOTE_ON and data[2]:
                key.held_in.append(track)
            elif key.held_in:
                track = take_released(key.held_in, track, int)
        elif generated[row]:
            track = homes.setdefault(address, track)
        elif kind == midi.CONTROL_CHANGE and data[1] in midi.ENDS_NOTES:
            for each in channel.keys.values():
                each.held_in.clear()

        if key is not None and tick == key.tick and not (unmoved and key.as_written):
            tick += track < key.track or time_s > key.time_s
        if tick == channel.tick and track < channel.track and written_tick != channel.written_tick:
            tick += 1

        if key is not None:
            key.tick, key.time_s, key.track, key.as_written = tick, time_s, track, unmoved
        if tick > channel.tick or track >= channel.track:
            channel.tick, channel.track, channel.written_tick = tick, track, written_tick
        tick_of[row], track_of[row] = tick, track
    return tracks


def _addresses(ports: Numbers, heads: Heads) -> Numbers:
    """A number for each channel of each port."""
    return midi.CHANNELS * ports + channels_of(heads)


def _home_tracks(song: Song) -> dict[int, int]:
    """By rising address, the first track that has a note there. It takes what the engine adds."""
    strikes = kinds_of(song.heads) == midi.NOTE_ON
    found, firsts = np.unique(blockwise(_addresses, song.ports, song.heads)[strikes], return_index=True)
    return dict(zip(found.tolist(), song.tracks[strikes][firsts].tolist(), strict=True))


def _is_away(addresses: Numbers, tracks: Numbers, homes: dict[int, int]) -> NDArray[np.bool_]:
    """Whether each is outside its channel's home track. A channel without one borrows the next channel's."""
    housed, home_tracks = np.array(list(homes), np.int32), np.array([*homes.values(), -1], np.int32)
    return blockwise(lambda at, own: own != home_tracks[np.searchsorted(housed, at)], addresses, tracks)


def _repeating(addresses: Numbers, heads: Heads, ticks: Ticks, times_s: Seconds) -> Numbers:
    """The addresses at which a key has two events on a tick that stands for more than one time."""
    crowded = ticks[1:][(ticks[1:] == ticks[:-1]) & (times_s[1:] != times_s[:-1])]
    padded = np.append(crowded, -1)
    is_crowded = blockwise(lambda block: padded[np.searchsorted(crowded, block)] == block, ticks)
    rows = np.flatnonzero(is_crowded & (kinds_of(heads) < midi.KEY_PRESSURE))
    keys = _KEYS * addresses[rows].astype(np.int64) + heads[rows, 1]
    order = np.argsort(keys, kind="stable")
    rows, keys = rows[order], keys[order]
    repeats = np.flatnonzero((np.diff(keys) == 0) & (np.diff(ticks[rows]) == 0))
    return addresses[rows[repeats]]

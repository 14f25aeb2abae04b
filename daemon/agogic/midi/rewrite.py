"""Lays the engine's answers back into the tracks of a song, around its meta events."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from agogic.midi import messages as midi
from agogic.midi.answers import Answers
from agogic.midi.smf_track import META, MIDI_PORT, SET_TEMPO, TIME_SIGNATURE, Track
from agogic.midi.song import PORTS, Song, named_ports, take_released
from agogic.midi.tempo_map import Seconds, Ticks

Drift = Callable[[Seconds], Seconds]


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


def rewrite(
    song: Song, answers: Answers, factor: int, drift: Drift | None = None, keep_length: bool = False
) -> list[Track]:
    """The song's tracks at `factor` times its resolution. `keep_length`: nothing goes past its end."""
    sources, times_s = answers.sources, drift(answers.times_s) if drift else answers.times_s
    as_written = times_s == song.times_s[sources]
    nearest = np.where(as_written, song.ticks[sources] * factor, song.tempo_map.ticks(times_s, factor))
    ticks, tracks = _place(song, answers, np.maximum.accumulate(nearest), as_written & ~answers.generated)

    if keep_length:
        ticks = np.minimum(ticks, factor * max(*song.end_ticks, *song.ticks[-1:].tolist(), 0))

    metas = song.meta_indices
    messages = answers.messages + [song.messages[index] for index in metas.tolist()]
    meta_ticks, end_ticks = song.ticks[metas], np.array(song.end_ticks, np.int64)
    # The tempo map and the bar lines are the ruler by which drift is measured, so they never ride it.
    stays = np.array(
        [each.startswith((SET_TEMPO, TIME_SIGNATURE)) for each in messages[len(sources) :]], bool
    )
    meta_ticks = np.where(stays, meta_ticks * factor, _drifted(song, meta_ticks, factor, drift))

    # On its tick, a meta event goes before the first answer whose input came after it.
    ranks = np.concatenate((np.maximum.accumulate(sources), metas))
    ticks, tracks = np.concatenate((ticks, meta_ticks)), np.concatenate((tracks, song.tracks[metas]))
    order = np.lexsort((ranks, ticks, tracks))
    messages, ticks, tracks = [messages[index] for index in order.tolist()], ticks[order], tracks[order]
    ports = song.ports[np.concatenate((sources, metas))][order] % PORTS
    bounds = pairwise(np.searchsorted(tracks, np.arange(len(end_ticks) + 1)).tolist())
    ends = _drifted(song, end_ticks, factor, drift).tolist()
    return [
        _track(ticks[start:stop].tolist(), messages[start:stop], ports[start:stop], end)
        for (start, stop), end in zip(bounds, ends, strict=True)
    ]


def _drifted(song: Song, ticks: Ticks, factor: int, drift: Drift | None) -> Ticks:
    if drift is None:
        return ticks * factor
    return np.where(ticks > 0, song.tempo_map.ticks(drift(song.tempo_map.seconds(ticks)), factor), 0)


def _place(song: Song, answers: Answers, nearest: Ticks, as_written: np.ndarray) -> tuple[Ticks, Ticks]:
    """Each answer's tick and track.

    Players take the events of one tick track by track, so an answer waits a tick where that would put
    it out of order. And a DAW gives each track an instrument of its own, so a release goes to the track
    that holds the note, and all of a channel's added pedalling to one track.
    """
    channels: defaultdict[int, _ChannelOrder] = defaultdict(_ChannelOrder)
    sources, homes = answers.sources, _home_tracks(song)
    ticks, tracks = nearest.tolist(), song.tracks[sources].tolist()
    columns = (answers.times_s, answers.generated, song.ports[sources], song.ticks[sources], as_written)
    rows = zip(answers.messages, *(column.tolist() for column in columns), strict=True)
    for index, (data, time_s, generated, port, written_tick, unmoved) in enumerate(rows):
        if data[0] >= midi.SYSEX:
            continue
        address = midi.CHANNELS * port + midi.CHANNEL_OF[data[0]]
        channel, kind = channels[address], midi.KIND_OF[data[0]]
        tick, track = max(ticks[index], channel.tick), tracks[index]
        key = channel.keys[data[1]] if kind < midi.KEY_PRESSURE else None
        if key is not None:
            if kind == midi.NOTE_ON and data[2]:
                key.held_in.append(track)
            elif key.held_in:
                track = take_released(key.held_in, track, int)
        elif generated:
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
        ticks[index], tracks[index] = tick, track
    return np.array(ticks, np.int64), np.array(tracks, np.int64)


def _home_tracks(song: Song) -> dict[int, int]:
    """By 16 * port + channel, the first track that has a note there. It takes what the engine adds."""
    strikes = np.flatnonzero(np.take(midi.KIND_OF, song.heads[:, 0]) == midi.NOTE_ON)
    addresses = midi.CHANNELS * song.ports[strikes] + np.take(midi.CHANNEL_OF, song.heads[strikes, 0])
    found, firsts = np.unique(addresses, return_index=True)
    return dict(zip(found.tolist(), song.tracks[strikes[firsts]].tolist(), strict=True))


def _track(ticks: list[int], messages: list[bytes], ports: Ticks, end_tick: int) -> Track:
    """`ports` are where the messages belong. One that has moved across a change of port is sent back."""
    end_tick = max([end_tick, *ticks[-1:]])
    if not ports.any():
        return Track(tuple(ticks), tuple(messages), end_tick)
    all_ticks: list[int] = []
    all_messages: list[bytes] = []
    in_force = named_ports(messages, np.zeros_like(ports)).tolist()
    for tick, message, port, named in zip(ticks, messages, ports.tolist(), in_force, strict=True):
        strayed = port != named and message[0] != META
        group = [MIDI_PORT + bytes([port]), message, MIDI_PORT + bytes([named])] if strayed else [message]
        all_messages += group
        all_ticks += [tick] * len(group)
    return Track(tuple(all_ticks), tuple(all_messages), end_tick)

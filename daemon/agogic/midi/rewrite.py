"""Lays the engine's answers back into the tracks of a song, around its meta events."""

from array import array
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from agogic.midi.answers import Answers
from agogic.midi.blocks import blockwise
from agogic.midi.placement import place
from agogic.midi.smf_track import META, MIDI_PORT, SET_TEMPO, TIME_SIGNATURE, Track
from agogic.midi.song import PORTS, Numbers, Song, heads_of, named_ports
from agogic.midi.tempo_map import Seconds, Ticks

Drift = Callable[[Seconds], Seconds]


def rewrite(
    song: Song, answers: Answers, factor: int, drift: Drift | None = None, keep_length: bool = False
) -> list[Track]:
    """The song's tracks at `factor` times its resolution. `keep_length`: nothing goes past its end."""
    # A long file's columns take much room, so each is dropped as soon as it has served.
    ticks, tracks = _placed(song, answers, factor, drift)
    played, sources = answers.messages, answers.sources
    del answers
    if keep_length:
        np.minimum(ticks, factor * max(*song.end_ticks, *song.ticks[-1:].tolist(), 0), out=ticks)

    metas = song.meta_indices.astype(np.int32)
    meta_messages, meta_ticks = [song.messages[index] for index in metas.data], song.ticks[metas]
    # The tempo map and the bar lines are the ruler by which drift is measured, so they never ride it.
    stays = np.array([each.startswith((SET_TEMPO, TIME_SIGNATURE)) for each in meta_messages], bool)
    meta_ticks = np.where(stays, meta_ticks * factor, _drifted(song, meta_ticks, factor, drift))
    tracks = np.concatenate((tracks, song.tracks[metas]))
    ticks = np.concatenate((ticks, meta_ticks))

    # On its tick, a meta event goes before the first answer whose input came after it.
    ranks = np.concatenate((np.maximum.accumulate(sources), metas))
    order = np.lexsort((ranks, ticks, tracks)).astype(np.int32)
    del ranks
    tracks.sort()
    bounds = np.searchsorted(tracks, np.arange(len(song.end_ticks) + 1, dtype=np.int32)).tolist()
    del tracks
    own_rows = [order[start:stop] for start, stop in pairwise(bounds)]
    own_ticks = [array("q", map(ticks.data.__getitem__, rows.data)) for rows in own_rows]
    del ticks
    sources = np.concatenate((sources, metas))
    ports = blockwise(lambda rows: (song.ports[rows] % PORTS).astype(np.uint8), sources)
    del sources
    count = len(played)

    def messages_at(rows: Numbers) -> tuple[bytes, ...]:
        return tuple(played[row] if row < count else meta_messages[row - count] for row in rows.data)

    ends = _drifted(song, np.array(song.end_ticks, np.int64), factor, drift).tolist()
    return [
        _track(own, messages_at(rows), ports[rows], end)
        for own, rows, end in zip(own_ticks, own_rows, ends, strict=True)
    ]


def _placed(song: Song, answers: Answers, factor: int, drift: Drift | None) -> tuple[Ticks, Numbers]:
    """Each answer's tick and track."""

    def nearest(times_s: Seconds, sources: Numbers, on_time: NDArray[np.bool_]) -> Ticks:
        return np.where(on_time, song.ticks[sources] * factor, song.tempo_map.ticks(times_s, factor))

    times_s = drift(answers.times_s) if drift else answers.times_s
    on_time = blockwise(lambda times_s, sources: times_s == song.times_s[sources], times_s, answers.sources)
    ticks = blockwise(nearest, times_s, answers.sources, on_time)
    np.maximum.accumulate(ticks, out=ticks)
    return ticks, place(song, answers, ticks, on_time & ~answers.generated)


def _drifted(song: Song, ticks: Ticks, factor: int, drift: Drift | None) -> Ticks:
    if drift is None:
        return ticks * factor
    return np.where(ticks > 0, song.tempo_map.ticks(drift(song.tempo_map.seconds(ticks)), factor), 0)


def _track(
    ticks: Sequence[int], messages: tuple[bytes, ...], ports: NDArray[np.uint8], end_tick: int
) -> Track:
    """`ports` are where the messages belong. One that has moved across a change of port is sent back."""
    end_tick = max([end_tick, *ticks[-1:]])
    in_force = (
        named_ports(messages, heads_of(messages), np.zeros(len(ports), np.int32)) if ports.any() else ports
    )
    if np.array_equal(ports, in_force):
        return Track(ticks, messages, end_tick)
    all_ticks = array("q")
    all_messages: list[bytes] = []
    for tick, message, port, named in zip(ticks, messages, ports.data, in_force.data, strict=True):
        strayed = port != named and message[0] != META
        group = [MIDI_PORT + bytes([port]), message, MIDI_PORT + bytes([named])] if strayed else [message]
        all_messages += group
        all_ticks.extend([tick] * len(group))
    return Track(all_ticks, tuple(all_messages), end_tick)

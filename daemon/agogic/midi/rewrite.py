"""Lays the engine's answers back into the tracks of a song, around its meta events."""

from array import array
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from agogic.midi.answers import Answers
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
    if keep_length:
        np.minimum(ticks, factor * max(*song.end_ticks, *song.ticks[-1:].tolist(), 0), out=ticks)

    metas = song.meta_indices.astype(np.int32)
    meta_messages, meta_ticks = [song.messages[index] for index in metas.data], song.ticks[metas]
    # The tempo map and the bar lines are the ruler by which drift is measured, so they never ride it.
    stays = np.array([each.startswith((SET_TEMPO, TIME_SIGNATURE)) for each in meta_messages], bool)
    meta_ticks = np.where(stays, meta_ticks * factor, _drifted(song, meta_ticks, factor, drift))
    ticks, tracks = np.concatenate((ticks, meta_ticks)), np.concatenate((tracks, song.tracks[metas]))

    # On its tick, a meta event goes before the first answer whose input came after it.
    order = np.lexsort((np.concatenate((np.maximum.accumulate(answers.sources), metas)), ticks, tracks))
    bounds = list(pairwise([0, *np.bincount(tracks, minlength=len(song.end_ticks)).cumsum().tolist()]))
    del tracks
    ticks = ticks[order]
    ports = song.ports[np.concatenate((answers.sources, metas))[order]] % PORTS
    message_at = (answers.messages + meta_messages).__getitem__
    messages = [tuple(map(message_at, order[start:stop].data)) for start, stop in bounds]
    del order, message_at
    ends = _drifted(song, np.array(song.end_ticks, np.int64), factor, drift).tolist()
    return [
        _track(ticks[start:stop], own, ports[start:stop], end)
        for (start, stop), own, end in zip(bounds, messages, ends, strict=True)
    ]


def _placed(song: Song, answers: Answers, factor: int, drift: Drift | None) -> tuple[Ticks, Numbers]:
    """Each answer's tick and track."""
    times_s = drift(answers.times_s) if drift else answers.times_s
    ticks = song.tempo_map.ticks(times_s, factor)
    on_time = times_s == song.times_s[answers.sources]
    np.multiply(song.ticks[answers.sources], factor, out=ticks, where=on_time)
    np.maximum.accumulate(ticks, out=ticks)
    return ticks, place(song, answers, ticks, on_time & ~answers.generated)


def _drifted(song: Song, ticks: Ticks, factor: int, drift: Drift | None) -> Ticks:
    if drift is None:
        return ticks * factor
    return np.where(ticks > 0, song.tempo_map.ticks(drift(song.tempo_map.seconds(ticks)), factor), 0)


def _track(ticks: Ticks, messages: tuple[bytes, ...], ports: Numbers, end_tick: int) -> Track:
    """`ports` are where the messages belong. One that has moved across a change of port is sent back."""
    end_tick = max([end_tick, *ticks[-1:].tolist()])
    in_force = named_ports(messages, heads_of(messages), np.zeros_like(ports)) if ports.any() else ports
    all_ticks = array("q")
    if np.array_equal(ports, in_force):
        all_ticks.frombytes(ticks.view(np.uint8).data)
        return Track(all_ticks, messages, end_tick)
    all_messages: list[bytes] = []
    for tick, message, port, named in zip(ticks.data, messages, ports.data, in_force.data, strict=True):
        strayed = port != named and message[0] != META
        group = [MIDI_PORT + bytes([port]), message, MIDI_PORT + bytes([named])] if strayed else [message]
        all_messages += group
        all_ticks.extend([tick] * len(group))
    return Track(all_ticks, tuple(all_messages), end_tick)

"""Reads a whole song ahead of the engine, for what only a file can tell: see `Foresight`."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from agogic.engine.foresight import Address, Foresight
from agogic.engine.written_pedal import CAUGHT_S
from agogic.errors import InputError
from agogic.files.lineup import find_lineup
from agogic.midi import messages as midi
from agogic.midi.metre import BeatGrid
from agogic.midi.outline import Outline
from agogic.midi.smf_track import CUE_POINT, MARKER, TEXT
from agogic.midi.song import Song, channels_of, kinds_of
from agogic.settings.declarations import Retake, Settings

_LOOP_MARKER = re.compile(
    rb"\W*(loop[\W_]*(start|begin|end|point)?|(start|end)[\W_]*loop)\W*|[][]", re.IGNORECASE
)
_LONGEST_MARKER = 100
_MOSTLY = 0.5  # the share of its notes that a channel's own pedal covers, for it to speak for the whole piece
_CURVE_VALUES = 3  # fewer are a level that was set, and perhaps reset


def preview(song: Song, settings: Settings, as_live: bool) -> tuple[Song, Foresight]:
    """Also gives the song with a port of its own for each instrument that shares a channel with another.

    as_live: tell only what the instruments are, and where the loops and retakes lie.
    """
    table = _Table(song)
    parts = song.ports, table.channels, song.tracks
    programs = table.by(table.kinds == midi.PROGRAM_CHANGE, *parts, table.data[:, 0])
    lineup = find_lineup(song, table.strikes_by(*parts), programs)
    if any(lineup.extra_ports.values()):
        extra = np.array([lineup.extra_ports.get(track, 0) for track in range(len(song.end_ticks))], np.int32)
        song = replace(song, ports=song.ports + extra[song.tracks])
    foresight = Foresight(
        track_names=lineup.track_names,
        staves=lineup.staves,
        boundaries_s=_loop_points(song),
        retakes=[
            _retake_quarters(each, song, song.tempo_map.grid(settings.meter)) for each in settings.retake
        ],
    )
    if as_live or not table.is_strike.any():
        return song, foresight
    ends_s = [] if settings.rubato == "free" else [song.length_s]
    return song, replace(
        foresight,
        outline=_outline(song, table),
        pedalled=_pedalled(song, table, foresight),
        controlled=_controlled(song, table),
        unreleased=_unreleased(song, table),
        boundaries_s=[*foresight.boundaries_s, *ends_s],
    )


class _Table:
    """A song's channel messages as arrays, which are quick to search."""

    def __init__(self, song: Song) -> None:
        self.kinds, self.channels = kinds_of(song.heads), channels_of(song.heads)
        self.data = song.heads[:, 1:]
        self.is_strike = (self.kinds == midi.NOTE_ON) & (self.data[:, 1] > 0)
        self.is_release = (self.kinds <= midi.NOTE_ON) & ~self.is_strike
        self.is_control = self.kinds == midi.CONTROL_CHANGE

    def by(self, rows: np.ndarray, *columns: np.ndarray) -> Counter[tuple[int, ...]]:
        """How often each combination of the columns' values occurs among those rows."""
        shape = [int(column.max(initial=0)) + 1 for column in columns]
        codes = np.ravel_multi_index([column[rows] for column in columns], shape)
        found, counts = np.unique(codes, return_counts=True)
        values = zip(*(each.tolist() for each in np.unravel_index(found, shape)), strict=True)
        return Counter(dict(zip(values, counts.tolist(), strict=True)))

    def strikes_by(self, *columns: np.ndarray) -> Counter[tuple[int, ...]]:
        return self.by(self.is_strike, *columns)


def _loop_points(song: Song) -> list[float]:
    return [
        float(song.times_s[index])
        for index in song.meta_indices.tolist()
        if song.messages[index].startswith((MARKER, CUE_POINT, TEXT))
        and _LOOP_MARKER.fullmatch(song.messages[index][2:_LONGEST_MARKER])
    ]


def _retake_quarters(retake: Retake, song: Song, grid: BeatGrid | None) -> tuple[float, float, int]:
    if grid is None:
        raise InputError(
            "the file counts SMPTE frames, so it has no bars to retake; export it in bars and beats"
        )
    start, end = _bar_line(grid, retake.first_bar - 1), _bar_line(grid, retake.last_bar)
    if start >= grid.place(song.length_s, song.length_s).quarters:
        raise InputError(f"retake {retake}: the piece ends before bar {retake.first_bar}; bars count from 1")
    return start, end, retake.seed


def _bar_line(grid: BeatGrid, bars: int) -> float:
    """The quarter at which that many bars have passed. A change of meter starts a bar."""
    for start, end, meter in zip(grid.meter_quarters, grid.meter_quarters[1:], grid.meters, strict=False):
        if bars < (whole := int(np.ceil((end - start) / meter.bar_quarters - 1e-6))):
            return start + bars * meter.bar_quarters
        bars -= whole
    return grid.meter_quarters[-1] + bars * grid.meters[-1].bar_quarters


def _outline(song: Song, table: _Table) -> Outline:
    # Whichever note a release belongs to, the n-th is the first moment that n notes have all ended.
    onsets_s, ends_s = song.times_s[table.is_strike], song.times_s[table.is_release]
    return Outline(onsets_s, np.append(ends_s, np.full(len(onsets_s), np.inf))[: len(onsets_s)])


def _pedalled(song: Song, table: _Table, foresight: Foresight) -> set[Address]:
    pedalled, is_pedal = set(), table.is_control & (table.data[:, 0] == midi.SUSTAIN)
    addresses = midi.CHANNELS * song.ports + table.channels
    rows = np.flatnonzero(is_pedal | table.is_strike) if is_pedal.any() else np.zeros(0, np.int64)
    rows = rows[np.argsort(addresses[rows], kind="stable")]
    for own in np.split(rows, np.flatnonzero(np.diff(addresses[rows])) + 1):
        moves, strikes = own[is_pedal[own]], own[table.is_strike[own]]
        if len(moves) and len(strikes):
            last_move = np.searchsorted(song.times_s[moves], song.times_s[strikes] + CAUGHT_S, "right") - 1
            if np.mean((last_move >= 0) & (table.data[moves[last_move], 1] > 0)) > _MOSTLY:
                pedalled.add(divmod(int(addresses[own[0]]), midi.CHANNELS))
    labels = {(address[0], foresight.staves[address]) for address in pedalled if address in foresight.staves}
    return pedalled | {
        address for address, label in foresight.staves.items() if (address[0], label) in labels
    }


def _controlled(song: Song, table: _Table) -> set[tuple[int, int, int]]:
    moves = table.by(table.is_control, song.ports, table.channels, *table.data.T)
    values = Counter((port, channel, number) for port, channel, number, _ in moves)
    pressed = {
        (port, channel, number) for port, channel, number, value in moves if number == midi.SUSTAIN and value
    }
    return pressed | {each for each, count in values.items() if count >= _CURVE_VALUES}


def _unreleased(song: Song, table: _Table) -> set[tuple[int, int, int]]:
    keys = song.ports, table.channels, table.data[:, 0]
    surplus = table.strikes_by(*keys) - table.by(table.is_release, *keys)
    return {(port, channel, pitch) for port, channel, pitch in surplus}

"""A MIDI file's harmony as a chord chart: what `agogic analyze` prints."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import numpy as np

from agogic.basis.key_chord_note import shipped_parameters
from agogic.midi.messages import DRUM_CHANNEL
from agogic.midi.metre import COMMON_TIME, BeatGrid, Meter
from agogic.midi.smf_track import KEY_SIGNATURE
from agogic.midi.song import Song
from agogic.tonality.analysis import NO_CHORD, Harmony, find_harmony
from agogic.tonality.beats import DOWNBEAT, EARLY_BEATS, Beats
from agogic.tonality.spelling import Key

_LINGER_QUARTERS = 0.5  # a last release this far past a bar line does not make another bar


@dataclass(frozen=True)
class Bar:
    bar: int  # from 1
    start_s: float
    key: str  # the key that most of the bar is in
    chord: str | None  # the chord that fills most of it; None if it is silent
    beats: list[str | None]  # the chord of each beat


@dataclass(frozen=True)
class Chart:
    """Its fields, and those of `Bar`, are the JSON format."""

    key: str | None = None  # None if there is no pitched note
    key_probability: float | None = None
    chords: list[Bar] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        if self.key is None:
            return "No key: there are no notes, or only drums."
        lines, key = [f"Key: {self.key}", "", "  Bar  Chords"], self.key
        for bar in self.chords:
            chords = " ".join(chord for chord, _ in groupby(bar.beats) if chord) or "N.C."
            lines.append(f"{bar.bar:5}  {chords}" + (f"  (in {bar.key})" if bar.key != key else ""))
            key = bar.key
        return "\n".join(lines)


def chart_song(song: Song, meter: Meter | None = None) -> Chart:
    """`meter`, if given, replaces the song's own."""
    warnings = [f"analyzed despite {', '.join(song.slips)}"] if song.slips else []
    notes = np.array([note[:3] for note in song.notes() if note.channel != DRUM_CHANNEL - 1])
    if not len(notes):
        return Chart(warnings=warnings)
    grid = song.tempo_map.grid(meter)
    if grid is None:
        warnings.append("the file counts frames, not beats, so its bars assume 120 quarters a minute")
        grid = BeatGrid([0.0], [0.0], [0.5], [0.0], [meter or COMMON_TIME])
    tempo_times_s, tempo_quarters = np.array(grid.tempo_times_s), np.array(grid.tempo_quarters)
    quarter_lengths_s = np.array(grid.quarter_lengths_s)

    tempos = np.searchsorted(tempo_times_s, notes[:, :2], "right") - 1
    elapsed = (notes[:, :2] - tempo_times_s[tempos]) / quarter_lengths_s[tempos]
    onsets, ends = np.round(tempo_quarters[tempos] + elapsed, 6).T
    last = max(onsets.max() + EARLY_BEATS / 2, ends.max() - _LINGER_QUARTERS)
    beats = Beats.of_meters(grid.meter_quarters, grid.meters, last)
    weights = beats.weigh(onsets, ends, notes[:, 2].astype(np.int64))
    harmony = find_harmony(shipped_parameters(), beats, weights)

    downbeats = np.flatnonzero(beats.strengths == DOWNBEAT)
    starts = beats.edges[downbeats]
    tempos = np.searchsorted(tempo_quarters, starts, "right") - 1
    starts_s = tempo_times_s[tempos] + (starts - tempo_quarters[tempos]) * quarter_lengths_s[tempos]
    # Signatures only choose between two names of one key: DAWs write C major whatever the music.
    signatures = (message for message in song.messages if message.startswith(KEY_SIGNATURE))
    key = Key.of_state(harmony.key, (int.from_bytes(message[2:3], signed=True) for message in signatures))
    bars = _named_bars(harmony, key, downbeats.tolist(), starts_s.tolist())
    return Chart(str(key), round(harmony.key_probability, 3), bars, warnings)


def _named_bars(harmony: Harmony, home: Key, downbeats: list[int], starts_s: list[float]) -> list[Bar]:
    chords, local_keys = harmony.chords.tolist(), harmony.local_keys.tolist()
    bars = []
    for index, (start, stop) in enumerate(pairwise([*downbeats, len(chords)])):
        key = home.neighbour(Counter(local_keys[start:stop]).most_common(1)[0][0])
        names = [None if chord == NO_CHORD else key.chord_name(chord) for chord in chords[start:stop]]
        longest = max(filter(None, names), key=Counter(names).__getitem__, default=None)
        bars.append(Bar(index + 1, round(starts_s[index], 3), str(key), longest, names))
    return bars

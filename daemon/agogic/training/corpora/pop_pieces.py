"""POP909 songs as pieces: all tracks on one keyboard, with beats and bars from the beat files."""

from pathlib import Path

import numpy as np

from agogic.midi.metre import COMMON_TIME, Meter
from agogic.training.corpora.piece import Performance, Piece, Values, quantized_piece
from agogic.training.corpora.pop909 import read_song

_DIVISION = 24  # fine enough to leave the arrangers' grace notes and rolled chords where they are
_EXTRA_BEATS = 400  # the beat files may start after the first note and end before the last


def read_pop_piece(folder: Path) -> list[Piece]:
    song = read_song(folder)
    quarter_s = float(np.median(np.diff(song.beats_s)))
    outside_s = _EXTRA_BEATS * quarter_s
    beats_s = np.concatenate([song.beats_s[:1] - outside_s, song.beats_s, song.beats_s[-1:] + outside_s])
    beats = np.concatenate(
        [[-_EXTRA_BEATS], np.arange(len(song.beats_s)), [len(song.beats_s) - 1 + _EXTRA_BEATS]]
    )
    downbeats = np.flatnonzero(song.is_downbeat)
    first_downbeat = int(downbeats[0]) if len(downbeats) else 0
    first_note = float(np.interp(song.onsets_s[0], beats_s, beats))
    origin = first_downbeat + 4 * min(np.floor((first_note - first_downbeat) / 4), 0) - 4

    def in_quarters(times_s: Values) -> Values:
        return np.asarray(np.interp(times_s, beats_s, beats) - origin)

    meters = [(0.0, COMMON_TIME)]
    for start, length in zip(downbeats.tolist(), np.diff(downbeats).tolist(), strict=False):
        if length != meters[-1][1].numerator:
            meters.append((float(start - origin), Meter(length, 4)))
    onsets, ends = in_quarters(song.onsets_s), in_quarters(song.ends_s)
    sustain = np.column_stack([in_quarters(song.sustain_times_s) * quarter_s, song.sustain_values])
    onsets_s, lengths_s = onsets * quarter_s, (ends - onsets) * quarter_s
    played = Performance(onsets_s, lengths_s, song.velocities.astype(float), np.vstack([(0, 0), sustain]))
    places = np.round(onsets * _DIVISION) / _DIVISION
    pitch = song.pitches.astype(float)
    return [quantized_piece(song.name, "sequenced", places, ends - onsets, pitch, meters, quarter_s, played)]

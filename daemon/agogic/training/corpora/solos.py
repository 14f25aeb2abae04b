"""Reads solos of the Weimar Jazz Database: NAME.mid has loudness as velocity, NAME.csv each note's place."""

from pathlib import Path

import numpy as np

from agogic.errors import InputError
from agogic.midi.metre import Meter
from agogic.midi.song import read_song
from agogic.training.corpora.piece import Performance, Piece
from agogic.training.corpora.tables import read_table

SOLO_COLUMNS = ("bar", "beat", "tatum", "division", "period", "beatdur", "onset", "duration", "pitch")
_FINEST_DIVISION = 960
_FEWEST_NOTES = 16


def read_solo(table: Path) -> list[Piece]:
    """Nothing for a solo whose two files disagree, whose metre changes, or whose loudness is missing."""
    rows = read_table(table, SOLO_COLUMNS, "the Weimar Jazz Database")
    if len(rows) < _FEWEST_NOTES:
        return []
    try:
        values = np.array([[row[name] for name in SOLO_COLUMNS] for row in rows], float)
    except ValueError as error:
        raise InputError(f"{table}: {error}; use the file as it is published") from error
    bar, beat, tatum, division, period, beat_s, onset_s, length_s, pitch = values.T
    if not np.isfinite(values).all() or min(each.min() for each in (division, period, beat_s, length_s)) <= 0:
        return []
    notes = read_song(table.with_suffix(".mid")).notes()
    velocity = np.array([note.velocity for note in notes], float)
    quarters = (bar - bar[0]) * period + beat - 1 + (tatum - 1) / division
    quarters = np.round(quarters * _FINEST_DIVISION) / _FINEST_DIVISION
    agree = [note.pitch for note in notes] == pitch.tolist()
    if not agree or velocity.std() < 1 or np.ptp(period) or np.diff(quarters).min() <= 0:
        return []
    # Transcribers round a note up to the next eighth.
    lengths = np.minimum(np.ceil(2 * length_s / beat_s) / 2, np.diff(quarters, append=np.inf))
    played = Performance(onset_s, length_s, velocity, np.zeros((1, 2)))
    meters = [(0.0, Meter(int(period[0]), 4))]
    return [Piece(table.stem, "line", quarters, lengths, pitch, meters, float(np.median(beat_s)), [played])]

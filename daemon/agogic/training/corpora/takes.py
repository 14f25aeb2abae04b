"""Reads takes: MIDI with no score. One that follows its file's beat gets a score by snapping to a grid."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from agogic.errors import InputError
from agogic.midi.messages import DRUM_CHANNEL
from agogic.midi.metre import BeatGrid
from agogic.midi.song import Note, read_song
from agogic.training.corpora.free_playing import guess_piece
from agogic.training.corpora.piece import Performance, Piece, Source, Values, quantized_piece

# The rim and edge notes of Roland kits, as General MIDI names them.
_GENERAL_MIDI = {22: 42, 26: 46, 58: 43}
_LEAD_IN_BARS = 1  # room to play the first note early
_HIGHEST_KIT_KEY, _LONGEST_STROKE_S = 59, 0.13
_FEWEST_NOTES, _FEWEST_ONSETS = 8, 16
_ONE_ONSET_QUARTERS = 0.06
_LEAST_VELOCITY_SPREAD = 2.0
_LEAST_DRUM_FIT, _LEAST_KEYS_FIT = 0.1, 0.3  # keys that fit worse are better read as free playing
# No player puts most notes within a millisecond of this grid, which holds every common one.
_FINEST_DIVISION, _EXACT_S = 24, 0.001
_LEAST_SWING_QUARTERS = 0.015


class UnusableTakeError(InputError):
    """A sound MIDI file that has nothing to teach."""


def read_take(path: Path, name: str, drums: bool | None = None, vetted: bool = False) -> list[Piece]:
    """The take on the grid that fits it, then as it might also have been written.

    drums: None decides by the notes. vetted: it is from a published corpus, so it was played to the
    click, and its first reading is the nearest sixteenths, as published figures have it.
    """
    song = read_song(path)
    notes, drums = _one_instrument(path, song.notes(), drums)
    grid = song.grid
    if len(notes) < _FEWEST_NOTES:
        raise UnusableTakeError(f"{path} has only {len(notes)} notes; record a longer take")
    if grid is None:
        raise UnusableTakeError(f"{path} counts SMPTE frames, so it has no grid; export it in bars and beats")
    onset_s, end_s, pitch, velocity, _, _ = np.array(notes, float).T
    if drums:
        pitch = np.array([_GENERAL_MIDI.get(int(key), key) for key in pitch], float)
    if velocity.std() < _LEAST_VELOCITY_SPREAD:
        raise UnusableTakeError(f"{path} has flat velocity; record it on a touch-sensitive instrument")

    sustain = np.vstack([(0, 0), song.sustain()])
    if not vetted and not _follows_click(path, onset_s, grid, drums):
        return [guess_piece(name, pitch, Performance(onset_s, end_s - onset_s, velocity, sustain))]

    lead_in = _LEAD_IN_BARS * grid.meters[0].bar_quarters
    played, ends = _in_quarters(onset_s, grid) + lead_in, _in_quarters(end_s, grid) + lead_in
    quarter_s = float((end_s.max() - onset_s[0]) / max(ends.max() - played[0], 1e-9))
    sustain[1:, 0] = (_in_quarters(sustain[1:, 0], grid) + lead_in) * quarter_s
    performance = Performance(played * quarter_s, (ends - played) * quarter_s, velocity, sustain)
    meters = [
        (start + lead_in if start else 0.0, meter)
        for start, meter in zip(grid.meter_quarters, grid.meters, strict=True)
    ]
    source: Source = "drums" if drums else "keys"

    def snapped(division: int) -> Values:
        # A steady lag, such as an interface's latency, must not push notes on to the next step.
        lag_steps = 0.0 if vetted else np.angle(_mean_phase(played, division)) / (2 * np.pi)
        return np.round(played * division - lag_steps) / division

    fits = {division: abs(_mean_phase(played, division)) for division in (3, 4, 6)}
    readings = [snapped(4)]
    if max(fits[3], fits[6]) > fits[4] + 0.1:
        readings.insert(1 if vetted else 0, snapped(3 if fits[3] > fits[6] else 6))
    elif drums and (swung := _with_swing(played, readings[0])) is not None:
        readings.append(swung)
    pieces = [
        quantized_piece(name, source, each, ends - played, pitch, meters, quarter_s, performance)
        for each in readings
    ]
    return [replace(piece, variant=index > 0) for index, piece in enumerate(pieces)]


def _one_instrument(path: Path, notes: list[Note], drums: bool | None) -> tuple[list[Note], bool]:
    """The notes of the instrument asked for, without a recorded click or band, and whether they are drums."""
    kit = [note for note in notes if note.channel == DRUM_CHANNEL - 1]
    others = [note for note in notes if note.channel != DRUM_CHANNEL - 1]
    # A DAW exports a drum track on any channel. There it shows as short notes on the kit's keys.
    could_be_kit = sum(note.pitch <= _HIGHEST_KIT_KEY for note in others) > 0.9 * len(others)
    is_kit = could_be_kit and np.median([note.end_s - note.onset_s for note in others]) < _LONGEST_STROKE_S
    if drums is None:
        drums = bool(is_kit or len(kit) > len(others))
    if drums and others and not kit and not could_be_kit:
        raise UnusableTakeError(
            f"{path} is keyboard playing; use a keyboard model, or put drums on channel {DRUM_CHANNEL}"
        )
    if not drums and (is_kit or (kit and not others)):
        raise UnusableTakeError(f"{path} is drums, not keyboard playing; use a drums model")
    return (kit if drums and kit else others), drums


def _in_quarters(times_s: Values, grid: BeatGrid) -> Values:
    tempo = np.maximum(np.searchsorted(grid.tempo_times_s, times_s, side="right") - 1, 0)
    since_s, quarters, quarter_s = np.array(
        [grid.tempo_times_s, grid.tempo_quarters, grid.quarter_lengths_s]
    )[:, tempo]
    return np.asarray(quarters + (times_s - since_s) / quarter_s)


def _follows_click(path: Path, onset_s: Values, grid: BeatGrid, drums: bool) -> bool:
    """Refuses what is too short or quantized, and drums that follow no click."""
    quarters = _in_quarters(onset_s, grid)
    quarter_s = float(np.ptp(onset_s) / max(np.ptp(quarters), 1e-9))
    onsets = 1 + np.sum(np.diff(quarters) > _ONE_ONSET_QUARTERS)
    if onsets < _FEWEST_ONSETS:
        raise UnusableTakeError(f"{path} has only {onsets} notes or chords; record a longer take")
    steps = quarters * _FINEST_DIVISION
    if np.mean(np.abs(steps - np.round(steps)) / _FINEST_DIVISION * quarter_s < _EXACT_S) > 0.8:
        raise UnusableTakeError(f"{path} is already quantized; export it as it was played")
    # Notes that fall anywhere still fit a grid by about one over the root of their number.
    fit = max(abs(_mean_phase(quarters, division)) for division in (1, 2, 3, 4, 6))
    follows = fit >= (_LEAST_DRUM_FIT if drums else _LEAST_KEYS_FIT) + 2 / np.sqrt(onsets)
    if drums and not follows:
        raise UnusableTakeError(f"{path} is off the grid of its own tempo; record it to the DAW's click")
    return bool(follows)


def _mean_phase(quarters: Values, division: int) -> complex:
    """Of size 1 if every note is on the grid, and about 0 if they fall anywhere. Its angle is their lag."""
    return complex(np.mean(np.exp(2j * np.pi * division * quarters)))


def _with_swing(quarters: Values, sixteenths: Values) -> Values | None:
    """The sixteenths with the take's own swing written in, which teaches a model not to add it twice."""
    steps = sixteenths * 4
    lags, place = quarters - steps / 4, steps.astype(int) % 4
    usual = np.array(
        [np.median(lags[place == each]) if np.sum(place == each) > 8 else np.nan for each in range(4)]
    )
    swing = np.nan_to_num(usual - usual[0])
    return np.asarray(steps / 4 + swing[place]) if np.abs(swing).max() > _LEAST_SWING_QUARTERS else None

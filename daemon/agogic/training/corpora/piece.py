"""Scores with their performances: what every corpus is read into."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agogic.midi.metre import COMMON_TIME, BeatGrid, Meter
from agogic.predictive.manifest import Instrument
from agogic.training.corpora.provenance import Provenance

Values: TypeAlias = NDArray[np.float64]
# aligned: piano, matched to a score. free: piano, with a guessed score. keys, drums: played to a click.
# sequenced: onsets are on the grid. line: a soloist, transcribed.
Source: TypeAlias = Literal["aligned", "free", "keys", "drums", "sequenced", "line"]


@dataclass(frozen=True)
class Performance:
    """One value for each note of the score; NaN where it was not played."""

    onset_s: Values
    length_s: Values
    velocity: Values
    sustain: Values  # rows of (seconds, controller value), starting with (0, 0)


@dataclass(frozen=True)
class Notation:
    """What the printed score adds to the notes. Each field has an entry or a row for every note."""

    ids: tuple[str, ...]  # in the MusicXML
    marks: Values  # the fields of `Marks`
    # As a notation program exports the score to MIDI, if there is such a file.
    exported_velocity: Values | None = None
    exported_lengths: Values | None = None  # in quarters


@dataclass(frozen=True)
class Piece:
    """A score in order of onset and pitch. Positions and lengths are in quarters."""

    name: str
    source: Source
    quarters: Values
    lengths: Values
    pitch: Values
    meters: list[tuple[float, Meter]]  # none where the metre is unknown
    quarter_s: float  # the performances' median tempo
    performances: list[Performance]
    # Another reading of a piece in the same corpus (other repeats, another grid): trained on, never scored.
    variant: bool = False
    provenance: Provenance | None = None  # where only the piece's own files can tell it
    notation: Notation | None = None

    @property
    def instrument(self) -> Instrument:
        return self.source if self.source in ("drums", "line") else "keyboard"

    @property
    def onset_s(self) -> Values:
        return self.quarters * self.quarter_s

    @property
    def length_s(self) -> Values:
        return self.lengths * self.quarter_s

    @cached_property
    def grid(self) -> BeatGrid:
        starts, meters = zip(*self.meters or [(0.0, COMMON_TIME)], strict=True)
        return BeatGrid([0.0], [0.0], [self.quarter_s], starts, meters)


def release_before_restrike(quarters: Values, lengths: Values, pitch: Values) -> Values:
    """The lengths, cut where a key is struck again, as a DAW would hold them."""
    order = np.lexsort((quarters, pitch))
    room = np.where(np.diff(pitch[order]) == 0, np.diff(quarters[order]), np.inf)
    cut = lengths.copy()
    cut[order[:-1]] = np.minimum(lengths[order[:-1]], room)
    return cut


def quantized_piece(
    name: str,
    source: Source,
    quarters: Values,
    played_lengths: Values,
    pitch: Values,
    meters: list[tuple[float, Meter]],
    quarter_s: float,
    played: Performance,
) -> Piece:
    """From one performance and its notes' places. Of strokes that share a place, the loudest counts."""
    order = np.lexsort((-played.velocity, pitch, quarters))
    kept = order[np.append(True, (np.diff(quarters[order]) != 0) | (np.diff(pitch[order]) != 0))]
    quarters, pitch = quarters[kept], pitch[kept]
    # Players hold a note for less than its written length, so the sixteenths are rounded up.
    written = np.maximum(np.ceil(played_lengths[kept] * 4 - 0.25), 1) / 4
    if source == "drums":
        written[:] = 1 / 16
    performance = Performance(
        played.onset_s[kept], played.length_s[kept], played.velocity[kept], played.sustain
    )
    lengths = release_before_restrike(quarters, written, pitch)
    return Piece(name, source, quarters, lengths, pitch, meters, quarter_s, [performance])

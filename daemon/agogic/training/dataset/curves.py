"""The expressive curves of a performance: what models learn, and what they are scored on."""

import math
from functools import cached_property

import numpy as np

from agogic.midi.messages import PEDAL_DOWN
from agogic.predictive import targets as target
from agogic.training.corpora.piece import Performance, Piece, Values
from agogic.training.dataset.coarsening import less_group_means

_TREND_S = 4.0  # tempo is taken against its own trend over this long on either side
_BEFORE_RELEASE_S = 0.06  # a note that the pedal held ends about as the pedal rises
_WIDEST_SPREAD_S = 0.06  # beyond this a chord is rolled, which a MIDI stream does not mark


class Curves:
    """Each curve has the same length for every performance of a piece, with NaN where it is unknown."""

    def __init__(self, piece: Piece, played: Performance) -> None:
        self._piece, self._played = piece, played
        self._grid, self._chord = np.unique(piece.onset_s, return_inverse=True)
        self._known = ~np.isnan(played.onset_s)
        heard = self._chord[self._known]
        self._size = np.bincount(heard, minlength=len(self._grid))
        total = np.bincount(heard, played.onset_s[self._known], minlength=len(self._grid))
        self._chord_s = np.where(self._size > 0, total / np.maximum(self._size, 1), np.nan)

    @property
    def velocity(self) -> Values:
        return self._played.velocity

    @property
    def shaping(self) -> Values:
        """What is left of velocity once "higher is louder" is taken out."""
        pitch = self._piece.pitch - 64
        powers = np.vander(pitch, 3)
        fit = np.linalg.lstsq(powers[self._known], self.velocity[self._known])[0]
        return np.asarray(self.velocity - powers @ fit)

    @property
    def accent(self) -> Values:
        """What is left of velocity once each drum's mean is taken out."""
        return less_group_means(self.velocity, self._piece.pitch)

    @property
    def tempo(self) -> Values:
        steps = target.tempo_steps(self._grid.tolist())
        return np.clip(np.log2(self._against_trend(np.array(steps[:-1]), np.array(steps[1:]))), -1, 1)

    @property
    def timing(self) -> Values:
        """Seconds from the chord's mean onset."""
        offset = self._played.onset_s - self._chord_s[self._chord]
        return np.clip(
            np.where(self._size[self._chord] > 1, offset, np.nan), -_WIDEST_SPREAD_S, _WIDEST_SPREAD_S
        )

    @property
    def placement(self) -> Values:
        """Seconds from the grid, for a take played to a click."""
        return self._played.onset_s - self._piece.onset_s

    @property
    def articulation(self) -> Values:
        onset, length = self._piece.onset_s, self._piece.length_s
        local = self._stretch(onset - 0.5, onset + length + 0.5)
        octaves = np.clip(np.log2(np.maximum(self._played.length_s, 1e-3) / (length * local)), -3, 2)
        if self._piece.source == "free":  # a transcription's notes ring on for as long as the pedal is down
            ends_s = np.maximum(self._played.onset_s + self._played.length_s - _BEFORE_RELEASE_S, 0)
            times_s, depths = self._played.sustain.T
            octaves[depths[np.searchsorted(times_s, ends_s, side="right") - 1] >= PEDAL_DOWN] = np.nan
        return octaves

    @property
    def pedal(self) -> Values:
        """The controller's value half-way between each chord and the next."""
        return np.asarray(self._played.sustain[self._pedal_rows, 1])

    def targets(self) -> Values:
        """A row a note and a column for each of `TARGETS`, NaN where this kind of corpus cannot tell."""
        source = self._piece.source
        table = np.full((len(self._chord), len(target.TARGETS)), np.nan)
        # A drum's level is its place in the mix, which is the writer's to set.
        change = self.accent if source == "drums" else self.velocity - np.nanmean(self.velocity)
        table[:, target.VELOCITY] = change / max(float(np.nanstd(self.velocity)), 1.0)
        if source == "line":  # a jazz soloist's swing and lag would be wrong in most other music
            return table
        if source == "drums":
            table[:, target.TIMING] = self.placement
            return table
        if source != "sequenced":
            table[:, target.TIMING] = self.timing
        if source in ("aligned", "free"):
            gaps = np.diff(self._grid)
            added = (self._against_trend(self._grid[:-1], self._grid[1:]) - 1) * gaps
            tempo = np.log2(np.clip(1 + added / np.maximum(gaps, target.TEMPO_STEP_S), 0.5, 2))
            table[:, target.TEMPO] = np.append(np.nan, tempo)[self._chord]
        table[:, target.ARTICULATION] = self.articulation
        # A take with no pedal was more likely recorded without one than played dry.
        if source == "aligned" or self.pedal.any():
            table[:, target.PEDAL] = np.append(self.pedal / 127, np.nan)[self._chord]
            table[:, target.LIFT] = np.concatenate([[np.nan], self._lifts(), [np.nan]])[self._chord]
        return table

    def _lifts(self) -> Values:
        ups = np.cumsum(self._played.sustain[:, 1] < PEDAL_DOWN)[self._pedal_rows]
        down = self.pedal >= PEDAL_DOWN
        return np.where(down[:-1] & down[1:], np.diff(ups) > 0, np.nan)

    @cached_property
    def _pedal_rows(self) -> np.ndarray[tuple[int], np.dtype[np.intp]]:
        between = self._when((self._grid[:-1] + self._grid[1:]) / 2)
        return np.maximum(np.searchsorted(self._played.sustain[:, 0], between, side="right") - 1, 0)

    def _when(self, score_s: Values) -> Values:
        heard = self._size > 0
        return np.asarray(np.interp(score_s, self._grid[heard], self._chord_s[heard]))

    def _stretch(self, start: Values, end: Values) -> Values:
        start, end = np.clip((start, end), self._grid[0], self._grid[-1])
        return np.asarray(np.clip((self._when(end) - self._when(start)) / (end - start), 0.1, 10))

    def _against_trend(self, start: Values, end: Values) -> Values:
        return self._stretch(start, end) / self._stretch(start - _TREND_S, end + _TREND_S)


def correlation(first: Values, second: Values) -> float:
    """Pearson's r over the values that both have; 0 where either is flat."""
    both = ~np.isnan(first) & ~np.isnan(second)
    if (count := np.count_nonzero(both)) < 8:
        return 0.0
    first, second = (each - each.mean() for each in (first[both], second[both]))
    spreads = [math.sqrt(each @ each / count) for each in (first, second)]
    return 0.0 if min(spreads) < 1e-7 else float(first @ second / count / math.prod(spreads))

"""Turns pieces into basis functions and targets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agogic.basis.chords import ChordGrouper
from agogic.basis.family import Features, Indices
from agogic.basis.registry import Basis
from agogic.basis.score import NO_PLACE, Score
from agogic.midi.metre import place_in_bar
from agogic.midi.outline import Outline
from agogic.predictive.targets import ARTICULATION, PER_CHORD, TEMPO
from agogic.training.corpora.piece import Piece, Values
from agogic.training.dataset.augmentation import PLAYED_LENGTHS, Augmentation
from agogic.training.dataset.curves import Curves
from agogic.training.dataset.writing import harmonise, write_part

# The share of a model's error that all performances of a piece have in common, which is why
# ten performances of one piece count for less than ten pieces.
_SHARED_ERROR = 0.4


@dataclass(frozen=True)
class Example:
    features: Features  # (notes, functions)
    bounds: Indices  # of the chords
    onset_s: Values
    targets: Values  # (notes, targets): the mean over performances, 0 where unknown
    weights: Values  # (notes, targets): how many independent observations that mean is worth


class LabelledPiece:
    """A piece with the targets of its performances, which every example made from it shares."""

    def __init__(self, piece: Piece) -> None:
        self.piece = piece
        self._places, self._chord, sizes = np.unique(piece.quarters, return_inverse=True, return_counts=True)
        # (performances, notes, targets)
        self.observed = np.stack([Curves(piece, each).targets() for each in piece.performances]).astype(
            np.float32
        )
        counts = np.sum(~np.isnan(self.observed), axis=0)
        self._means = np.nansum(self.observed, axis=0) / np.maximum(counts, 1)
        self._weights = counts / (1 + _SHARED_ERROR * (np.maximum(counts, 1) - 1))
        self._weights[:, PER_CHORD] /= sizes[self._chord, None]

    def example(self, basis: Basis, how: Augmentation, rng: np.random.Generator | None = None) -> Example:
        """Without jitter, the example's rows are the piece's notes in their order."""
        piece, targets, weights = self.piece, self._means.copy(), self._weights.copy()
        played = np.where(weights > 0, targets, np.nan) if rng else None
        rng = rng or np.random.default_rng(0)
        part = write_part(piece, how, played, rng)
        targets -= part.said
        if how.lengths == "played" and piece.source in PLAYED_LENGTHS:
            weights[:, ARTICULATION] = 0

        rows: Indices = np.arange(len(piece.pitch))
        pitch, onset_s, end_s = piece.pitch, part.onset_s, part.onset_s + part.length_s
        if how.harmonised:
            joined, added_pitch, added_end_s = harmonise(pitch, end_s, rng)
            rows, pitch = np.append(rows, joined), np.append(pitch, added_pitch)
            end_s = np.append(end_s, added_end_s)
            weights /= np.bincount(rows)[:, None]
        moved_s = rng.normal(0, how.jitter_s, len(rows))
        onset_s, end_s = onset_s[rows] + moved_s, end_s + moved_s
        order = np.argsort(onset_s, kind="stable")
        rows, pitch = rows[order], np.clip(pitch[order] + how.transposition, 0, 127)
        chord_onset_s = np.array(list(map(ChordGrouper().add, onset_s[order].tolist())))
        times_s, first_rows, chord = np.unique(chord_onset_s, return_index=True, return_inverse=True)
        score = Score()
        score.extend(
            np.column_stack([chord_onset_s, pitch, end_s[order], part.velocity[rows], part.marks[rows]])
        )
        written_chords = self._chord[rows][first_rows]
        metre = self._metre(np.unique(part.quarters), how)[written_chords]
        contexts = np.column_stack([times_s + how.look_ahead_s, metre])
        if how.whole:
            outline = Outline(onset_s[order], end_s[order])
            contexts = np.column_stack([contexts, list(map(outline.ahead, times_s.tolist()))])
        features, bounds = score.describe(basis, contexts)

        weights = weights[rows]
        weights[np.append(False, np.diff(written_chords) == 0)[chord], TEMPO] = 0  # split off by jitter
        return Example(features, bounds, chord_onset_s, targets[rows], weights)

    def _metre(self, places: Values, how: Augmentation) -> Values:
        if how.metre_hidden or not self.piece.meters:
            return np.tile(NO_PLACE, (len(places), 1))
        if how.wrong_meter:
            return np.array([place_in_bar(quarters, how.wrong_meter) for quarters in places.tolist()])
        return self._in_bars(places) if how.swing else self._plain_metre

    @cached_property
    def _plain_metre(self) -> Values:
        return self._in_bars(self._places)

    def _in_bars(self, places: Values) -> Values:
        times_s = (places * self.piece.quarter_s).tolist()
        return np.array([self.piece.grid.place(time_s, time_s) for time_s in times_s])

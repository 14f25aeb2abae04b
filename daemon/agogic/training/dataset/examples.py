"""Turns pieces into basis functions and targets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agogic.basis.chords import ChordGrouper
from agogic.basis.family import Features, Indices
from agogic.basis.registry import Basis
from agogic.basis.score import FLAT_VELOCITY, NO_PLACE, Score
from agogic.midi.metre import place_in_bar
from agogic.predictive.targets import ARTICULATION, PER_CHORD, TEMPO, VELOCITY
from agogic.training.corpora.piece import Piece, Values, release_before_restrike
from agogic.training.dataset.augmentation import Augmentation
from agogic.training.dataset.curves import Curves
from agogic.training.dataset.writing import harmonise, write_dynamics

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
        piece = self.piece
        places = _swung(self._places, *how.swing) if how.swing else self._places
        onset_s = places[self._chord] * piece.quarter_s * how.slowdown
        written_s = piece.length_s * how.slowdown
        targets, weights = self._means.copy(), self._weights.copy()
        if how.lengths_as_played:
            played_s = np.maximum(piece.performances[0].length_s, 0.01) * how.slowdown
            written_s = release_before_restrike(onset_s, played_s, piece.pitch)
            weights[:, ARTICULATION] = 0
        length_s = np.maximum(written_s * how.gate - how.release_gap_s, written_s / 2)
        # A gate is not staccato: the note should come out as long as it would have without one.
        targets[:, ARTICULATION] += np.log2(written_s / length_s)

        velocity, said = np.full(len(onset_s), float(FLAT_VELOCITY)), np.zeros(len(onset_s))
        if rng:
            velocity, said = write_dynamics(piece, targets[:, VELOCITY], how, rng)
        rng = rng or np.random.default_rng(0)
        targets[:, VELOCITY] -= said

        rows: Indices = np.arange(len(onset_s))
        pitch, end_s = piece.pitch, onset_s + length_s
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
        score.extend(np.column_stack([chord_onset_s, pitch, end_s[order], velocity[rows]]))
        written_chords = self._chord[rows][first_rows]
        contexts = np.column_stack([times_s + how.look_ahead_s, self._metre(places, how)[written_chords]])
        features, bounds = score.describe(basis, contexts)

        weights = weights[rows]
        weights[np.append(False, np.diff(written_chords) == 0)[chord], TEMPO] = 0  # split off by jitter
        return Example(features, bounds, chord_onset_s, targets[rows], weights)

    def _metre(self, places: Values, how: Augmentation) -> Values:
        if how.metre_hidden:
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


def _swung(quarters: Values, pair: float, share: float) -> Values:
    pairs, phase = np.divmod(quarters, pair)
    return np.asarray(pair * (pairs + np.interp(phase / pair, (0, 0.5, 1), (0, share, 1))))

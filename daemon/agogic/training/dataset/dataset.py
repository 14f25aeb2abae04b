"""The training set as every kind of model sees it: labelled pieces, held-out folds and standardisation."""

import re
from collections.abc import Sequence

import numpy as np

from agogic.basis.family import Indices
from agogic.basis.registry import FAMILIES_OF, Basis
from agogic.errors import InputError, suggest
from agogic.predictive.targets import TARGETS
from agogic.training.corpora.piece import Piece
from agogic.training.corpora.reading import Corpus
from agogic.training.dataset.augmentation import Augmentation
from agogic.training.dataset.examples import Example, LabelledPiece

_FOLDS = 16
_FEWEST_OBSERVATIONS = 50
_LEAST_FEATURE_SCALE = 0.2  # so that a rare indicator is not blown up
_REPEAT_SUFFIX = re.compile(r"_(no|extra)_\w*(repeat|trio)\w*$")


class Dataset:
    """Mode m never trains on fold m. Those pieces then give honest residuals for the noise model."""

    def __init__(self, corpus: Corpus, seed: int, without: Sequence[str] = ()) -> None:
        self.seed, self._corpus, pieces = seed, corpus, corpus.pieces
        self.is_sample = bool(corpus.takes)
        self.instrument = pieces[0].instrument
        families = FAMILIES_OF[self.instrument]
        for name in without:
            if name not in families:
                raise InputError(
                    f"there is no family of basis functions called {name!r}; {suggest(name, families)}"
                )
        # Weights that nothing has trained would only add noise when such input came.
        unseen = {
            "markings": not any(map(_is_marked, pieces)),
            "metrical": not any(each.meters for each in pieces),
        }
        self.basis = Basis(name for name in families if name not in without and not unseen.get(name))
        if not self.basis.size:
            raise InputError("no basis functions are left; leave out fewer families")
        self.pieces = [LabelledPiece(piece) for piece in pieces]
        works = [_REPEAT_SUFFIX.sub("", piece.name) for piece in pieces]
        shuffled = np.random.default_rng(seed).permutation(sorted(set(works))).tolist()
        # With so few works that none can be spared, the noise is fitted to what was trained on.
        self.holds_out = len(shuffled) >= _FOLDS
        self._fold_of = {
            work: index % _FOLDS if self.holds_out else -1 for index, work in enumerate(shuffled)
        }
        self.folds = np.array([self._fold_of[work] for work in works])

        count, total, squares = np.zeros((3, len(TARGETS)))
        for labelled in self.pieces:
            count += np.sum(~np.isnan(labelled.observed), axis=(0, 1))
            total += np.nansum(labelled.observed, axis=(0, 1), dtype=float)
            squares += np.nansum(labelled.observed**2, axis=(0, 1), dtype=float)
        centre = total / np.maximum(count, 1)
        scale = np.sqrt(np.maximum(squares / np.maximum(count, 1) - centre**2, 0))
        self.columns = np.flatnonzero((count >= _FEWEST_OBSERVATIONS) & (scale > 1e-4))
        if not len(self.columns):
            raise InputError("there is too little playing here to learn from; give a few minutes at least")
        self.targets = [TARGETS[column] for column in self.columns]
        self.centre, self.scale = centre[self.columns], scale[self.columns]

        rng = np.random.default_rng([seed, 1])
        # A copy, since a slice would keep the other rows in memory too.
        rows = np.concatenate([self.example(labelled, rng).features[::7].copy() for labelled in self.pieces])
        self.feature_centre = rows.mean(axis=0, dtype=float).astype(np.float32)
        self.feature_scale = np.maximum(rows.std(axis=0, dtype=float), _LEAST_FEATURE_SCALE).astype(
            np.float32
        )

    def example(self, labelled: LabelledPiece, rng: np.random.Generator | None = None) -> Example:
        """With only the learned targets, standardised. With `rng`, augmented at random."""
        how = Augmentation.random(labelled.piece, self.basis.families, rng) if rng else Augmentation()
        example = labelled.example(self.basis, how, rng)
        targets = (example.targets[:, self.columns] - self.centre) / self.scale
        return Example(
            example.features, example.bounds, example.onset_s, targets, example.weights[:, self.columns]
        )

    def for_epoch(self, rng: np.random.Generator) -> tuple[list[LabelledPiece], Indices]:
        """Pieces and their folds: all of them or, of a large folder of takes, a new sample."""
        if not self.is_sample:
            return self.pieces, self.folds
        whole, drawn = self._corpus.whole, self._corpus.draw(rng)
        drawn = [piece for piece in drawn if piece.instrument == self.instrument]
        folds = [self._fold_of.get(_REPEAT_SUFFIX.sub("", piece.name), -1) for piece in drawn]
        return [*self.pieces[:whole], *map(LabelledPiece, drawn)], np.append(self.folds[:whole], folds)

    def trained_on(self, mode: int) -> list[LabelledPiece]:
        return [labelled for labelled, fold in zip(self.pieces, self.folds, strict=True) if fold != mode]

    def held_out(self, mode: int) -> list[LabelledPiece]:
        labelled_pieces = zip(self.pieces, self.folds, strict=True)
        return [labelled for labelled, fold in labelled_pieces if fold == mode or not self.holds_out]


def _is_marked(piece: Piece) -> bool:
    return piece.notation is not None and not np.isnan(piece.notation.marks).all()

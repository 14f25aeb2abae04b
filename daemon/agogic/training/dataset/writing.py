"""What a writer puts into a part besides its notes, and how much of the targets that already says."""

import numpy as np

from agogic.basis.family import Indices
from agogic.basis.score import FLAT_VELOCITY
from agogic.training.corpora.piece import Piece, Values
from agogic.training.dataset.augmentation import Augmentation
from agogic.training.dataset.coarsening import coarsen, less_group_means

_USUAL_SPREAD = 16.0  # velocity steps: a pianist's standard deviation, and one dynamic mark
_CHORD_STEPS = (3, 4, 5, 7, 8, 9, 12)  # semitones from one note of a section's chord to the next below


def write_dynamics(
    piece: Piece, played: Values, how: Augmentation, rng: np.random.Generator
) -> tuple[Values, Values]:
    """Each note's written velocity, and the part of `played`, the velocity target, that it stands for."""
    said = np.zeros(len(played))
    if how.dynamics == "coarsened":
        said = coarsen(played, piece.onset_s, _groups(piece, rng), rng)
    if piece.source == "drums":
        struck = piece.performances[0].velocity
        levels = _drum_levels(piece, struck, how.dynamics != "flat", rng)
        velocity = levels + struck.std() * rng.uniform(0.8, 1.3) * said
    else:
        velocity = FLAT_VELOCITY + _USUAL_SPREAD * np.exp(rng.uniform(-0.5, 0.4)) * said
    velocity += rng.normal(0, how.velocity_jitter, len(played))
    return np.clip(np.round(velocity), 1, 127), said


def _drum_levels(piece: Piece, struck: Values, marked: bool, rng: np.random.Generator) -> Values:
    """One level for the kit, or a mix that is the drummer's, or one that has little to do with it."""
    if not marked and rng.random() < 0.6:
        return np.full(len(struck), float(FLAT_VELOCITY))
    own = struck - less_group_means(struck, piece.pitch)
    return np.asarray(own + rng.normal(0, rng.choice((3, 20)), 128)[piece.pitch.astype(int)])


def _groups(piece: Piece, rng: np.random.Generator) -> Indices:
    """The notes that get dynamics of their own: each drum, each hand, the top line, or all together."""
    way = rng.random()
    if piece.source == "drums":
        return piece.pitch.astype(np.int64)
    if piece.source == "line" or way < 0.5:
        return np.zeros(len(piece.pitch), np.int64)
    upper = piece.pitch > np.quantile(piece.pitch, rng.uniform(0.35, 0.65))
    is_top = np.diff(piece.quarters, append=np.inf) > 0
    return np.asarray(upper & is_top if way < 0.7 else upper, np.int64)


def harmonise(pitch: Values, end_s: Values, rng: np.random.Generator) -> tuple[Indices, Values, Values]:
    """Chords to go below a line: for each added note, the line's note that it joins, its pitch and its end.

    They move with every note of the line, or are held under several.
    """
    joined = np.arange(0, len(pitch), rng.choice((1, 1, 2, 4, 8)))
    ends_s = end_s[np.append(joined[1:], len(pitch)) - 1]
    below = np.cumsum(rng.choice(_CHORD_STEPS, (rng.integers(1, 4), len(joined))), axis=0)
    return np.tile(joined, len(below)), (pitch[joined] - below).ravel(), np.tile(ends_s, len(below))

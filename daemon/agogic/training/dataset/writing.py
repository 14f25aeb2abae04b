"""What a writer puts into a part besides its notes, and how much of the targets that already says."""

from dataclasses import dataclass, replace

import numpy as np

from agogic.basis.family import Indices
from agogic.basis.score import FLAT_VELOCITY
from agogic.files.musicxml.dynamics import ACCENT
from agogic.files.musicxml.tempo import FERMATA_HOLD, RAMP_REACHES
from agogic.midi.marks import Marks
from agogic.midi.metre import BeatGrid
from agogic.predictive.targets import ARTICULATION, PEDAL, TARGETS, TEMPO, VELOCITY
from agogic.training.corpora.piece import Piece, Values, release_before_restrike
from agogic.training.dataset.augmentation import MARK_KINDS, PLAYED_LENGTHS, Augmentation
from agogic.training.dataset.coarsening import coarsen, less_group_means
from agogic.training.dataset.curves import Curves

_USUAL_SPREAD = 16.0  # velocity steps: a pianist's standard deviation, and one dynamic mark
# A notation program's steps of velocity are far wider than a pianist's. A model is asked to take back only
# this share of them before adding its own, since its gain then widens whatever it predicts.
_NOTATED_SHARE = 0.55
_CHORD_STEPS = (3, 4, 5, 7, 8, 9, 12)  # semitones from one note of a section's chord to the next below
_FAR_QUARTERS = 1e4


@dataclass(frozen=True)
class InputPart:
    """A piece as it reaches the daemon. Each array has an entry or a row for every note."""

    quarters: Values
    onset_s: Values
    length_s: Values
    velocity: Values
    marks: Values  # the fields of `Marks`
    grid: BeatGrid
    said: Values  # (notes, targets): the part of each target that is written already


def write_part(piece: Piece, how: Augmentation, played: Values | None, rng: np.random.Generator) -> InputPart:
    """`played` has the targets, NaN where unknown. Without it, nothing is taken from the performances."""
    said = np.zeros((len(piece.pitch), len(TARGETS)))
    marks = np.full((len(piece.pitch), len(Marks._fields)), np.nan)
    if piece.notation:
        shown = [Marks._fields.index(field) for kind in how.marks for field in MARK_KINDS[kind]]
        marks[:, shown] = piece.notation.marks[:, shown]
    velocity, said[:, VELOCITY] = _dynamics(piece, how, played, rng)

    quarters = _swung(piece.quarters, *how.swing) if how.swing else piece.quarters
    places, stretches = _tempo_map(piece, marks)
    lengths_s = stretches * piece.quarter_s * how.slowdown
    times_s = np.append(0, np.cumsum(np.diff(places) * lengths_s))
    onset_s = np.interp(quarters, places, times_s)
    if len(stretches) > 1:
        mapped = replace(piece.performances[0], onset_s=onset_s)
        said[:, TEMPO] = np.nan_to_num(Curves(piece, mapped).targets()[:, TEMPO])
    full_s = np.interp(quarters + piece.lengths, places, times_s) - onset_s
    written_s = release_before_restrike(onset_s, full_s * _held(piece, how, played, rng), piece.pitch)
    length_s = np.maximum(written_s * how.gate - how.release_gap_s, written_s / 2)
    # Neither a gate nor a staccato is shortened again: the note comes out as long as it would without them.
    said[:, ARTICULATION] = np.log2(length_s / full_s)
    grid = replace(
        piece.grid,
        tempo_times_s=times_s[:-1].tolist(),
        tempo_quarters=places[:-1].tolist(),
        quarter_lengths_s=lengths_s.tolist(),
    )
    return InputPart(quarters, onset_s, length_s, velocity, marks, grid, said)


def _dynamics(
    piece: Piece, how: Augmentation, played: Values | None, rng: np.random.Generator
) -> tuple[Values, Values]:
    """Each note's written velocity, and the part of the velocity target that it stands for."""
    said = np.zeros(len(piece.pitch))
    if how.dynamics == "coarsened" and played is not None:
        said = coarsen(np.nan_to_num(played[:, VELOCITY]), piece.onset_s, _groups(piece, rng), rng)
    if piece.notation and how.dynamics in ("exported", "marked"):
        velocity = piece.notation.exported_velocity
        if velocity is None or how.dynamics == "marked":
            marks = Marks(*np.nan_to_num(piece.notation.marks).T)
            steps = 0.5 + marks.dynamic + marks.hairpin * marks.hairpin_progress
            velocity = np.clip(FLAT_VELOCITY + _USUAL_SPREAD * steps + ACCENT * marks.accent, 10, 127)
        said = _NOTATED_SHARE * (velocity - velocity.mean()) / _USUAL_SPREAD
    elif piece.source == "drums" and played is not None:
        struck = piece.performances[0].velocity
        levels = _drum_levels(piece, struck, how.dynamics != "flat", rng)
        velocity = levels + struck.std() * rng.uniform(0.8, 1.3) * said
    else:
        velocity = FLAT_VELOCITY + _USUAL_SPREAD * np.exp(rng.uniform(-0.5, 0.4)) * said
    return np.clip(np.round(velocity + rng.normal(0, how.velocity_jitter, len(said))), 1, 127), said


def _held(piece: Piece, how: Augmentation, played: Values | None, rng: np.random.Generator) -> Values:
    """The share of its full length that each note is written to last."""
    if how.lengths == "played" and piece.source in PLAYED_LENGTHS:
        return np.maximum(piece.performances[0].length_s, 0.01) / piece.length_s
    if how.lengths == "played" and played is not None:
        return np.exp2(np.nan_to_num(played[:, ARTICULATION]))
    if how.lengths == "coarsened" and played is not None:
        # A note that is short only because the pedal holds it is not staccato.
        short = (played[:, ARTICULATION] < rng.uniform(-1.4, -0.7)) & ~(played[:, PEDAL] > 0.5)
        return np.where(short, rng.choice((0.5, 0.5, rng.uniform(0.25, 0.7))), 1.0)
    if piece.notation and how.lengths == "exported" and piece.notation.exported_lengths is not None:
        return piece.notation.exported_lengths / piece.lengths
    if piece.notation and how.lengths in ("exported", "marked"):
        return np.where(Marks(*piece.notation.marks.T).staccato > 0, 0.5, 1.0)
    return np.ones(len(piece.pitch))


def _tempo_map(piece: Piece, marks: Values) -> tuple[Values, Values]:
    """Places in quarters, and how much ritardandos and fermatas stretch the time from each to the next."""
    change, progress, fermata = (
        np.nan_to_num(marks[:, Marks._fields.index(name)])
        for name in ("tempo_change", "tempo_progress", "fermata")
    )
    if not change.any() and not fermata.any():
        return np.array([0, piece.quarters[-1] + _FAR_QUARTERS]), np.ones(1)
    places, first = np.unique(piece.quarters, return_index=True)
    reaches = np.array([RAMP_REACHES.get(each, 1.0) for each in change[first].tolist()])
    stretches = 1 / (1 + (reaches - 1) * progress[first])
    ends = (piece.quarters + piece.lengths)[fermata > 0]
    stretches[np.unique(np.searchsorted(places, ends - 1e-6)) - 1] *= FERMATA_HOLD  # from the last attack
    places[0] = 0
    return np.append(places, places[-1] + _FAR_QUARTERS), stretches


def _swung(quarters: Values, pair: float, share: float) -> Values:
    pairs, phase = np.divmod(quarters, pair)
    return np.asarray(pair * (pairs + np.interp(phase / pair, (0, 0.5, 1), (0, share, 1))))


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

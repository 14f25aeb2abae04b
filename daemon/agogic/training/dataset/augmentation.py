"""The ways in which real input differs from a corpus's scores."""

from dataclasses import dataclass

import numpy as np

from agogic.basis.family import CHORD_WINDOW_S
from agogic.engine.budget import DEFAULT_BUDGET, OFFLINE_BUDGET
from agogic.midi.metre import Meter
from agogic.training.corpora.piece import Piece


@dataclass(frozen=True)
class Augmentation:
    """One of the ways in which a piece might reach the daemon."""

    look_ahead_s: float = DEFAULT_BUDGET.look_ahead_s
    transposition: int = 0
    slowdown: float = 1.0
    gate: float = 1.0  # the share of its length that a note is held
    release_gap_s: float = 0.0
    jitter_s: float = 0.0
    metre_hidden: bool = False
    wrong_meter: Meter | None = None
    lengths_as_played: bool = False
    # Swing written into the score: a pair's length in quarters, and its first note's share of that. The
    # targets stay as they are, so a model learns neither to undo a written feel nor to add to it.
    swing: tuple[float, float] | None = None

    @classmethod
    def random(cls, piece: Piece, rng: np.random.Generator) -> "Augmentation":
        any_look_ahead = np.exp(rng.uniform(np.log(0.02), np.log(OFFLINE_BUDGET.look_ahead_s)))
        usual_s = CHORD_WINDOW_S, DEFAULT_BUDGET.look_ahead_s, OFFLINE_BUDGET.look_ahead_s
        swing = float(rng.choice((0.5, 0.5, 1.0))), rng.uniform(0.53, 0.7)
        return cls(
            look_ahead_s=float(rng.choice((*usual_s, any_look_ahead), p=(0.2, 0.35, 0.2, 0.25))),
            transposition=0 if piece.source == "drums" else round(rng.normal(0, 2.5)),
            slowdown=float(np.exp(rng.normal(0, 0.02 if piece.source == "drums" else 0.1))),
            gate=rng.uniform(0.8, 1) if rng.random() < 0.3 else 1.0,
            release_gap_s=rng.uniform(0, 0.012) if rng.random() < 0.25 else 0.0,
            jitter_s=rng.uniform(0, 0.003) if rng.random() < 0.2 else 0.0,
            metre_hidden=rng.random() < 0.2,
            wrong_meter=Meter(int(rng.choice((3, 4, 4))), 4) if rng.random() < 0.05 else None,
            lengths_as_played=piece.source in ("keys", "sequenced") and rng.random() < 0.5,
            swing=swing if piece.source == "drums" and not piece.variant and rng.random() < 0.3 else None,
        )

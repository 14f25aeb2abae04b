"""The ways in which real input differs from a corpus's scores."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from agogic.basis.family import CHORD_WINDOW_S
from agogic.engine.budget import DEFAULT_BUDGET, OFFLINE_BUDGET
from agogic.midi.metre import Meter
from agogic.training.corpora.piece import Piece

# flat: not written. coarsened: from the performance. exported: by a notation program. marked: from the marks.
Writing: TypeAlias = Literal["flat", "coarsened", "exported", "marked"]
PLAYED_LENGTHS = (
    "keys",
    "sequenced",
    "line",
)  # sources whose written lengths are guessed from the played ones
# The fields of `Marks` that are known or unknown together.
MARK_KINDS = {
    "dynamics": ("dynamic", "dynamic_age"),
    "hairpins": ("hairpin", "hairpin_progress"),
    "slurs": ("slur_in", "slur_out"),
    "accents": ("accent",),
    "staccato": ("staccato", "tenuto"),
    "tempo": ("fermata", "tempo_change", "tempo_progress"),
    "staves": ("staff", "voice"),
}


@dataclass(frozen=True)
class Augmentation:
    """One of the ways in which a piece might reach the daemon. Without arguments, as a flat score."""

    look_ahead_s: float = DEFAULT_BUDGET.look_ahead_s
    transposition: int = 0
    slowdown: float = 1.0
    gate: float = 1.0  # the share of its length that a note is held
    release_gap_s: float = 0.0
    jitter_s: float = 0.0
    metre_hidden: bool = False
    wrong_meter: Meter | None = None
    # Swing written into the score: a pair's length in quarters, and its first note's share of that. The
    # targets stay as they are, so a model learns neither to undo a written feel nor to add to it.
    swing: tuple[float, float] | None = None
    dynamics: Writing = "flat"
    lengths: Writing | Literal["played"] = "flat"
    marks: tuple[str, ...] = ()  # the kinds that are known, of `MARK_KINDS`
    whole: bool = False  # a file, whose end and rests are known beforehand
    velocity_jitter: float = 0.0  # a DAW's randomised velocities, which say nothing
    harmonised: bool = False  # a line with chords below it, as a section would play

    @classmethod
    def random(cls, piece: Piece, families: Collection[str], rng: np.random.Generator) -> "Augmentation":
        """`families` are those of the basis: nothing is written that the model could not read."""
        any_look_ahead = np.exp(rng.uniform(np.log(0.02), np.log(OFFLINE_BUDGET.look_ahead_s)))
        usual_s = CHORD_WINDOW_S, DEFAULT_BUDGET.look_ahead_s, OFFLINE_BUDGET.look_ahead_s
        swing = float(rng.choice((0.5, 0.5, 1.0))), rng.uniform(0.53, 0.7)
        drums, dynamics = piece.source == "drums", "dynamics" in families
        how = cls(
            look_ahead_s=float(rng.choice((*usual_s, any_look_ahead), p=(0.15, 0.35, 0.3, 0.2))),
            transposition=0 if drums else round(rng.normal(0, 2.5)),
            slowdown=float(np.exp(rng.normal(0, 0.02 if drums else 0.1))),
            gate=rng.uniform(0.8, 1) if rng.random() < 0.3 else 1.0,
            release_gap_s=rng.uniform(0, 0.012) if rng.random() < 0.25 else 0.0,
            jitter_s=rng.uniform(0, 0.003) if rng.random() < 0.2 else 0.0,
            metre_hidden=rng.random() < 0.2,
            wrong_meter=Meter(int(rng.choice((3, 4, 4))), 4) if rng.random() < 0.05 else None,
            lengths="played" if piece.source in PLAYED_LENGTHS and rng.random() < 0.4 else "flat",
            swing=swing if drums and not piece.variant and rng.random() < 0.3 else None,
            dynamics="coarsened" if dynamics and rng.random() < (0.4 if drums else 0.2) else "flat",
            velocity_jitter=rng.uniform(0, 4) if dynamics and rng.random() < 0.1 else 0.0,
        )
        if drums and rng.random() < 0.5:
            return replace(how, gate=rng.uniform(1, 4))  # a stroke's length means nothing
        if piece.source == "line" and rng.random() < 0.25:
            # Soloists stand in for every melodic instrument, most of which play lower, higher or slower.
            slowdown, harmonised = float(np.exp(rng.uniform(0, np.log(5)))), rng.random() < 0.4
            transposition = int(rng.integers(-28, 20))
            return replace(how, transposition=transposition, slowdown=slowdown, harmonised=harmonised)
        if "ending" in families:
            how = replace(how, whole=rng.random() < (0.85 if how.look_ahead_s == usual_s[-1] else 0.1))
        if "lengths" in families and how.lengths == "flat" and rng.random() < 0.07:
            how = replace(how, lengths="played" if piece.notation and rng.random() < 0.3 else "coarsened")
        return how._from_the_page(piece, families, rng) if piece.notation and dynamics else how

    def _from_the_page(
        self, piece: Piece, families: Collection[str], rng: np.random.Generator
    ) -> "Augmentation":
        """Now and then as a notation program's MIDI export, or as MusicXML with some kinds of mark hidden."""
        way = rng.random()
        if way < 0.17:
            return replace(self, dynamics="exported", lengths="exported", gate=1.0)
        if way > 0.44 or "markings" not in families:
            return self
        marks = tuple(kind for kind in MARK_KINDS if rng.random() < 0.88)
        dynamics: Writing = "flat" if way < 0.2 else "exported" if way < 0.27 else "marked"
        score = replace(self, marks=marks, dynamics=dynamics, lengths="marked", gate=1.0, release_gap_s=0.0)
        score = replace(score, jitter_s=0.0, metre_hidden=False, wrong_meter=None, velocity_jitter=0.0)
        # A score is a file, so it is mostly rendered with all the look-ahead that there is.
        if rng.random() < 0.6:
            return replace(score, look_ahead_s=OFFLINE_BUDGET.look_ahead_s, whole="ending" in families)
        return score

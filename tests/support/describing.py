"""Scores as the basis functions read them: rows of onset, pitch and end, in seconds."""

import numpy as np
import pytest

from agogic.basis.registry import Basis
from agogic.basis.score import NO_PLACE, Score
from agogic.midi.marks import Marks
from agogic.midi.metre import COMMON_TIME, place_in_bar


def random_score(seed, chords=120, quarter_s=0.5, steps=(0.25, 0.5, 1 / 3, 1.0)):
    """Chords of one to four notes on a grid, with legato, rests and held notes."""
    rng, rows, quarters = np.random.default_rng(seed), [], 0.0
    for _ in range(chords):
        for pitch in rng.choice(np.arange(35, 85), rng.integers(1, 5), replace=False):
            length = rng.choice(steps) * rng.choice((1, 1, 2, 4))
            rows.append((quarters * quarter_s, pitch, (quarters + length) * quarter_s))
        quarters += rng.choice(steps)
    return np.array(rows)


def marked(notes, seed=0):
    """With random velocities and marks, a fifth of the marks unknown."""
    rng = np.random.default_rng(seed)
    marks = rng.integers(0, 2, (len(notes), len(Marks._fields))) * rng.choice(
        (1, 1, 1, 1, np.nan), (len(notes), 1)
    )
    for name in ("dynamic", "hairpin", "tempo_change"):
        marks[:, Marks._fields.index(name)] *= rng.choice((-1, 1), len(notes))
    return np.column_stack([notes, rng.integers(30, 110, len(notes)), marks])


def contexts(onsets_s, look_ahead_s=0.42, meter=COMMON_TIME, quarter_s=0.5, last_s=np.nan):
    """With `last_s`, the piece's last onset, its outline is known."""
    places = (place_in_bar(onset_s / quarter_s, meter) if meter else NO_PLACE for onset_s in onsets_s)
    return [
        (onset_s + look_ahead_s, *place, *np.maximum([last_s - onset_s] * 2, 0))
        for onset_s, place in zip(onsets_s, places, strict=True)
    ]


def describe(basis, notes, **context):
    """The whole score's basis functions at once, and its chords' bounds."""
    notes, score = np.array(notes, float), Score()
    score.extend(notes)
    return score.describe(basis, contexts(np.unique(notes[:, 0]), **context))


def named(family, notes, look_ahead_s=4.0, **context):
    """For each note, its values by name."""
    basis = Basis([family])
    names = [name.partition(".")[2] for name in basis.functions]
    features, _ = describe(basis, notes, look_ahead_s=look_ahead_s, **context)
    return [dict(zip(names, row, strict=True)) for row in features.tolist()]


def check(values, only=False, **expected):
    """With `only`, every value that is not named must be zero."""
    expected = dict.fromkeys(values if only else (), 0) | expected
    assert {name: values[name] for name in expected} == pytest.approx(expected, abs=1e-4)

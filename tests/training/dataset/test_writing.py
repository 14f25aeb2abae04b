"""Whatever is written into a part is taken out of its targets, so that a model never says it again."""

from dataclasses import replace

import numpy as np
import pytest

from agogic.basis.registry import FAMILIES_OF, Basis
from agogic.midi.marks import Marks
from agogic.predictive.targets import ARTICULATION, TEMPO, VELOCITY
from agogic.training.corpora.reading import read_corpora
from agogic.training.dataset.augmentation import MARK_KINDS, Augmentation
from agogic.training.dataset.coarsening import coarsen, less_group_means
from agogic.training.dataset.examples import LabelledPiece
from agogic.training.dataset.writing import write_part
from support.corpora import drum_notes, write_aligned, write_solos, write_take


@pytest.fixture
def piece(tmp_path):
    return read_corpora([write_aligned(tmp_path, [0])]).pieces[0]


def with_marks(piece, **columns):
    marks = np.zeros((len(piece.pitch), len(Marks._fields)))
    for name, values in columns.items():
        marks[:, Marks._fields.index(name)] = values
    return replace(piece, notation=replace(piece.notation, marks=marks))


def written(piece, seed=0, **how):
    played = np.nanmean(LabelledPiece(piece).observed, axis=0) if seed else None
    return write_part(piece, Augmentation(**how), played, np.random.default_rng(seed))


def test_a_flat_part_says_nothing(piece):
    part = written(with_marks(piece, accent=1, fermata=1))
    assert set(part.velocity) == {64}
    assert np.isnan(part.marks).all()
    assert part.said == pytest.approx(0, abs=1e-9)
    assert part.onset_s == pytest.approx(piece.onset_s)


@pytest.mark.parametrize("seed", range(12))
def test_coarsened_dynamics_hold_some_of_the_playing_and_never_add_to_it(seed):
    rng, onset_s, groups = np.random.default_rng(seed), np.arange(400) / 4, np.arange(400) % 2
    played = np.sin(onset_s / 9) + groups + rng.normal(0, 0.5, 400)
    assert np.std(played - coarsen(played, onset_s, groups, rng)) < 0.9 * played.std()


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
@pytest.mark.parametrize("seed", range(1, 6))
def test_a_drums_written_accents_are_what_is_taken_from_its_target(tmp_path, seed):
    take = read_corpora([write_take(tmp_path / "take.mid", drum_notes(0))]).pieces[0]
    target = LabelledPiece(take).observed[0, :, VELOCITY]
    assert less_group_means(target, take.pitch) == pytest.approx(target, abs=1e-5)
    part = written(take, seed, dynamics="coarsened")
    hats = take.pitch == 42
    velocity, said = part.velocity[hats], part.said[hats, VELOCITY]
    steps = np.polyfit(said, velocity, 1) if np.ptp(said) > 0.01 else (0, velocity[0])
    assert velocity == pytest.approx(np.polyval(steps, said), abs=1)
    assert steps[0] >= 0


def test_staccato_and_a_gate_are_not_to_be_shortened_again(piece):
    dotted = piece.pitch > 60
    part = written(with_marks(piece, staccato=dotted), lengths="marked", gate=0.9)
    assert part.length_s == pytest.approx(0.9 * piece.length_s / (1 + dotted))
    assert part.said[:, ARTICULATION] == pytest.approx(np.log2(0.9) - dotted)


def test_a_fermata_is_in_the_tempo_map_only_where_its_mark_is_shown(piece):
    held = with_marks(piece, fermata=(piece.quarters == 9) & (piece.pitch > 60))
    part, after = written(held, marks=("tempo",)), piece.quarters == 9.5
    delay_s = part.onset_s - piece.onset_s
    assert delay_s == pytest.approx(0.75 * 0.5 * piece.quarter_s * (piece.quarters > 9))
    assert part.grid.place(part.onset_s[after][0], 0).quarters == pytest.approx(9.5)
    assert np.argmax(part.said[:, TEMPO]) == np.argmax(after)
    others = tuple(kind for kind in MARK_KINDS if kind != "tempo")
    assert written(held, marks=others).onset_s == pytest.approx(piece.onset_s)


def test_chords_below_a_line_share_its_notes_targets_and_weight(tmp_path):
    solo = LabelledPiece(read_corpora([write_solos(tmp_path / "solos", [0])]).pieces[0])
    basis, rng = Basis(FAMILIES_OF["line"]), np.random.default_rng(0)
    alone, section = (solo.example(basis, Augmentation(harmonised=each), rng) for each in (False, True))
    assert len(section.targets) > len(alone.targets)
    assert np.add.reduceat(section.weights, section.bounds[:-1]) == pytest.approx(alone.weights)
    assert section.targets == pytest.approx(np.repeat(alone.targets, np.diff(section.bounds), axis=0))

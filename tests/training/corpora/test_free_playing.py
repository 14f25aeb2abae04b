import numpy as np
import pytest

from agogic.predictive.targets import ARTICULATION, TEMPO
from agogic.training.corpora.free_playing import guess_piece
from agogic.training.corpora.piece import Performance
from agogic.training.corpora.reading import read_corpora
from agogic.training.dataset.curves import Curves
from support.corpora import freely, keyboard_notes, keyboard_score, write_take


def guessed(onsets_s, pitches, lengths_s=0.1, sustain=((0, 0),)):
    count = len(onsets_s)
    played = Performance(
        np.array(onsets_s), np.full(count, lengths_s), np.arange(count) + 9.0, np.array(sustain)
    )
    return guess_piece("take", np.resize(np.array(pitches, float), count), played)


def test_a_take_with_no_click_gets_its_chords_and_lengths_back(tmp_path):
    (piece,) = read_corpora([write_take(tmp_path / "take.mid", freely(keyboard_notes(0)))]).pieces
    written = np.array(sorted((onset, pitch) for onset, _, pitch in keyboard_score(0)))
    assert (piece.source, piece.meters) == ("free", [])
    assert piece.pitch.tolist() == written[:, 1].tolist()
    assert np.array_equal(np.diff(piece.quarters) == 0, np.diff(written[:, 0]) == 0)
    gaps = np.diff(np.unique(piece.quarters))
    assert np.abs(np.diff(np.log2(gaps))).max() < 0.01  # even, where the playing strays by 5%


@pytest.mark.parametrize("pulse_s", [0.11, 0.177, 0.25, 0.354, 0.6])
def test_note_values_survive_uneven_playing_at_any_tempo(pulse_s):
    values = np.tile([1, 1, 1, 1, 2, 2, 1, 1, 4, 2, 1, 1, 3, 1], 12)
    gaps_s = pulse_s * values * np.exp2(np.random.default_rng(0).normal(0, 0.06, len(values)))
    gaps = np.diff(guessed(np.append(0, np.cumsum(gaps_s)), [60, 62]).quarters)
    guess = gaps / np.median(gaps[values == 1])
    assert guess[values != 3] == pytest.approx(values[values != 3], rel=0.03)
    assert set(guess[values == 3].round()) <= {2, 3}  # a lone dotted value may as well be a lingering


def test_a_lingering_is_rubato_and_not_a_longer_note():
    gaps_s = np.full(80, 0.3)
    gaps_s[40] *= 1.35
    piece = guessed(np.append(0, np.cumsum(gaps_s)), [60, 62])
    assert np.diff(piece.quarters) == pytest.approx(0.3, rel=0.02)
    assert np.nanargmax(Curves(piece, piece.performances[0]).targets()[:, TEMPO]) == 41


def test_written_lengths_do_not_depend_on_played_ones_and_are_not_learned_under_the_pedal():
    onsets_s, pitches = np.arange(40) * 0.3, [36, 72, 74, 76]
    short, long = (guessed(onsets_s, pitches, each, ((0, 0), (5.95, 127))) for each in (0.05, 0.25))
    assert short.lengths.tolist() == long.lengths.tolist()
    assert short.lengths[:4] == pytest.approx([1.2, 0.3, 0.3, 0.6])
    known = ~np.isnan(Curves(long, long.performances[0]).targets()[:, ARTICULATION])
    assert known.tolist() == [True] * 20 + [False] * 20

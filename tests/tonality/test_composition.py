from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from agogic.basis.key_chord_note import MAJOR, MINOR, shipped_parameters
from agogic.midi.metre import Meter
from agogic.midi.song import note_messages, read_song, write_song
from agogic.tonality.chart import chart_song
from agogic.tonality.composition import compose
from agogic.tonality.spelling import Key

LOWEST_MELODY = 64


def piece(key=0, bars=16, bar_quarters=4, seed=0, model=None):
    """With one second to the quarter."""
    return compose(model or shipped_parameters(), key, bars, bar_quarters, 1.0, np.random.default_rng(seed))


@pytest.mark.parametrize("bar_quarters", [3, 4])
@pytest.mark.parametrize("bars", [1, 2, 3, 4, 5, 7, 11, 16, 33])
def test_fills_its_bars_flat_on_the_grid_and_ends_on_the_tonic(bars, bar_quarters):
    notes = piece(21, bars, bar_quarters, seed=bars)
    assert {note.velocity for note in notes} == {64}
    assert all(note.onset_s % 0.25 == 0 == note.end_s % 0.25 for note in notes)
    melody = [note for note in notes if note.pitch >= LOWEST_MELODY]
    assert all(before.end_s == after.onset_s for before, after in pairwise(melody))
    assert (melody[0].onset_s, melody[-1].end_s) == (0, bars * bar_quarters)
    bass = min(note.pitch for note in notes if note.end_s == melody[-1].end_s)
    assert bass % 12 == melody[-1].pitch % 12 == 9
    assert len({(note.onset_s, note.pitch) for note in notes}) == len(notes)


@pytest.mark.parametrize("key", range(24))
def test_is_heard_in_its_key_with_a_closing_cadence(tmp_path, key):
    write_song(tmp_path / "piece.mid", note_messages(piece(key, seed=key)), quarter_s=1.0, meter=Meter(4, 4))
    chart = chart_song(read_song(tmp_path / "piece.mid"))
    assert Key.parse(chart.key).state == key
    assert [Key.parse(bar.chord).state for bar in chart.chords[-2:]] == [(key + 7) % 12, key]


def test_the_tune_moves_mostly_by_small_intervals_and_returns():
    for seed in range(10):
        melody = [note for note in piece(seed=seed) if note.pitch >= LOWEST_MELODY]
        assert np.mean(np.abs(np.diff([note.pitch for note in melody])) <= 5) > 0.75
        opening, reprise = ([n.pitch for n in melody if at <= n.onset_s < at + 8] for at in (0, 48))
        assert opening == reprise


def test_chords_come_from_the_model():
    model = shipped_parameters()
    chords = np.zeros((2, 2, 12))
    chords[:, MAJOR, [1, 3, 6]] = chords[:, MINOR, 8] = 0.25
    notes = piece(bars=64, model=replace(model, chord_in_key=chords))
    basses = {min(note.pitch for note in notes if note.onset_s == 4 * bar) % 12 for bar in range(64)}
    assert basses == {0, 7, 1, 3, 6, 8}


def test_notes_come_from_the_model():
    def share_of_roots(root_weight):
        model = shipped_parameters()
        weights = model.note_in_chord * np.array([root_weight] + [1] * 11)
        notes = [
            note
            for seed in range(8)
            for note in piece(bars=4, seed=seed, model=replace(model, note_in_chord=weights))
            if note.onset_s < 4
        ]
        return np.mean([note.pitch % 12 == 0 for note in notes if note.pitch >= LOWEST_MELODY])

    assert share_of_roots(1000) > 0.8 > 0.1 > share_of_roots(0.001)

import numpy as np
import pytest

from agogic.errors import InputError
from agogic.midi.metre import Meter
from agogic.midi.song import Note
from agogic.training.corpora.reading import read_corpora
from support.corpora import (
    KIT,
    drum_notes,
    keyboard_notes,
    keyboard_score,
    write_groove,
    write_match,
    write_solos,
    write_take,
)

SCORE, NOTES = keyboard_score(0), keyboard_notes(0)
BY_PITCH = sorted(range(len(SCORE)), key=lambda row: (SCORE[row][0], SCORE[row][2]))


def only_piece(*paths, **options):
    (piece,) = (each for each in read_corpora(paths, **options).pieces if not each.variant)
    return piece


@pytest.mark.parametrize("old", [False, True], ids=["1.0.0", "5.0"])
@pytest.mark.parametrize("meter", [(4, 4), (2, 2), (6, 8)])
def test_a_match_file_gives_its_score_and_performance_and_so_does_the_cache(tmp_path, old, meter):
    path = write_match(tmp_path / "piece.match", SCORE, [None, *NOTES[1:]], old, meter)
    played = np.array([(np.nan,) * 3] + [(n.onset_s, n.end_s - n.onset_s, n.velocity) for n in NOTES[1:]])
    for piece in (only_piece(path), only_piece(path)):
        (performance,) = piece.performances
        assert np.array_equal(
            np.column_stack([piece.quarters, piece.lengths, piece.pitch]), np.array(SCORE)[BY_PITCH]
        )
        found = np.column_stack([performance.onset_s, performance.length_s, performance.velocity])
        assert found == pytest.approx(played[BY_PITCH], abs=0.0011, nan_ok=True)
        assert (piece.meters, piece.quarter_s) == ([(0, Meter(*meter))], pytest.approx(0.5, rel=0.01))
        assert performance.sustain[:3].tolist() == [[0, 0], [2, 127], [4, 0]]


def test_a_changed_match_file_is_read_afresh(tmp_path):
    path = write_match(tmp_path / "piece.match", SCORE, NOTES)
    only_piece(path)
    assert len(only_piece(write_match(path, SCORE[:60], NOTES[:60])).pitch) == 60


def test_an_upbeat_ends_a_full_first_bar(tmp_path):
    early = [(quarters - 1, length, pitch) for quarters, length, pitch in SCORE]
    piece = only_piece(write_match(tmp_path / "piece.match", early, NOTES))
    assert (piece.quarters[0], len(piece.meters)) == (3, 1)


def test_another_choice_of_repeats_is_a_variant_of_the_piece(tmp_path):
    for name, count in (("a", 60), ("b", None), ("c", None)):
        write_match(tmp_path / "sonata" / f"{name}.match", SCORE[:count], NOTES[:count])
    pieces = read_corpora([tmp_path]).pieces
    assert [(each.name, each.variant, len(each.performances)) for each in pieces] == [
        ("sonata", False, 2),
        ("sonata", True, 1),
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("4/4", "4/0"),
        ("Units,480", "Units,0"),
        ("Rate,500000", "Rate,0"),
        (",2.0000,", ",2.0.0,"),
        ("-note(", "-x("),
    ],
)
def test_a_damaged_match_file_is_refused_by_name(tmp_path, old, new):
    path = write_match(tmp_path / "sonata.match", SCORE, NOTES)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match="sonata"):
        read_corpora([path])


@pytest.mark.parametrize("division", [2, 3, 4, 6])
@pytest.mark.parametrize("late_s", [0, 0.025])
def test_a_take_is_snapped_to_the_grid_that_it_was_played_on(tmp_path, division, late_s):
    piece = only_piece(write_take(tmp_path / "take.mid", drum_notes(0, division=division, late_s=late_s)))
    written = sorted(note.onset_s for note in drum_notes(0, division=division, spread_s=0))
    assert piece.onset_s - 2 == pytest.approx(written)  # a bar is added in front


def test_a_steady_lag_of_nearly_half_a_step_moves_no_note_to_the_next(tmp_path):
    piece = only_piece(write_take(tmp_path / "take.mid", drum_notes(0, division=4, late_s=0.055)))
    assert np.abs(piece.performances[0].onset_s - piece.onset_s - 0.055).max() < 0.03


def test_drums_are_known_on_any_channel(tmp_path):
    assert only_piece(write_take(tmp_path / "take.mid", drum_notes(0, channel=0))).source == "drums"


def test_a_recorded_click_is_not_part_of_a_keyboard_take(tmp_path):
    click = [Note(beat / 2, beat / 2 + 0.05, 76, 100, KIT) for beat in range(40)]
    piece = only_piece(write_take(tmp_path / "take.mid", NOTES + click))
    assert (piece.source, len(piece.pitch)) == ("keys", len(NOTES))


def test_a_groove_folder_is_read_by_split(tmp_path):
    groove = write_groove(tmp_path / "groove", takes=3)
    assert {piece.name for piece in read_corpora([groove]).pieces} == {"d-0", "d-1"}
    assert only_piece(groove, split="validation").name == "d-2"
    with pytest.raises(InputError, match="split 'tset'"):
        read_corpora([groove], "tset")


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_groove_table_reads_the_same_after_a_spreadsheet_saved_it(tmp_path, separator):
    info = write_groove(tmp_path / "groove", takes=3) / "info.csv"
    info.write_text(info.read_text().replace(",", separator), encoding="utf-8-sig")
    assert {piece.name for piece in read_corpora([info.parent]).pieces} == {"d-0", "d-1"}


def test_a_solo_is_put_on_the_places_that_its_table_gives(tmp_path):
    solos = write_solos(tmp_path / "solos", [0, 1])
    table = solos / "1.csv"
    table.write_text(table.read_text().rpartition("\n")[0])  # its two files now disagree
    piece = only_piece(solos)
    assert (piece.name, piece.instrument, piece.quarter_s) == ("0", "line", 0.5)
    assert piece.quarters.tolist() == [step / 2 for step in range(96)]
    assert piece.performances[0].velocity.tolist() == (piece.pitch + 20).tolist()


def test_what_is_no_corpus_or_a_mixed_one_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no match files"):
        read_corpora([tmp_path])
    write_take(tmp_path / "keys.mid", NOTES)
    write_take(tmp_path / "drums.MID", drum_notes(0))
    with pytest.raises(InputError, match="mix drums with keyboard"):
        read_corpora([tmp_path])

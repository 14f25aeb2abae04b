import json

import numpy as np
import pytest

from agogic.errors import InputError
from agogic.midi.marks import Marks
from agogic.midi.song import Note
from agogic.training.corpora.reading import read_corpora
from support.commands import agogic
from support.corpora import keyboard_notes, keyboard_score, write_match, write_take

SCORE = keyboard_score(0)


def write_scores(folder, upbeat_s=0.0):
    """Piano and then forte, with a staccato melody. The match file's ids are all that the MusicXML shares."""
    half = len(SCORE) // 2
    notes = [
        Note(
            upbeat_s + onset / 2,
            upbeat_s + (onset + length / (1 + (pitch > 60))) / 2,
            pitch,
            49 + 47 * (row >= half),
        )
        for row, (onset, length, pitch) in enumerate(SCORE)
    ]
    write_take(folder / "midi_score.mid", notes)
    dynamic = "<direction><direction-type><dynamics><{}/></dynamics></direction-type></direction>"
    elements = [
        f'<note id="n{row}"><pitch><step>C</step><octave>4</octave></pitch><duration>1</duration><notations>'
        f"<articulations>{'<staccato/>' * (pitch > 60)}</articulations></notations></note>"
        for row, (_, _, pitch) in enumerate(SCORE)
    ]
    music = "".join([dynamic.format("p"), *elements[:half], dynamic.format("f"), *elements[half:]])
    (folder / "xml_score.musicxml").write_text(
        '<score-partwise><part-list><score-part id="P1"/></part-list><part id="P1"><measure number="1">'
        f"<attributes><divisions>1</divisions></attributes>{music}</measure></part></score-partwise>"
    )


@pytest.fixture
def played(tmp_path):
    write_match(tmp_path / "played" / "Bach" / "Prelude" / "a.match", SCORE, keyboard_notes(0))
    return tmp_path / "played"


@pytest.mark.parametrize(("root", "upbeat_s"), [("played", 0.0), ("scores", 1.5)])
def test_a_pieces_marks_and_export_are_found_beside_it_or_in_a_folder_like_its_own(
    tmp_path, played, root, upbeat_s
):
    write_scores(tmp_path / root / "Bach" / "Prelude", upbeat_s)
    (piece,) = read_corpora([played], scores=tmp_path / root if root == "scores" else None).pieces
    notation, marks = piece.notation, Marks(*piece.notation.marks.T)
    melody, loud = piece.pitch > 60, piece.quarters >= 24
    assert np.array_equal(marks.staccato, melody)
    assert np.array_equal(marks.dynamic, np.where(loud, 1.5, -1.5))
    assert np.array_equal(notation.exported_velocity, np.where(loud, 96, 49))
    assert notation.exported_lengths[melody] == pytest.approx(0.25, abs=0.01)


def test_an_export_of_other_music_is_not_used(played):
    other = [Note(onset / 2, onset / 2 + 0.1, pitch, 80) for onset, _, pitch in keyboard_score(1)]
    write_take(played / "Bach" / "Prelude" / "midi_score.mid", other)
    assert read_corpora([played]).pieces[0].notation.exported_velocity is None


def test_a_match_files_own_marks_are_read_and_the_rest_stay_unknown(played):
    (path,) = played.rglob("*.match")
    path.write_text(path.read_text().replace("[v1]", "[v6,staff2,strongaccent]", 1))
    notation = read_corpora([played]).pieces[0].notation
    row = notation.ids.index("n0")
    known = {
        name: value for name, value in Marks(*notation.marks[row])._asdict().items() if not np.isnan(value)
    }
    assert known == {"staff": 1, "voice": 1, "accent": 2, "staccato": 0, "tenuto": 0}
    assert np.isnan(np.delete(notation.marks, row, axis=0)).all()


def test_each_form_of_input_and_each_hidden_mark_reaches_the_model(played):
    with pytest.raises(InputError, match="--scores"):
        agogic("evaluate", "piano", played, "--input", "export")
    with pytest.raises(InputError, match="'slurs'"):
        agogic("evaluate", "piano", played, "--input", "score", "--hide", "slur")
    write_scores(played / "Bach" / "Prelude")
    forms = [["flat"], ["export"], ["score"], ["score", "--hide", "staccato"]]
    reports = [
        json.loads(agogic("evaluate", "piano", played, "--json", "--input", *form).stdout) for form in forms
    ]
    assert len({report["curves"]["articulation"]["r"] for report in reports}) == len(forms)

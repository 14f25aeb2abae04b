import numpy as np
import pytest

from agogic.files.plot import draw_comparison, tempo_curve, write_plot
from agogic.midi.smf import decode
from agogic.midi.song import Note, Song, note_messages, read_song, write_song
from agogic.system.outputs import Writer
from support.smf_bytes import UNUSUAL


@pytest.fixture
def pair(tmp_path):
    """A hundred quarter notes at 120; then played with a pedal, and at 100 from the fifth on."""
    flat = [Note(beat / 2, beat / 2 + 0.4, 60 + beat % 12, 64) for beat in range(100)]
    late_s = [0.1 * max(beat - 4, 0) for beat in range(100)]
    played = [Note(n.onset_s + s, n.end_s + s, n.pitch, n.pitch) for n, s in zip(flat, late_s, strict=True)]
    write_song(tmp_path / "flat.mid", note_messages(flat))
    write_song(tmp_path / "played.mid", [*note_messages(played), (1, b"\xb0\x40\x7f"), (2, b"\xb0\x40\x00")])
    return tmp_path / "flat.mid", tmp_path / "played.mid"


def test_the_tempo_curve_is_the_tempo_that_was_played(pair):
    before, after = map(read_song, pair)
    _, written, played = tempo_curve(before, before.notes(), after.notes())
    assert written == pytest.approx([120] * 99)
    assert played == pytest.approx([120] * 4 + [100] * 95)


def test_the_panels_show_the_notes_velocities_and_pedal_of_the_span(pair):
    flat_roll, played_roll, velocity, _, pedal, _ = draw_comparison(*map(read_song, pair), (0, 2.9)).axes
    assert [len(roll.collections[0].get_paths()) for roll in (flat_roll, played_roll)] == [6, 6]
    assert [dots.get_offsets()[:, 1].tolist() for dots in velocity.collections] == [
        [64] * 6,
        [*range(60, 66)],
    ]
    assert np.array(pedal.lines[1].get_data()).T[1:3].tolist() == [[1, 127], [2, 0]]


def test_a_long_piece_shows_its_opening_and_says_how_long_it_is(pair):
    pedal = draw_comparison(*map(read_song, pair)).axes[4]
    assert pedal.get_xlim() == pytest.approx((0, 30), abs=0.5)
    assert "59" in pedal.get_xlabel()


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.SVG", b"<?xml")])
def test_the_name_chooses_the_format(pair, tmp_path, name, start):
    write_plot(Writer("render"), *map(read_song, pair), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["no events", "SMPTE division", "zero-length note", "type 2"])
def test_an_odd_file_is_drawn_without_complaint(name):
    song = Song.of(decode(UNUSUAL[name]))
    figure = draw_comparison(song, song)
    figure.draw_without_rendering()
    assert len(figure.axes[1].collections[0].get_paths()) == len(song.notes())

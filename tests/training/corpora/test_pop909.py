import pytest

from agogic.errors import InputError
from agogic.training.corpora.pop909 import TRACKS, Label, read_song, song_folders
from support.pop_corpus import write_pop_song


def test_reads_notes_pedal_beats_and_labels(tmp_path):
    write_pop_song(tmp_path / "001", [(48, 52, 55), (47, 53, 55)])
    (song,) = map(read_song, song_folders(tmp_path))
    assert song.pitches.tolist() == [48, 52, 55, 67, 47, 53, 55, 67]
    assert song.onsets_s == pytest.approx([0] * 4 + [2] * 4)
    assert song.ends_s == pytest.approx([2] * 4 + [4] * 4)
    assert song.velocities.tolist() == [60, 60, 60, 100] * 2
    assert [TRACKS[track] for track in song.tracks[2:4]] == ["PIANO", "MELODY"]
    assert song.sustain_times_s == pytest.approx([0.5, 2, 2.5, 4])
    assert song.sustain_values.tolist() == [127, 0, 127, 0]
    assert song.beats_s[song.is_downbeat].tolist() == [0, 2]
    assert song.beats_s[song.is_strong_beat].tolist() == [0, 1, 2, 3]
    assert song.chords[1] == Label(2, 4, "G:7/3")
    assert song.keys == (Label(0, 4, "C:maj"),)


def test_a_folder_without_songs_is_refused(tmp_path):
    with pytest.raises(InputError, match="no POP909 songs"):
        song_folders(tmp_path)


def test_a_damaged_song_is_named(tmp_path):
    write_pop_song(tmp_path / "007", [(48, 52, 55)])
    (tmp_path / "007" / "key_audio.txt").write_text("C major\n")
    with pytest.raises(InputError, match="007 is not a readable"):
        read_song(tmp_path / "007")

import mido
import numpy as np
import pytest

from agogic.midi.metre import Meter
from agogic.midi.smf import decode
from agogic.midi.song import Note, Song, note_messages, read_song, write_song
from support.smf_bytes import NOTE, UNUSUAL, smf


def song_of(*tracks, **options):
    return Song.of(decode(smf(*tracks, **options)))


def test_a_tempo_in_one_track_times_the_others():
    song = song_of("60 FF 51 03 0F 42 40", f"{NOTE} {NOTE}")  # a second a quarter, from the second quarter
    assert song.notes() == [Note(0.0, 0.5, 60, 64, 0, 1), Note(0.5, 1.5, 60, 64, 0, 1)]
    assert song.tempo_map.ticks(np.array([-1.0, 0.25, 1.0]), factor=2).tolist() == [0, 96, 288]


@pytest.mark.parametrize(("division", "tick_s"), [(0xE728, 1 / 1000), (0xE350, 1.001 / 30 / 80)])
def test_smpte_time_ignores_tempo_and_has_no_metre(division, tick_s):
    song = song_of(f"00 FF 51 03 0F 42 40 {NOTE}", division=division)
    assert song.notes()[0].end_s == pytest.approx(96 * tick_s)
    assert song.grid is None


def test_a_time_signature_starts_a_bar_unless_a_meter_is_given():
    song = song_of("60 FF 58 04 03 02 18 08")  # 3/4 after an upbeat of one quarter
    assert song.grid.place(2.0, 2.0)[1:4] == (1, 0.0, 3.0)
    assert song.tempo_map.grid(Meter(5, 4)).place(2.0, 2.0)[1:4] == (0, 4.0, 5.0)


def test_on_one_tick_another_tracks_release_and_program_come_before_a_strike():
    song = song_of("60 90 3C 50  00 B0 40 7F", f"{NOTE} 00 C0 05")
    assert [each.data.hex() for each in song.events()] == ["903c40", "803c00", "c005", "903c50", "b0407f"]


def test_a_port_holds_for_its_whole_track_until_another_is_named():
    song = song_of("00 C0 01  00 FF 21 01 02  00 C0 02  00 FF 21 01 05  00 C0 04", "00 C0 03")
    assert [(event.data[1], event.port) for event in song.events()] == [(1, 2), (2, 2), (4, 5), (3, 0)]


def test_the_tracks_of_type_2_follow_one_another_each_at_its_own_tempo():
    song = song_of(f"00 FF 51 03 0F 42 40 {NOTE}", NOTE, format=2)
    assert [note[:2] for note in song.notes()] == [(0.0, 1.0), (1.0, 1.5)]


def test_notes_end_at_their_release_at_all_notes_off_or_with_the_song():
    song = song_of("00 90 3C 01  30 90 3C 02  30 90 3C 00  60 B0 7B 00  00 90 3E 03  60 FF 06 00")
    assert [(note.velocity, note.end_s) for note in song.notes()] == [(1, 0.5), (2, 1.0), (3, 1.5)]


def test_a_file_without_events_has_no_notes():
    assert Song.of(decode(UNUSUAL["no events"])).notes() == []


def test_written_notes_read_back_with_tempo_meter_and_key(tmp_path):
    notes = [Note(0.0, 0.1 + 0.2, 60, 50, 2), Note(0.3, 0.6, 60, 70, 2)]  # 0.1 + 0.2 is a hair over 0.3
    path = tmp_path / "new.mid"
    write_song(path, note_messages(notes), quarter_s=0.6, meter=Meter(6, 8), key=(-2, True), name="Air")
    name, tempo, meter, key, *messages, _ = mido.MidiFile(path).tracks[0]
    assert (name.name, tempo.tempo, meter.numerator, meter.denominator, key.key) == (
        "Air",
        600_000,
        6,
        8,
        "Gm",
    )
    assert [message.type for message in messages] == ["note_on", "note_off"] * 2
    assert np.allclose(read_song(path).notes(), notes)

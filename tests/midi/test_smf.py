import pytest

from agogic.errors import InputError
from agogic.midi.smf import LARGEST_FILE_BYTES, MidiFile, decode, encode, read_file
from agogic.midi.smf_track import LONGEST_DELTA, Track
from agogic.midi.song import Song
from support.smf_bytes import NOTE, SLIPS, UNUSUAL, header, heard_by_mido, smf, two_hands


@pytest.mark.parametrize("data", UNUSUAL.values(), ids=UNUSUAL)
def test_a_valid_file_is_written_back_byte_for_byte(data):
    file = decode(data)
    assert encode(file) == data
    assert Song.of(file).slips == []


@pytest.mark.parametrize(("data", "words", "notes"), SLIPS.values(), ids=SLIPS)
def test_a_slip_is_named_and_costs_no_note(data, words, notes):
    song = Song.of(decode(data))
    assert words in ", ".join(song.slips)
    assert [(note.pitch, note.end_s - note.onset_s) for note in song.notes()] == [(60, 0.5)] * notes


def test_running_status_lasts_through_meta_events_and_sysex():
    (track,) = decode(smf("00 90 3C 40  60 3C 00  00 FF 01 00  00 3E 40  00 F0 01 F7  60 3E 00")).tracks
    assert list(track.ticks) == [0, 96, 96, 96, 96, 192]
    assert [each.hex() for each in track.messages] == ["903c40", "903c00", "ff01", "903e40", "f0f7", "903e00"]


def test_a_velocity_over_127_is_the_loudest_and_not_a_release():
    assert decode(smf("00 90 3C 80")).tracks[0].messages == (bytes([0x90, 60, 127]),)


def test_times_and_messages_agree_with_mido():
    song, heard = Song.of(decode(two_hands())), heard_by_mido(two_hands())
    ours = sorted((round(event.time_s, 9), event.data) for event in song.events())
    assert ours == sorted(
        (round(time_s, 9), bytes(each.bytes())) for time_s, each in heard if not each.is_meta
    )


def test_a_silence_too_long_for_one_delta_time_keeps_its_length():
    far = 2 * LONGEST_DELTA + 5
    (track,) = decode(encode(MidiFile(0, 96, [Track((far,), (b"\xc0\x01",))]))).tracks
    assert (track.ticks[-1], track.messages[-1]) == (far, b"\xc0\x01")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"not a midi file", "not a MIDI file"),
        (b"RIFF\x24\0\0\0WAVEfmt ", "not a MIDI file"),
        (b"SMF2CLIP\0\x40\0\0", "MIDI 2.0"),
        (b"MThd\0\0\0\6\0", "cut short"),
        (header(), "no tracks"),
        (smf(NOTE, format=3), "type 3"),
        (smf(NOTE, division=0), "division is zero"),
        (smf(NOTE, division=0xE700), "division is zero"),
        (smf(NOTE, "00 3C 40"), "track 2 is damaged"),
        (smf("FF FF FF FF 7F 90 3C 40"), "longer than four bytes"),
    ],
)
def test_what_is_not_playable_is_refused_in_one_line_with_its_name(tmp_path, data, cause):
    (tmp_path / "bad.mid").write_bytes(data)
    with pytest.raises(InputError, match=rf"\A.*bad\.mid: .*{cause}.*; export it again.*\Z"):
        read_file(tmp_path / "bad.mid")


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.mid").open("wb") as huge:
        huge.write(smf(NOTE))
        huge.truncate(LARGEST_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than 10 MB"):
        read_file(tmp_path / "huge.mid")

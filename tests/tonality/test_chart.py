import mido
import pytest

from agogic.errors import InputError
from agogic.midi.metre import Meter
from agogic.midi.song import read_song
from agogic.tonality.chart import chart_song

C, F, G, A_MINOR, D_MINOR, E = (
    (48, 64, 67),
    (53, 57, 60),
    (55, 59, 62),
    (57, 60, 64),
    (50, 53, 57),
    (52, 56, 59),
)


def blocks(chords, quarters=4, start=0, up=0):
    """(onset, length, pitch) for chords of equal length."""
    return [(start + i * quarters, quarters, pitch + up) for i, chord in enumerate(chords) for pitch in chord]


@pytest.fixture
def chart(tmp_path):
    def write_and_chart(notes, metas=(), drums=(), meter=None, division=480):
        timed = list(metas)
        for channel, part in ((0, notes), (9, drums)):
            for onset, length, pitch in part:
                timed.append((onset, mido.Message("note_on", channel=channel, note=pitch)))
                timed.append((onset + length, mido.Message("note_off", channel=channel, note=pitch)))
        track, now = mido.MidiTrack(), 0
        for quarters, message in sorted(timed, key=lambda pair: pair[0]):
            track.append(message.copy(time=round(quarters * 480) - now))
            now = round(quarters * 480)
        mido.MidiFile(ticks_per_beat=division, tracks=[track]).save(tmp_path / "piece.mid")
        return chart_song(read_song(tmp_path / "piece.mid"), meter)

    return write_and_chart


def signature(quarters, numerator, denominator):
    return quarters, mido.MetaMessage("time_signature", numerator=numerator, denominator=denominator)


def chords_of(chart):
    return [bar.chord for bar in chart.chords]


@pytest.mark.parametrize(
    ("chords", "up", "key", "names"),
    [
        ([C, F, G, C], 0, "C major", ["C", "F", "G", "C"]),
        ([C, F, G, C], 3, "Eb major", ["Eb", "Ab", "Bb", "Eb"]),
        ([A_MINOR, D_MINOR, E, A_MINOR], 0, "A minor", ["Am", "Dm", "E", "Am"]),
        ([A_MINOR, D_MINOR, E, A_MINOR], -3, "F# minor", ["F#m", "Bm", "C#", "F#m"]),
    ],
)
def test_names_the_key_and_chords_of_a_cadence(chart, chords, up, key, names):
    found = chart(blocks(chords, up=up))
    assert (found.key, chords_of(found)) == (key, names)


def test_a_signature_chooses_only_between_names_of_one_key(chart):
    notes = blocks([C, F, G, C], up=6)
    assert chart(notes, [(0, mido.MetaMessage("key_signature", key="Gb"))]).key == "Gb major"
    assert chart(notes, [(0, mido.MetaMessage("key_signature", key="C"))]).key == "F# major"


def test_finds_changes_within_a_bar_and_hears_through_passing_notes(chart):
    scale = [(i / 2, 0.5, pitch) for i, pitch in enumerate([72, 74, 76, 77, 79, 77, 76, 74])]
    found = chart(blocks([C]) + scale + blocks([F, G], 2, start=4) + blocks([C], start=8))
    assert [bar.beats for bar in found.chords] == [["C"] * 4, ["F", "F", "G", "G"], ["C"] * 4]


def test_played_timing_gives_the_same_chart(chart):
    notes = blocks([C, F, G, C])
    loose = [(max(onset + (pitch % 3 - 1) * 0.06, 0), length + 0.1, pitch) for onset, length, pitch in notes]
    assert chart(loose).chords == chart(notes).chords


def test_drums_are_ignored(chart):
    drums = [(i / 2, 0.4, pitch) for i in range(64) for pitch in (42, 46, 49)]
    assert chart(blocks([C, F, G, C]), drums=drums) == chart(blocks([C, F, G, C]))
    assert (chart([], drums=drums).key, chart([]).chords) == (None, [])


def test_bars_follow_meter_and_tempo_changes(chart):
    notes = blocks([G], 1) + blocks([C, F], 3, start=1) + blocks([G, C], 3, start=7)
    slower = (4, mido.MetaMessage("set_tempo", tempo=1_000_000))
    found = chart(notes, [signature(0, 3, 4), signature(1, 3, 4), slower, signature(7, 6, 8)])
    assert chords_of(found) == ["G", "C", "F", "G", "C"]
    assert [len(bar.beats) for bar in found.chords] == [1, 3, 3, 2, 2]
    assert [bar.start_s for bar in found.chords] == [0, 0.5, 2, 5, 8]


def test_a_given_meter_replaces_the_files(chart):
    assert chords_of(chart(blocks([C, F, G, C], 3), meter=Meter(3, 4))) == ["C", "F", "G", "C"]


def test_silent_bars_have_no_chord_and_held_ones_keep_theirs(chart):
    found = chart(blocks([C], 10, start=2) + blocks([G], start=16))
    assert chords_of(found) == ["C", "C", "C", None, "G"]
    assert found.chords[0].beats == [None, None, "C", "C"]
    assert "4  N.C." in str(found)


def test_a_modulation_is_marked(chart):
    found = chart(blocks([C, F, G, C] * 4) + blocks([C, F, G, C] * 2, start=64, up=2))
    assert [found.key, found.chords[0].key, found.chords[-1].key] == ["C major", "C major", "D major"]
    assert str(found).count("(in D major)") == 1


def test_time_in_frames_is_analyzed_with_a_warning(chart):
    found = chart(blocks([C, F, G, C]), division=-(24 << 8) + 40)  # 24 frames of 40 ticks a second
    assert chords_of(found) == ["C", "F", "G", "C"]
    assert "frames" in found.warnings[0]


def test_a_long_piece_stays_right_to_its_end(chart):
    assert chords_of(chart(blocks([C, F, G, C] * 500))) == ["C", "F", "G", "C"] * 500


def test_an_absurd_length_is_refused(chart):
    with pytest.raises(InputError, match="it is longer than"):
        chart([(0, 500_000, 60)])

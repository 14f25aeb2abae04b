"""What a file says about its instruments and its limits."""

import cProfile
from dataclasses import replace

import mido
import pytest

from agogic.errors import InputError
from agogic.files.cast import cast_rows
from agogic.files.render import render
from agogic.midi.smf import read_file
from agogic.midi.song import Song
from agogic.settings.declarations import Retake
from support.music import control, groove, later, line, note, program, waltz
from support.playing import SEEDED, shipped_models

TUNE = [72, 74, 76, 77, 79, 77, 76, 74] * 2


def name(text):
    return [(0, mido.MetaMessage("track_name", name=text))]


@pytest.fixture
def file_of(tmp_path):
    def build(*tracks):
        midi = mido.MidiFile(ticks_per_beat=480)
        for script in tracks:
            track, now = midi.add_track(), 0
            for time_s, data in sorted(script, key=lambda each: each[0]):
                message = mido.Message.from_bytes(data) if isinstance(data, bytes) else data
                track.append(message.copy(time=round(time_s * 960) - now))
                now = round(time_s * 960)
        midi.save(tmp_path / "in.mid")
        return read_file(tmp_path / "in.mid")

    return build


def performed(file, **changes):
    return Song.of(render(file, replace(SEEDED, **changes), shipped_models()).file)


def plan(file):
    return [(channels, family) for channels, _, family, *_ in cast_rows(file, SEEDED, shipped_models())]


def pedalled_tracks(song):
    return {event.track for event in song.events() if event.data[0] >> 4 == 0xB and event.data[1] == 64}


@pytest.mark.parametrize(
    ("names", "programs", "players"),
    [
        (("", ""), False, ["1, 2"]),
        (("Piano", ""), True, ["1, 2"]),
        (("Piano RH", "Piano LH"), False, ["1, 2"]),
        (("Piano_RH", "PianoLH"), False, ["1, 2"]),
        (("Klavier rechte Hand", "Klavier linke Hand"), True, ["1, 2"]),
        (("upper:1", "lower:2"), True, ["1, 2"]),
        (("Piano 1 RH", "Piano 2 RH"), True, ["1", "2"]),
        (("Right hand", "Left hand"), False, ["1, 2"]),
        (("Treble", "Bass"), False, ["1, 2"]),
        (("Piano, staff 1", "Piano, staff 2"), True, ["1, 2"]),
        (("Track 1", "Track 2"), True, ["1, 2"]),
        (("Piano 1", "Piano 2"), True, ["1", "2"]),
        (("Primo", "Secondo"), True, ["1", "2"]),
    ],
)
def test_two_tracks_are_one_pianist_where_the_file_makes_it_plain(file_of, names, programs, players):
    file = file_of(
        *(
            [*name(text), *[(0, program(0, at))] * programs, *line(TUNE, channel=at)]
            for at, text in enumerate(names)
        )
    )
    assert plan(file) == [(channels, "piano") for channels in players]


def test_one_pianists_pedal_goes_to_the_track_of_each_hand(file_of):
    hands = [
        [(time_s, bytes((data[0] | left, *data[1:]))) for time_s, data in waltz() if (data[1] < 70) == left]
        for left in (0, 1)
    ]
    assert pedalled_tracks(performed(file_of(*hands))) == {0, 1}


def test_tracks_that_a_daw_exports_on_one_channel_are_told_apart_by_their_names(file_of):
    file = file_of(
        name("Violin I") + line(TUNE, 0.5),
        name("Violin II") + line(TUNE, 0.5),
        name("Piano") + waltz(4),
        name("Drums") + groove(16, channel=0),
    )
    assert [family for _, family in plan(file)] == ["bowed", "bowed", "piano", "kit"]
    song = performed(file)
    assert pedalled_tracks(song) == {2}
    assert not song.ports.any()
    assert all(0.47 < each.end_s - each.onset_s < 0.53 for each in song.notes() if each.track < 2)


@pytest.mark.parametrize(
    ("title", "family"),
    [
        ("The Little Drummer Boy", "piano"),
        ("Jingle Bells", "piano"),
        ("Tom's Diner", "piano"),
        ("Solo Violin 2", "bowed"),
        ("Bass Drum", "kit"),
        ("Bass", "bass"),
    ],
)
def test_the_first_tracks_name_is_a_title_unless_it_is_nothing_but_an_instruments(file_of, title, family):
    assert plan(file_of(name(title) + line(TUNE))) == [("1", family)]


def test_the_bass_of_a_choir_sings(file_of):
    voices = (
        name(text) + line(TUNE, channel=at) for at, text in enumerate(("Soprano", "Alto", "Tenor", "Bass"))
    )
    assert {family for _, family in plan(file_of(*voices))} == {"winds"}


def test_tracks_on_one_channel_are_told_apart_by_their_own_programs_or_despite_a_kits(file_of):
    by_program = file_of(*([(0, program(number)), *line(TUNE)] for number in (0, 33, 40)))
    assert [family for _, family in plan(by_program)] == ["piano", "bass", "bowed"]
    by_name = file_of(name("Piano") + waltz(1), name("Bass") + line(TUNE), [(0, program(24, 9)), *groove(4)])
    assert [family for _, family in plan(by_name)] == ["piano", "bass", "kit"]


def test_a_program_says_more_than_a_name_and_the_plan_says_why(file_of):
    file = file_of([*name("Violin"), (0, program(24)), *line(TUNE)], name("Flute") + line(TUNE, channel=1))
    guitar, flute = cast_rows(file, SEEDED, shipped_models())
    assert guitar == ("1", "1 Violin", "guitar", "program 25", "pop", "MIT")
    assert flute[:5] == ("2", "2 Flute", "winds", "its track's name", "line")


def test_a_port_named_after_the_program_counts_for_its_whole_track(file_of):
    violins = [
        [(0, program(40)), (0, mido.MetaMessage("midi_port", port=port)), *line(TUNE)] for port in (0, 1)
    ]
    assert plan(file_of(*violins)) == [("1", "bowed"), ("1 on port 2", "bowed")]


@pytest.mark.parametrize(
    ("first", "second"), [((0, 30), (1, 0.25)), ((0, 3), (2, 20))], ids=["within", "across"]
)
def test_a_note_ends_with_its_own_tracks_note_off(file_of, first, second):
    file = render(file_of(note(*first, 60), note(*second, 60)), SEEDED, shipped_models()).file
    for track, (_, length_s) in zip(file.tracks, (first, second), strict=True):
        [played] = Song.of(replace(file, tracks=[track])).notes()
        assert played.end_s - played.onset_s == pytest.approx(length_s, abs=0.9)


def test_a_key_that_one_track_strikes_twice_is_held_for_as_long_as_it_is_written(file_of):
    assert performed(file_of(note(0, 200, 60) + note(1, 1, 60))).notes()[1].end_s > 199


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("number", [0, 38, 48])
def test_a_file_is_exactly_as_long_as_it_was(file_of, number, seed):
    song = performed(file_of([(0, program(number)), *waltz(2)]), seed=seed, amount=2, expression=(11,))
    assert song.length_s == pytest.approx(3.6, abs=1e-9)
    assert min(each.end_s - each.onset_s for each in song.notes()) > 0.02
    assert [event.data[2] for event in song.events() if event.data[:2] == b"\xb0\x0b"][-1:] in ([], [127])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("text", ["loopStart", "LOOP END", "loop_start", "["])
def test_no_note_crosses_a_loop_marker(file_of, text, seed):
    file = file_of([(3.6, mido.MetaMessage("marker", text=text))], waltz(4))
    notes = performed(file, seed=seed, amount=2).notes()
    assert max(each.end_s for each in notes[:14]) <= 3.6 + 1e-9 <= notes[14].onset_s + 2e-9


def test_a_swell_that_the_file_draws_anywhere_is_left_to_it(file_of):
    script = [
        (0, program(42)),
        *line(TUNE, 1),
        *later([(step, control(11, 90 + step)) for step in range(3)], 12),
    ]
    moves = [
        event.data[1:]
        for event in performed(file_of(script), expression=(1, 11)).events()
        if event.data[0] == 0xB0
    ]
    assert [value for number, value in moves if number == 11] == [90, 91, 92]
    assert len(moves) > 30


def test_a_retake_counts_bars_through_changes_of_meter_and_must_lie_within_the_piece(file_of):
    file = file_of([(4, mido.MetaMessage("time_signature", numerator=2, denominator=4))], line(TUNE * 4))
    first, retaken = (
        [each.velocity for each in performed(file, retake=retake).notes()]
        for retake in ((), (Retake(7, 8, 5),))
    )
    changed = [
        index / 4 for index, pair in enumerate(zip(first, retaken, strict=True)) if abs(pair[0] - pair[1]) > 1
    ]
    assert 7 <= min(changed) < max(changed) < 11
    with pytest.raises(InputError, match="ends before bar 15"):
        performed(file, retake=(Retake(15, 16, 5),))


def test_the_work_for_a_sysex_does_not_grow_with_the_number_of_ports(file_of):
    def calls(ports):
        tracks = [[(0, mido.MetaMessage("midi_port", port=port)), *note(0, 0.1, 60)] for port in range(ports)]
        counts = []
        for messages in (0, 200):
            file = file_of(*tracks, [(1 + at / 100, b"\xf0\x7d\x01\xf7") for at in range(messages)])
            performed(file)
            with cProfile.Profile() as profile:
                performed(file)
            counts.append(sum(entry.callcount for entry in profile.getstats()))
        return counts[1] - counts[0]

    assert calls(60) < 2 * calls(1)

from hypothesis import given, settings
from hypothesis import strategies as st

from agogic.midi.answers import Answers
from agogic.midi.events import Answer
from agogic.midi.rewrite import rewrite
from agogic.midi.smf import decode
from agogic.midi.song import Song
from support.smf_bytes import NOTE, smf

TICK_S = 0.5 / 96


def rewritten(tracks, moves=None, added=(), factor=1, drift=None):
    """Each track as (tick, hex) pairs. `moves`: new ticks, by the place of an event among those played."""
    song = Song.of(decode(smf(*tracks)))
    events = list(song.events())
    times_s = {place: tick * TICK_S for place, tick in (moves or {}).items()}
    answers = [Answer(times_s.get(n, each.time_s), each.data, n, each.id) for n, each in enumerate(events)]
    answers += [
        Answer(tick * TICK_S, bytes.fromhex(data), -1 - n, events[n].id, True) for tick, data, n in added
    ]
    return [
        [*zip(track.ticks, (each.hex() for each in track.messages), strict=True), (track.end_tick, "end")]
        for track in rewrite(song, Answers.gather([answers]), factor, drift)
    ]


def test_meta_events_keep_their_tick_and_their_place_among_unmoved_neighbours():
    (track,) = rewritten([f"00 C0 01  00 FF 05 00 {NOTE} 00 FF 06 00"], {2: 100.5}, factor=10)
    assert track == [(0, "c001"), (0, "ff05"), (0, "903c40"), (960, "ff06"), (1005, "803c00"), (1005, "end")]


def test_a_note_pushed_before_the_start_is_at_the_start_and_keeps_a_length():
    assert rewritten([NOTE], {0: -9, 1: -2}) == [[(0, "903c40"), (1, "803c00"), (96, "end")]]


def test_rounding_does_not_put_a_strike_before_another_tracks_release():
    first, second = rewritten(["60 90 3C 50  60 80 3C 00", NOTE], {1: 95.9, 2: 96.1})
    assert (second[1], first[0]) == ((96, "803c00"), (97, "903c50"))


def test_rounding_does_not_put_a_note_before_another_tracks_program_change():
    first, second = rewritten(["10 90 3C 50  60 80 3C 00", "08 C0 05"], {1: 8.1})
    assert (second[0], first[0]) == ((8, "c005"), (9, "903c50"))


def test_a_chord_across_tracks_stays_on_one_tick():
    first, second = rewritten([NOTE, "00 90 30 40  60 80 30 00"], {0: 5.2, 1: 5.1})
    assert first[0][0] == second[0][0] == 5


def test_an_added_release_goes_to_the_track_that_holds_the_note():
    first, second = rewritten(["00 90 3C 40", "60 90 3C 50  60 80 3C 00"], added=[(90, "803c00", 1)])
    assert first[:2] == [(0, "903c40"), (90, "803c00")]
    assert second[:2] == [(96, "903c50"), (192, "803c00")]


def test_added_pedalling_stays_in_one_track():
    first, second = rewritten([NOTE, "30 90 30 40"], added=[(5, "b0407f", 0), (50, "b04000", 1)])
    assert [pair for pair in first if pair[1].startswith("b0")] == [(5, "b0407f"), (50, "b04000")]
    assert second == [(48, "903040"), (48, "end")]


def test_a_note_that_moves_across_a_change_of_port_keeps_its_port():
    (track,) = rewritten([f"00 FF 21 01 00  60 FF 21 01 01 {NOTE}"], {0: 90})
    assert track[1:5] == [(90, "ff2101"), (90, "903c40"), (90, "ff2100"), (96, "ff2101")]


def test_lyrics_ride_a_drift_and_the_tempo_map_does_not():
    (track,) = rewritten([f"60 FF 51 03 07 A1 20  00 FF 05 00 {NOTE}"], drift=lambda times_s: 1.5 * times_s)
    assert track == [(96, "ff5107a120"), (144, "ff05"), (144, "903c40"), (288, "803c00"), (288, "end")]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 2), st.floats(0, 1.5), st.floats(0, 1.5)), min_size=1, max_size=12))
def test_a_player_hears_one_key_in_the_engines_order_however_close_and_in_whichever_track(notes):
    tracks, ends, moves, now = ["", "", ""], [0, 0, 0], {}, -2.0
    for number, (track, gap, length) in enumerate(notes):
        tracks[track] += f"{10 * number + 5 - ends[track]:02X} 90 3C {number + 1:02X}  02 80 3C 00 "
        ends[track] = 10 * number + 7
        moves[2 * number], moves[2 * number + 1] = now + gap, (now := now + gap + length)
    merged = [pair for track in rewritten(tracks, moves) for pair in track[:-1]]
    heard = [data for _, data in sorted(merged, key=lambda pair: pair[0])]
    assert heard == [data for number in range(len(notes)) for data in (f"903c{number + 1:02x}", "803c00")]


def test_a_key_repeated_within_a_tick_takes_its_channel_with_it_and_no_other():
    (track,) = rewritten(
        ["00 90 3C 40  00 91 3C 40  0A 80 3C 00  00 90 3E 40  00 91 3E 40"],
        {0: 0.1, 1: 0.1, 2: 0.2, 3: 0.3, 4: 0.4},
    )
    assert track[:-1] == [(0, "903c40"), (0, "913c40"), (0, "913e40"), (1, "803c00"), (1, "903e40")]

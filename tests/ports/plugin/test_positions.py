"""Hosts as Ardour and minihost were seen to behave, against the place of each note that they send."""

import pytest

from agogic.midi.transport import ClockFollower
from agogic.ports.plugin.frames import LATENCY_S
from agogic.ports.plugin.positions import Positions, Stated

BLOCK_S = 1024 / 48_000
LOOK_AHEAD_S = 0.42


def waltz(quarters, tempo=120, rolling=1, loop=(0, 0), bar_start=None):
    return Stated(
        quarters, tempo, quarters // 3 * 3 if bar_start is None else bar_start, 3, 4, rolling, *loop
    )


def places(host, stated_at, onsets_s):
    """The place of each note, from a host that states its position at the start of each block."""
    positions, clock = Positions(host), ClockFollower()
    blocks = [(block * BLOCK_S, False) for block in range(int((onsets_s[-1] + 1) / BLOCK_S))]
    last = None
    for time_s, is_note in sorted(blocks + [(time_s, True) for time_s in onsets_s]):
        messages, stated = positions.advance(time_s), stated_at(time_s)
        if is_note:
            messages += positions.strike(time_s)
        elif stated != last:
            messages += positions.report(time_s, time_s, last := stated)
        for message in messages:
            clock.feed(*message)
    return [clock.place(time_s, time_s + LOOK_AHEAD_S) for time_s in onsets_s]


def quarters(*arguments):
    return pytest.approx([place and place.quarters for place in places(*arguments)], abs=1e-4)


BEATS_S = [1 + beat / 2 for beat in range(24)]


@pytest.mark.parametrize(
    ("host", "behind_s"), [("reaper", 0), ("ardour-8.6.0", LATENCY_S), ("Mixbus.exe", LATENCY_S)]
)
def test_a_note_has_its_own_place_whichever_position_the_host_reports(host, behind_s):
    assert quarters(host, lambda time_s: waltz(2 * (time_s - 1 - behind_s)), BEATS_S) == list(range(24))


@pytest.mark.parametrize("tempo", [60, 75, 90, 100, 120, 125, 128, 150, 174])
@pytest.mark.parametrize(("host", "behind_s"), [("unheard-of", LATENCY_S), ("ardour-99", 0)])
def test_a_host_that_is_not_as_expected_is_found_out_by_its_notes(host, behind_s, tempo):
    onsets_s = [1 + beat * 60 / tempo for beat in range(12)]
    found = places(host, lambda time_s: waltz((time_s - 1 - behind_s) * tempo / 60, tempo), onsets_s)
    assert [place.quarters for place in found[5:]] == pytest.approx(range(5, 12))


def test_notes_off_the_grid_do_not_change_the_reading():
    onsets_s = [1 + 0.1371 * step**1.01 for step in range(500)]
    assert quarters("reaper", lambda time_s: waltz(2 * time_s), onsets_s) == [2 * each for each in onsets_s]


@pytest.mark.parametrize(("loop", "unknown"), [((3, 9), 0), ((0, 0), 8)], ids=["stated", "learned"])
def test_a_loop_turns_for_the_notes_before_the_host_says_so(loop, unknown):
    def stated_at(time_s):
        played = 2 * (time_s - 1 - LATENCY_S)
        return waltz(3 + (played if played < 0 else played % 6), loop=loop)

    found = [place.quarters for place in places("ardour", stated_at, BEATS_S)]
    assert found[unknown:] == pytest.approx((4 * [3, 4, 5, 6, 7, 8])[unknown:])


def test_a_jump_back_that_was_no_loop_is_forgotten():
    def stated_at(time_s):
        played = 2 * (time_s - 1 - LATENCY_S)
        return waltz(played - 6 * (played >= 6))

    assert [place.quarters for place in places("ardour", stated_at, BEATS_S)][14:] == pytest.approx(
        range(8, 18)
    )


@pytest.mark.parametrize("start", [0, 0.5])
def test_the_first_notes_have_their_place_while_ardours_lv2_host_still_stands_at_zero(start):
    def stated_at(time_s):
        played = start + 2 * (time_s - 1 - LATENCY_S)
        return (
            waltz(start + 2 * BLOCK_S, rolling=0)
            if time_s < 0.98
            else waltz(max(played, 0), rolling=played > 0)
        )

    assert quarters("ardour", stated_at, BEATS_S) == [start + beat for beat in range(24)]


def test_a_key_played_while_stopped_at_zero_does_not_set_the_song_rolling():
    assert places("ardour", lambda time_s: waltz(0, rolling=0), [0.3, 2, 3])[1:] == [None, None]


@pytest.mark.parametrize(
    "bar_start", [lambda quarters: 0, lambda quarters: 4 * (quarters // 3 + 1)], ids=["none", "wrong"]
)
def test_bars_are_counted_through_a_change_of_meter_where_the_host_does_not_give_them(bar_start):
    def stated_at(time_s):
        played = 2 * (time_s - 1)
        return waltz(played, bar_start=bar_start(played))._replace(numerator=3 if played < 9 else 4)

    found = places("some", stated_at, BEATS_S)
    assert [place.bar_phase for place in found] == pytest.approx(
        (3 * [0, 1, 2] + 4 * [0, 1, 2, 3])[:24], abs=1e-6
    )


def test_a_change_of_tempo_that_is_reported_late_is_no_jump():
    positions, clock = Positions("ardour"), ClockFollower()
    messages = positions.report(0, 0, waltz(0)) + positions.report(3, 3, waltz(6, tempo=60))
    assert [clock.feed(*message) for message in messages] == [True, False]

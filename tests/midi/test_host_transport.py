import math

import pytest

from agogic.midi.host_transport import HOST_STOP, HostPosition, HostReporter
from agogic.midi.metre import BeatGrid, Meter
from agogic.midi.transport import ClockFollower, is_transport
from support.music import START, STOP, later, ticks

WALTZ = Meter(3, 4)
# Two bars of 3/4 at 120, then 7/8; at quarter 8 the tempo becomes 75, and at quarter 16 it becomes 150.
GRID = BeatGrid([0, 4, 10.4], [0, 8, 16], [0.5, 0.8, 0.4], [0, 6], [WALTZ, Meter(7, 8)])


def position_at(time_s):
    quarters = GRID.place(time_s, time_s).quarters
    meter, since = (WALTZ, 0) if quarters < 6 else (Meter(7, 8), 6)
    tempo = 120 if time_s < 4 else 75 if time_s < 10.4 else 150
    return HostPosition(quarters, tempo, quarters - (quarters - since) % meter.bar_quarters, meter)


def play(clock, reporter, block_s, from_s, to_s, at_s):
    """A host plays that stretch of GRID, beginning at `at_s`. Returns whether each message was a jump."""
    starts_s = [block * block_s for block in range(int((to_s - from_s) / block_s))]
    messages = [(at_s + each, reporter.report(at_s + each, position_at(from_s + each))) for each in starts_s]
    return [clock.feed(time_s, data) for time_s, data in messages if data]


@pytest.mark.parametrize("block_s", [64 / 96_000, 2048 / 44_100])
def test_a_host_gives_the_places_of_a_file_of_the_same_music_in_a_message_a_change(block_s):
    clock = ClockFollower()
    assert play(clock, HostReporter(), block_s, 0, 14, at_s=100) == [True, False, False, False]
    for time_s in [step * 0.0037 for step in range(3500)] + [3, 4, 10.4]:
        assert clock.place(100 + time_s, 100.4 + time_s) == pytest.approx(
            GRID.place(time_s, time_s), abs=1e-6
        )


def test_a_loop_counts_its_bars_from_the_change_of_meter_that_was_played_through():
    clock, reporter = ClockFollower(), HostReporter()
    play(clock, reporter, 0.01, 0, 9, at_s=0)
    assert play(clock, reporter, 0.01, 6, 9, at_s=9) == [True]
    assert clock.place(10, 11) == pytest.approx(GRID.place(7, 7))
    assert clock.place(8.998, 11).quarters == pytest.approx(GRID.place(5.998, 6).quarters)


def test_after_a_locate_into_an_unheard_meter_the_downbeats_are_still_the_hosts():
    clock = ClockFollower()
    play(clock, HostReporter(), 0.01, 6, 9, at_s=0)
    assert clock.place(1, 2)[2:] == pytest.approx(GRID.place(7, 7)[2:])


def test_a_stop_is_said_once_and_leaves_the_place_unknown():
    clock, reporter = ClockFollower(), HostReporter()
    assert reporter.report(0, None) is None
    play(clock, reporter, 0.01, 0, 2, at_s=0)
    assert [reporter.report(time_s, None) for time_s in (2, 3)] == [HOST_STOP, None]
    assert [clock.feed(2, HOST_STOP), clock.feed(2, HOST_STOP), clock.running] == [True, False, False]
    assert (clock.place(1, 3).quarters, clock.place(2.5, 3)) == (2, None)


def test_a_rolling_host_is_followed_instead_of_the_clock():
    clock = ClockFollower()
    clock.feed(0, HostPosition(30, 60, 30, WALTZ).encode())
    assert not any(clock.feed(*each) for each in [(0, START), *later(ticks(2), 0), (2, STOP)])
    assert clock.place(3, 4) == (33, 11, 0, 3, 1)


@pytest.mark.parametrize(
    "change", [{"quarters": math.nan}, {"tempo": 0}, {"bar_start": math.inf}, {"meter": Meter(4, 0)}], ids=str
)
def test_an_impossible_position_is_not_followed(change):
    position = HostPosition(0, 120, 0, WALTZ)._replace(**change)
    assert not is_transport(position.encode())
    assert HostReporter().report(0, position) is None


def test_forgetting_changes_no_later_answer():
    kept, trimmed = ClockFollower(), ClockFollower()
    for clock in (kept, trimmed):
        reporter = HostReporter()
        for start_s in range(0, 60, 12):
            play(clock, reporter, 0.05, 0, 12, at_s=start_s)
    for time_s in range(60):
        trimmed.forget_before(time_s)
        assert trimmed.place(time_s, time_s + 0.4) == kept.place(time_s, time_s + 0.4)

import math
from itertools import pairwise

import pytest

from agogic.ports.held_keys import HeldKeys
from agogic.ports.schedule import Schedule

ON, OFF = bytes.fromhex("903c40"), bytes.fromhex("803c00")
LOUD = bytes.fromhex("903c64")
OTHER_ON, OTHER_OFF = bytes.fromhex("903e40"), bytes.fromhex("803e00")
PEDAL_DOWN, PEDAL_UP = bytes.fromhex("b0407f"), bytes.fromhex("b04000")
PROGRAM, ALL_NOTES_OFF = bytes.fromhex("c005"), bytes.fromhex("b07b00")


@pytest.fixture
def schedule():
    return Schedule(0.5, HeldKeys())


def given(schedule, *inputs):
    for id, (time_s, data) in enumerate(inputs):
        schedule.expect(time_s, data, id)


def answer(schedule, time_s, data, serial, source, generated=False):
    schedule.answer((time_s, data, serial, source, generated))


def played(schedule, until_s=100.0, now_s=0.0):
    return [(round(time_s, 6), data) for time_s, data in schedule.take_due(now_s, until_s)]


def test_an_answer_plays_instead_of_its_input(schedule):
    given(schedule, (1.0, ON))
    answer(schedule, 0.96, LOUD, 0, 0)
    assert played(schedule) == [(1.46, LOUD)]
    assert (schedule.fallbacks, len(schedule), schedule.next_due_s) == (0, 0, math.inf)


def test_an_unanswered_input_plays_plain_and_its_late_answer_is_dropped(schedule):
    given(schedule, (1.0, ON))
    assert played(schedule, 1.5) == []
    assert played(schedule, 1.501) == [(1.5, ON)]
    answer(schedule, 1.04, LOUD, 0, 0)
    assert (played(schedule), schedule.fallbacks) == ([], 1)


def test_a_revised_release_replaces_the_first_and_an_empty_one_cancels_it(schedule):
    given(schedule, (1.0, OFF), (1.0, OTHER_OFF))
    answer(schedule, 3.0, OFF, 0, 0)
    answer(schedule, 3.0, OTHER_OFF, 1, 1)
    answer(schedule, 2.0, OFF, 0, 0)
    answer(schedule, 3.0, b"", 1, 1)
    assert played(schedule) == [(2.5, OFF)]


def test_a_revision_that_comes_after_the_release_has_played_is_dropped(schedule):
    given(schedule, (1.0, ON), (1.1, OFF))
    answer(schedule, 1.0, ON, 0, 0)
    answer(schedule, 1.2, OFF, 1, 1)
    assert len(played(schedule)) == 2
    answer(schedule, 1.15, OFF, 1, 1)
    assert played(schedule) == []


def test_a_delayed_strike_comes_before_its_own_plain_release(schedule):
    given(schedule, (1.0, ON), (1.02, OFF))
    answer(schedule, 1.08, LOUD, 0, 0)
    assert played(schedule) == [(1.52, LOUD), (1.52, OFF)]


def test_a_plain_strike_follows_its_program_change_and_its_keys_release_but_cuts_no_other_key(schedule):
    given(schedule, (0.9, OFF), (0.9, OTHER_OFF), (0.99, PROGRAM), (1.0, ON))
    answer(schedule, 3.0, OFF, 0, 0)
    answer(schedule, 3.0, OTHER_OFF, 1, 1)
    answer(schedule, 1.05, PROGRAM, 2, 2)
    assert played(schedule) == [(1.5, PROGRAM), (1.5, OFF), (1.5, ON), (3.5, OTHER_OFF)]


def test_the_engines_pedal_is_lifted_on_falling_back_but_the_players_is_not(schedule):
    given(schedule, (1.0, ON), (1.2, OFF), (2.0, PEDAL_DOWN), (2.1, ON))
    answer(schedule, 1.0, ON, 0, 0)
    answer(schedule, 1.1, PEDAL_DOWN, 1, 0, generated=True)
    assert [data for _, data in played(schedule)] == [ON, PEDAL_DOWN, PEDAL_UP, OFF, PEDAL_DOWN, ON]
    answer(schedule, 2.2, PEDAL_UP, 2, 1, generated=True)
    assert played(schedule) == []


def test_additions_to_a_note_that_fell_back_are_dropped(schedule):
    given(schedule, (1.0, ON), (2.0, ON))
    answer(schedule, 1.0, LOUD, 0, 0)
    assert [data for _, data in played(schedule)] == [LOUD, OFF, ON]
    answer(schedule, 2.02, OFF, 1, 1, generated=True)  # meant to come before the second strike
    answer(schedule, 2.1, PEDAL_DOWN, 3, 1, generated=True)
    assert played(schedule) == []


def test_what_went_down_plain_is_still_released_if_the_engine_gives_up_on_its_end(schedule):
    given(schedule, (1.0, ON), (1.0, PEDAL_DOWN))
    played(schedule)
    answer(schedule, 3.0, OFF, 2, 0, generated=True)
    answer(schedule, 3.0, PEDAL_UP, 3, 1, generated=True)
    assert played(schedule) == [(3.5, OFF), (3.5, PEDAL_UP)]


def test_of_stale_additions_only_a_needed_release_is_played(schedule):
    given(schedule, (1.0, ON))
    answer(schedule, 1.0, ON, 0, 0)
    played(schedule)
    for serial, data in enumerate([PEDAL_DOWN, OTHER_OFF, OFF], 1):
        answer(schedule, 1.2, data, serial, 0, generated=True)
    assert played(schedule, now_s=5.0) == [(1.7, OFF)]


def test_a_plain_all_notes_off_releases_its_channels_notes_by_name(schedule):
    given(schedule, (1.0, ON), (1.0, bytes.fromhex("913e40")), (2.0, ALL_NOTES_OFF))
    assert played(schedule, now_s=0)[2:] == [(2.5, OFF), (2.5, ALL_NOTES_OFF)]


def test_a_shorter_latency_is_reached_in_order_and_without_bunching(schedule):
    given(schedule, *[(index / 10, PROGRAM) for index in range(50)])
    schedule.change_latency(0.1, 1.0)
    times_s = [time_s for time_s, _ in played(schedule)]
    assert times_s[:11] == pytest.approx([0.5 + index / 10 for index in range(11)])
    assert min(later - earlier for earlier, later in pairwise(times_s)) > 0.079
    assert times_s[-1] == pytest.approx(4.9 + 0.1)


def test_a_latency_set_in_silence_holds_at_once(schedule):
    schedule.change_latency(0.01, 1.0)
    given(schedule, (1.1, ON))
    assert played(schedule) == [(1.11, ON)]


def swell(schedule, *written):
    """The engine leans on CC1 and CC11 during one held note, and has yet to put them back."""
    given(schedule, *((0.5, bytes.fromhex(data)) for data in written), (1.0, ON))
    for id, data in enumerate(written):
        answer(schedule, 0.5, bytes.fromhex(data), id, id)
    note = len(written)
    answer(schedule, 1.0, ON, note, note)
    for serial, data in enumerate(["b00b50", "b00130", "b00b58"], 10):
        answer(schedule, 1.1, bytes.fromhex(data), serial, note, generated=True)
    played(schedule)


@pytest.mark.parametrize(
    ("written", "levels"),
    [
        ([], ["b00100", "b00b7f"]),
        (["b00b64", "b00120", "b10b10"], ["b00120", "b00b64"]),
        (["b00b64", "b07900"], ["b00100", "b00b7f"]),  # Reset All Controllers
    ],
)
@pytest.mark.parametrize("fault", ["panic", "stall"])
def test_a_swell_that_the_engine_cannot_finish_goes_back_to_the_writers_level(
    schedule, fault, written, levels
):
    swell(schedule, *written)
    if fault == "stall":
        schedule.doubt_engine(2.0)
    messages = schedule.clear() if fault == "panic" else [data for _, data in played(schedule)]
    assert [data.hex() for data in messages] == levels
    assert schedule.clear() == []


def test_a_plain_note_is_not_played_at_the_level_of_a_swell(schedule):
    swell(schedule)
    schedule.expect(2.0, OTHER_ON, 1)
    assert [data.hex() for _, data in played(schedule)] == ["b00100", "b00b7f", OTHER_ON.hex()]


def test_a_swell_ends_although_another_channel_fell_back(schedule):
    swell(schedule)
    schedule.expect(2.0, bytes.fromhex("913c40"), 1)
    answer(schedule, 2.5, bytes.fromhex("b00b7f"), 20, 0, generated=True)
    assert [data.hex() for _, data in played(schedule)] == ["913c40", "b00b7f"]


PREFIX = bytes.fromhex("b05811")


@pytest.mark.parametrize("prefix_answered", [False, True])
def test_a_velocity_prefix_stays_next_to_its_plain_note(schedule, prefix_answered):
    given(schedule, (0.5, ON), (0.9, OTHER_ON), (0.95, OTHER_OFF), (1.0, PREFIX), (1.002, ON))
    answer(schedule, 0.5, ON, 0, 0)
    answer(schedule, 0.9, OTHER_ON, 1, 1)
    answer(schedule, 1.001, OTHER_OFF, 2, 2)
    if prefix_answered:
        answer(schedule, 1.03, PREFIX, 3, 3)
    assert [data for _, data in played(schedule)] == [ON, OTHER_ON, OTHER_OFF, OFF, PREFIX, ON]


def test_a_plain_velocity_prefix_waits_for_its_delayed_note(schedule):
    given(schedule, (1.0, PREFIX), (1.0, ON), (1.0, OTHER_ON))
    answer(schedule, 1.02, OTHER_ON, 0, 2)
    answer(schedule, 1.05, LOUD, 1, 1)
    assert played(schedule) == [(1.52, OTHER_ON), (1.55, PREFIX), (1.55, LOUD)]


def test_a_velocity_prefix_with_no_note_is_still_played(schedule):
    given(schedule, (1.0, PREFIX))
    assert played(schedule) == [(1.5, PREFIX)]

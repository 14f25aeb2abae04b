"""Several channels that are one instrument."""

from dataclasses import replace

import pytest

from support.music import control, later, program, waltz
from support.playing import SEEDED, on_channel, play
from support.promises import keeps_its_promises

PIANOS = [(-1, program(0, 0)), (-1, program(0, 1))]
NAMED = on_channel(1, on_channel(2, player="Anna's piano"), player="Anna's piano")
HANDS = [(time_s, bytes((data[0] | (data[1] < 70), *data[1:]))) for time_s, data in waltz()]


def players(script, settings=SEEDED):
    return [each.channels for each in play(script, settings).performer.take_players()]


def pedal(take, channel):
    return [
        (each.time_s, each.data[2]) for each in take.heard if each.data[:2] == bytes((0xB0 | channel, 64))
    ]


@pytest.mark.parametrize(
    ("setup", "settings"), [(PIANOS, SEEDED), ([], NAMED)], ids=["by programs", "by name"]
)
def test_two_hands_are_one_pianist_with_one_pedal(setup, settings):
    two, one = keeps_its_promises(play(setup + HANDS, settings)), play(waltz())
    assert [(each.velocity, each.onset_s) for each in two.notes] == [
        (each.velocity, each.onset_s) for each in one.notes
    ]
    assert pedal(two, 0) == pedal(two, 1) == pedal(one, 0) != []


@pytest.mark.parametrize(
    ("setup", "settings"),
    [
        ([], SEEDED),
        ([(0, program(0, 0)), (0, program(1, 1))], SEEDED),
        ([(0, program(40, 0)), (0, program(40, 1))], SEEDED),
        ([*PIANOS, (-1, control(10, 20, 0)), (-1, control(10, 108, 1))], SEEDED),
        (PIANOS, on_channel(2, NAMED, player="another")),
        (PIANOS, on_channel(2, model="pop")),
    ],
    ids=["nothing said", "two programs", "two violins", "panned apart", "named apart", "two models"],
)
def test_two_instruments_stay_two(setup, settings):
    assert players(setup + HANDS, settings) == [(1,), (2,)]


def test_a_pedal_written_for_one_hand_goes_to_both():
    marks = [
        (1.8 * bar + at_s, control(64, depth, 1))
        for bar in range(8)
        for at_s, depth in ((0.1, 100), (1.7, 0))
    ]
    take = keeps_its_promises(play(PIANOS + HANDS + marks))
    assert pedal(take, 0) == pedal(take, 1)
    assert [depth for _, depth in pedal(take, 0)] == [100, 0] * 8


def test_a_hand_that_becomes_another_instrument_is_not_left_pedalled():
    script = [
        *PIANOS,
        *HANDS,
        (1, control(64, 127, 1)),
        (5, program(40, 0)),
        *later([(0, control(64, 0, 1))], 14),
    ]
    take = keeps_its_promises(play(script, replace(SEEDED, pedal_amount=0)))
    assert pedal(take, 0)[-1][1] == 0
    assert pedal(take, 0)[-1][0] < 5.6


@pytest.mark.parametrize("member", [[], [(5.5, control(64, 40, 2)), (6, control(64, 0, 2))]])
def test_nor_is_the_other_hand_of_one_that_joins_an_mpe_zone_with_its_pedal_down(member):
    zone = [(5, control(*pair, 0)) for pair in ((101, 0), (100, 6), (6, 2))]
    script = [*PIANOS, *HANDS, (1, control(64, 127, 1)), *zone, *member, (6, control(64, 0, 1))]
    depths = pedal(play(script, replace(SEEDED, pedal_amount=0)), 0)
    assert [depth for _, depth in depths] == [127, 0]
    assert 5 < depths[-1][0] < 6.1


def test_a_direction_for_one_hand_moves_that_hand_and_leaves_them_one_pianist():
    usual, told = (play(PIANOS + HANDS, settings) for settings in (SEEDED, on_channel(2, level=-0.5)))
    assert [each.channels for each in told.performer.take_players()] == [(1, 2)]
    assert [each.velocity for each in told.channel(0)] == pytest.approx(
        [each.velocity for each in usual.channel(0)], abs=12
    )
    assert all(
        new.velocity < old.velocity for old, new in zip(usual.channel(1), told.channel(1), strict=True)
    )

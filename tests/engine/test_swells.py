from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from support.music import STOP, control, later, line, on, program, waltz
from support.playing import SEEDED, play
from support.promises import keeps_its_promises

SWELLING = replace(SEEDED, expression=(1, 11))
CELLO = [(0, program(42)), *later(line([48, 55, 57, 60, 64, 62, 55, 48], 1.5, velocity=80), 1)]


def lane(take, number):
    return [
        (each.time_s, each.data[2])
        for each in take.heard
        if each.generated and each.data[:2] == bytes((0xB0, number))
    ]


@pytest.mark.parametrize("latency_ms", [10, 500, 2000])
@pytest.mark.parametrize(("number", "resting", "level"), [(1, 0, 80), (11, 127, 110)])
def test_a_swell_is_smooth_begins_before_the_note_and_is_put_back(latency_ms, number, resting, level):
    take = keeps_its_promises(play(CELLO, replace(SWELLING, latency_ms=latency_ms), finish=False))
    *curve, last = lane(take, number)
    values = [value for _, value in curve]
    assert curve[0][0] <= take.notes[0].onset_s
    assert np.ptp(values) > 10
    assert np.mean(values) == pytest.approx(level, abs=10)
    assert max(abs(after - before) for before, after in pairwise(values)) <= 5
    assert last[1] == resting
    assert last[0] > take.notes[-1].end_s + 0.5


def test_a_swell_follows_the_phrase():
    take = play([(0, program(73)), *line([60, 64, 67, 72, 76, 79, 76, 72, 67, 64] * 4, 0.5)], SWELLING)
    heard = np.interp([each.onset_s + 0.4 for each in take.notes], *zip(*lane(take, 11), strict=True))
    assert np.corrcoef(heard, [each.velocity for each in take.notes])[0, 1] > 0.7


@pytest.mark.parametrize(
    ("script", "settings"),
    [(CELLO, SEEDED), ([(0, program(0)), *waltz()], SWELLING), (CELLO, replace(SWELLING, amount=0))],
)
def test_there_are_none_unless_asked_for_on_a_sustained_instrument(script, settings):
    assert not lane(play(script, settings), 11)


def test_ours_yields_to_the_inputs_own_curve_on_that_controller_alone():
    take = keeps_its_promises(
        play(CELLO + [(5 + step / 4, control(11, 60 + step)) for step in range(8)], SWELLING)
    )
    assert 4 < lane(take, 11)[-1][0] <= 5.1
    assert [data for data in take.messages if data[:2] == b"\xb0\x0b"][-1] == control(11, 67)
    assert lane(take, 1)[-2][0] > 12


def test_a_level_that_the_input_sets_is_played_around_and_put_back():
    values = [value for _, value in lane(play([(0, control(11, 90)), *CELLO], SWELLING), 11)]
    assert 60 < min(values) < max(values) <= 90 == values[-1]


@pytest.mark.parametrize("ending", [STOP, control(123, 0), {"bypass": True}, {"expression": ()}], ids=str)
def test_it_is_put_back_however_the_playing_ends(ending):
    assert lane(keeps_its_promises(play([*CELLO, (5, ending)], SWELLING, finish=False)), 11)[-1][1] == 127


def test_a_note_that_is_never_released_does_not_keep_the_engine_busy():
    assert lane(play([(0, program(42)), (0, on(48))], SWELLING, finish=False), 1)[-1][0] < 10


@pytest.mark.parametrize(
    "reset", [control(121, 0), bytes.fromhex("f0 7e 7f 09 01 f7")], ids=["CC 121", "GM On"]
)
def test_after_a_reset_an_earlier_fade_out_is_not_taken_for_the_level(reset):
    fade = [(step / 10, control(11, 40 - 10 * step)) for step in range(5)]
    values = [value for _, value in lane(play([*fade, (40, reset), *later(CELLO, 41)], SWELLING), 11)]
    assert min(values) > 90


def test_a_sudden_piano_is_sudden():
    take = play(
        [(0, program(42)), *line([48], 2, velocity=110), *later(line([55], 2, velocity=30), 2)], SWELLING
    )
    assert [value for time_s, value in lane(take, 1) if time_s <= take.notes[1].onset_s][-1] < 50

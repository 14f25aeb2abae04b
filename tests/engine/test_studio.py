"""What DAWs and instruments really send."""

from dataclasses import replace
from itertools import pairwise
from statistics import mean

import pytest

from agogic.engine.foresight import Foresight
from agogic.engine.performer import Performer
from agogic.midi.events import Event
from support.music import CONTINUE, START, STOP, control, later, line, note, off, on, position, turca, waltz
from support.playing import SEEDED, on_channel, play, shipped_models
from support.promises import keeps_its_promises

ALL_OFF = control(123, 0)


@pytest.fixture(params=[10, 500, 2000])
def daw(request):
    return replace(SEEDED, latency_ms=request.param)


def keys_of(take):
    return [data for data in take.messages if data[0] < 0xA0]


def pedal_down_s(take):
    """A moment, late in the take, at which our pedal is well down."""
    spans = [(down, up) for down, up in pairwise(take.added_pedal) if down.data[2] >= 64]
    down, up = max(spans, key=lambda span: span[1].time_s - span[0].time_s)
    return (down.time_s + up.time_s) / 2


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("new_note_first", [False, True])
def test_a_pitch_repeated_with_no_gap_is_released_before_each_strike(daw, seed, new_note_first):
    script = sorted(line([60] * 12), key=lambda each: each[1][0], reverse=new_note_first)
    take = keeps_its_promises(play(script, replace(daw, seed=seed, temperature=2)))
    assert [data[0] for data in keys_of(take)] == [0x90, 0x80] * 12
    least_gap_s = 0.02 if daw.latency_ms > 10 else 0.001
    for first, second in pairwise(take.notes):
        assert second.onset_s - first.end_s >= least_gap_s - 1e-9


def test_a_held_pitch_struck_again_sounds_twice_and_the_first_off_does_not_cut_the_second(daw):
    take = keeps_its_promises(play(note(0, 1.1, 60) + note(1, 3, 60), replace(daw, articulation_amount=0)))
    assert [data[0] for data in keys_of(take)] == [0x90, 0x80] * 2
    assert take.notes[1].end_s == pytest.approx(4, abs=0.1)


def test_two_strikes_with_one_off_do_not_hang(daw):
    take = keeps_its_promises(play([(0, on(60)), (1, on(60)), (2, off(60))], daw, finish=False))
    assert take.notes[1].end_s == pytest.approx(12, abs=0.1)


def test_one_lost_note_off_does_not_hold_its_key_for_the_rest_of_the_piece(daw):
    take = keeps_its_promises(play([(-1, on(60)), *line([60] * 20, 1, gate=0.3)], daw))
    assert max(each.length_s for each in take.notes[-8:]) < 0.6


def test_repeated_notes_that_overlap_slightly_keep_their_length_for_ever(daw):
    take = keeps_its_promises(play(line([60] * 12, 4, gate=1.005), replace(daw, articulation_amount=0)))
    assert min(each.length_s for each in take.notes) > 3.7


def test_every_pass_of_a_loop_has_all_its_notes_at_the_same_delay(daw):
    script = [(0, START)]
    for start_s in (0, 2, 4):
        script += later(line([60, 64, 67, 72, 67, 64, 62, 59]), start_s)
        script += [(start_s + 1.997, STOP), (start_s + 1.998, position(0)), (start_s + 1.999, CONTINUE)]
    notes = keeps_its_promises(play(script, daw)).notes
    assert len(notes) == 24
    assert [each.shift_s for each in notes[8:16]] == pytest.approx(
        [each.shift_s for each in notes[16:]], abs=1e-4
    )


@pytest.mark.parametrize("reset", [ALL_OFF, control(120, 0), control(126, 1), STOP, b"\xff"])
def test_a_note_and_then_a_reset_plays_and_gets_an_explicit_off(daw, reset):
    take = keeps_its_promises(play([(0, on(60)), (0.3, reset)], replace(daw, pedal_amount=0), finish=False))
    assert take.messages[1:] == [off(60), reset]
    assert take.notes[0].length_s == pytest.approx(0.3, abs=0.05)


def test_a_reset_touches_only_what_came_before_it_on_its_instant(daw):
    opening = [(1, control(120, 0)), (1, ALL_OFF), (1, CONTINUE)]
    take = keeps_its_promises(play([(0, on(48)), *opening, *note(1, 2, 60), *note(1, 2, 64)], daw))
    old, *new = take.notes
    assert old.end_s <= min(each.onset_s for each in new)
    assert all(each.length_s > 0.2 for each in new)


def test_resets_around_a_stop_never_empty_the_buffer(daw):
    script = [*line([60, 62, 64, 65], 0.1), (0.4, ALL_OFF), (0.4, STOP), (0.4, ALL_OFF)]
    take = keeps_its_promises(play(script, daw, finish=False))
    assert all(each.length_s > 0.02 for each in take.notes)
    assert take.messages[-3:] == [ALL_OFF, STOP, ALL_OFF]


def test_an_off_with_no_note_is_passed_on(daw):
    assert play([(0, off(60, 9)), (1, on(62, 0))], daw).messages == [off(60, 9), on(62, 0)]


@pytest.mark.parametrize("depth", [127, 40])
@pytest.mark.parametrize("pedal", [64, 66, 67])
def test_stop_lifts_the_pedals_that_the_input_left_down(daw, pedal, depth):
    take = play([(0, control(pedal, depth)), (0.1, on(60)), (1, STOP)], daw, finish=False)
    assert control(pedal, 0) in keeps_its_promises(take).messages[2:-1]


@pytest.mark.parametrize("offset_ms", [0, 503, -503])
def test_stop_lifts_our_pedal_before_it_is_passed_on(daw, offset_ms):
    daw = replace(daw, clock_offset_ms=offset_ms)
    stop_s = pedal_down_s(play(waltz(), daw))
    take = play([*(each for each in waltz() if each[0] < stop_s), (stop_s, STOP)], daw, finish=False)
    assert keeps_its_promises(take).messages[-1] == STOP


def test_the_end_of_the_input_lifts_a_pedal_that_was_its_last_word(daw):
    take = play([*note(0, 1, 60), (1, control(64, 127))], daw)
    assert keeps_its_promises(take).messages[-1] == control(64, 0)


@pytest.mark.parametrize(
    "change", [{"model": "drums"}, {"bypass": True}, {"channels": on_channel(1, role="follow").channels}]
)
def test_a_change_to_something_that_does_not_pedal_lifts_our_pedal(daw, change):
    change_s = pedal_down_s(play(waltz(), daw))
    take = keeps_its_promises(play([*waltz(12), (change_s, change)], daw, finish=False))
    assert take.added_pedal[-1].time_s < change_s + 2.3  # once the tune's note has ended


def test_written_dynamics_are_kept(daw):
    script = line([60, 62, 64, 65], velocity=50) + later(line([60, 62, 64, 65], velocity=107), 1)
    velocities = [each.velocity for each in play(script, daw).notes]
    assert mean(velocities[4:]) > mean(velocities[:4]) + 30


def test_both_forms_of_note_off_release_and_keep_their_bytes(daw):
    script = [(0, on(60)), (0.2, off(60, 17)), (0.5, on(62)), (0.7, on(62, 0))]
    take = keeps_its_promises(play(script, on_channel(1, daw, velocity_floor=40)))
    assert keys_of(take)[1::2] == [off(60, 17), on(62, 0)]


def test_each_change_of_our_pedal_is_up_long_enough_to_damp(daw):
    take = play(waltz(16), replace(daw, temperature=1))
    downs = [each.data[2] >= 64 for each in take.added_pedal]
    assert sum(after > before for before, after in pairwise(downs)) >= 3
    keeps_its_promises(take)


def test_if_the_input_pedals_we_do_not(daw):
    pedalling = [
        (1.8 * bar + at_s, control(64, depth)) for bar in range(8) for at_s, depth in ((0, 99), (1, 0))
    ]
    assert not play(pedalling + waltz(), daw).added_pedal


def test_a_pedal_that_the_input_holds_for_minutes_is_left_alone(daw):
    take = play([(0, control(64, 127)), *later(waltz(), 400), (420, control(64, 0))], daw)
    assert not take.added_pedal


def test_a_resets_pedal_up_does_not_stop_our_pedalling(daw):
    assert play([(0, control(64, 0)), *waltz()], daw).added_pedal


def test_a_file_that_is_pedalled_nearly_throughout_gets_none_of_ours():
    script = [*waltz(), (14, control(64, 127)), (15, control(64, 0))]
    assert play(script, offline=True).added_pedal
    assert not play(script, offline=True, foresight=Foresight(pedalled=[(0, 0)])).added_pedal


def test_stop_on_one_port_leaves_the_others_playing():
    script = [(0, on(60), 0), (0, on(60), 1), (1, STOP, 0), (3, off(60), 1)]
    first, second = keeps_its_promises(play(script, replace(SEEDED, articulation_amount=0))).notes
    assert (first.end_s, second.end_s) == pytest.approx((1, 3), abs=0.1)


def test_a_reset_of_the_engine_forgets_notes_but_not_the_instruments():
    performer = Performer(SEEDED, shipped_models())
    performer.feed(Event(0, b"\xc0\x30", 0))  # strings
    performer.feed(Event(0, on(20), 1))
    serials = {each.serial for each in performer.advance(1)}
    performer.feed(Event(1.1, on(21), 2))
    performer.reset()
    for index, (time_s, data) in enumerate(sorted(later(waltz() + later(turca(), 15), 2))):
        performer.feed(Event(time_s, data, 3 + index))
    answers = performer.finish()
    assert not {each.data[1] for each in answers if each.data and each.data[0] != 0xB0} & {20, 21}
    assert not any(each.data[:1] == b"\xb0" for each in answers)
    assert not serials & {each.serial for each in answers}

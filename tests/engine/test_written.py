"""What is written is an instruction: levels, accents, gestures, staccato, pedal marks and loop points."""

from dataclasses import replace
from itertools import pairwise
from statistics import mean, median, pstdev

import pytest

from support.music import (
    HAT,
    KICK,
    KIT,
    SNARE,
    START,
    control,
    groove,
    later,
    line,
    note,
    off,
    on,
    program,
    ticks,
    waltz,
)
from support.playing import SEEDED, play
from support.promises import keeps_its_promises

CLOCK = [(0, START), *ticks(20)]
CHORDS = [(48, 52, 55, 72), (53, 57, 60, 74), (55, 59, 62, 76), (48, 52, 55, 72)]


@pytest.fixture(params=[0, 1, 2])
def seeded(request):
    return replace(SEEDED, seed=request.param)


def strokes(pitch, velocities, step_s=0.125, channel=KIT):
    return [
        each for at, level in enumerate(velocities) for each in note(at * step_s, 0.05, pitch, level, channel)
    ]


def is_down(take, time_s, channel=0):
    moves = [
        each for each in take.heard if each.data[:2] == bytes((0xB0 | channel, 64)) and each.time_s <= time_s
    ]
    return bool(moves) and moves[-1].data[2] >= 64


def test_each_drum_stays_at_its_level_in_the_mix_from_its_first_strokes(seeded):
    levels = {KICK: 110, 39: 90, 46: 60}
    script = [
        each
        for pitch, level in levels.items()
        for each in later(strokes(pitch, [level] * 32, 0.5), pitch % 4 / 8)
    ]
    notes = play(CLOCK + script, seeded).notes
    for pitch, level in levels.items():
        played = [each.velocity for each in notes if each.pitch == pitch]
        assert mean(played) == pytest.approx(level, abs=5)
        assert mean(played[:4]) == pytest.approx(level, abs=12)
        assert pstdev(played) > 1.5


@pytest.mark.parametrize(
    ("setup", "channel"), [([], KIT), ([(0, program(33))], 0), ([], 0)], ids=["kit", "bass", "piano"]
)
def test_written_accents_are_neither_reversed_nor_doubled(seeded, setup, channel):
    written = [104 if step % 16 in (3, 6, 9, 13) else 80 for step in range(96)]
    notes = play(CLOCK + setup + strokes(SNARE, written, channel=channel), seeded).notes
    for first, second in pairwise(notes):
        if step := second.written_velocity - first.written_velocity:
            assert 0.5 <= (second.velocity - first.velocity) / step < 2


def test_ghost_notes_stay_audible_and_soft(seeded):
    notes = play(CLOCK + groove() + later(strokes(SNARE, [30] * 32, 0.5), 0.375), seeded).notes
    ghosts = [each.velocity for each in notes if each.written_velocity == 30]
    assert min(ghosts) >= 20
    assert max(ghosts) < 55


def test_a_rolls_crescendo_survives(seeded):
    played = [each.velocity for each in play(CLOCK + strokes(SNARE, range(30, 120, 3), 0.0625), seeded).notes]
    assert all(later_on > earlier for earlier, later_on in zip(played, played[2:], strict=False))
    assert played[-1] - played[0] > 60


def test_layered_hits_stay_one_hit_and_flams_stay_flams(seeded):
    script = groove() + strokes(35, [100] * 16, 1.0) + later(strokes(40, [40] * 16, 1.0), 0.475)
    onsets_s = {
        (each.pitch, round(each.written_s, 3)): each.onset_s for each in play(CLOCK + script, seeded).notes
    }
    for bar in range(16):
        assert onsets_s[35, bar] == pytest.approx(onsets_s[KICK, bar])
        assert onsets_s[SNARE, bar + 0.5] - onsets_s[40, round(bar + 0.475, 3)] == pytest.approx(0.025)


@pytest.mark.parametrize("number", [0, 4, 33, 48])
def test_the_band_moves_with_the_drummer(seeded, number):
    take = keeps_its_promises(
        play([*CLOCK, (0, program(number)), *line(CHORDS * 16, gate=0.8), *groove()], seeded)
    )
    hats_s = {each.written_s: each.shift_s for each in take.channel(KIT) if each.pitch == HAT}
    apart_s = [abs(each.shift_s - hats_s[each.written_s]) for each in take.channel(0)]
    assert max(apart_s) < 0.022  # the drummer's own limbs are some of that apart
    assert pstdev(each.shift_s for each in take.channel(0)) > 0.003


@pytest.mark.parametrize("number", [0, 25, 46])
@pytest.mark.parametrize("apart_s", [0.003, 0.015])
def test_a_strum_moves_as_one_and_keeps_its_order(seeded, number, apart_s):
    strings, script = [40, 47, 52, 56, 59, 64], [(0, program(number))]
    for beat in range(8):
        for index, pitch in enumerate(strings[:: -1 if beat % 2 else 1]):
            script += note(1 + beat / 2 + index * apart_s, 0.3, pitch)
    notes = keeps_its_promises(play(script, seeded)).notes
    for first in range(0, len(notes), 6):
        assert [each.shift_s for each in notes[first : first + 6]] == pytest.approx(
            [notes[first].shift_s] * 6
        )
    assert pstdev(each.shift_s for each in notes) > 0


@pytest.mark.parametrize("velocity", [45, 100])
def test_an_opening_is_played_at_its_written_level(velocity):
    notes = play(line(CHORDS * 4, 0.5, velocity=velocity), replace(SEEDED, temperature=0)).notes
    assert mean(each.velocity for each in notes[:4]) == pytest.approx(velocity, abs=3)


@pytest.mark.parametrize("options", [{}, {"offline": True}], ids=["live", "offline"])
def test_staccato_is_neither_halved_again_nor_pedalled_through(seeded, options):
    take = play(line(CHORDS * 8, 0.6, gate=0.4), replace(seeded, pedal_amount=2), **options)
    keeps_its_promises(take, **options)
    assert min(each.length_s for each in take.notes) > 0.6 * 0.24
    assert not any(is_down(take, 0.6 * beat + 0.45) for beat in range(32))


def test_a_few_pedal_marks_leave_the_rest_pedalled_and_are_not_pedalled_over(seeded):
    take = keeps_its_promises(play([*waltz(12), (1.9, control(64, 127)), (3.5, control(64, 0))], seeded))
    assert not [each for each in take.added_pedal if 1.9 < each.time_s < 9 and each.data[2]]
    assert any(each.time_s > 10 and each.data[2] >= 64 for each in take.added_pedal)
    # Where neither pedals, the fingers hold.
    assert (
        median(each.length_s for each in take.notes if 3.6 < each.written_s < 9 and each.pitch < 70)
        > 0.75 * 0.3
    )


def test_a_drawn_curve_does_not_freeze_a_pianos_lengths():
    curve = [(step / 50 + 0.003, control(11, 64 + step % 60)) for step in range(720)]
    plain, drawn = (keeps_its_promises(play(waltz() + extra)).notes for extra in ([], curve))
    assert mean(abs(one.length_s - other.length_s) for one, other in zip(plain, drawn, strict=True)) < 0.02
    assert pstdev(each.length_s for each in drawn if each.pitch < 70) > 0.03


@pytest.mark.parametrize("number", [0, 38])
def test_nothing_crosses_a_loop_point(seeded, number):
    script = [(0, program(number)), *waltz(8), (7.2, control(111, 0, 5))]
    take = keeps_its_promises(play(script, replace(seeded, amount=2, temperature=1)))
    assert max(each.end_s for each in take.notes if each.written_s < 7.1) <= 7.2
    assert min(each.onset_s for each in take.notes if each.written_s > 7.1) >= 7.2
    assert not is_down(take, 7.2)


@pytest.mark.parametrize("latency_ms", [10, 500])
def test_a_velocity_prefix_stays_with_its_note(seeded, latency_ms):
    script = []
    for time_s, data in line(CHORDS * 4, 0.5):
        script += [(time_s, control(88, data[1]))] * (data[0] == 0x90) + [(time_s, data)]
    take = play([*script, (9, control(88, 1))], replace(seeded, latency_ms=latency_ms))
    pairs = [(first, second) for first, second in pairwise(take.messages) if second[0] == 0x90]
    assert [first for first, _ in pairs] == [control(88, second[1]) for _, second in pairs]
    assert take.messages[-1] == control(88, 1)
    assert pstdev(each.shift_s for each in take.notes[4:8]) > 0.001


def test_a_held_key_that_another_voice_taps_sounds_until_its_own_release():
    take = keeps_its_promises(play([(0, on(60)), *note(2, 0.25, 60), (40, off(60))], finish=False))
    assert take.notes[1].end_s == pytest.approx(40, abs=0.5)


def tune_over_bass(tune_level, bass_level, gate=1.0):
    tune = line([72, 74, 76, 77, 79, 77, 76, 74] * 4, 0.5, gate, tune_level)
    return tune + line([48, 55, 52, 55] * 16, 0.25, velocity=bass_level)


def test_a_melody_that_is_written_louder_than_its_bass_is_not_raised_by_as_much_again():
    def added_lead(*levels):
        notes = play(tune_over_bass(*levels), replace(SEEDED, temperature=0)).notes
        tune, bass = (
            mean(each.velocity - each.written_velocity for each in notes if (each.pitch > 70) == top)
            for top in (True, False)
        )
        return tune - bass

    assert -5 < added_lead(84, 52) < added_lead(64, 64) - 10


def test_a_staccato_tune_over_a_legato_bass_is_neither_lengthened_nor_pedalled(seeded):
    take = keeps_its_promises(play(tune_over_bass(64, 64, gate=0.3), replace(seeded, pedal_amount=2)))
    tune = [each for each in take.notes if each.pitch > 70][3:-1]
    assert all(0.1 < each.length_s < 0.2 for each in tune)
    assert not any(is_down(take, each.end_s) for each in tune)


def test_a_rolls_strokes_stay_evenly_spaced(seeded):
    notes = play(CLOCK + strokes(SNARE, [70] * 32, 0.0625), seeded).notes
    assert [second.onset_s - first.onset_s for first, second in pairwise(notes)] == pytest.approx(
        [0.0625] * 31
    )


def test_a_reset_lets_go_of_the_inputs_pedal_so_the_next_piece_gets_ours():
    general_midi_on = bytes.fromhex("f0 7e 7f 09 01 f7")
    assert play([(0, control(64, 127)), (1, general_midi_on), *later(waltz(), 20)]).added_pedal

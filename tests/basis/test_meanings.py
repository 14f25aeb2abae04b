"""Each name describes its column. A kernel that wrote to the wrong one would fail silently."""

import math

import numpy as np
import pytest

from agogic.basis.scaling import interval, log_time
from agogic.midi.metre import Meter
from support.describing import check, named, random_score


def melody(pitches, step_s=0.5):
    return [(index * step_s, pitch, (index + 1) * step_s) for index, pitch in enumerate(pitches)]


def test_texture_of_an_inner_note_among_held_ones():
    chord = [(1, 52, 1.25), (1, 64, 1.5), (1, 67, 3), (1, 76, 2), (1, 82, 2)]
    notes = [(0, 36, 4), (0.5, 60, 1), (0.5, 89, 2.5), *chord]
    length = log_time(0.5)
    check(
        named("texture", notes)[4], only=True,
        length=length, length_known=1, length_below_longest=log_time(2) - length,
        length_above_shortest=length - log_time(0.25), chord_size=math.log2(5), is_inner=1,
        notes_above=3, notes_below=1, to_top=interval(18), to_bottom=interval(12), to_next_above=interval(3),
        to_next_below=interval(12), octave_above=1, octave_below=1, hand_above=2, hand_below=1,
        hand_top_length=log_time(1) - length, chord_top=18 / 16, chord_bottom=-12 / 16,
        held=math.log2(3), held_above=1, held_below=1, to_held_top=interval(25), to_held_bottom=interval(-28),
        held_top_age=4 + log_time(0.5), held_top_left=4 + log_time(1.5), held_bottom_age=4 + log_time(1),
        just_released=1, silence_before=log_time(0), above_bass_third=1, sounding_interval_0=2,
        sounding_interval_1=1, sounding_interval_3=1, sounding_interval_4=1, sounding_interval_6=1,
        chord_dissonance=(3 * 1.7 + 0.5 + (3 * 0.7 + 0.5)) / 5,
    )  # fmt: skip


def test_texture_of_outer_and_lone_notes():
    bass, fifth, lone = named("texture", [(0, 48, 1), (0, 55, 1), (3, 80, 60)])
    check(bass, is_bottom=1, is_top=0, lowest_sounding=1, highest_sounding=0, above_bass_octave=1, alone=0)
    check(fifth, is_top=1, highest_sounding=1, lowest_sounding=0, above_bass_fifth=1, sounding_interval_5=1)
    check(
        lone,
        alone=1,
        pitch=1,
        pitch_squared=1,
        length_known=0,
        length=log_time(4),
        silence_before=log_time(2),
    )


def test_voice_follows_a_melody_over_its_accompaniment():
    line = [(0, 72, 0.5), (0.5, 72, 1), (1, 74, 1.25), (1.5, 77, 2), (2, 76, 3), (3, 71, 3.5)]
    notes = sorted([*line, *melody([40, 43, 40, 43, 40, 43])])
    rows = named("voice", notes)
    check(
        rows[notes.index(line[3])],
        back1_found=1, back1_interval=interval(3), back1_distance=interval(3), back1_gap=log_time(0.5),
        back1_length=log_time(0.25) - log_time(0.5), back1_is_top=1, back1_repeat=0,
        back2_interval=interval(2), back3_repeat=1, ahead1_interval=interval(-1), ahead1_distance=interval(1),
        ahead2_interval=interval(-5), ahead2_gap=log_time(1), ahead3_found=0, peak=1, trough=0,
        rest_before=1 - 0.25 / 0.51, rest_after=1 - 0.5 / 0.51, fills_gap=math.exp(-30 / 51**2),
    )  # fmt: skip
    check(rows[notes.index((1, 40, 1.5))], back1_is_top=0, trough=1, peak=0)


def test_rhythm_describes_the_chords_on_either_side():
    notes = [*melody([60, 62, 64, 65], 0.25), (1, 48, 2), (1, 67, 1.5), (2, 43, 4), (2, 55, 3), (2, 71, 3)]
    before, after, length = log_time(0.25), log_time(1), log_time(0.5)
    check(
        named("rhythm", notes)[5],
        back1_found=1, back1_gap=before, back1_size=0, back1_longest=before, back1_top=interval(-2),
        back4_found=1, back4_bottom=interval(-7), ahead1_gap=after, ahead1_size=math.log2(3),
        ahead1_longest=log_time(2), ahead1_top=interval(4), ahead1_bottom=interval(-24), ahead2_found=0,
        ahead2_gap=log_time(3), look_ahead=log_time(4), gap_change_before=0, even_run=2,
        gap_change_here=math.tanh(after - before), top_move_in=interval(2), top_move_out=interval(4),
        bass_move_in=interval(-17), bass_move_out=interval(-5),
        length_over_gap_before=math.tanh((length - before) / 2),
        length_over_gap_after=math.tanh((length - after) / 2),
    )  # fmt: skip


def test_metrical_places_a_note_in_beat_bar_and_group():
    rows = named("metrical", [(2, 60, 2.5), (3, 60, 3.5), (3.75, 60, 4.75), (4 + 2 / 3, 60, 5)])
    check(rows[0], known=1, on_bar=1, on_half_bar=1, on_beat=1, odd_bar=1, four_bar_sine=1, tempo_known=0)
    check(rows[1], on_bar=0, on_half_bar=1, bar_cosine=-1, beats_long=math.log2(1.03) + 1.5, over_bar=0)
    check(
        rows[2], only=True,
        known=1, on_half_beat=1, on_quarter_of_beat=1, bar_phase=7 / 8, bar_sine=-(0.5**0.5),
        bar_cosine=0.5**0.5, beat_phase=0.5, beat_cosine=-1, in_last_beat=1, odd_bar=1,
        four_bar_sine=math.sin(math.tau * 15 / 32), four_bar_cosine=math.cos(math.tau * 15 / 32),
        tempo_known=1, beat_length=math.log2(0.5 / 0.6), beats_since_last=math.log2(1.53) + 1.5,
        time_to_bar=math.exp(-0.5), beats_long=math.log2(2.03) + 1.5, over_bar=1,
    )  # fmt: skip
    check(rows[3], on_third_of_beat=1, in_second_beat=1, beat_sine=0.75**0.5, odd_bar=0)
    check(named("metrical", melody([60, 62]), meter=None)[1], only=True)


@pytest.mark.parametrize(
    ("meter", "duple", "triple", "compound"),
    [
        ((2, 4), 1, 0, 0), ((2, 2), 1, 0, 0), ((3, 8), 0, 1, 0), ((4, 4), 0, 0, 0),
        ((6, 8), 1, 0, 1), ((9, 8), 0, 1, 1), ((9, 16), 0, 1, 1), ((12, 8), 0, 0, 1),
    ],
)  # fmt: skip
def test_metrical_names_the_kind_of_meter(meter, duple, triple, compound):
    check(
        named("metrical", [(0, 60, 1)], meter=Meter(*meter))[0], duple=duple, triple=triple, compound=compound
    )


def test_context_equals_its_sums_written_out():
    notes, row, seen_s = random_score(0), 150, 2.07
    values, (onset_s, pitch, end_s) = named("context", notes, seen_s)[row], notes.T
    chords_s, starts, sizes = np.unique(onset_s, return_index=True, return_counts=True)
    now_s, here = onset_s[row], np.searchsorted(chords_s, onset_s[row])
    tops, bottoms = np.maximum.reduceat(pitch, starts), np.minimum.reduceat(pitch, starts)
    longest_s = np.minimum(np.maximum.reduceat(end_s, starts) - chords_s, 2)
    for side, spans_s in (("behind", (0.25, 1, 4, 16, 64)), ("ahead", (0.25, 1, 4))):
        apart_s, known_s = (now_s - chords_s, now_s) if side == "behind" else (chords_s - now_s, seen_s)
        lengths_s = np.minimum(longest_s, now_s + seen_s - chords_s)
        for span_s in spans_s:
            weights = np.exp(-np.abs(apart_s) / span_s) * ((apart_s >= 0) & (apart_s <= known_s))
            rate = weights.sum() / (span_s * (1 - math.exp(-known_s / span_s)) + 0.2)
            mean_pitch = np.average(pitch, weights=np.repeat(weights, sizes))
            summary = {
                "chord_rate": math.log2(rate / 5),
                "chord_size": math.log2(np.average(sizes, weights=weights)),
                "top": (tops[here] - np.average(tops, weights=weights)) / 12,
                "bottom": (bottoms[here] - np.average(bottoms, weights=weights)) / 12,
                "pitch": interval((pitch[row] - mean_pitch) / 3),
                "length": log_time(np.average(lengths_s, weights=weights)),
            }
            check(values, **{f"{side}{span_s:g}s_{name}": value for name, value in summary.items()})
    check(values, passage_age=1 - math.exp(-now_s / 20), passage_start=math.exp(-now_s))


@pytest.mark.parametrize(
    ("step", "band"),
    [
        (-13, "far_below"), (-12, "below"), (-4, "just_below"), (0, "same"),
        (4, "just_above"), (12, "above"), (13, "far_above"),
    ],
)  # fmt: skip
def test_context_counts_neighbours_in_their_band_of_pitch(step, band):
    values = named("context", melody([60 + step, 60, 60 + step]))[1]
    busy = {
        name
        for name, value in values.items()
        if name.startswith(("recent", "earlier", "coming")) and value > 1e-6
    }
    assert busy == {f"recent_{band}", f"earlier_{band}", f"coming_{band}"}


@pytest.mark.parametrize(("pitch", "other", "band"), [(127, 0, "far_below"), (0, 127, "far_above")])
def test_context_has_no_neighbours_beyond_the_ends_of_the_range(pitch, other, band):
    values = named("context", melody([other, pitch]))[1]
    assert [name for name in values if name.startswith("recent") and abs(values[name]) > 1e-6] == [
        f"recent_{band}"
    ]


def test_repetition_recalls_what_followed_a_passage_last_time():
    figure = [60, 64, 62, 67, 65, 72]
    rows = named("repetition", melody([*figure, *figure, *(pitch + 1 for pitch in figure), 49]))
    sequel = {"heard": 1, "recency": math.log2(3.1) / 3, "next_gap": log_time(0.5), "next_move": interval(7)}
    check(
        rows[10], only=True, same_pitch_6_back=1, pitch_recency=log_time(3 / 4),
        pitch_class_recency=log_time(3 / 2),
        **{f"{memory}_{name}": value for memory in ("passage", "contour") for name, value in sequel.items()},
    )  # fmt: skip
    check(rows[16], passage_heard=0, contour_heard=1, contour_next_move=interval(7))
    check(rows[18], pitch_recency=log_time(math.inf), pitch_class_recency=log_time(0.5 / 2))


def rock_beat(bars, beats=4):
    """Eighths on the hi-hat, a kick on the first beat and a snare on the second."""
    hats = [(step / 4, 42) for step in range(2 * beats * bars)]
    drums = [(bar * beats / 2 + late_s, key) for bar in range(bars) for late_s, key in ((0, 36), (0.5, 38))]
    return sorted((onset_s, key, onset_s + 0.05) for onset_s, key in hats + drums)


def test_kit_describes_a_backbeat():
    notes = rock_beat(8)
    snare = named("kit", notes)[notes.index((12.5, 38, 12.55))]
    check(
        snare, is_snare=1, is_kick=0, with_closed_hat=1, with_snare=0, sixteenth_5=1, sixteenth_1=0,
        back1_found=1, back1_gap=log_time(0.25), back1_same=0, back1_time=1, back1_kick=0, back2_kick=1,
        ahead1_time=1, ahead1_snare=0, own_back1_gap=log_time(2), own_back2_found=1,
        own_ahead1_gap=log_time(2),
        own_ahead2_found=0, own_habit_here=1, own_habit_sixteenth3=0, kit_habit_sixteenth2=0, share_of_ride=0,
        look_ahead=log_time(4), passage_start=math.exp(-12.5 / 2),
        **{"own_4.0_quarters_back": 1, "own_2.0_quarters_back": 0},
    )  # fmt: skip
    assert snare["own_habit_sixteenth1"] > 0.7
    assert snare["kit_habit_sixteenth1"] > snare["kit_habit_sixteenth3"] > 0.3
    assert snare["share_of_closed_hat"] ** 2 == pytest.approx(0.8, abs=0.05)
    assert 2 ** snare["all_rate_4.0s"] - 1 == pytest.approx(5, rel=0.15)
    assert 2 ** snare["own_rate_30.0s"] - 1 == pytest.approx(0.5, rel=0.15)


def test_kit_counts_sixteenths_from_the_bar_line():
    notes = rock_beat(8, beats=3)
    rows = named("kit", notes, meter=Meter(3, 4))
    assert all(values["sixteenth_1"] for values in rows if values["is_kick"])

"""The meanings of the families that read what a writer adds to the notes."""

import math

import numpy as np
import pytest

from agogic.basis.registry import Basis
from agogic.midi.marks import Marks
from support.describing import check, describe, named, random_score


def contrast(steps):
    return math.asinh(steps / 8)


def scored(*notes):
    """Each is an onset, a pitch and its marks."""
    return named("markings", [(onset, pitch, onset + 0.5, 64, *marks) for onset, pitch, marks in notes])


@pytest.mark.parametrize("level", [1, 64, 127])
def test_a_flat_part_with_no_marks_and_no_outline_reads_as_zero_at_any_level(level):
    notes = random_score(0)
    notes = np.column_stack([notes, np.full(len(notes), level)])
    assert np.abs(describe(Basis(["dynamics", "markings", "ending"]), notes)[0]).max() < 1e-4


def test_an_accent_stands_out_from_its_neighbours():
    before, accent, after = named(
        "dynamics", [(step, 60, step + 1, 64 + 24 * (step == 1)) for step in range(3)]
    )
    check(before, step_in=0, step_out=contrast(24), key_step_out=contrast(24), above_key=0)
    check(accent, step_in=contrast(24), step_out=contrast(-24), key_step_in=contrast(24))
    kept = math.exp(-1 / 8)
    assert accent["behind8s_above"] == pytest.approx(contrast(24 * kept / (1 + kept)))
    assert before["coming0.5s"] > 0 > accent["coming2s"]
    assert after["behind40s_spread"] == pytest.approx(contrast(np.std([0, 24, 0])), abs=0.01)


def test_a_balance_between_hands_or_drums_is_no_accent_of_either():
    notes = [
        (step, pitch, step + 1, velocity) for step in range(4) for pitch, velocity in ((48, 50), (72, 90))
    ]
    low, high = named("dynamics", notes)[-2:]
    check(high, above_chord=contrast(20), chord_spread=contrast(20), behind2s_by_register=contrast(20))
    check(low, above_chord=contrast(-20), above_key=0, key_spread=0, key_step_in=0, behind2s_roughness=0)


@pytest.mark.parametrize(("held_s", "silence", "meets"), [(0.5, 0, 1), (0.25, 0.25 / 0.52, 0)])
def test_lengths_tell_legato_from_staccato(held_s, silence, meets):
    values = named("lengths", [(step / 2, 60, step / 2 + held_s) for step in range(200)])
    check(values[0], seen=1, silence=silence, meets=meets, behind2s_silence=0, behind2s_meets=1)
    check(values[-1], seen=0, silence=0)
    assert values[-1]["behind20s_silence"] == pytest.approx(silence, abs=0.03)
    assert values[-1]["behind20s_meets"] == pytest.approx(meets, abs=0.03)


def test_an_unmarked_note_differs_from_an_unknown_one():
    (plain,) = scored((0, 60, Marks(*[0.0] * len(Marks._fields))))
    known = {name: 1 for name in plain if name.endswith("_known")}
    assert len(known) == 7
    check(plain, only=True, **known, dynamic_new=1, top_of_staff=1, bottom_of_staff=1)


def test_dynamics_and_hairpins():
    soft, loud = scored(
        (0, 60, Marks(dynamic=-1.5, dynamic_age=2, hairpin=1, hairpin_progress=0.75)),
        (1, 60, Marks(dynamic=1.5, dynamic_age=0, hairpin=-1, hairpin_progress=0.25)),
    )
    check(soft, dynamic=-0.75, dynamic_new=1 / math.e, dynamic_coming=1.5 / math.e, dynamic_above_usual=0)
    check(soft, crescendo=1, crescendo_progress=0.75, diminuendo=0)
    check(loud, dynamic=0.75, dynamic_step_in=1.5, diminuendo=1, diminuendo_progress=0.25, crescendo=0)
    assert loud["dynamic_above_usual"] == pytest.approx(0.75, abs=0.02)


def test_slurs_accents_and_fermatas_are_seen_from_both_sides():
    start, middle, end, after = scored(
        (0, 60, Marks(slur_in=0, slur_out=1, tenuto=1)),
        (1, 60, Marks(slur_in=1, slur_out=1, tempo_change=-1, tempo_progress=0.2)),
        (2, 60, Marks(slur_in=1, slur_out=0, accent=2, fermata=1, tempo_change=-1, tempo_progress=0.8)),
        (3, 60, Marks(staccato=1, tempo_change=1)),
    )
    check(start, slur_start=1, slur_middle=0, tenuto=1, fermata_coming=math.exp(-2))
    check(middle, slur_middle=1, slur_ends_next=1, accent_next=2, ritardando=1, ritardando_progress=0.2)
    check(end, slur_end=1, accent=2, chord_accent=2, fermata=1, ritardando_ended=0)
    check(after, slur_ended_before=1, accent_before=2, fermata_before=1, ritardando_ended=1)
    check(after, staccato=1, accelerando=1, slur_known=0)


def test_each_staff_has_its_own_top_and_bottom():
    places = ((40, 1, 0), (55, 1, 0), (60, 0, 1), (72, 0, 0))
    chord = scored(*((0, pitch, Marks(staff=staff, voice=voice)) for pitch, staff, voice in places))
    names = ("lower_staff", "inner_voice", "top_of_staff", "bottom_of_staff")
    assert [[note[name] for name in names] for note in chord] == [
        [1, 0, 0, 1],
        [1, 0, 1, 0],
        [0, 1, 0, 1],
        [0, 0, 1, 0],
    ]


def test_the_end_draws_near():
    first, last = named("ending", [(0, 60, 1), (8, 60, 9)], last_s=8)
    check(first, known=1, end_within8s=1 / math.e, rest_within2s=math.exp(-4))
    assert set(last.values()) == {1}

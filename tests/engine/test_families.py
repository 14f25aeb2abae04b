"""Which instrument a channel is taken for, and how each family is played."""

from dataclasses import replace
from itertools import pairwise
from statistics import mean, pstdev
from typing import get_args

import numpy as np
import pytest

from agogic.engine.families import BY_PROGRAM, FAMILIES, family_named_in
from agogic.settings.declarations import FamilyName
from agogic.settings.profiles import resolve_settings
from support.music import KIT, START, control, groove, later, line, program, ticks, waltz
from support.playing import SEEDED, on_channel, play, shipped_models
from support.promises import keeps_its_promises

TUNE = [60, 62, 64, 67, 65, 64, 62, 59, 57, 59, 60, 64] * 8
GM_RESET, GS_RESET = bytes.fromhex("f0 7e 7f 09 01 f7"), bytes.fromhex("f0 41 10 42 12 40 00 7f 00 41 f7")
XG_RESET = bytes.fromhex("f0 43 10 4c 00 00 7e 00 f7")
PITCHED = sorted(FAMILIES.keys() - {"piano", "kit"})


def gs_rhythm(part, kit):
    return bytes((0xF0, 0x41, 0x10, 0x42, 0x12, 0x40, 0x10 | part, 0x15, kit, 0x0F, 0xF7))


def cast(*setup, channel=0, settings=SEEDED):
    script = [*((0, data) for data in setup), *later(line([60], channel=channel), 1)]
    [player] = play(script, settings).performer.take_players()
    return player.family, player.model


def test_every_family_and_program_has_one_row():
    assert set(FAMILIES) == set(get_args(FamilyName))
    assert sorted(BY_PROGRAM) == list(range(128))


@pytest.mark.parametrize(
    ("setup", "channel", "family"),
    [
        ([], 0, "piano"),
        ([], KIT, "kit"),
        ([program(40, KIT)], KIT, "kit"),
        ([program(6)], 0, "organ"),
        ([program(40)], 0, "bowed"),
        ([control(126, 1)], 0, "leads"),
        ([control(126, 1), control(127, 0)], 0, "piano"),
        ([program(33), control(126, 1)], 0, "bass"),
        ([XG_RESET, control(0, 127), program(0)], 0, "kit"),
        ([XG_RESET, control(0, 64), program(0)], 0, "effects"),
        ([control(0, 120), program(0)], 0, "kit"),
        ([control(0, 120)], 0, "piano"),  # a bank waits for its program
        ([control(0, 120), program(0), control(0, 0), program(24)], 0, "guitar"),
        ([control(0, 121, KIT), program(73, KIT)], KIT, "winds"),
        ([control(0, 0, KIT), program(0, KIT)], KIT, "kit"),
        ([GS_RESET, control(0, 127), program(0)], 0, "piano"),
        ([gs_rhythm(10, 2), program(16, 10)], 10, "kit"),
        ([XG_RESET, control(0, 0, KIT), program(40, KIT)], KIT, "bowed"),
        ([XG_RESET, program(40, KIT)], KIT, "kit"),
        ([gs_rhythm(1, 1)], 0, "kit"),
        ([gs_rhythm(0, 0)], KIT, "piano"),
        ([bytes.fromhex("f0 43 10 4c 08 03 07 02 f7")], 3, "kit"),
        *(
            ([gs_rhythm(1, 1), program(40), reset], 0, "piano")
            for reset in (GM_RESET, GS_RESET, XG_RESET, b"\xff")
        ),
        ([gs_rhythm(0, 0), GM_RESET], KIT, "kit"),
    ],
)
def test_the_stream_says_what_a_channel_is(setup, channel, family):
    assert cast(*setup, channel=channel)[0] == family


@pytest.mark.parametrize(
    ("name", "family"),
    [
        *(("Violin II", "bowed"), ("Violoncello", "bowed"), ("Double Bass", "bowed"), ("02_Viola", "bowed")),
        *(("Tuned Percussion", "mallets"), ("Chromatic Perc.", "mallets"), ("Untuned Percussion", "kit")),
        *(("Bass Drum", "kit"), ("HiHat", "kit"), ("Steel Drums", "mallets"), ("Harp", "mallets")),
        *(("Bass Clarinet", "winds"), ("Bassoon", "winds"), ("Lead Vocal", "winds"), ("AltoSax", "winds")),
        *(("Bass Guitar", "bass"), ("Synth Bass", "bass"), ("Lead Guitar", "guitar"), ("Warm Pad", "pads")),
        *(("E.Piano", "electric-keys"), ("Harpsichord", "organ"), ("Piano bass clef", "piano")),
        *(("Ride", "kit"), ("Tpt. 2", "winds"), ("Percussive Organ", "organ"), ("Bassline", "bass")),
        *(("Track 3", None), ("Tomorrow", None), ("Bass clef", None), ("Leader", None)),
    ],
)
def test_a_tracks_name_says_what_it_is(name, family):
    assert getattr(family_named_in(name), "name", None) == family


def test_the_instrument_setting_overrides_the_stream_and_a_channels_own_overrides_that():
    strings = replace(SEEDED, instrument="bowed")
    assert cast(program(0), settings=strings) == cast(channel=KIT, settings=strings) == ("bowed", "line")
    assert cast(program(40), settings=on_channel(1, strings, instrument="kit")) == ("kit", "drums")


def test_the_profile_for_sampled_strings_makes_no_kit_of_channel_10_unless_it_is_given_one():
    settings = resolve_settings({"profile": "sample-library"})
    assert cast(channel=KIT, settings=settings) == ("bowed", "line")
    assert cast(program(42, KIT), channel=KIT, settings=settings) == ("bowed", "line")
    assert cast(program(0, KIT), channel=KIT, settings=settings) == ("kit", "drums")


@pytest.mark.parametrize(
    ("model", "number", "expected"),
    [
        ("piano", 0, "piano"),
        ("piano", 4, "pop"),
        ("mine", 4, "mine"),
        ("mine", 40, "line"),
        ("line", 0, "pop"),
    ],
)
def test_the_chosen_model_plays_the_instruments_of_its_kind(model, number, expected):
    models = {**shipped_models(), "mine": shipped_models()["piano"]}
    take = play([(0, program(number)), *line([60])], replace(SEEDED, model=model), models=models)
    assert [each.model for each in take.performer.take_players()] == [expected]


def test_a_player_is_told_once_with_its_licence():
    performer = play([(0, program(40, 1)), *waltz(1), *line(TUNE, channel=1)]).performer
    piano, violin = map(str, performer.take_players())
    assert piano.startswith("channel 1: piano (nothing says otherwise); model piano, CC BY-NC-SA")
    assert piano.endswith("not for commercial use")
    assert violin.startswith("channel 2: bowed (program 41); model line")
    assert "commercial" not in violin
    assert not performer.take_players()


def test_a_change_of_program_changes_the_instrument_at_once_and_lifts_our_pedal():
    take = keeps_its_promises(play([*waltz(4), (7.2, program(40)), *later(line(TUNE[:12], gate=0.6), 7.2)]))
    assert take.added_pedal[-1].time_s < 7.4
    assert [each.length_s for each in take.notes[-12:]] == pytest.approx([0.15] * 12)


@pytest.mark.parametrize("family", PITCHED)
def test_every_family_comes_alive_about_its_level_without_white_noise_or_new_lengths(family):
    script = [(0, START), *ticks(24), *line(TUNE, gate=0.7, velocity=90)]
    take = keeps_its_promises(play(script, replace(SEEDED, instrument=family)))
    velocities, shifts_s = [each.velocity for each in take.notes], [each.shift_s for each in take.notes]
    assert mean(velocities) == pytest.approx(90, abs=5)
    assert 3 < pstdev(velocities) < 15
    assert 0.0015 < pstdev(shifts_s) < 0.03
    assert np.corrcoef(shifts_s[:-1], shifts_s[1:])[0, 1] > 0.2
    assert [each.length_s for each in take.notes] == pytest.approx([0.175] * len(TUNE), abs=0.001)
    assert family == "electric-keys" or not take.added_pedal


@pytest.mark.parametrize("latency_ms", [10, 500, 2000])
@pytest.mark.parametrize("step_s", [0.125, 2.0])
@pytest.mark.parametrize("others", [[], waltz(14, 1), groove(50)], ids=["alone", "with piano", "with drums"])
def test_notes_written_to_meet_meet_and_no_slide_is_lost_or_added(latency_ms, step_s, others):
    gates = [1.0, 1 - 0.01 / step_s, 1 + 0.02 / step_s]
    script = [(0, program(40))]
    for index, pitch in enumerate(TUNE[: round(24 / step_s)]):
        script += later(line([pitch], step_s, gates[index % 3]), index * step_s)
    script = [(round(time_s, 9), data) for time_s, data in script]
    notes = keeps_its_promises(play(script + others, replace(SEEDED, latency_ms=latency_ms))).channel(0)
    for index, (first, second) in enumerate(pairwise(notes)):
        gap_s = second.onset_s - first.end_s
        assert gap_s < 0 if index % 3 == 2 else 0 <= gap_s < 0.025

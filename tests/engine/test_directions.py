"""Each direction at three values, live and in a file, and takes that survive editing."""

from dataclasses import replace
from itertools import pairwise
from statistics import mean, median

import pytest

from agogic.files.render import render
from agogic.midi.smf import read_file
from agogic.midi.song import Song, write_song
from agogic.settings.declarations import Retake
from agogic.settings.profiles import resolve_settings
from support.music import (
    CONTINUE,
    HAT,
    START,
    groove,
    later,
    line,
    note,
    position,
    program,
    ticks,
    turca,
    waltz,
)
from support.playing import SEEDED, Sounded, on_channel, play, shipped_models
from support.promises import keeps_its_promises

EIGHTHS = [60, 62, 64, 65, 67, 65, 64, 62] * 6
PIECE = [
    each
    for beat in range(96)
    for each in note(beat / 2, 0.5, 72 + (beat * 5) % 8)
    + note(beat / 2, 0.5, (48, 55, 52, 57)[beat // 2 % 4])
]


def live(script, settings):
    return keeps_its_promises(play([(0, START), *ticks(max(script)[0]), *script], settings)).notes


@pytest.fixture
def in_a_file(tmp_path):
    def performed(script, settings):
        write_song(tmp_path / "in.mid", script)
        file = read_file(tmp_path / "in.mid")
        written, played = (
            sorted(Song.of(each).notes(), key=lambda note: (note.channel, note.pitch, note.onset_s))
            for each in (file, render(file, settings, shipped_models()).file)
        )
        notes = [
            Sounded(old.onset_s, old.velocity, new.channel, new.pitch, new.velocity, new.onset_s, new.end_s)
            for old, new in zip(written, played, strict=True)
        ]
        return sorted(notes, key=lambda each: (each.written_s, each.pitch))

    return performed


@pytest.fixture(params=["live", "file"])
def perform(request, in_a_file):
    return live if request.param == "live" else in_a_file


def at_three_values(perform, script, name, measure, values=(-1, 0, 1)):
    return [measure(perform(script, replace(SEEDED, **{name: value}))) for value in values]


@pytest.mark.parametrize("number", [0, 40])
def test_legato_goes_from_detached_to_joined(perform, number):
    script = [(0, program(number)), *line(EIGHTHS, gate=0.9)]
    detached, usual, joined = at_three_values(
        perform, script, "legato", lambda notes: median(each.length_s for each in notes)
    )
    assert detached < 0.7 * usual
    assert joined > max(1.1 * usual, 0.25)


def test_melody_brings_out_the_top_voice_and_keeps_the_level(perform):
    def measure(notes):
        tune, rest = (
            mean(each.velocity for each in notes if (each.pitch > 70) == top) for top in (True, False)
        )
        return tune - rest, mean(each.velocity for each in notes)

    leads, levels = zip(*at_three_values(perform, waltz(12), "melody", measure), strict=True)
    assert all(more > less + 7 for less, more in pairwise(leads))
    assert max(levels) - min(levels) < 3


def test_melody_leaves_a_lone_line_alone(perform):
    script = [(0, program(73)), *line(EIGHTHS)]
    low, usual, high = at_three_values(
        perform, script, "melody", lambda notes: [each.velocity for each in notes]
    )
    assert low == usual == high


def test_level_plays_softer_or_louder_and_loud_is_more_detached(perform):
    def measure(notes):
        return mean(each.velocity for each in notes), mean(each.length_s for each in notes)

    levels, lengths_s = zip(*at_three_values(perform, turca(2), "level", measure), strict=True)
    assert all(louder > softer + 20 for softer, louder in pairwise(levels))
    assert lengths_s[0] > lengths_s[1] > lengths_s[2]


@pytest.mark.parametrize(
    ("step_s", "triplet_s"), [(0.25, 0.5 / 6), (0.125, 0.25 / 6)], ids=["eighths", "sixteenths"]
)
@pytest.mark.parametrize("number", [0, 66])
def test_swing_delays_the_off_beats_up_to_a_triplet(perform, number, step_s, triplet_s):
    def measure(notes):
        return median(
            second.shift_s - first.shift_s for first, second in zip(notes[::2], notes[1::2], strict=True)
        )

    script = [(0, program(number)), *line(EIGHTHS, step_s)]
    delays_s = at_three_values(perform, script, "swing", measure, (0, 0.5, 1))
    assert delays_s == pytest.approx([0, triplet_s / 2, triplet_s], abs=0.012)


def test_a_swung_line_stays_joined_and_with_the_drums(perform):
    notes = perform([(0, program(66)), *line(EIGHTHS), *groove(24)], replace(SEEDED, swing=0.8))
    sax, hats = [each for each in notes if each.channel == 0], [each for each in notes if each.pitch == HAT]
    assert all(0 <= round(second.onset_s - first.end_s, 9) < 0.01 for first, second in pairwise(sax))
    assert max(abs(one.onset_s - other.onset_s) for one, other in zip(sax, hats, strict=True)) < 0.02


@pytest.mark.parametrize(
    ("script", "clock"), [(line(EIGHTHS, 1 / 6), True), (line(EIGHTHS), False)], ids=["triplets", "no beat"]
)
def test_swing_moves_no_note_that_is_not_a_known_straight_off_beat(script, clock):
    script = [(0, START), *ticks(12), *script] if clock else script
    straight, swung = (
        [each.onset_s for each in play(script, replace(SEEDED, swing=swing)).notes] for swing in (0, 1)
    )
    assert swung == pytest.approx(straight, abs=0.002)


def test_a_direction_for_one_channel_leaves_the_others_and_is_heard_from_the_next_phrase():
    script = [(0, program(73, 1)), *waltz(), *line(EIGHTHS, channel=1)]
    usual, told = play(script), play([*script, (3, {"channels": on_channel(2, level=1).channels})])
    assert [each.velocity for each in told.channel(0)] == [each.velocity for each in usual.channel(0)]
    gains = [
        (new.written_s, new.velocity - old.velocity)
        for old, new in zip(usual.channel(1), told.channel(1), strict=True)
    ]
    assert {gain for time_s, gain in gains if time_s < 3} == {0}
    assert min(gain for time_s, gain in gains if time_s > 6.5) > 15


def alike(notes, others, from_s, to_s=1e9):
    ours, theirs = (
        {(each.written_s, each.pitch): each.velocity for each in take if from_s <= each.written_s < to_s}
        for take in (notes, others)
    )
    return mean(abs(velocity - theirs[key]) <= 1 for key, velocity in ours.items())


def test_an_edit_changes_only_its_neighbourhood(perform):
    before, after = (perform(PIECE + extra, SEEDED) for extra in ([], note(2.25, 0.25, 84)))
    assert alike(before, after, 16) >= 0.95
    assert alike(before, perform(PIECE, replace(SEEDED, seed=1)), 16) < 0.5


def test_starting_at_bar_9_soon_gives_what_playing_through_gave():
    rest = [(time_s, data) for time_s, data in PIECE if time_s > 16 or (time_s == 16 and data[0] == 0x90)]
    located = play([(16, position(128)), (16, CONTINUE), *later(ticks(32), 16), *rest]).notes
    through = live(PIECE, SEEDED)
    differences = [
        abs(one.velocity - other.velocity) for one, other in zip(located[32:], through[96:], strict=True)
    ]
    other_seed = [
        abs(one.velocity - other.velocity)
        for one, other in zip(live(PIECE, replace(SEEDED, seed=1)), through, strict=True)
    ]
    assert mean(differences) < 0.4 * mean(other_seed)


def test_passes_of_a_written_out_loop_differ(in_a_file):
    notes = in_a_file(PIECE, SEEDED)
    assert (
        mean(one.velocity != other.velocity for one, other in zip(notes[64:128], notes[128:], strict=True))
        > 0.6
    )


def test_a_retake_plays_its_bars_as_the_other_seed_does_and_leaves_the_rest(in_a_file):
    first, other, retaken = (
        in_a_file(PIECE, replace(SEEDED, **changes))
        for changes in ({}, {"seed": 7}, {"retake": (Retake(9, 16, 7),)})
    )
    assert alike(retaken, first, 0, 14) == alike(retaken, first, 34) == 1
    assert alike(retaken, other, 17, 32) > 0.95 > 0.5 > alike(retaken, first, 16, 32)


def test_with_free_rubato_a_piece_slows_into_its_last_chord(in_a_file):
    notes = in_a_file(PIECE[:128] + note(16, 2, 72) + note(16, 2, 48), replace(SEEDED, rubato="free"))
    gaps_s = [
        second.onset_s - first.onset_s
        for first, second in pairwise(each for each in notes if each.pitch > 70)
    ]
    assert min(gaps_s[-5:]) > median(gaps_s)
    assert gaps_s[-1] > 1.2 * median(gaps_s)


def test_a_ghost_note_does_not_turn_swung_eighths_into_swung_sixteenths():
    script = [(0, program(66)), *line(EIGHTHS), *note(4.375, 0.05, 38, 30, 9)]
    notes = [each for each in live(script, replace(SEEDED, swing=1)) if each.channel == 0]
    assert (
        min(second.shift_s - first.shift_s for first, second in zip(notes[::2], notes[1::2], strict=True))
        > 0.05
    )


def test_the_styles_differ_as_their_descriptions_say(in_a_file):
    def played(style):
        notes = in_a_file(waltz(12), resolve_settings({"profile": style, "seed": 0}))
        tune, rest = (
            mean(each.velocity for each in notes if (each.pitch > 70) == top) for top in (True, False)
        )
        return tune - rest, mean(each.length_s for each in notes)

    baroque, classical, romantic = map(played, ("baroque", "classical", "romantic"))
    assert baroque[0] < min(classical[0], romantic[0])
    assert classical[1] < romantic[1]

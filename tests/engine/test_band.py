"""Several models at once, under one time warp."""

from collections import defaultdict
from dataclasses import replace
from statistics import mean, pstdev

import numpy as np
import pytest

from agogic.settings.profiles import resolve_settings
from support.music import HAT, KICK, KIT, SNARE, START, groove, later, line, note, ticks, turca
from support.playing import SEEDED, on_channel, play, shipped_models
from support.promises import keeps_its_promises

CLOCK = [(0, START), *ticks(18)]
FOLLOWED = on_channel(2, replace(SEEDED, tempo_amount=2), role="follow")
# A follower on every chord of the music shows where the warp stands.
PROBE = [
    message
    for time_s in sorted({at_s for at_s, data in turca(3) if data[0] == 0x90})
    for message in note(time_s, 0.03, 60, channel=1)
]


def warp_ms(take, start_s, end_s):
    return max(1000 * abs(each.shift_s) for each in take.channel(1) if start_s <= each.written_s <= end_s)


def test_two_models_and_a_follower_share_one_warp():
    settings = on_channel(3, replace(FOLLOWED, timing_amount=0), model="pop")
    take = keeps_its_promises(play(turca(3) + turca(3, channel=2) + PROBE, settings))
    shifts_s = defaultdict(list)
    for each in take.notes:
        shifts_s[each.written_s].append(each.shift_s)
    assert warp_ms(take, 0, 27) > 10
    assert max(map(np.ptp, shifts_s.values())) < 0.001
    assert [each.velocity for each in take.channel(0)] != [each.velocity for each in take.channel(2)]


def test_a_model_with_no_rubato_does_not_take_the_pianos_away():
    settings = on_channel(3, FOLLOWED, model="pop")
    alone = play(turca(3) + PROBE, settings)
    for script in (turca(3, channel=2) + turca(3), turca(3) + turca(3, channel=2)):
        assert warp_ms(play(script + PROBE, settings), 0, 27) > 0.4 * warp_ms(alone, 0, 27)


@pytest.mark.parametrize(
    ("others", "instrument"),
    [(groove(18), {}), (groove(18), {"role": "fixed"}), (note(0, 9, 60, channel=KIT), {"role": "fixed"})],
    ids=["drums", "a click", "a held note"],
)
@pytest.mark.parametrize("latency_ms", [500, 2000])
def test_the_warp_stays_within_a_few_ms_while_drums_or_a_fixed_channel_sound(others, instrument, latency_ms):
    settings = on_channel(10, replace(FOLLOWED, latency_ms=latency_ms, timing_amount=0), **instrument)
    take = keeps_its_promises(play(turca(3) + PROBE + later(others, 7), settings))
    assert warp_ms(take, 7, 15.7) <= 3.001
    assert min(warp_ms(take, 0, 6), warp_ms(take, 19, 27)) > 5


def test_free_rubato_drifts_but_not_while_drums_sound():
    take = play(turca(3) + later(groove(18), 9), replace(SEEDED, rubato="free"), offline=True)
    times_s = np.arange(0, 27, 0.25)
    drift_s = take.performer.free_time(times_s) - times_s
    assert np.ptp(drift_s[times_s < 8]) > 0.02
    assert np.ptp(drift_s[(times_s >= 9) & (times_s < 18)]) < 0.003
    assert (np.diff(times_s + drift_s) > 0).all()


def test_drums_get_accents_and_feel_but_no_rubato_no_pedal_and_no_new_lengths():
    take = keeps_its_promises(play(CLOCK + groove(), on_channel(10, pedal="on")))
    assert pstdev(each.velocity for each in take.notes) > 5
    assert pstdev(each.shift_s for each in take.notes) > 0.001
    assert not take.added_pedal
    assert [each.length_s for each in take.notes] == pytest.approx([0.05] * len(take.notes))
    on_the_grid = play(CLOCK + groove(), replace(SEEDED, timing_amount=0, tempo_amount=2))
    assert {each.shift_s for each in on_the_grid.notes} == {0}


def test_drums_that_send_no_note_offs_all_play():
    hits = [each for each in groove(64) if each[1][0] >= 0x90]
    assert len(keeps_its_promises(play(hits)).notes) == len(hits)


@pytest.mark.parametrize("clock", [CLOCK, []], ids=["clock", "no clock"])
@pytest.mark.parametrize(
    ("hats", "swing_s"),
    [
        ((0, 1 / 2), 0.042),
        ((0, 2 / 3), 0.042),
        ((0, 1 / 3, 2 / 3), 0.042),
        ((0, 1 / 3, 1 / 2, 5 / 6), 0.042),
        ((0, 0.29, 1 / 2, 0.79), 0.02),  # a drum machine's 58%
    ],
)
def test_straight_swung_and_triplet_drums_keep_their_feel(clock, hats, swing_s):
    shifts_s = defaultdict(list)
    for each in play(clock + groove(hats=hats)).notes:
        if each.pitch == HAT:
            shifts_s[round(each.written_s * 2 % 1, 2)].append(each.shift_s)
    # At this tempo a triplet is 83 ms from a straight eighth, and 42 ms from a sixteenth.
    lags_s = [mean(each) - mean(shifts_s[0]) for each in shifts_s.values()]
    assert max(map(abs, lags_s)) < 0.083 / 3
    assert abs(mean(lags_s[1::2])) < swing_s / 2


def test_a_mapped_kit_plays_as_the_general_midi_one_on_its_own_notes():
    own = (60, 62, 64)
    mapped = on_channel(10, drum_map=dict(zip(own, (KICK, SNARE, HAT), strict=True)))
    expected, notes, unmapped = (
        play(CLOCK + groove(kit=kit), settings).notes
        for kit, settings in (((KICK, SNARE, HAT), SEEDED), (own, mapped), (own, SEEDED))
    )
    assert {each.pitch for each in notes} == set(own)
    assert [(each.velocity, each.onset_s) for each in notes] == [
        (each.velocity, each.onset_s) for each in expected
    ]
    assert notes != unmapped


@pytest.mark.parametrize("spread_ms", [0, 4, 12])
@pytest.mark.parametrize(
    "pitches", [[(48, 60, 64, 67), (50, 62, 65, 69)], [60, 64, 67]], ids=["chords", "line"]
)
def test_pop_stays_on_the_grid_but_for_the_timing_spread(pitches, spread_ms):
    settings = replace(SEEDED, model="pop", temperature=1, timing_spread_ms=spread_ms)
    shifts_ms = [1000 * each.shift_s for each in play(line(pitches * 60), settings).notes]
    assert pstdev(shifts_ms) == pytest.approx(spread_ms, rel=0.25)


def test_the_band_profile_needs_no_piano_model():
    settings = resolve_settings({"profile": "band", "seed": 0})
    assert settings.model_names() == {"pop", "line", "drums"}
    models = {name: shipped_models()[name] for name in settings.model_names()}
    take = keeps_its_promises(play(CLOCK + turca(2) + groove(36), settings, models=models))
    assert take.performer.shaped_notes == take.performer.notes == len(take.notes)


def test_the_drums_profile_makes_a_kit_of_any_channel():
    settings = resolve_settings({"profile": "drums", "temperature": 0})
    first, tenth = (play(CLOCK + groove(channel=channel), settings).notes for channel in (0, KIT))
    assert [replace(each, channel=KIT) for each in first] == tenth


def test_a_drum_model_that_is_chosen_plays_channel_10_unless_the_channel_names_its_own():
    models = {"mine": shipped_models()["drums"]}  # without `drums`, a channel that asks for it plays plain
    chosen = replace(SEEDED, model="mine")
    assert play(groove(), chosen, models=models).notes == play(groove()).notes
    assert not play(groove(), on_channel(10, chosen, model="drums"), models=models).performer.shaped_notes


def test_the_chosen_model_is_loaded_when_channel_10_alone_is_performed():
    settings = replace(SEEDED, model="mine")
    for number in {*range(1, 17)} - {10}:
        settings = on_channel(number, settings, role="fixed")
    assert "mine" in settings.model_names()

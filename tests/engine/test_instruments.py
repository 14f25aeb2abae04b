from dataclasses import replace
from itertools import pairwise
from statistics import pstdev

import pytest

from agogic.settings.profiles import resolve_settings
from support.music import control, later, line, note, off, on, turca, waltz
from support.playing import SEEDED, agreement, on_channel, play
from support.promises import keeps_its_promises

WILD = replace(SEEDED, temperature=1.5, amount=1.5)
SCALE = [60, 62, 64, 65, 67, 69, 71, 72] * 3
SWITCHED = on_channel(1, WILD, key_switches=((24, 35),))
latencies = pytest.mark.parametrize("latency_ms", [10, 500, 2000])


def zone(master, members):
    return [(-1, control(number, value, master)) for number, value in ((101, 0), (100, 6), (6, members))]


def spread_over(script, channels):
    """Gives each pitch a channel, as an MPE controller gives each finger."""
    return [
        (time_s, bytes((data[0] | channels[data[1] % len(channels)], *data[1:]))) for time_s, data in script
    ]


def test_each_role_does_what_it_says():
    settings = on_channel(2, on_channel(3, WILD, role="fixed"), role="follow")
    take = keeps_its_promises(play(turca(2) + turca(2, channel=1) + turca(channel=2), settings))
    performed, followed, fixed = map(take.channel, range(3))
    assert pstdev(each.velocity for each in performed) > 3
    assert {each.velocity for each in followed + fixed} == {64}
    assert max(abs(each.shift_s) for each in followed) > 0.005
    exact = [(each.time_s, each.data) for each in take.heard if each.data[0] & 0x0F == 2]
    assert exact == sorted(turca(channel=2), key=lambda each: each[0])


def test_sixteen_channels_each_have_a_player_of_their_own():
    settings = replace(on_channel(10, model="piano"), tempo_amount=0)
    pieces = [turca(channel=number) if number % 2 else waltz(4, number) for number in range(16)]
    together = keeps_its_promises(play([each for piece in pieces for each in piece], settings))
    for number in (0, 9, 15):
        alone = [each.velocity for each in play(pieces[number], settings).notes]
        assert [each.velocity for each in together.channel(number)] == alone


@latencies
@pytest.mark.parametrize("switch_first", [True, False])
def test_a_key_switch_on_its_notes_tick_keeps_its_velocity_stays_ahead_and_is_hidden(
    latency_ms, switch_first
):
    settings = replace(SWITCHED, latency_ms=latency_ms)
    switches = line([24 + index % 2 for index in range(24)], gate=0.4, velocity=3)
    take = play(switches + line(SCALE) if switch_first else line(SCALE) + switches, settings)
    strikes = [data for data in take.messages if data[0] == 0x90]
    assert strikes[::2] == [data for _, data in switches[::2]]
    assert [data[2] for data in strikes[1::2]] == [
        each.velocity for each in play(line(SCALE), settings).notes
    ]


@latencies
def test_a_key_switch_tapped_around_its_note_is_down_while_that_is_struck(latency_ms):
    script = [(1, on(24)), (1, on(60)), (1, off(24)), (2, off(60))]
    take = play(script, replace(SWITCHED, latency_ms=latency_ms, pedal_amount=0))
    assert [data[:2] for data in take.messages] == [data[:2] for _, data in script]


@latencies
@pytest.mark.parametrize("gate", [1.04, 0.6])
def test_a_legato_patch_keeps_its_overlaps_its_gaps_and_its_velocities(latency_ms, gate):
    settings = on_channel(1, replace(WILD, latency_ms=latency_ms), keep_overlaps=True, keep_velocity=True)
    notes = keeps_its_promises(play(line(SCALE, gate=gate), settings)).notes
    assert {each.velocity for each in notes} == {64}
    for first, second in pairwise(notes):
        if gate > 1:
            assert first.end_s - second.onset_s == pytest.approx(0.01)
        else:
            assert (first.length_s, first.end_s < second.onset_s) == (pytest.approx(0.15), True)


@pytest.mark.parametrize(
    ("opening", "settings", "master", "members"),
    [
        (zone(0, 15), SEEDED, 0, range(1, 16)),
        ([], on_channel(1, mpe_members=12), 0, range(1, 13)),
        (zone(15, 7), SEEDED, 15, range(8, 15)),
        (zone(0, 15) + zone(15, 7), SEEDED, 15, range(8, 15)),
    ],
    ids=["stated by the stream", "stated by the profile", "upper", "upper, taken from the lower"],
)
def test_an_mpe_zone_is_one_instrument_pedalled_on_its_master(opening, settings, master, members):
    take = keeps_its_promises(play(opening + spread_over(waltz(), members), settings))
    on_one_channel = play(waltz(channel=master), settings).notes
    assert [each.velocity for each in take.notes] == [each.velocity for each in on_one_channel]
    assert {each.data[0] & 0x0F for each in take.added_pedal} == {master}


@latencies
def test_an_mpe_notes_bend_and_pressure_stay_with_it(latency_ms):
    script = zone(0, 3)
    for index, pitch in enumerate(SCALE):
        member, start_s = 1 + index % 3, index / 8
        script += [(start_s, bytes((0xE0 | member, 0, index))), *note(start_s, 0.37, pitch, channel=member)]
        script += [(start_s + 0.002, bytes((0xD0 | member, index)))]
    take = play(script, replace(WILD, latency_ms=latency_ms))
    for member in (1, 2, 3):
        assert [data[0] >> 4 for data in take.messages if data[0] & 0x0F == member] == [14, 9, 13, 8] * 8


def test_a_reset_on_the_master_channel_ends_the_whole_zone():
    script = [*zone(0, 4), (0, on(60, channel=1)), (0, on(64, channel=4)), (1, control(123, 0))]
    assert keeps_its_promises(play(script, finish=False)).messages[-1] == control(123, 0)


@latencies
def test_sysex_passes_whole_at_its_time_and_between_the_same_notes(latency_ms):
    dump = bytes([0xF0, *range(128)] + [1] * 60_000 + [0xF7])
    take = play(turca() + [(at_s + 0.13, dump) for at_s in range(8)], replace(WILD, latency_ms=latency_ms))
    heard_s = [each.time_s for each in keeps_its_promises(take).heard if each.data == dump]
    assert heard_s == pytest.approx([at_s + 0.13 for at_s in range(8)], abs=0 if latency_ms > 10 else 0.1)


def velocities(**instrument):
    settings = on_channel(1, replace(SEEDED, velocity_amount=0), **instrument)
    script = [each for level in range(1, 128) for each in note(level / 4, 0.2, 60, level)]
    return [each.velocity for each in play(script, settings).notes]


def test_the_floor_and_ceiling_compress_velocities_without_clipping_them():
    assert velocities() == list(range(1, 128))
    ranged = velocities(velocity_floor=30, velocity_ceiling=100)
    assert ranged == sorted(ranged)
    assert set(ranged) == set(range(30, 101))
    assert max(map(ranged.count, ranged)) == 2


def test_the_curve_bends_velocities_between_the_same_ends():
    assert velocities(velocity_curve=2)[::63] == [1, 32, 127]
    assert velocities(velocity_curve=0.5)[::63] == [1, 90, 127]


def repeated(step_s, gap_ms, **settings):
    instrument = on_channel(1, replace(SEEDED, articulation_amount=0, **settings), restrike_gap_ms=gap_ms)
    return keeps_its_promises(play(line([60] * 24, step_s), instrument)).notes


@latencies
def test_a_long_restrike_gap_is_left_whatever_the_rubato(latency_ms):
    for first, second in pairwise(repeated(0.4, 80, latency_ms=latency_ms, temperature=2)):
        assert second.onset_s - first.end_s > 0.0799


def test_with_look_ahead_the_restrike_gap_comes_out_of_the_note_before():
    notes = repeated(0.4, 150, tempo_amount=0, timing_amount=0)
    assert [each.shift_s for each in notes] == pytest.approx([0] * 24)
    assert [each.length_s for each in notes[:-1]] == pytest.approx([0.25] * 23)


def test_the_restrike_gap_never_takes_over_half_of_the_time_between_strikes():
    notes = repeated(0.1, 80, tempo_amount=0, timing_amount=0)
    assert [each.length_s for each in notes[:-1]] == pytest.approx([0.05] * 23)


@pytest.mark.parametrize(
    ("pedal", "program", "pedalled"),
    [("auto", 0, True), ("auto", 48, False), ("on", 48, True), ("off", 0, False)],
)
def test_the_pedal_is_added_for_pianos_unless_told_otherwise(pedal, program, pedalled):
    take = play([(0, bytes((0xC0, program))), *waltz()], on_channel(1, pedal=pedal))
    assert bool(take.added_pedal) == pedalled


def test_the_player_piano_profile_keeps_within_what_the_solenoids_can_do():
    script = turca(velocity=5) + later(turca(velocity=127), 9) + later(line([60] * 8), 18)
    notes = keeps_its_promises(play(script, resolve_settings({"profile": "player-piano", "seed": 0}))).notes
    assert all(25 <= each.velocity <= 105 for each in notes)
    assert all(second.onset_s - first.end_s > 0.0599 for first, second in pairwise(notes[-8:]))


def test_the_sample_library_profile_keeps_switches_and_legato_and_adds_no_pedal():
    script = line(SCALE, 0.5, gate=1.02) + note(0, 0.1, 12, 1)
    take = keeps_its_promises(play(script, resolve_settings({"profile": "sample-library", "seed": 0})))
    assert take.messages[0] == on(12, 1)
    assert not take.added_pedal
    line_notes = [each for each in take.notes if each.pitch != 12]
    assert all(first.end_s > second.onset_s for first, second in pairwise(line_notes))


def test_ports_have_sixteen_channels_each():
    settings = replace(SEEDED, temperature=0, tempo_amount=0)
    both = play(waltz() + [(time_s, data, 1) for time_s, data in waltz()], settings)
    alone = play(waltz(), settings).notes
    assert agreement(sorted(both.notes, key=lambda each: (each.written_s, -each.pitch))[::2], alone) == 1

"""The shim and its daemon together, through the CLAP, whose host can send any bytes."""

import json
import os
import random
import time
from functools import partial

import pytest

from agogic.engine.performer import Performer
from agogic.midi.events import Event
from agogic.midi.metre import BeatGrid, Meter
from agogic.ports.plugin.census import take_census
from agogic.ports.plugin.parameters import PARAMETERS, ShimStatus
from agogic.predictive.catalog import load_models
from agogic.settings.declarations import Settings
from support.broker import Observer, listens
from support.clap_host import ClapPlugin
from support.commands import agogic
from support.music import control, later, line, note, off, on, waltz
from support.plugin import (
    daemon,
    has_ended,
    in_samples,
    keys_struck,
    note_ons,
    play,
    private_rendezvous,
    steady,
)
from support.serving import left_down
from support.waiting import wait_until

pytestmark = pytest.mark.unportable

SYSEX = bytes([0xF0, *(index % 128 for index in range(40_000)), 0xF7])
EVERY_KIND = [
    *(on(60), off(60, 99), on(61), on(61, 0), b"\xa1\x3c\x10", control(1, 5)),
    *(b"\xc2\x05", b"\xd3\x40", b"\xe4\x01\x7f"),
    *(b"\xf0\x7d\xf7", SYSEX, b"\xf1\x23", b"\xf2\x01\x02", b"\xf3\x04", b"\xf6", b"\xf8", b"\xfa", b"\xfe"),
]  # fmt: skip


def choice(symbol, name):
    return next(each for each in PARAMETERS if each.symbol == symbol).choices.index(name)


def is_performed(heard):
    return len({data[2] for _, data in note_ons(heard)}) > 3


def padded(timed):
    """As CLAP carries them."""
    return [(sample, data.ljust(3, b"\0")) for sample, data in timed]


@pytest.mark.parametrize("bypass", [0, 1])
def test_every_kind_of_message_passes(clap, bypass):
    clap.set(bypass=bypass)
    script = [(index / 4, data) for index, data in enumerate(EVERY_KIND)]
    heard, sent = play(clap, script), padded(in_samples(script))
    if bypass:
        assert heard == sent
    else:
        assert [data for _, data in heard if data[0] >= 0xA0 and data[:2] != b"\xb0\x40"] == [
            data for _, data in sent[4:]
        ]


def test_claps_own_notes_are_taken_as_midi(clap):
    clap.set(bypass=1)
    heard = play(clap, [(0, (True, 2, 60, 0.5)), (0.25, (True, 2, 61, 0.001)), (0.5, (False, 2, -1, 0))])
    assert heard == in_samples([(0, on(60, 64, 2)), (0.25, on(61, 1, 2)), (0.5, control(123, 0, 2))])


def test_a_block_of_thousands_of_events_loses_none(clap):
    clap.set(bypass=1)
    script = [(0, control(index % 32, index % 128, index % 16)) for index in range(5000)]
    assert play(clap, script) == in_samples(script)


def test_a_flood_past_what_can_be_held_comes_out_early_but_whole(clap):
    script = [(0, data) for index in range(10_000) for data in (on(index % 128), off(index % 128))]
    assert [data for _, data in play(clap, script)] == [data for _, data in script]


def test_a_host_with_little_room_gets_the_rest_in_later_blocks(clap):
    clap.room, script = 2, line([(48, 55, 60, 64, 67, 72)] * 8)
    heard = play(clap, script)
    assert (keys_struck(heard), left_down(heard)) == (keys_struck(script), set())


def test_a_reset_releases_what_sounds_and_drops_the_waiting_notes_but_no_volume(clap):
    script = [(0, control(64, 127)), (0, on(60)), (0.9, on(62)), (0.9, control(7, 50)), *note(2, 0.5, 64)]
    heard = play(clap, script, at={1.0: clap.reset})
    assert (keys_struck(heard), left_down(heard)) == ([on(60)[:2], on(64)[:2]], set())
    assert (0.9 * 48_000, control(7, 50)) in heard


def test_automation_is_heard_and_a_model_is_waited_for(bundles, rendezvous):
    def export(**change):
        with ClapPlugin(bundles / "agogic.clap") as plugin:
            plugin.set_offline(True)
            return note_ons(play(plugin, waltz(8), at={5.0: partial(plugin.set, **change)}))

    plain, popular = export(), export(model=choice("model", "pop"))
    assert export(model=choice("model", "pop")) == popular != plain
    assert popular[:10] == plain[:10]
    assert {data[2] for sample, data in export(bypass=1) if sample > 5.2 * 48_000} == {64}


def test_a_missing_model_shows_in_the_status_while_the_last_plays_on(clap):
    clap.set(model=choice("model", "user-1"))
    assert is_performed(play(clap, waltz(2)))
    assert clap.status == ShimStatus.VALUE_REFUSED
    assert "unknown model 'user-1'" in agogic("plugin", "status").output
    clap.set(model=choice("model", "pop"))
    play(clap, waltz(1))
    assert clap.status == ShimStatus.PERFORMING


def test_the_hosts_meter_is_heard(bundles, rendezvous):
    def export(position):
        with ClapPlugin(bundles / "agogic.clap") as plugin:
            plugin.set_offline(True)
            return play(plugin, waltz(4), position=position)

    positions = [steady(100, (3, 4)), steady(100, (4, 4)), steady(100, (7, 8)), lambda time_s: None]
    assert len({tuple(export(position)) for position in positions}) == len(positions)


def test_through_changes_of_tempo_and_meter_it_plays_as_the_engine_does_on_a_files_grid(clap):
    grid = BeatGrid([0, 4, 8.8], [0, 8, 14], [0.5, 0.8, 0.4], [0, 6], [Meter(3, 4), Meter(7, 8)])
    onsets_s = [step / 4 for step in range(16)] + [4 + 0.4 * step for step in range(12)]
    onsets_s += [8.8 + 0.2 * step for step in range(29)]
    pitches = random.Random(0).choices(range(55, 80), k=len(onsets_s))
    script = [
        each for onset_s, pitch in zip(onsets_s, pitches, strict=True) for each in note(onset_s, 0.15, pitch)
    ]

    def position(time_s):
        quarters = grid.place(time_s, time_s).quarters
        meter, since = grid.meters[quarters >= 6], 6 * (quarters >= 6)
        tempo = 60 / grid.quarter_lengths_s[(time_s >= 4) + (time_s >= 8.8)]
        return quarters, tempo, quarters - (quarters - since) % meter.bar_quarters, *meter

    performer = Performer(Settings(seed=1), load_models(Settings()), metre=grid)
    for id, (time_s, data) in enumerate(script):
        performer.feed(Event(time_s, data, id))
    wanted = sorted((each.time_s, each.data) for each in performer.finish())
    heard = note_ons(play(clap, script, 2048, position=position))
    assert [data for _, data in heard] == [data for _, data in note_ons(wanted)]
    assert [sample / clap.rate for sample, _ in heard] == pytest.approx(
        [time_s for time_s, _ in note_ons(wanted)], abs=0.001
    )


def test_each_pass_of_a_loop_has_all_its_notes(clap):
    script = [message for turn in range(4) for message in later(waltz(2), 3.6 * turn)]
    heard = play(clap, script, 480, position=lambda time_s: steady(100, (3, 4))(round(time_s, 6) % 3.6))
    assert (keys_struck(heard), left_down(heard)) == (keys_struck(script), set())


def test_what_is_heard_is_what_is_exported(bundles, clap):
    exported = play(clap, waltz(1), 64)
    wait_until(lambda: listens(int(os.environ["AGOGIC_MQTT_PORT"])), "start-up to finish")

    def hear():
        with ClapPlugin(bundles / "agogic.clap") as plugin:
            return play(plugin, waltz(1), 2048, real_time=True)

    # A machine that stalls for longer than the headroom plays notes plain, as it should.
    assert any(hear() == exported for _ in range(3))


def test_mqtt_reaches_each_instance_by_name(bundles, clap, shared_port):
    with ClapPlugin(bundles / "agogic.clap") as other:
        other.set_offline(True)
        other.set(number=7, temperature=1)
        assert is_performed(play(other, waltz(1)))
        assert is_performed(play(clap, waltz(1)))
        wait_until(lambda: listens(shared_port), "the broker")
        with Observer(shared_port) as observer:
            assert observer.wait_for_state("plugin-7", temperature=1)["seed"] == 1
            observer.wait_for("agogic/plugin-7/status", "online".__eq__)
            observer.publish("agogic/plugin-7/set/latency_ms", "20")
            assert "fixed" in json.loads(observer.wait_for("agogic/plugin-7/error").text)["error"]
            observer.publish("agogic/plugin-7/set/bypass", "on")
            observer.wait_for_state("plugin-7", bypass=True)
            other.reset()
            assert not is_performed(play(other, waltz(1)))
            assert is_performed(play(clap, waltz(1)))

            def panic():
                observer.publish("agogic/plugin-7/panic")
                observer.publish("agogic/plugin-7/set/bypass", "off")
                observer.wait_for_state("plugin-7", len(observer.heard), bypass=False)

            assert (
                left_down(play(other, [(0, on(60)), (0, control(64, 99))], length_s=3, at={1: panic}))
                == set()
            )


@pytest.mark.parametrize("seed", range(3))
def test_whenever_the_daemon_stalls_every_note_sounds_once_and_is_released(clap, seed):
    """A host that runs live but faster than time finds the daemon late at once, and again and again."""
    chance = random.Random(seed)
    script = waltz(12) + line(chance.choices(range(84, 88), k=250), 0.08)
    at = {
        step / 4 + chance.random() / 4: partial(clap.set_offline, chance.random() < 0.8) for step in range(80)
    }
    heard = play(clap, script, chance.choice([64, 512, 2048]), at=at | {21: partial(clap.set_offline, False)})
    assert (keys_struck(heard), left_down(heard)) == (keys_struck(script), set())
    assert is_performed(heard)
    assert set(note_ons(heard)) & set(in_samples(script))


def test_a_swell_is_put_back_when_the_daemon_stalls(clap, shared_port):
    clap.set(instrument=choice("instrument", "bowed"), number=9)
    play(clap, note(0, 0.1, 60))
    wait_until(lambda: listens(shared_port), "the broker")
    with Observer(shared_port) as observer:
        observer.wait_for("agogic/plugin-9/status", "online".__eq__)
        observer.publish("agogic/plugin-9/set/expression", "11")
        observer.wait_for_state("plugin-9", expression=[11])
    victim = daemon()
    try:
        at = {2.5: victim.suspend, 2.501: partial(clap.set_offline, False)}
        heard = play(clap, [(0, control(11, 100)), *line([60, 62, 64], 2)], at=at)
    finally:
        victim.resume()
    levels = [data[2] for _, data in heard if data[:2] == b"\xb0\x0b"]
    assert (len(set(levels)) > 3, levels[-1]) == (True, 100)


def test_it_joins_in_again_after_a_frozen_daemon_thaws(clap):
    play(clap, waltz(1))
    victim = daemon()
    victim.suspend()
    clap.set_offline(False)
    try:
        started_s = time.monotonic()
        assert play(clap, waltz(4)) == in_samples(waltz(4))
        assert (clap.status, time.monotonic() - started_s < 5) == (ShimStatus.WAITING, True)
    finally:
        victim.resume()
    wait_until(lambda: clap.process(64) or clap.status == ShimStatus.PERFORMING, "it to join in")
    clap.set_offline(True)
    assert is_performed(play(clap, waltz(1)))
    assert f"{len(note_ons(waltz(4)))} went out plain" in agogic("plugin", "status").output


def test_a_killed_daemon_is_replaced_and_the_last_instance_takes_that_with_it(bundles, rendezvous):
    with ClapPlugin(bundles / "agogic.clap") as plugin:
        plugin.set_offline(True)
        play(plugin, waltz(1))
        first = daemon()
        first.kill()
        wait_until(lambda: (census := take_census()) and census.process_id != first.pid, "another daemon")
        assert is_performed(play(plugin, later(waltz(2), 1)))
        second = daemon()
        family = second.children(recursive=True)
    wait_until(lambda: all(map(has_ended, [second, *family])), "the daemon to end")


def test_while_the_engine_compiles_notes_pass_on_time_and_an_export_waits(bundles, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    with private_rendezvous(), ClapPlugin(bundles / "agogic.clap") as plugin:
        assert play(plugin, line([60, 64, 67]), 2048, real_time=True) == in_samples(line([60, 64, 67]))
        plugin.set_offline(True)
        assert is_performed(play(plugin, waltz(2)))
        assert list(tmp_path.rglob("*.nbc"))


def test_a_daemon_opens_no_broker_unless_asked_and_takes_the_users_profile(bundles, data_folder, monkeypatch):
    monkeypatch.delenv("AGOGIC_MQTT")
    (data_folder / "profiles/plugin.toml").write_text("[channels.1]\nvelocity_ceiling = 40\n")
    with private_rendezvous(), ClapPlugin(bundles / "agogic.clap") as plugin:
        plugin.set_offline(True)
        assert max(data[2] for _, data in note_ons(play(plugin, waltz(2)))) <= 40
        assert (daemon().children(), daemon().net_connections("inet")) == ([], [])
        assert "without MQTT" in agogic("plugin", "status").output

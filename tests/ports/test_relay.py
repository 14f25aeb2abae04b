import gc
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agogic.midi.events import CLOCK_PORT
from agogic.ports import relay
from agogic.ports.wire import Latency, Panic, Ready, Stop
from support.serving import left_down, scale, strikes, struck_keys

HELD = [(0.1, bytes.fromhex("903c40")), (0.1, bytes.fromhex("b1407f"))]


def delayed(messages, delay_s=0.5):
    return [(pytest.approx(time_s + delay_s), data) for time_s, data in messages]


def fallbacks(bench):
    return sum(tick.fallbacks for tick in bench.ticks)


@pytest.mark.parametrize("latency_ms", [10, 50, 500, 2000])
def test_an_engine_that_answers_within_a_period_is_never_late(bench, latency_ms):
    rig, music = bench(latency_ms=latency_ms), scale(60, 0.0731)
    rig.play(music)
    heard = rig.run_until(12)
    assert (struck_keys(heard), left_down(heard)) == (struck_keys(music), set())
    assert (fallbacks(rig), sum(tick.late_events for tick in rig.ticks)) == (0, 0)
    assert len({data[2] for _, data in strikes(heard)}) > 3


def test_an_idle_engine_is_woken_only_by_the_heartbeat(bench):
    rig = bench()
    rig.run_until(10)
    assert 15 <= len(rig.ticks) <= 21


def test_clock_on_its_own_port_reaches_the_engine_but_not_the_output(bench):
    rig = bench()
    rig.play([(0.1, b"\xfa")] + [(0.1 + index / 48, b"\xf8") for index in range(48)], CLOCK_PORT)
    assert rig.run_until(3) == []
    assert sum(len(tick.inputs) for tick in rig.ticks) == 49


def test_a_frozen_engine_leaves_notes_plain_and_on_time_and_shapes_again_on_waking(bench):
    rig, music = bench(), scale(120, 0.1)
    rig.engine_runs = lambda now_s: not 2 < now_s < 8
    rig.play(music)
    heard = rig.run_until(8)
    assert not rig.relay.link.unsent
    frozen = [message for message in music if 2.5 < message[0] < 7]
    assert [message for message in heard if 3.0 < message[0] < 7.5] == delayed(frozen)
    rig.run_until(20)
    assert (struck_keys(heard), left_down(heard)) == (struck_keys(music), set())
    assert sum(tick.reset for tick in rig.ticks) == 1
    assert len({data[2] for time_s, data in strikes(heard) if time_s > 9}) > 3


def test_a_pedal_is_lifted_when_the_engine_freezes_after_the_last_input(bench):
    rig = bench(pedal_amount=2, amount=2)
    rig.play(
        [(time_s, bytes([0x90, pitch, 64])) for time_s, pitch in [(0, 36), (0.2, 55), (0.4, 64), (0.6, 72)]]
    )
    while (0, "pedal") not in left_down(rig.run_until(rig.now_s + 0.01)):
        assert rig.now_s < 5, "the model was expected to pedal a broken chord"
    rig.engine_runs = lambda now_s: False
    assert (0, "pedal") not in left_down(rig.run_until(rig.now_s + 3))


_key = st.tuples(st.integers(0, 1), st.integers(60, 63))
_note = st.tuples(st.floats(0, 3), st.floats(0.001, 1), _key)
_stall = st.tuples(st.floats(0, 4), st.sampled_from([0.01, 0.05, 0.2, 0.7, 2.0]))
_change = st.tuples(st.floats(0, 4), st.sampled_from([10, 80, 500, 900]))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(_note, min_size=1, max_size=25), st.lists(_stall, max_size=5), st.lists(_change, max_size=3))
def test_every_note_sounds_once_and_ends_whenever_the_engine_stalls_or_the_latency_changes(
    bench, notes, stalls, changes
):
    rig = bench(temperature=1.5, latency_ms=300)
    music = [(at_s, bytes([0x90 | channel, pitch, 64])) for at_s, _, (channel, pitch) in notes]
    music += [(at_s + for_s, bytes([0x80 | channel, pitch, 0])) for at_s, for_s, (channel, pitch) in notes]
    rig.play(music)
    rig.engine_runs = lambda now_s: not any(at_s <= now_s < at_s + for_s for at_s, for_s in stalls)
    for at_s, latency_ms in sorted(changes):
        rig.run_until(at_s)
        rig.service.send(Latency(latency_ms / 1000, rig.driver.now_s))
        changed = replace(rig.driver.settings, latency_ms=latency_ms)
        rig.service.send(rig.driver.configure(changed, rig.driver.models))
    heard = rig.run_until(14)
    assert (struck_keys(heard), left_down(heard)) == (struck_keys(music), set())


def test_an_exception_in_the_engine_is_logged_once_and_costs_no_note(bench, monkeypatch, caplog):
    from agogic.engine.performer import Performer

    feed = Performer.feed

    def fragile_feed(performer, event):
        if event.data[:2] == b"\x90\x3a":
            raise ZeroDivisionError
        feed(performer, event)

    monkeypatch.setattr(Performer, "feed", fragile_feed)
    rig, music = bench(temperature=1.5), scale(100, 0.03)
    rig.play(music)
    heard = rig.run_until(10)
    assert (struck_keys(heard), left_down(heard)) == (struck_keys(music), set())
    assert fallbacks(rig) > 0
    assert caplog.text.count("the engine failed") == 1


def test_panic_drops_what_is_queued_and_releases_at_once(bench):
    rig = bench()
    rig.play(HELD + scale(10, 0.1))
    before = len(rig.run_until(0.95))
    rig.service.send(Panic())
    assert left_down(rig.run_until(0.96)) == set()
    assert strikes(rig.run_until(5)[before:]) == []
    rig.play([(5.1, bytes.fromhex("903c40"))])
    assert len(strikes(rig.run_until(6)[before:])) == 1


@pytest.mark.parametrize("order", [Panic(), Stop()])
@pytest.mark.parametrize("settings", [{}, {"bypass": True}])
def test_panic_and_stop_let_go_of_every_pedal_and_wheel_and_keep_what_sets_the_instrument_up(
    bench, order, settings
):
    rig = bench(**settings)
    rig.play((0.1, bytes.fromhex(data)) for data in ("b0437f", "b1427f", "e20070", "d350", "903c40"))
    set_up = ["b00001", "c028", "b00720", "f07e7f0901f7"]
    rig.play((0.7 + index / 10, bytes.fromhex(data)) for index, data in enumerate(set_up))
    rig.play((0.9, bytes.fromhex(data)) for data in ("b4437f", "e40070", "b45810", "943e40"))
    before = len(rig.run_until(1.05))
    rig.service.send(order)
    after = [data.hex() for _, data in rig.run_until(3)[before:]]
    assert [data for data in after if data in set_up] == set_up
    assert {"b04300", "b14200", "e20040", "d300", "803c00"} <= set(after)
    assert {"b4437f", "e40070", "b45810", "943e40"}.isdisjoint(after)


def test_panic_costs_a_follower_of_the_clock_no_tick(bench):
    rig, clock = bench(), [(0.1, b"\xfa")] + [(0.1 + index / 48, b"\xf8") for index in range(96)]
    rig.play(clock)
    rig.run_until(1)
    rig.service.send(Panic())
    assert [message for message in rig.run_until(4) if message[1][0] > 0xF0] == delayed(clock)
    assert fallbacks(rig) == 0


def test_until_the_engine_is_ready_notes_pass_plain_and_then_it_is_told_what_lasts(bench):
    rig, music = bench(engine_ready=False), scale(100, 0.1, length=8)
    lasting = [(0.0, bytes.fromhex("c001")), (0.0, b"\xfa"), *((index / 48, b"\xf8") for index in range(480))]
    rig.play(lasting + music)
    early = sorted(
        (message for message in lasting + music if message[0] < 4.4), key=lambda message: message[0]
    )
    assert rig.run_until(5)[: len(early)] == delayed(early)
    assert [tick.inputs for tick in rig.ticks if tick.inputs] == []
    rig.service.send(Ready())
    heard = rig.run_until(20)
    assert (struck_keys(heard), left_down(heard), fallbacks(rig)) == (struck_keys(music), set(), 0)
    assert len({data[2] for time_s, data in strikes(heard) if time_s > 6}) > 3
    told = [(time_s, data) for tick in rig.ticks for time_s, data, _, _ in tick.inputs]
    assert [message for message in told if message[1][0] >= 0xC0] == lasting
    assert told == sorted(told, key=lambda message: message[0])
    assert sum(data[0] >= 0xC0 for _, data in heard) == len(lasting)


def test_after_a_missed_cycle_its_releases_are_repeated_unless_the_key_is_down_again(bench):
    rig = bench(bypass=True)
    rig.play([(0.1, bytes.fromhex(data)) for data in ("903040", "803000", "903c40", "903e40", "b0407f")])
    rig.play([(0.2, bytes.fromhex(data)) for data in ("803c00", "803e00", "b04000", "903e40")])
    before = len(rig.run_until(0.71))
    rig.relay.repeat_releases(0.69)
    assert [data.hex() for _, data in rig.run_until(1)[before:]] == ["803c00", "b04000"]


def test_stop_releases_at_once(bench):
    rig = bench(bypass=True)
    rig.play(HELD + scale(30, 0.1))
    assert left_down(rig.run_until(1)) > {(0, 60), (1, "pedal")}
    rig.service.send(Stop())
    assert left_down(rig.run_until(10)) == set()
    assert rig.now_s < 1.02


def test_when_the_engine_dies_what_is_held_is_played_and_then_released(bench):
    rig, music = bench(), HELD + scale(10, 0.1)
    rig.play(music)
    rig.run_until(0.95)
    rig.service.socket.close()
    rig.engine_runs = lambda now_s: False
    heard = rig.run_until(10)
    assert (struck_keys(heard), left_down(heard)) == (struck_keys(music), set())
    assert rig.relay.finished


def test_past_the_limit_input_is_dropped_but_no_release_is(bench, monkeypatch):
    monkeypatch.setattr(relay, "MOST_HELD_EVENTS", 300)
    rig, music = bench(), scale(3000, 0.0003, length=20.5)
    rig.play(music)
    heard = rig.run_until(8)
    assert 100 < len(strikes(heard)) < 2000
    assert left_down(heard) == set()
    assert len(rig.logged("more MIDI is coming in")) == 1


def test_the_relay_makes_no_cycles_for_the_collector_that_it_turns_off(bench):
    rig = bench()
    rig.engine_runs = lambda now_s: False
    rig.play(scale(200, 0.01))
    gc.collect()
    gc.disable()
    try:
        rig.run_until(4)
        assert gc.collect() == 0
    finally:
        gc.enable()

import pytest

from support.serving import left_down, scale, strikes, struck_keys


def as_pipewire(data):
    return bytes([data[0] - 0x10, data[1], 0x40]) if data[0] & 0xF0 == 0x90 and not data[2] else data


@pytest.mark.parametrize("latency_ms", [10, 500])
@pytest.mark.parametrize("bypass", [False, True])
def test_a_loop_is_broken_and_named_once_and_the_music_plays_on(bench, latency_ms, bypass):
    rig, later = bench(latency_ms=latency_ms, bypass=bypass), scale(40, 0.1, channel=1)
    rig.relay.set_connections([("out", "bus:in"), ("in", "bus:out")])
    rig.echo = as_pipewire
    rig.play([(0.1, bytes.fromhex("903c40")), (0.3, bytes.fromhex("903c00"))])
    rig.play([(5 + time_s, data) for time_s, data in later])
    heard = rig.run_until(20)
    assert struck_keys(message for message in heard if message[0] > 5) == struck_keys(later)
    assert (left_down(heard), [message for message in heard if message[0] > 16]) == (set(), [])
    (notice,) = rig.logged("feedback loop")
    assert "bus:in comes back from bus:out" in notice


@pytest.mark.parametrize("latency_ms", [15, 60, 500])
@pytest.mark.parametrize("bypass", [False, True])
@pytest.mark.parametrize("step_s", [0.01, 0.125, 1.3])
@pytest.mark.parametrize("wired_at_s", [0, 1])
def test_a_loop_adds_no_note(bench, latency_ms, bypass, step_s, wired_at_s):
    rig, music = bench(latency_ms=latency_ms, bypass=bypass), scale(32, step_s)
    rig.play(music)
    rig.run_until(wired_at_s)
    rig.echo = as_pipewire
    heard = rig.run_until(32 * step_s + 6)
    assert (struck_keys(heard), left_down(heard)) == (struck_keys(music), set())
    assert sum(tick.fallbacks for tick in rig.ticks) == 0


def test_the_echo_of_a_release_does_not_cut_the_keys_next_note(bench):
    rig = bench(bypass=True)
    rig.echo = bytes
    music = [
        (2 + at_s, bytes.fromhex(data))
        for at_s, data in [(0, "903c40"), (0.4, "803c00"), (0.6, "903c40"), (3, "803c00")]
    ]
    rig.play(scale(1, 0.1) + music)
    heard = [(time_s - 0.5, data) for time_s, data in rig.run_until(8) if data[1] == 0x3C]
    assert heard == [(pytest.approx(time_s), data) for time_s, data in music]


def test_a_release_that_looks_like_an_echo_just_as_the_loop_is_undone_still_comes(bench):
    rig = bench(bypass=True)
    rig.echo = bytes
    on, off = bytes.fromhex("903c40"), bytes.fromhex("803c00")
    rig.play([*scale(1, 0.1), (2, on), (2.4, off), (2.6, on), (2.91, off)])
    rig.run_until(2.8)
    rig.echo = None
    assert left_down(rig.run_until(8)) == set()


def test_clock_does_not_pile_up_in_a_loop(bench):
    rig = bench(bypass=True)
    rig.echo = bytes
    rig.play(scale(100, 0.1) + [(index / 48, b"\xf8") for index in range(480)])
    heard = rig.run_until(20)
    assert sum(data == b"\xf8" for time_s, data in heard if 5 < time_s <= 10) == pytest.approx(240, abs=1)
    assert heard[-1][0] < 11


@pytest.mark.parametrize("period_s", [0.5, 0.51])
def test_an_ostinato_with_the_period_of_the_latency_plays(bench, period_s):
    rig = bench(bypass=True)
    music = [(bar * period_s + time_s, data) for bar in range(30) for time_s, data in scale(4, 0.12)]
    rig.play(music)
    assert struck_keys(rig.run_until(20)) == struck_keys(music)
    assert rig.logged("feedback loop") == []


def test_once_a_loop_is_unplugged_an_ostinato_plays_again(bench):
    rig = bench(bypass=True)
    rig.echo = bytes
    rig.play(scale(20, 0.1))
    rig.run_until(5)
    rig.echo = None
    rig.play([(5 + time_s, data) for time_s, data in scale(20, 0.1)])
    rig.play([(10 + bar * 0.51 + time_s, data) for bar in range(10) for time_s, data in scale(4, 0.12)])
    assert len([time_s for time_s, _ in strikes(rig.run_until(20)) if time_s > 10]) == 40

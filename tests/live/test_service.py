import asyncio
import os
import signal
from contextlib import nullcontext
from dataclasses import replace

import psutil
import pytest

from agogic.errors import InputError
from agogic.live import service as service_module
from agogic.live.service import Service
from agogic.ports.handle import Loopback
from agogic.ports.timed import BURST_EVENTS, EVENTS_A_SECOND
from agogic.ports.wire import PortOptions
from agogic.settings.declarations import Settings
from support.serving import left_down, scale, strikes, struck_keys


def on_loopback(scenario, **settings):
    async def run():
        options = PortOptions("loopback")
        async with Loopback() as cable, Service(Settings(**settings), options, cable) as service:
            await scenario(service, cable)

    asyncio.run(run())


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.02)


def test_two_subscribers_each_hear_of_a_mapped_controller_and_of_every_note():
    async def scenario(service, cable):
        music = [(0.0, bytes.fromhex("b0147f")), *scale(10, 0.03)]
        with service.subscribe() as first, service.subscribe() as second:
            cable.play(music)
            await until(lambda: service.metrics().shaped_notes == 10)
        assert service.settings.temperature == 2
        assert service.metrics().compute_p99_ms > 0
        for news in (first, second):
            assert news.settings_changed.is_set()
            news.settings_changed.clear()
            played = news.take_notes()
            assert [note[:3] for note in played] == [(1, data[1], 64) for _, data in strikes(music)]
            assert news.take_notes() == []

    on_loopback(scenario, controllers={20: "temperature"})


@pytest.mark.parametrize("model", ["piano", "absent"])
def test_notes_pass_plain_until_the_engine_has_loaded_or_has_failed_to(monkeypatch, model):
    held, load = bytes.fromhex("902440"), Service.load

    async def run():
        async with Loopback() as cable:

            async def slow_load(service, settings):
                cable.play([(0.0, held)])
                await until(lambda: cable.heard)
                await asyncio.sleep(0.5)  # so that the engine never hears of it
                return await load(service, settings)

            monkeypatch.setattr(Service, "load", slow_load)
            with pytest.raises(InputError, match="absent") if model == "absent" else nullcontext():
                async with Service(Settings(model=model), PortOptions("loopback"), cable) as service:
                    cable.play([(0.0, bytes.fromhex("802400")), *scale(10, 0.03)])
                    await until(lambda: service.metrics().shaped_notes == 10 and not left_down(cable.heard))
        return cable.heard

    heard = asyncio.run(run())
    assert (heard[0][1], left_down(heard)) == (held, set())


def test_a_swell_that_a_killed_port_process_left_half_way_is_put_back(monkeypatch):
    from agogic.live.driver import Driver

    swell, level, step = bytes.fromhex("b00b30"), bytes.fromhex("b00b64"), Driver.step

    def swelling_step(driver, ticks):
        replies = step(driver, ticks)
        for time_s, data, serial, source, _ in list(replies.replies):
            if data[:1] == b"\x90":
                replies.replies.append((time_s + 0.05, swell, serial + 1000, source, True))
        return replies

    async def scenario(service, cable):
        monkeypatch.setattr(Driver, "step", swelling_step)
        cable.play([(0.0, level), (0.1, bytes.fromhex("903c40"))])
        await until(lambda: swell in [data for _, data in cable.heard])
        await asyncio.sleep(0.6)
        psutil.Process(service.port_process_id).kill()
        await until(lambda: cable.heard[-1][1] == level)

    on_loopback(scenario, bypass=True)


def test_a_burst_is_paced_and_whole():
    async def scenario(service, cable):
        music = [(0.0, data) for _, data in scale(1000, 1)]
        cable.play(music)
        await until(lambda: len(cable.heard) >= len(music))
        assert [data for _, data in cable.heard] == [data for _, data in music]
        assert cable.heard[-1][0] - cable.heard[0][0] > 0.9 * (len(music) - BURST_EVENTS) / EVENTS_A_SECOND

    on_loopback(scenario, bypass=True)


@pytest.mark.unportable
def test_a_hung_port_process_is_replaced(monkeypatch, caplog):
    monkeypatch.setattr(service_module, "_SILENT_SECONDS_TO_KILL", 2)

    async def scenario(service, cable):
        cable.play([(0.0, bytes.fromhex("903c40"))])
        await until(lambda: left_down(cable.heard))
        os.kill(service.port_process_id, signal.SIGSTOP)
        await until(lambda: not left_down(cable.heard))
        cable.play(scale(1, 0.1))
        await until(lambda: struck_keys(cable.heard)[0, 48])
        assert caplog.text.count("the port process hung") == 1

    on_loopback(scenario, latency_ms=50)


def test_on_jack_the_latency_changes_live_but_not_to_less_than_two_periods(studio, monkeypatch):
    monkeypatch.setenv("JACK_DEFAULT_SERVER", studio.server.name)
    options = PortOptions("jack", input="player:out", output="recorder")

    async def scenario():
        async with Service(Settings(bypass=True, latency_ms=200), options) as service:
            with service.subscribe() as news, pytest.raises(InputError, match="two JACK periods"):
                service.change(replace(service.settings, latency_ms=20))
            assert (service.settings.latency_ms, news.settings_changed.is_set()) == (200, False)
            service.change(replace(service.settings, latency_ms=100))
            studio.player.play(scale(1, 0.05), lead_s=1)
            await until(lambda: len(studio.recorder.heard) == 2)

    asyncio.run(scenario())
    assert studio.recorder.heard[0][0] - studio.player.sent[0][0] == pytest.approx(0.1, abs=1e-6)

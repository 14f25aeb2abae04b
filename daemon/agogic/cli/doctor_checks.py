"""What `agogic doctor` looks at. Nothing here connects to another program's ports or makes a sound."""

import asyncio
import os
import sys
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Literal, NamedTuple

from agogic.errors import AgogicError
from agogic.live.service import Service
from agogic.midi.song import Note, note_messages
from agogic.mqtt.remote import Broker
from agogic.ports.backends import survey
from agogic.ports.delay import check_latency
from agogic.ports.handle import Loopback, PortProcess
from agogic.ports.plugin.build import Toolchain
from agogic.ports.plugin.census import take_census
from agogic.ports.plugin.install import installed_bundles, is_current
from agogic.ports.wire import Opened, PortOptions
from agogic.predictive.catalog import list_models, load_model, load_models
from agogic.settings.declarations import Settings

_LISTEN_S = 2.0
_AUDIBLE_JITTER_MS = 2.0
_PULSE_S = 0.01


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "warn", "FAIL"]
    subject: str
    text: str


async def examine(settings: Settings, backend: str, broker: Broker | None) -> AsyncIterator[Finding]:
    opened = None
    try:
        opened = await _open(backend)
        sources, destinations = survey(opened.backend)[opened.backend]
        found = f"{len(sources)} inputs and {len(destinations)} outputs to connect to"
        yield Finding("ok", "MIDI", f"{opened.backend}, with {found}")
        check_latency(settings.latency_ms, opened.period_s)
    except AgogicError as error:
        yield Finding("FAIL", "latency" if opened else "MIDI", str(error))
    yield _priority(opened or await _open("loopback"))
    yield await _broker(broker)
    yield (models := _models(settings))
    yield await asyncio.to_thread(check_plugin)
    on_jack = opened is not None and opened.backend == "jack"
    if on_jack:
        yield _jack_timing()
    if models.verdict != "FAIL":
        async for finding in _rehearse(settings, time_sender=not on_jack):
            yield finding


async def _open(backend: str) -> Opened:
    async with Loopback() as cable:
        process = await PortProcess.spawn(lambda messages: None, cable if backend == "loopback" else None)
        try:
            return await process.open(PortOptions(backend, _name()))
        finally:
            await process.close()


def _name() -> str:
    return f"agogic-doctor-{os.getpid()}"


def check_plugin() -> Finding:
    bundles = installed_bundles()
    try:
        census = take_census()
        if not bundles:
            Toolchain.find()
    except AgogicError as error:
        return Finding("warn" if bundles else "note", "plug-in", str(error))
    if not bundles:
        return Finding("note", "plug-in", "not installed; 'agogic plugin install' builds it")
    if stale := [bundle for bundle in bundles if not is_current(bundle)]:
        remedy = "run 'agogic plugin install'"
        return Finding(
            "warn", "plug-in", f"{stale[0]} was built by another copy or version of agogic; {remedy}"
        )
    running = f"serves {len(census.instances)} instances" if census else "starts when it is needed"
    return Finding("ok", "plug-in", f"{', '.join(bundle.name for bundle in bundles)}; its daemon {running}")


def _priority(opened: Opened) -> Finding:
    if sys.platform != "linux":
        return Finding(
            "note", "priority", "agogic asks the system for exact timers; the jitter line shows the result"
        )
    if opened.real_time:
        return Finding("ok", "priority", "the port process runs at real-time priority")
    remedy = "allow rtprio in /etc/security/limits.d (often by joining the group 'audio') and log in again"
    return Finding("warn", "priority", f"not real-time, so a busy machine may delay notes; {remedy}")


async def _broker(broker: Broker | None) -> Finding:
    if broker is None:
        return Finding("note", "broker", "none asked for; add --mqtt URL to check one")
    from agogic.mqtt.client import Daemons

    daemons = Daemons(broker)
    try:
        async with daemons.connected():
            online = sorted(name for name, daemon in daemons.by_name.items() if daemon.online)
    except AgogicError as error:
        if broker.embedded:
            return Finding(
                "note", "broker", f"none at {broker} now; 'agogic serve --mqtt embedded' starts it"
            )
        return Finding("FAIL", "broker", str(error))
    return Finding("ok", "broker", f"{broker}; online: {', '.join(online) or 'no daemon'}")


def _models(settings: Settings) -> Finding:
    try:
        load_models(settings)
    except AgogicError as error:
        return Finding("FAIL", "models", str(error))
    try:
        for name in list_models():
            load_model(name)
    except AgogicError as error:
        return Finding("warn", "models", str(error))
    return Finding("ok", "models", ", ".join(sorted(list_models())))


def _jack_timing() -> Finding:
    """On JACK a message is either exact to the frame or has missed its cycle."""
    import jack

    wakes: list[int] = []
    xruns: list[float] = []
    client = jack.Client(_name(), no_start_server=True)
    client.set_process_callback(lambda _: wakes.append(client.frames_since_cycle_start))
    client.set_xrun_callback(xruns.append)
    with client:
        period_ms, frame_ms = 1000 * client.blocksize / client.samplerate, 1000 / client.samplerate
        time.sleep(_LISTEN_S)
    if not wakes:
        return Finding("FAIL", "jitter", "JACK runs no cycles; check its driver, or restart it")
    text = f"woken at most {max(wakes) * frame_ms:.2f} ms into JACK's {period_ms:.1f} ms period"
    if xruns:
        return Finding("warn", "jitter", f"{text}, with {len(xruns)} xruns; give JACK a larger buffer")
    return Finding("ok", "jitter", f"{text}, with no xrun: output is exact to the frame")


async def _rehearse(settings: Settings, time_sender: bool) -> AsyncIterator[Finding]:
    """Plays through the real daemon: chords for the engine, then bare pulses for the sender."""
    settings = replace(settings, rubato="grid", bypass=False)
    latency_s = settings.latency_ms / 1000
    starts_s = [step / 8 for step in range(round(_LISTEN_S * 8))]
    chords = [
        Note(start_s, start_s + 0.1, 43 + step % 5 + 7 * voice, 64)
        for step, start_s in enumerate(starts_s)
        for voice in range(6)
    ]
    async with Loopback() as cable, Service(settings, PortOptions("loopback"), cable) as service:
        await cable.until_silent(cable.play(note_messages(chords)) + _LISTEN_S + latency_s)
        metrics = service.metrics()
        text = f"{metrics.compute_p99_ms:.1f} ms at most for a six-note chord"
        if metrics.fallbacks:
            yield Finding("warn", "engine", f"{text}, and some went out plain; raise --latency-ms")
        else:
            yield Finding("ok", "engine", f"{text}, and none was late")
        if time_sender:
            service.change(replace(settings, bypass=True))
            yield await _sender_jitter(cable, latency_s)


async def _sender_jitter(cable: Loopback, latency_s: float) -> Finding:
    pulse = b"\xa0\x00\x00"
    times_s = [index * _PULSE_S for index in range(round(_LISTEN_S / _PULSE_S))]
    zero_s = cable.play((time_s, pulse) for time_s in times_s) + latency_s
    await asyncio.sleep(zero_s + _LISTEN_S + 0.2 - time.perf_counter())
    heard_s = [time_s - zero_s for time_s, data in cable.heard if data == pulse]
    errors_ms = sorted(1000 * abs(heard - due) for heard, due in zip(heard_s, times_s, strict=False))
    if len(errors_ms) < len(times_s):
        return Finding("warn", "jitter", "the sender stalled; close other programs and try again")
    p99_ms = errors_ms[int(0.99 * (len(errors_ms) - 1))]
    text = f"the sender is within {p99_ms:.2f} ms for 99% of messages, and {errors_ms[-1]:.2f} ms at worst"
    if p99_ms > _AUDIBLE_JITTER_MS:
        return Finding("warn", "jitter", f"{text}; close other programs, or use JACK")
    return Finding("ok", "jitter", text)

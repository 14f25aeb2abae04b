"""`agogic serve`: the daemon."""

import asyncio
import gc
import logging
import os
from contextlib import AsyncExitStack

import click

from agogic.cli.options import remote_options, settings_options
from agogic.cli.port_options import backend_option
from agogic.cli.steered import run, steered, stop_signal
from agogic.errors import InputError
from agogic.live.service import Service
from agogic.mqtt.remote import Remote
from agogic.ports.wire import PortOptions
from agogic.settings.declarations import Settings
from agogic.settings.profiles import resolve_settings
from agogic.system.logs import start_logging

_log = logging.getLogger(__name__)

_SLOW_START_S = 4.0


@click.command("serve")
@backend_option
@click.option("--input", "source", metavar="PORT", help="Connect from the port with this in its name.")
@click.option("--output", metavar="PORT", help="Connect to the port with this in its name.")
@click.option(
    "--clock-input", metavar="PORT", help="Follow the MIDI clock of this port, without passing it on."
)
@remote_options
@settings_options
def command(
    backend: str,
    source: str | None,
    output: str | None,
    clock_input: str | None,
    remote: Remote,
    flags: dict[str, object],
) -> None:
    """Perform live MIDI, a constant delay after it arrives.

    Opens the ports `in`, `out` and `clock`. Ports named by --input, --output and --clock-input are waited
    for, and connected again whenever they return.
    """
    if flags.get("retake"):
        raise InputError("--retake names the bars of a file, so it is for 'agogic render'")
    settings = resolve_settings(flags)
    start_logging()
    run(_serve(settings, PortOptions(backend, remote.name, source, output, clock_input), remote))


async def _serve(settings: Settings, options: PortOptions, remote: Remote) -> None:
    stop = stop_signal()
    slow = "still starting, so notes pass plain; a first run compiles the engine"
    apology = asyncio.get_running_loop().call_later(_SLOW_START_S, _log.info, slow)
    async with AsyncExitStack() as stack:
        starting = asyncio.create_task(stack.enter_async_context(Service(settings, options)))
        stopping = asyncio.create_task(stop.wait())
        await asyncio.wait([starting, stopping], return_when=asyncio.FIRST_COMPLETED)
        apology.cancel()
        if starting.cancel():
            await asyncio.wait([starting])
            _log.info("stopped before the engine was ready")
            os._exit(0)  # the usual way out would wait for the thread that is compiling it
        service = starting.result()
        await stack.enter_async_context(steered(service, remote))
        gc.freeze()  # again, now that MQTT's library is loaded too
        greeting = "playing on %s as %s: model %s, latency %g ms"
        _log.info(greeting, service.backend, options.name, settings.model, settings.latency_ms)
        await stopping
    counts = service.metrics()
    summary = "stopped after %d notes, %d of them shaped; %d messages went out plain and %d late"
    _log.info(summary, counts.notes, counts.shaped_notes, counts.fallbacks, counts.late_events)

"""`agogic plugin serve`: puts the plug-ins' server together with its log, its signals and MQTT."""

import asyncio
import logging
import os
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from typing import IO

from agogic.cli.steered import run, stop_signal
from agogic.errors import AgogicError
from agogic.live.plugin_instance import check_plugin_settings
from agogic.live.plugin_server import PluginServer, Steering
from agogic.live.steering import SWITCH_S, Steerable
from agogic.mqtt.embedded import EmbeddedBroker
from agogic.mqtt.remote import Broker, Remote
from agogic.ports.plugin.address import Meeting, claim, listen, log_file, private_folder
from agogic.ports.plugin.frames import ENGINE_LATENCY_MS
from agogic.settings.declarations import Settings
from agogic.settings.profiles import list_profiles, resolve_settings
from agogic.system.logs import start_logging

_log = logging.getLogger(__name__)

USERS_PROFILE = "plugin"
_LINGER_S = 5.0  # long enough for a DAW to close one project and open the next
_CLAIM_PATIENCE_S = 2.0  # for a daemon that is just leaving
_CLAIM_GAP_S = 0.1
_LARGEST_LOG_BYTES = 1 << 20
_MOST_DESCRIPTORS = 1 << 16


def serve(profile: str | None, broker: Broker | None, on_demand: bool) -> None:
    if on_demand:
        _leave_host()
    start_logging()
    if on_demand:
        logging.getLogger().handlers[0].addFilter(_keep_log_small)
    with _claim():
        settings = _settings(profile)
        run(_serve(listen(), settings, broker, _LINGER_S if on_demand else None))


def _leave_host() -> None:
    """So as to hold none of the DAW's devices, files or folders, and not to hear its terminal's Ctrl-C."""
    if sys.platform != "win32":
        os.closerange(3, _MOST_DESCRIPTORS)
        if os.getpgrp() != os.getpid():
            os.setsid()
    os.chdir(private_folder())
    sys.stderr = log_file().open("a", buffering=1, encoding="utf-8", errors="backslashreplace")


def _keep_log_small(record: logging.LogRecord) -> bool:
    """Its folder may be in memory, and nobody clears it."""
    if sys.stderr.tell() > _LARGEST_LOG_BYTES:
        sys.stderr.truncate(0)
    return True


def _claim() -> IO[bytes]:
    deadline_s = time.monotonic() + _CLAIM_PATIENCE_S
    while (lock := claim()) is None:
        if time.monotonic() > deadline_s:
            raise AgogicError("the plug-ins' daemon is already running; 'agogic plugin status' shows it")
        time.sleep(_CLAIM_GAP_S)
    return lock


def _settings(profile: str | None) -> Settings:
    profile = profile or (USERS_PROFILE if USERS_PROFILE in list_profiles() else None)
    settings = resolve_settings({"profile": profile} if profile else {})
    settings = replace(settings, latency_ms=ENGINE_LATENCY_MS, clock_offset_ms=0.0)
    check_plugin_settings(settings)
    return settings


async def _serve(meeting: Meeting, settings: Settings, broker: Broker | None, linger_s: float | None) -> None:
    sys.setswitchinterval(SWITCH_S)
    _log.info("serving plug-ins as process %d", os.getpid())
    async with _steering(broker) if broker else nullcontext() as steer:
        server = PluginServer(meeting, settings, steer, str(broker) if broker else None)
        serving, stopping = (
            asyncio.create_task(server.run(linger_s)),
            asyncio.create_task(stop_signal().wait()),
        )
        await asyncio.wait([serving, stopping], return_when=asyncio.FIRST_COMPLETED)
        stopping.cancel()
        serving.cancel()
        with suppress(asyncio.CancelledError):
            await serving
    _log.info("stopped")


@asynccontextmanager
async def _steering(broker: Broker) -> AsyncIterator[Steering]:
    """Each instance has a link of its own, with its own will. They share the embedded broker."""
    from agogic.mqtt.link import MqttLink

    embedded = EmbeddedBroker(broker.port)

    async def steer(instance: Steerable, name: str) -> None:
        try:
            await MqttLink(instance, Remote(name, broker), broker, embedded).run()
        except Exception:
            _log.exception("MQTT has stopped for %s; playing on without it", name)

    try:
        yield steer
    finally:
        await asyncio.to_thread(embedded.stop)

"""Runs MQTT and systemd's notifications beside a playing service."""

import asyncio
import logging
import signal
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from agogic.live.systemd import feed_watchdog, notify
from agogic.mqtt.remote import Remote

if TYPE_CHECKING:  # `agogic ctl` uses `run`, and should not wait for the daemon's imports
    from agogic.live.service import Service

Result = TypeVar("Result")

_FIRST_ATTEMPT_S = 5

log = logging.getLogger(__name__)


def run(main: Coroutine[Any, Any, Result]) -> Result:
    """Like asyncio.run, but on a selector loop: aiomqtt cannot use Windows's default one."""
    with asyncio.Runner(
        loop_factory=asyncio.SelectorEventLoop if sys.platform == "win32" else None
    ) as runner:
        return runner.run(main)


def stop_signal() -> asyncio.Event:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform == "win32":
        numbers.append(signal.SIGBREAK)
    elif signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    for number in numbers:  # not through the loop's own handlers, which Windows lacks
        signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop.set))
    return stop


@asynccontextmanager
async def steered(service: "Service", remote: Remote) -> AsyncIterator[None]:
    """Enter once the ports are open."""
    tasks = [asyncio.create_task(feed_watchdog(lambda: service.progress))]
    try:
        if remote.broker:
            from agogic.mqtt.link import MqttLink

            link = MqttLink(service, remote, remote.broker)
            tasks.append(asyncio.create_task(link.run()))
            tasks[-1].add_done_callback(_log_fault)
            # So that whatever waits for this daemon to be ready can steer it at once.
            with suppress(TimeoutError):
                await asyncio.wait_for(link.tried.wait(), _FIRST_ATTEMPT_S)
        notify("READY=1")
        yield
    finally:
        notify("STOPPING=1")
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


def _log_fault(task: asyncio.Task[None]) -> None:
    if not task.cancelled():
        log.error("MQTT has stopped; playing on without it", exc_info=task.exception())

"""The asyncio daemon: it runs the engine for a port process, and starts another if that one dies."""

import asyncio
import gc
import logging
import math
import sys
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from agogic.errors import AgogicError, InputError
from agogic.live.reports import Metrics, p99_ms
from agogic.live.steering import SWITCH_S, Steerable
from agogic.ports.delay import check_latency
from agogic.ports.handle import Loopback, PortProcess
from agogic.ports.wire import (
    Busy,
    Connection,
    Latency,
    Message,
    Panic,
    PortOptions,
    Ready,
    Replies,
    Start,
    Tick,
)
from agogic.settings.declarations import Settings
from agogic.settings.tables import check_playable_live

if TYPE_CHECKING:
    from agogic.live.driver import Driver
    from agogic.predictive.model import Model

_log = logging.getLogger(__name__)

_RESTART_PAUSE_S = 0.1  # also lets a signal that reached both processes be seen first
_RETRY_S = 1.0
_SILENT_SECONDS_TO_KILL = 4
_QUIET_S = 30.0  # fallbacks within this time of the last are the same trouble


class Service(Steerable):
    """Entering opens the ports, passes notes plain while the engine loads, and returns once it performs.

    On exit, or if entering fails or is cancelled, nothing is left sounding.
    """

    _driver: "Driver"

    def __init__(self, settings: Settings, options: PortOptions, loopback: Loopback | None = None) -> None:
        super().__init__(settings)
        self.progress = 0  # rises at least every two seconds while the loop turns and the ports answer
        self._first_settings = settings
        self._options = options
        self._loopback = loopback
        self._playing = False  # whether the port process has been told to start
        self._engine_ready = False
        self._connections: list[Connection] = []
        self._swell_levels: list[bytes] = []
        self._busy_until_s = -math.inf
        self._exits = AsyncExitStack()
        self._counts = Metrics()
        self._last_fallback_s = -math.inf

    async def __aenter__(self) -> Self:
        settings = self._first_settings
        check_playable_live(settings)
        async with AsyncExitStack() as exits:
            self._port = await PortProcess.spawn(self._receive, self._loopback)
            exits.push_async_callback(lambda: self._port.close())  # whichever it is by then
            opened = await self._port.open(self._options)
            check_latency(settings.latency_ms, opened.period_s)
            self._options = self._options._replace(backend=opened.backend)
            await self._start(orphaned_keys=None)
            exits.push_async_callback(_cancel, asyncio.create_task(self._supervise()))
            sys.setswitchinterval(SWITCH_S)
            models = await self.load(settings)
            from agogic.live.driver import Driver

            self._driver = Driver(settings, models, opened.period_s)
            # Full collections now look only at what is made later, which is little.
            gc.freeze()
            self._engine_ready = True
            self._send(Ready())
            self._exits = exits.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        self.changes.close()
        await self._exits.aclose()

    @property
    def settings(self) -> Settings:
        return self._driver.settings if self._engine_ready else self._first_settings

    @property
    def backend(self) -> str:
        return self._options.backend

    @property
    def port_process_id(self) -> int:
        return self._port.pid

    def change(self, settings: Settings, models: "Mapping[str, Model] | None" = None) -> None:
        check_playable_live(settings)
        retimed = settings.latency_ms != self.settings.latency_ms
        if retimed:
            check_latency(settings.latency_ms, self._driver.period_s)
        answers = self._driver.configure(settings, self._driver.models if models is None else models)
        if retimed:
            self._send(Latency(settings.latency_ms / 1000, self._driver.now_s))
        self._send(answers)
        self._report(self._driver.played, settings_changed=True)

    def panic(self) -> None:
        self._send(Panic())

    def metrics(self) -> Metrics:
        driver = self._driver
        return replace(
            self._counts,
            notes=driver.notes,
            shaped_notes=driver.shaped_notes,
            compute_p99_ms=p99_ms(driver.steps_s),
        )

    def _send(self, message: Message) -> None:
        if self._playing:
            self._port.send(message)

    async def _start(self, orphaned_keys: list[int] | None) -> None:
        self._playing = True
        left_behind = orphaned_keys, self._connections, self._swell_levels
        await self._port.ask(Start(self.settings.latency_ms / 1000, *left_behind, self._engine_ready))

    def _receive(self, messages: list[Message]) -> None:
        self.progress += 1
        ticks = [message for message in messages if isinstance(message, Tick)]
        if isinstance(last := messages[-1], Busy):
            self._busy_until_s = time.monotonic() + last.span_s
        if not ticks:
            return
        if self._engine_ready:
            self._step(ticks)
        else:
            self._send(Replies([], math.inf, len(ticks), forgot=False))
        for tick in ticks:
            for level, text in tick.notices:
                _log.log(level, "%s", text)
            if tick.connections is not None:
                self._connections = tick.connections
            if tick.swell_levels is not None:
                self._swell_levels = tick.swell_levels
            if tick.fallbacks or tick.late_events:
                self._count_trouble(tick)

    def _step(self, ticks: list[Tick]) -> None:
        settings, period_s = self.settings, self._driver.period_s
        self._send(self._driver.step(ticks))
        self._report(self._driver.played, settings_changed=self.settings is not settings)
        if self._driver.period_s != period_s:
            self._check_period()

    def _check_period(self) -> None:
        try:
            check_latency(self.settings.latency_ms, self._driver.period_s)
        except InputError as error:
            _log.error("JACK's buffer has grown, so notes play plain: %s", error)
            self._last_fallback_s = time.monotonic()

    def _count_trouble(self, tick: Tick) -> None:
        counts = self._counts
        self._counts = Metrics(
            fallbacks=counts.fallbacks + tick.fallbacks,
            late_events=counts.late_events + tick.late_events,
            worst_lateness_ms=max(counts.worst_lateness_ms, 1000 * tick.worst_lateness_s),
        )
        if tick.fallbacks:
            if time.monotonic() > self._last_fallback_s + _QUIET_S:
                _log.warning(
                    "the engine fell behind, so some notes went out plain, on time; "
                    "if it recurs, raise --latency-ms or free a processor"
                )
            self._last_fallback_s = time.monotonic()

    async def _supervise(self) -> None:
        while True:
            hung = await self._watch_port_process()
            await asyncio.sleep(_RESTART_PAUSE_S)
            _log.error(
                "the port process %s; starting another and resetting the notes", "hung" if hung else "died"
            )
            complaint = None
            while failure := await self._restart():
                if failure != complaint:
                    _log.warning("%s; trying again", complaint := failure)
                await asyncio.sleep(_RETRY_S)

    async def _watch_port_process(self) -> bool:
        """Returns when the port process is dead, with whether it had to be killed."""
        # Counted in turns of our own loop, so that being stopped ourselves is not held against it.
        silent_seconds = 0
        while silent_seconds < _SILENT_SECONDS_TO_KILL:
            progress = self.progress
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self._port.gone.wait()
                return False
            silent = self.progress == progress and time.monotonic() > self._busy_until_s
            silent_seconds = silent_seconds + 1 if silent else 0
        self._port.kill()
        return True

    async def _restart(self) -> str | None:
        """Gives the reason if it failed."""
        self._playing = False
        await self._port.close()
        try:
            self._port = await PortProcess.spawn(self._receive, self._loopback)
            opened = await self._port.open(self._options)
            if self._engine_ready:
                self._driver.start_anew(opened.period_s)
                self._check_period()
            await self._start(sorted(self._driver.struck_keys) if self._engine_ready else [])
        except (AgogicError, OSError) as error:
            return str(error)
        return None


async def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task

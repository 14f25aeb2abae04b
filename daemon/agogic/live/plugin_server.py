"""The daemon of a user's plug-in instances. One that breaks the protocol is refused, and harms no other."""

import asyncio
import gc
import itertools
import logging
import os
import secrets
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any

import msgspec

from agogic.errors import AgogicError
from agogic.live.plugin_instance import Instance
from agogic.live.steering import Steerable
from agogic.ports.plugin.address import Meeting
from agogic.ports.plugin.census import Census, InstanceFacts
from agogic.ports.plugin.frames import (
    MAGIC,
    PROTOCOL_VERSION,
    Frame,
    FrameError,
    FrameKind,
    FrameParser,
    encode_frame,
)
from agogic.settings.declarations import Settings

_log = logging.getLogger(__name__)

Steering = Callable[[Steerable, str], Coroutine[Any, Any, None]]  # steers an instance by name until cancelled

MOST_INSTANCES = 200
_GREETING_S = 10.0
_BUSY_GAP_S = 1.0
_READ_BYTES = 1 << 14  # so that one instance's export cannot keep the others waiting for long
_LONGEST_LABEL, _LONGEST_REASON = 40, 1000


class _Seat:
    """One connected instance."""

    def __init__(self, instance: Instance, format: str, host: str) -> None:
        self.instance, self.format, self.host = instance, format, host
        self.number = 0  # until its engine is ready
        self.asked_for: int | None = None
        self.steering: asyncio.Task[None] | None = None

    @property
    def name(self) -> str:
        return f"plugin-{self.number}"


class PluginServer:
    def __init__(
        self,
        meeting: Meeting,
        settings: Settings,
        steering: Steering | None = None,
        broker: str | None = None,
    ) -> None:
        self._meeting, self._settings, self._steering, self._broker = meeting, settings, steering, broker
        self._seats: list[_Seat] = []
        self._seats_changed = asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._starting = asyncio.Lock()  # the first load imports and compiles; the rest find it done
        self._is_warm = False
        self._last_refusal = ""

    async def run(self, linger_s: float | None = None) -> None:
        """Until cancelled, or until there has been no instance for `linger_s`."""
        server = await asyncio.start_server(self._converse, sock=self._meeting.socket)
        try:
            with suppress(TimeoutError):
                while True:
                    self._seats_changed.clear()
                    async with asyncio.timeout(None if self._seats else linger_s):
                        await self._seats_changed.wait()
        finally:
            server.close()
            for seat in self._seats:
                self._stop_steering(seat)
            for task in self._tasks:
                if not task.cancelling():  # a second time would cut its farewell short
                    task.cancel()
            if self._tasks:
                await asyncio.wait(self._tasks)

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._watch(asyncio.current_task())
        parser = FrameParser()

        async def read() -> list[Frame]:
            while not (batch := parser.feed(chunk := await reader.read(_READ_BYTES))):
                if not chunk:
                    raise ConnectionError
            return batch

        try:
            async with asyncio.timeout(_GREETING_S):
                greeting, *batch = await read()
            format, host = self._check_greeting(greeting)
            if greeting.kind == FrameKind.CENSUS:
                writer.write(encode_frame(FrameKind.CENSUS, body=msgspec.json.encode(self._census())))
            else:
                writer.write(
                    encode_frame(FrameKind.WELCOME, PROTOCOL_VERSION, MAGIC, self._meeting.countersign)
                )
                await self._play(format, host, batch, read, writer)
        except (OSError, asyncio.CancelledError):  # it has gone, or we are going
            pass
        except Exception as error:
            reason = str(error)[:_LONGEST_REASON].encode(errors="replace")
            writer.write(encode_frame(FrameKind.REFUSAL, PROTOCOL_VERSION, MAGIC, reason))
            if str(error) != self._last_refusal:  # it will try again and again
                self._last_refusal = str(error)
                if isinstance(error, FrameError | AgogicError):
                    _log.warning("refused a plug-in: %s", error)
                else:
                    _log.exception("an instance failed, and starts afresh. Please report:")
        finally:
            writer.close()

    def _check_greeting(self, frame: Frame) -> tuple[str, str]:
        if frame.kind not in (FrameKind.HELLO, FrameKind.CENSUS) or frame.sample != MAGIC:
            raise FrameError("it did not begin with a greeting")
        if frame.id != PROTOCOL_VERSION:
            raise FrameError(
                f"it speaks protocol {frame.id} and the daemon {PROTOCOL_VERSION}; "
                "close the DAW and run 'agogic plugin install'"
            )
        password, format, program = [*frame.body.split(b"\n", 2), b"", b""][:3]
        if not secrets.compare_digest(password, self._meeting.password):
            raise FrameError("it does not know this user's secret")
        host = PureWindowsPath(program.decode(errors="replace")).name  # which takes either kind of slash
        return _label(format.decode(errors="replace")), _label(host)

    async def _play(
        self,
        format: str,
        host: str,
        batch: list[Frame],
        read: Callable[[], Awaitable[list[Frame]]],
        writer: asyncio.StreamWriter,
    ) -> None:
        if len(self._seats) >= MOST_INSTANCES:
            raise FrameError(f"the daemon serves no more than {MOST_INSTANCES} instances")

        def send(data: bytes) -> None:
            if not writer.is_closing():
                writer.write(data)

        instance = Instance(self._settings, host, send)
        self._seats.append(seat := _Seat(instance, format, host))
        self._seats_changed.set()
        try:
            await _busily(self._start(instance), send)
            while True:
                is_asked = False
                for frame in batch:
                    if frame.kind == FrameKind.JOIN:
                        await _busily(instance.join(frame), send)
                        continue
                    instance.take(frame)
                    is_asked |= frame.kind == FrameKind.CLOCK
                    if frame.kind == FrameKind.VALUE and instance.offline:  # so that every export is the same
                        await _busily(instance.changes.loaded(), send)
                if is_asked:
                    instance.answer()
                if batch and seat.asked_for != instance.wanted_number:
                    self._name(seat)
                await writer.drain()
                if instance.offline:
                    await asyncio.sleep(0)
                batch = await read()
        finally:
            instance.changes.close()
            self._seats.remove(seat)
            self._seats_changed.set()
            self._stop_steering(seat)
            if seat.number:
                counts = instance.metrics()
                _log.info(
                    "%s left after %d notes, %d of them shaped", seat.name, counts.notes, counts.shaped_notes
                )

    async def _start(self, instance: Instance) -> None:
        async with self._starting:
            await instance.start()
            if not self._is_warm:
                self._is_warm = True
                gc.freeze()  # full collections now look only at what is made later

    def _name(self, seat: _Seat) -> None:
        """One that asks for a number takes it from one that merely found it free."""
        seat.asked_for = wanted = seat.instance.wanted_number
        holders = {other.number: other for other in self._seats if other is not seat and other.number}
        holder = holders.get(wanted)
        if wanted and not (holder and holder.asked_for == wanted):
            self._rename(seat, wanted, holder)
        elif not seat.number:
            self._rename(seat, self._free_number())

    def _free_number(self) -> int:
        taken = {seat.number for seat in self._seats}
        return next(number for number in itertools.count(1) if number not in taken)

    def _rename(self, seat: _Seat, number: int, holder: _Seat | None = None) -> None:
        if seat.number == number:
            return
        seat.number = number
        if holder:
            self._rename(holder, self._free_number())
        self._stop_steering(seat)
        _log.info("%s is a %s in %s", seat.name, seat.format, seat.host)
        if self._steering:
            seat.steering = asyncio.create_task(self._steering(seat.instance, seat.name))
            self._watch(seat.steering)

    def _stop_steering(self, seat: _Seat) -> None:
        if seat.steering:
            seat.steering.cancel()
            seat.steering = None

    def _watch(self, task: asyncio.Task[Any] | None) -> None:
        assert task is not None
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _census(self) -> Census:
        instances = [
            InstanceFacts(
                seat.name,
                seat.format,
                seat.host,
                it.settings.model,
                counts.notes,
                counts.shaped_notes,
                counts.fallbacks,
                it.problem,
            )
            for seat in sorted(self._seats, key=lambda seat: seat.number)
            if seat.number
            for it, counts in [(seat.instance, seat.instance.metrics())]
        ]
        return Census(os.getpid(), self._broker, instances)


async def _busily(work: Awaitable[None], send: Callable[[bytes], None]) -> None:
    """Tells an exporting shim, for as long as the work lasts, that it is worth waiting."""
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def reassure() -> None:
        nonlocal timer
        send(encode_frame(FrameKind.BUSY))
        timer = loop.call_later(_BUSY_GAP_S, reassure)

    timer = loop.call_later(_BUSY_GAP_S, reassure)
    try:
        await work
    finally:
        timer.cancel()


def _label(text: str) -> str:
    return "".join(filter(str.isprintable, text))[:_LONGEST_LABEL]

"""The service's hold on a port process, and a program's hold on the loopback back end."""

import asyncio
import marshal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from operator import itemgetter
from typing import Any, Self, cast

from agogic.errors import AgogicError, InputError
from agogic.midi.events import CLOCK_PORT
from agogic.midi.messages import is_note_on
from agogic.ports import wire
from agogic.ports.held_keys import HeldKeys
from agogic.system.processes import apart_from_terminal

_OPEN_PATIENCE_S = 30.0
_STOP_PATIENCE_S = 5.0
_LONGEST_RING_S = 4.0


class _Socket(asyncio.Protocol):
    """Passes on all the messages that each read brings, in the same turn of the loop."""

    def __init__(self, receive: Callable[[list[wire.Message]], None]) -> None:
        self.closed = asyncio.Event()
        self._receive = receive
        self._decoder = wire.Decoder()

    @classmethod
    async def open(cls, end: socket.socket, receive: Callable[[list[wire.Message]], None]) -> Self:
        _, channel = await asyncio.get_running_loop().create_connection(lambda: cls(receive), sock=end)
        return channel

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if messages := self._decoder.feed(data):
            self._receive(messages)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def send(self, message: wire.Message) -> None:
        if not self.transport.is_closing():
            self.transport.write(wire.encode(message))


class Loopback:
    """Plays into a service and listens to it. Times are those of `time.perf_counter`."""

    def __init__(self) -> None:
        self.heard: list[wire.Timed] = []
        self._unheard_strikes = 0
        self._sounding = HeldKeys()
        self._near_end, self.far_end = wire.socket_pair()

    async def __aenter__(self) -> Self:
        self._socket = await _Socket.open(self._near_end, self._receive)
        return self

    async def __aexit__(self, *_: object) -> None:
        self.far_end.close()
        with suppress(TimeoutError):  # what the port process said last is still to be read
            await asyncio.wait_for(self._socket.closed.wait(), _STOP_PATIENCE_S)
        self._socket.transport.abort()

    def play(
        self, messages: Iterable[wire.Timed], clock: Iterable[wire.Timed] = (), lead_s: float = 0.2
    ) -> float:
        """Plays (seconds, bytes) pairs into `in` and `clock`, after any still to come. Returns their zero."""
        zero_s = time.perf_counter() + lead_s
        arrivals = [(zero_s + time_s, data, CLOCK_PORT) for time_s, data in clock]
        arrivals += [(zero_s + time_s, data, 0) for time_s, data in messages]
        self._unheard_strikes += sum(is_note_on(data) for _, data, _ in arrivals)
        self._socket.send(wire.Cable(sorted(arrivals, key=itemgetter(0))))
        return zero_s

    async def until_silent(self, after_s: float) -> None:
        """Waits for that time, and then a little longer if a note is still to come or anything is down."""
        await asyncio.sleep(after_s - time.perf_counter())
        while time.perf_counter() < after_s + _LONGEST_RING_S:
            await asyncio.sleep(0.1)
            if self._unheard_strikes <= 0 and not self._sounding.releases():
                return

    def _receive(self, messages: list[wire.Message]) -> None:
        for message in messages:
            if isinstance(message, wire.Cable):
                for time_s, data, _ in message.arrivals:
                    self.heard.append((time_s, data))
                    self._sounding.note(data)
                    self._unheard_strikes -= is_note_on(data)


class PortProcess:
    """Made by `spawn`, and to be closed whatever happens after that."""

    _process: subprocess.Popen[bytes]
    _socket: _Socket

    def __init__(self, receive: Callable[[list[wire.Message]], None]) -> None:
        self._pass_on = receive
        self._heard = asyncio.Event()
        self._last: wire.Message | None = None

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def gone(self) -> asyncio.Event:
        return self._socket.closed

    @classmethod
    async def spawn(cls, receive: Callable[[list[wire.Message]], None], loopback: Loopback | None) -> Self:
        handle = cls(receive)
        ours, theirs = wire.socket_pair()
        with theirs:
            handle._process = _spawn([theirs, loopback.far_end] if loopback else [theirs])
        handle._socket = await _Socket.open(ours, handle._receive)
        return handle

    async def open(self, options: wire.PortOptions) -> wire.Opened:
        """Reaches the MIDI system, but opens no port."""
        return cast(wire.Opened, await self.ask(options))

    def send(self, message: wire.Message) -> None:
        self._socket.send(message)

    async def ask(self, message: wire.Message) -> wire.Message:
        """Sends a message of the opening exchange, and gives the reply or raises the refusal."""
        self._heard.clear()
        self.send(message)
        waits = [asyncio.create_task(event.wait()) for event in (self._heard, self.gone)]
        try:
            await asyncio.wait(waits, timeout=_OPEN_PATIENCE_S, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        if isinstance(self._last, wire.Failed):
            raise (InputError if self._last.bad_usage else AgogicError)(self._last.reason)
        if self._last is None or not self._heard.is_set():
            raise AgogicError("the MIDI system crashed or hung while being opened; try 'agogic doctor'")
        return self._last

    def kill(self) -> None:
        self._process.kill()

    async def close(self) -> None:
        """Has the process release everything, and waits for its end."""
        self.send(wire.Stop())
        with suppress(TimeoutError):
            await asyncio.wait_for(self.gone.wait(), _STOP_PATIENCE_S)
        self._socket.transport.abort()
        self._process.kill()
        self._process.wait()

    def _receive(self, messages: list[wire.Message]) -> None:
        self._last = messages[-1]
        self._heard.set()
        self._pass_on(messages)


def _spawn(ends: list[socket.socket]) -> subprocess.Popen[bytes]:
    # -P: a file in the working folder must not pass for one of our modules.
    command = [sys.executable, "-P", "-m", "agogic.ports.process"]
    # It must outlive a closed terminal for long enough to release the notes.
    how: dict[str, Any] = {"stdin": subprocess.PIPE, **apart_from_terminal()}
    if sys.platform == "win32":
        # A virtual environment's python.exe only launches the real one, which therefore prints its id.
        process = subprocess.Popen(command, stdout=subprocess.PIPE, **how)
        assert process.stdout is not None
        with process.stdout:
            pid = int(process.stdout.readline())
        handles = [end.share(pid) for end in ends]
    else:
        handles = [end.fileno() for end in ends]
        process = subprocess.Popen(command, pass_fds=handles, **how)
    assert process.stdin is not None
    with process.stdin:
        marshal.dump(handles, process.stdin)
    return process

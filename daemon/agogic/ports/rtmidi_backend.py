"""ALSA, CoreMIDI and WinMM, through python-rtmidi. Input comes on its threads; the rest runs on ours."""

import math
import os
import time
from collections import deque
from contextlib import suppress
from functools import partial
from operator import itemgetter
from time import perf_counter
from typing import Any

import rtmidi

from agogic.errors import InputError
from agogic.midi.events import CLOCK_PORT
from agogic.ports import priority
from agogic.ports.alsa_links import is_linked
from agogic.ports.backend import Listing, UnavailableError
from agogic.ports.relay import Relay
from agogic.ports.timed import TimedBackend
from agogic.ports.wire import Arrival, PortOptions, socket_pair
from agogic.ports.wiring import POLL_S, Patch, patches

_APIS = {"alsa": rtmidi.API_LINUX_ALSA, "coremidi": rtmidi.API_MACOSX_CORE, "winmm": rtmidi.API_WINDOWS_MM}
_ALSA_DEVICE = "/dev/snd/seq"
_LISTING_S = 0.005  # listing ports waits for a gap this long in the music...
_OVERDUE_S = 2.0  # ...but not for ever
_CLOCK_DRIFT = 0.001  # the most by which the driver's clock may be slower than ours


class _Stamper:
    """Turns the driver's gaps between messages, which no busy thread disturbs, into times on our clock."""

    def __init__(self, port: int) -> None:
        self.port = port
        self._last_s = math.inf

    def stamp(self, gap_s: float) -> float:
        self._last_s = min(perf_counter(), self._last_s + gap_s * (1 + _CLOCK_DRIFT))
        return self._last_s


class RtMidiBackend(TimedBackend):
    def __init__(self, options: PortOptions) -> None:
        self.name = options.backend
        self._options = options
        self._api = _APIS[self.name]
        if self._api not in rtmidi.get_compiled_api():
            raise UnavailableError(f"this system has no {self.name}", "leave --backend out")
        if self.name == "alsa" and not os.access(_ALSA_DEVICE, os.R_OK | os.W_OK):
            if os.path.exists(_ALSA_DEVICE):
                raise UnavailableError(f"{_ALSA_DEVICE} may not be opened", "join the group 'audio'")
            raise UnavailableError("ALSA's sequencer is not loaded", "run 'sudo modprobe snd-seq'")
        self._patches = patches(options)
        try:
            # Each object is a client of the system's, and there are only so many: none is made twice.
            self._own = {"in": self._client("in"), "out": self._client("out")}
        except rtmidi.RtMidiError as error:
            raise UnavailableError(f"{self.name} cannot be opened ({error})", "check its set-up") from None
        self._patched: dict[str, Any] = {}
        self._outputs: list[Any] = []
        self._arrivals: deque[Arrival] = deque()
        self._bell_push, self._bell = socket_pair()
        self._bell.setblocking(False)
        self._bell_push.setblocking(False)
        self._rung = self._owes_silence = False
        self._next_poll_s = math.inf
        super().__init__(self._bell)

    def listing(self) -> Listing:
        def peers(port: str) -> dict[str, list[str]]:
            names = self._own[port].get_ports()
            return {name: [] for name in names if name and not self._is_ours(name)}

        return Listing(peers("in"), peers("out"))

    def run(self, relay: Relay, recovering: bool) -> None:
        if self.name != "winmm":
            self._own["clock"] = self._client("clock")
            for port, client in self._own.items():
                self._open(client, port, None)
        elif not (self._options.input and self._options.output):
            raise InputError(
                "Windows has no virtual ports; make two in loopMIDI and name them with --input and --output"
            )
        self._patched = {patch.port: self._client(patch.port) for patch in self._patches}
        self._owes_silence = recovering
        relay.now_s = perf_counter()
        self._rewire(relay)
        if recovering and not self._options.output:
            relay.silence_output()
        self._play(relay)

    def close(self) -> None:
        """The system closes the ports when the process ends; see `_shut` for why that is safer."""

    def _client(self, port: str) -> Any:
        return (rtmidi.MidiOut if port == "out" else rtmidi.MidiIn)(self._api, self._options.name)

    def _is_ours(self, peer: str) -> bool:
        name = self._options.name
        return peer.startswith(f"{name}:") if self.name == "alsa" else peer in self._virtual_names()

    def _virtual_names(self) -> list[str]:
        return [self._virtual_name(port) for port in self._own]

    def _virtual_name(self, port: str) -> str:
        # CoreMIDI shows a port's name without its client's.
        return port if self.name == "alsa" else f"{self._options.name} {port}"

    def _open(self, client: Any, port: str, index: int | None) -> None:
        if port != "out":
            client.ignore_types(sysex=False, timing=False, active_sense=False)
            client.set_callback(self._on_input, _Stamper(CLOCK_PORT if port == "clock" else 0))
        with priority.raised():  # for the input thread, which must empty the system's queue while we work
            if index is None:
                client.open_virtual_port(self._virtual_name(port))
            else:
                client.open_port(index, f"{port} (patched)")
        if port == "out":
            self._outputs.append(client)

    def _shut(self, client: Any) -> None:
        if client in self._outputs:
            self._outputs.remove(client)
        # Closing joins the input thread while holding the GIL, so let that thread finish its last callback.
        time.sleep(0.001)
        with suppress(rtmidi.RtMidiError):
            client.close_port()

    def _on_input(self, event: tuple[list[int], float], stamper: _Stamper) -> None:
        self._arrivals.append((stamper.stamp(event[1]), bytes(event[0]), stamper.port))
        if not self._rung:
            self._rung = True
            with suppress(BlockingIOError):
                self._bell_push.send(b"!")

    def _take_input(self, now_s: float) -> list[Arrival]:
        with suppress(BlockingIOError):
            self._bell.recv(4096)
        self._rung = False
        arrivals = [self._arrivals.popleft() for _ in range(len(self._arrivals))]
        return sorted(arrivals, key=itemgetter(0))

    def _send(self, relay: Relay, data: bytes) -> None:
        for output in self._outputs:
            try:
                output.send_message(data)
            except (rtmidi.RtMidiError, ValueError):
                relay.fault(f"{self.name} refused a message; is the output still there, and keeping up?")

    def _do_chores(self, relay: Relay, free_until_s: float) -> float:
        now_s = perf_counter()
        if now_s < self._next_poll_s:
            return self._next_poll_s
        if free_until_s < now_s + _LISTING_S and now_s < self._next_poll_s + _OVERDUE_S:
            return math.inf
        self._rewire(relay)
        return now_s

    def _rewire(self, relay: Relay) -> None:
        """Unplugging is silent, so the ports are listed again and again."""
        if not self._patches:
            return
        self._next_poll_s = perf_counter() + 2 * POLL_S
        try:
            sources, destinations = self.listing()
        except rtmidi.RtMidiError:  # a port went while they were being listed
            return
        for patch in self._patches:
            peers = destinations if patch.port == "out" else sources
            if patch.peer is not None and not (patch.peer in peers and self._is_linked(patch.peer, patch)):
                self._shut(self._patched[patch.port])
                patch.lose(relay)
                self._owes_silence |= patch.port == "out"
                if patch.port == "in":
                    relay.release_input()
            found = patch.peer is None and patch.seek(relay, peers, partial(self._connect, patch.port))
            if found and patch.port == "out" and self._owes_silence:
                relay.silence_output()
        relay.set_connections([(patch.port, patch.peer) for patch in self._patches if patch.peer])

    def _is_linked(self, peer: str, patch: Patch) -> bool:
        return self.name != "alsa" or is_linked(self._options.name, peer, sending=patch.port == "out")

    def _connect(self, port: str, peer: str) -> bool:
        client = self._patched[port]
        try:
            self._open(client, port, client.get_ports().index(peer))
        except (rtmidi.RtMidiError, ValueError):
            return False
        return True

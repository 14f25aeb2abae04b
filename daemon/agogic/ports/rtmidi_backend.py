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
from agogic.ports.alsa_links import read_links
from agogic.ports.backend import Listing, UnavailableError
from agogic.ports.connections import ConnectionWatch
from agogic.ports.relay import Relay
from agogic.ports.rtmidi_input import Receiver
from agogic.ports.timed import TimedBackend
from agogic.ports.wire import Arrival, Busy, Connection, PortOptions, socket_pair
from agogic.ports.wiring import POLL_S, Patch, patches, without_indices

_APIS = {"alsa": rtmidi.API_LINUX_ALSA, "coremidi": rtmidi.API_MACOSX_CORE, "winmm": rtmidi.API_WINDOWS_MM}
_ALSA_DEVICE = "/dev/snd/seq"
_LISTING_S = 0.005  # listing ports waits for a gap this long in the music...
_OVERDUE_S = 2.0  # ...but not for ever
_CABLE_BYTES_A_SECOND = 3125
_ENGINE_PORTS = {"in": 0, "clock": CLOCK_PORT}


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
        self._refused: set[Any] = set()  # outputs whose handle may have gone stale
        self._taps: dict[str, Any] = {}  # by source
        self._spare_taps: list[Any] = []
        self._arrivals: deque[tuple[float, bytes, Receiver]] = deque()
        self._bell_push, self._bell = socket_pair()
        self._bell.setblocking(False)
        self._bell_push.setblocking(False)
        self._rung = False
        self._next_poll_s = math.inf
        super().__init__(self._bell)

    def listing(self) -> Listing:
        def peers(port: str) -> dict[str, list[str]]:
            return {name: [] for name in self._names(self._own[port]) if name and not self._is_ours(name)}

        return Listing(peers("in"), peers("out"))

    def run(self, relay: Relay, recovering: bool) -> None:
        if self.name == "winmm" and not (self._options.input and self._options.output):
            raise InputError(
                "Windows has no virtual ports; make two in loopMIDI and name them with --input and --output"
            )
        if self.name == "winmm":
            for patch in self._patches:
                self._drop_index(patch)
        else:
            self._own["clock"] = self._client("clock")
        for port in self._virtual_ports:
            self._open(self._own[port], port, self._virtual_name(port))
        self._patched = {patch.port: self._client(patch.port) for patch in self._patches}
        self._watch = ConnectionWatch(relay, recovering, polled=True)
        relay.now_s = perf_counter()
        self._rewire(relay)
        self._play(relay)

    def close(self) -> None:
        """The system closes the ports when the process ends; see `_shut` for why that is safer."""

    def _client(self, port: str) -> Any:
        return (rtmidi.MidiOut if port == "out" else rtmidi.MidiIn)(self._api, self._options.name)

    def _names(self, client: Any) -> list[str]:
        """In the order of their indices. Unasked, python-rtmidi would decode them as Latin-1 or Mac Roman."""
        names: list[str] = client.get_ports(encoding="utf-8")
        return without_indices(names) if self.name == "winmm" else names

    def _drop_index(self, patch: Patch) -> None:
        """A name copied from another program's list may end in the index that the port has today."""
        client = self._own["out" if patch.port == "out" else "in"]
        numbered, names = client.get_ports(encoding="utf-8"), self._names(client)
        if patch.wanted in numbered and patch.wanted not in names:
            patch.wanted = names[numbered.index(patch.wanted)]

    def _is_ours(self, peer: str) -> bool:
        if self.name == "alsa":
            return peer.startswith(f"{self._options.name}:")
        return peer in map(self._virtual_name, self._virtual_ports)

    @property
    def _virtual_ports(self) -> list[str]:
        if self.name == "winmm":
            return []
        # Logic listens to every port at once, so with a named output too it would play each note twice.
        return [
            port
            for port in self._own
            if not (self.name == "coremidi" and port == "out" and self._options.output)
        ]

    def _virtual_name(self, port: str) -> str:
        # CoreMIDI shows a port's name without its client's.
        return port if self.name == "alsa" else f"{self._options.name} {port}"

    def _open(self, client: Any, port: str, source: str, index: int | None = None) -> None:
        """With no index, as a virtual port."""
        if port != "out":
            client.ignore_types(sysex=False, timing=False, active_sense=False)
            client.set_callback(self._on_input, Receiver(_ENGINE_PORTS.get(port), source))
        with priority.raised():  # for the input thread, which must empty the system's queue while we work
            if index is None:
                client.open_virtual_port(self._virtual_name(port))
            else:
                client.open_port(index, _patched_name(port))
        if port == "out":
            self._outputs.append(client)

    def _shut(self, client: Any) -> None:
        if client in self._outputs:
            self._outputs.remove(client)
        self._refused.discard(client)
        # Closing joins the input thread while holding the GIL, so let that thread finish its last callback.
        time.sleep(0.001)
        with suppress(rtmidi.RtMidiError):
            client.close_port()

    def _on_input(self, event: tuple[list[int], float], receiver: Receiver) -> None:
        time_s = receiver.stamp(event[1])
        for data in receiver.assemble(bytes(event[0])):
            self._arrivals.append((time_s, data, receiver))
        if not self._rung:
            self._rung = True
            with suppress(BlockingIOError):
                self._bell_push.send(b"!")

    def _take_input(self, now_s: float) -> list[Arrival]:
        with suppress(BlockingIOError):
            self._bell.recv(4096)
        self._rung = False
        arrivals = []
        for _ in range(len(self._arrivals)):
            time_s, data, receiver = self._arrivals.popleft()
            if receiver.port != CLOCK_PORT:
                self._watch.note(receiver.source, data)
            if receiver.port is not None:
                arrivals.append((time_s, data, receiver.port))
        return sorted(arrivals, key=itemgetter(0))

    def _send(self, relay: Relay, data: bytes) -> None:
        if self.name == "winmm" and len(data) > _CABLE_BYTES_A_SECOND:  # which blocks until it has all left
            relay.link.send(Busy(len(data) / _CABLE_BYTES_A_SECOND))
        for output in self._outputs:
            try:
                output.send_message(data)
            except (rtmidi.RtMidiError, ValueError):
                relay.fault(f"{self.name} refused a message; is the output still there, and keeping up?")
                if self.name == "winmm":  # it may have been unplugged and plugged in between two looks
                    self._refused.add(output)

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
        self._next_poll_s = perf_counter() + 2 * POLL_S
        links = read_links(self._options.name) if self.name == "alsa" else None
        try:
            sources, destinations = self.listing() if self._patches else Listing({}, {})
        except rtmidi.RtMidiError:  # a port went while they were being listed
            return
        broken = set()
        for patch in self._patches:
            client, peers = self._patched[patch.port], destinations if patch.port == "out" else sources
            linked = links is None or patch.peer in links.get(_patched_name(patch.port), ())
            if patch.peer is not None and not (
                patch.peer in peers and linked and client not in self._refused
            ):
                broken.add((patch.port, patch.peer))
                self._shut(client)
                patch.lose(relay)
            if patch.peer is None:
                patch.seek(relay, peers, partial(self._connect, client, patch.port))
        # Where the system does not say who is connected to a virtual port, the port stands for them all.
        by_hand: list[Connection] = [
            (port, peer)
            for port in self._virtual_ports
            for peer in ([self._virtual_name(port)] if links is None else links.get(port, ()))
        ]
        patched = [(patch.port, patch.peer) for patch in self._patches if patch.peer]
        self._watch.update(patched + by_hand, broken)
        if links is not None:
            self._tap(self._watch.sources.keys() & set(links.get("in", ())))

    def _tap(self, sources: set[str]) -> None:
        """RtMidi hides who sent a message to `in`, so each of several sources is also heard on its own."""
        for source in self._taps.keys() - sources:
            self._spare_taps.append(self._taps.pop(source))
            self._shut(self._spare_taps[-1])
        for source in sources - self._taps.keys():
            with suppress(rtmidi.RtMidiError):
                self._spare_taps = self._spare_taps or [self._client("watch")]
                if self._connect(self._spare_taps[-1], "watch", source):
                    self._taps[source] = self._spare_taps.pop()

    def _connect(self, client: Any, port: str, peer: str) -> bool:
        try:
            self._open(client, port, peer, self._names(client).index(peer))
        except (rtmidi.RtMidiError, ValueError):
            return False
        return True


def _patched_name(port: str) -> str:
    return f"{port} (patched)"

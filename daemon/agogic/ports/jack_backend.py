"""JACK and PipeWire, exact to the frame. The server's frame counter is the only clock.

JACK's thread runs the relay. The main thread looks after connections and a server that goes or stalls.
"""

import gc
import logging
import threading
import time
from collections import deque
from contextlib import suppress
from functools import partial
from itertools import count
from operator import itemgetter
from typing import Any

from agogic.errors import AgogicError
from agogic.midi.events import CLOCK_PORT
from agogic.ports.backend import Listing, UnavailableError
from agogic.ports.connections import ConnectionWatch
from agogic.ports.frame_clock import FrameClock
from agogic.ports.jack_latency import DeclaredLatency
from agogic.ports.jack_transport import JackTransport
from agogic.ports.relay import Relay
from agogic.ports.wire import Connection, PortOptions
from agogic.ports.wiring import POLL_S, patches


class JackBackend:
    name = "jack"

    def __init__(self, options: PortOptions) -> None:
        try:
            import jack
        except OSError:
            raise UnavailableError("JACK is not installed", "install and start JACK") from None
        # libjack would print a page about every failure that is reported here in a line.
        jack.set_error_function(lambda _: None)
        jack.set_info_function(lambda _: None)
        self._jack = jack
        self._options = options
        self._patches = patches(options)
        self._client = self._open_client()
        self.period_s: float = self._client.blocksize / self._client.samplerate
        self._ports: dict[str, Any] = {}
        self._lock = threading.Lock()  # around the relay
        self._attention = threading.Event()
        self._cycles = 0
        self._playing = self._server_gone = self._graph_changed = False
        self._unplugged: deque[Connection] = deque()
        self._taps: dict[str, Any] = {}  # by source
        self._transport = JackTransport()
        self._failure: Exception | None = None

    def listing(self) -> Listing:
        def peers(**direction: bool) -> dict[str, list[str]]:
            ports = self._client.get_ports(is_midi=True, **direction)
            return {port.name: port.aliases for port in ports if not self._client.owns(port)}

        return Listing(peers(is_output=True), peers(is_input=True))

    def run(self, relay: Relay, recovering: bool) -> None:
        self._relay = relay
        self._watch = ConnectionWatch(relay, recovering)
        self._activate()
        while self._supervise() and self._await_server():
            pass

    def close(self) -> None:
        self._playing = False
        self._client.close()

    def _open_client(self) -> Any:
        name = self._options.name
        try:
            # Servers differ in how they refuse an exact name, but all rename a second client.
            client = self._jack.Client(name, no_start_server=True)
        except self._jack.JackOpenError as error:
            if not error.status.server_failed:
                raise AgogicError(f"JACK refused a client called {name!r}; try a shorter --name") from None
            remedy = "start jackd (under PipeWire, put pw-jack before the command)"
            raise UnavailableError("no JACK server is running", remedy) from None
        if client.name != name:
            client.close()
            raise AgogicError(f"JACK already has a client called {name!r}; stop it, or choose another --name")
        return client

    def _activate(self) -> None:
        client = self._client
        self._server_gone = self._freewheeling = False
        self._clock = FrameClock(client.samplerate, self._relay.now_s)
        self._ports = {
            "in": client.midi_inports.register("in"),
            "clock": client.midi_inports.register("clock"),
            "out": client.midi_outports.register("out"),
        }
        client.set_process_callback(self._process)
        client.set_freewheel_callback(partial(setattr, self, "_freewheeling"))
        client.set_shutdown_callback(self._on_shutdown)
        client.set_port_registration_callback(self._on_graph_change, only_available=False)
        client.set_port_connect_callback(self._on_connection, only_available=False)
        ends = self._ports["in"], self._ports["out"]
        self._latency = DeclaredLatency(self._jack, client, *ends, self._latency_frames)
        client.activate()
        # What was connected before the last server or process went, by hand or not, is put back.
        self._missing = list(self._relay.connections)
        self._rewire()
        self._playing = True

    @property
    def _latency_frames(self) -> int:
        return round(self._relay.latency_s * self._clock.rate)

    def _on_connection(self, source: Any, destination: Any, connected: bool) -> None:
        """A connection may be made again before the graph is next looked at."""
        if source and destination and not connected:
            for ours, peer in ((source, destination), (destination, source)):
                if self._client.owns(ours):
                    self._unplugged.append((ours.shortname, peer.name))
        self._on_graph_change()

    def _on_graph_change(self, *_: object) -> None:
        self._graph_changed = True
        self._attention.set()

    def _on_shutdown(self, *_: object) -> None:
        self._server_gone = True
        self._attention.set()

    def _process(self, period: int) -> None:
        try:
            if self._playing:
                with self._lock:
                    self._play_cycle(period)
            else:
                self._ports["out"].clear_buffer()
            self._cycles += 1
        except Exception as error:  # escaping, it would end the callbacks and leave the process idle
            self._failure = error
            self._attention.set()

    def _play_cycle(self, period: int) -> None:
        relay, rate, output = self._relay, self._clock.rate, self._ports["out"]
        first = self._clock.start_cycle(self._client.last_frame_time, period)
        arrivals = [
            ((first + offset) / rate, data[:], port)
            for name, port in (("clock", CLOCK_PORT), ("in", 0))
            for offset, data in self._ports[name].incoming_midi_events()
        ]
        if arrivals:
            for source, tap in list(self._taps.items()):
                for _, data in tap.incoming_midi_events():
                    self._watch.note(source, data[:])
        if news := self._transport.report(first / rate, *self._client.transport_query_struct()):
            arrivals.insert(0, (first / rate, news, CLOCK_PORT))
        arrivals.sort(key=itemgetter(0))
        end_s = (first + period - 0.5) / rate  # later times round to a frame of the next cycle
        relay.period_s = period / rate
        if self._freewheeling:  # a DAW is exporting, as fast as its slowest client allows
            relay.wait_for_engine()
        elif self._clock.skipped:
            relay.fault("JACK missed a cycle, which can lose MIDI; if it recurs, enlarge its buffer")
            relay.repeat_releases(relay.now_s - 2 * relay.period_s)
        relay.cycle(arrivals, end_s, end_s)

        output.clear_buffer()
        offset = written = 0
        while relay.outbox:
            due_s, data = relay.outbox[0]
            offset = min(max(offset, round(due_s * rate) - first), period - 1)
            try:
                output.write_midi_event(offset, data)
            except self._jack.JackError:
                if written:
                    break  # the buffer is full: the rest goes in the next cycle
                relay.fault("a SysEx message is larger than JACK's MIDI buffer; dropped it")
            else:
                written += 1
                relay.sent(due_s, (first + offset) / rate, data)
            relay.outbox.popleft()
        if relay.finished:
            self._attention.set()

    def _supervise(self) -> bool:
        """Waits until the relay has finished (False) or the server has gone (True)."""
        relay = self._relay
        cycles, cycled_at_s = self._cycles, time.monotonic()
        while not relay.finished:
            self._attention.wait(POLL_S)
            self._attention.clear()
            if self._failure:
                raise self._failure
            if self._server_gone:
                return True
            if self._graph_changed:
                self._rewire()
            self._latency.declare(self._latency_frames)
            if self._cycles != cycles:
                cycles, cycled_at_s = self._cycles, time.monotonic()
            elif time.monotonic() > cycled_at_s + 2 * POLL_S + 2 * relay.period_s:
                with self._lock:
                    relay.idle()
                if relay.leaving:
                    return False
        # Those downstream read the last releases up to a cycle later, and not at all once we have closed.
        cycles, patience_s = self._cycles, time.monotonic() + 1 + 3 * relay.period_s
        while self._cycles < cycles + 3 and time.monotonic() < patience_s:
            time.sleep(relay.period_s)
        return False

    def _await_server(self) -> bool:
        """Waits until there is a server again (True) or the relay is leaving (False)."""
        relay = self._relay
        self.close()
        relay.notice(logging.WARNING, "the JACK server has gone; waiting for it to return")
        relay.drop_playing()
        self._watch.lose_all()
        self._taps = {}
        for patch in self._patches:
            patch.peer = None
        while True:
            relay.idle()
            if relay.leaving:
                return False
            time.sleep(POLL_S)
            gc.collect()  # clients hold cycles, and nothing is playing
            try:
                self._client = self._open_client()
                self._activate()
            except (AgogicError, self._jack.JackError):
                self.close()
            else:
                relay.notice(logging.INFO, "the JACK server is back")
                return True

    def _rewire(self) -> None:
        self._graph_changed = False
        relay = self._relay
        try:
            sources, destinations = self.listing()
            present = self._connections()
        except self._jack.JackError:  # a port went while they were being listed
            self._graph_changed = True
            return
        self._missing = [link for link in self._missing if link not in present and not self._connect(*link)]
        for patch in self._patches:
            if (patch.port, patch.peer) not in present:
                patch.lose(relay)
                peers = destinations if patch.port == "out" else sources
                patch.seek(relay, peers, partial(self._connect, patch.port))
        with suppress(self._jack.JackError):  # the graph has changed again, which calls for another pass
            now = self._connections()
            broken = {self._unplugged.popleft() for _ in range(len(self._unplugged))}
            sources_now = {peer for port, peer in now if port == "in"}
            self._tap(sources_now if len(sources_now) > 1 else set())
            with self._lock:
                self._watch.update(now, broken)

    def _tap(self, sources: set[str]) -> None:
        """JACK merges what is sent to `in`, so each of several sources is also heard on a port of its own."""
        with self._lock:
            spare = [self._taps.pop(source) for source in self._taps.keys() - sources]
        for tap in spare:
            tap.unregister()
        for source in sources:
            with suppress(self._jack.JackError):  # it has just gone
                if source not in self._taps:
                    taken = {tap.shortname for tap in self._taps.values()}
                    name = next(name for number in count(1) if (name := f"watch-{number}") not in taken)
                    self._taps[source] = self._client.midi_inports.register(name)
                if not self._taps[source].is_connected_to(source):
                    self._taps[source].connect(source)

    def _connections(self) -> list[Connection]:
        return [(name, peer.name) for name, port in self._ports.items() for peer in port.connections]

    def _connect(self, port: str, peer: str) -> bool:
        ours = self._ports[port]
        with suppress(self._jack.JackError):
            if not ours.is_connected_to(peer):
                ours.connect(peer)
            return True
        return False

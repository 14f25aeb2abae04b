"""The port process's work, whatever the back end: input to the engine, and its answers to the output.

A back end calls `cycle`, sends what it can from `outbox`, and reports each message with `sent`.
Nothing but `wait_for_engine` blocks, and only one thread at a time may call it.
"""

import logging
import math
from collections import Counter, deque
from collections.abc import Iterable

from agogic.midi.events import CLOCK_PORT
from agogic.midi.messages import CHANNEL_OF, is_note, is_note_off, is_release, note_off
from agogic.ports.controllers import is_set_up
from agogic.ports.echo import EchoGuard
from agogic.ports.feed import HEARTBEAT_S, Feed
from agogic.ports.held_keys import HeldKeys, rest_of
from agogic.ports.schedule import LONGEST_WARP_S, Schedule
from agogic.ports.wire import (
    Arrival,
    Connection,
    Latency,
    Link,
    Panic,
    Ready,
    Replies,
    Start,
    Stop,
    Tick,
    Timed,
)

# Past either of these, only messages that release something are taken in.
MOST_HELD_EVENTS = 200_000
MOST_BYTES_A_SECOND = 1 << 20
_LATE_S = 0.001
_QUIET_S = 30.0  # a fault that returns within this time is the same fault


class Relay:
    def __init__(self, link: Link, start: Start, period_s: float) -> None:
        self.link = link
        self.period_s = period_s
        self.now_s = 0.0
        self.outbox: deque[Timed] = deque()
        self.stop_requested = False  # the one thing that a signal handler may set
        self.latency_s = start.latency_s
        self.held = HeldKeys()  # by the input
        self.connections = start.connections
        self._connections_changed = False
        self._schedule = Schedule(start.latency_s, HeldKeys(start.orphaned_keys or ()))
        self._schedule.borrowed.adopt(start.swell_levels or [])
        self._feed = Feed(start.engine_ready)
        self._echoes = EchoGuard()
        self._next_id = 0
        self._byte_allowance = float(MOST_BYTES_A_SECOND)
        self._engine_stalled = False
        self._leave_s = math.inf
        self._released = False
        self._recent_releases: deque[Timed] = deque(maxlen=256)
        self._notices: deque[tuple[int, str]] = deque(maxlen=64)
        self._faults_s: dict[str, float] = {}
        self._late_events, self._worst_lateness_s = 0, 0.0

    @property
    def leaving(self) -> bool:
        return self.stop_requested or self.link.closed

    @property
    def finished(self) -> bool:
        return self._released and not self.outbox

    def next_cycle_s(self, lead_s: float) -> float:
        """When to call `cycle` again at the latest, for a back end that takes output `lead_s` early."""
        tick_s = self._leave_s if self.link.closed else self._feed.next_tick_s
        return min(tick_s, self._schedule.next_due_s - lead_s, self.now_s + HEARTBEAT_S)

    def cycle(self, arrivals: Iterable[Arrival], complete_s: float, until_s: float) -> None:
        """Takes all input up to `complete_s`, in order. Puts what is due before `until_s` in `outbox`."""
        if self._released:
            return
        self._listen()
        earned = (complete_s - self.now_s) * MOST_BYTES_A_SECOND
        self._byte_allowance = min(self._byte_allowance + earned, MOST_BYTES_A_SECOND)
        for release in self._echoes.review(self.now_s, self.period_s):
            self._admit(self.now_s, release, 0)
        if not self.leaving:
            for arrival in arrivals:
                self._screen(*arrival)
        self.now_s = max(self.now_s, complete_s)
        if not self.leaving:
            self._watch_engine()
            if self._feed.next_tick_s <= self.now_s or self._has_news():
                self._tick()
        elif self.stop_requested or self.now_s >= self._leave_s:
            self._release()
            return
        self.outbox.extend(self._schedule.take_due(complete_s - self.period_s, until_s))
        if probe := self._echoes.take_probe():
            self.outbox.append((until_s, probe))

    def idle(self) -> None:
        """Stands in for `cycle` while the MIDI system, and with it time, stands still."""
        self._listen()
        if not self._feed.is_blocked:
            self._tick()

    def wait_for_engine(self) -> None:
        """For a back end whose time is not real, and can afford to. A frozen engine is soon given up on."""
        while not (self._feed.is_answered or self._feed.is_blocked or self.leaving):
            if not self.link.wait_for_news(HEARTBEAT_S):
                return
            self._listen()

    def sent(self, due_s: float, sent_s: float, data: bytes) -> None:
        self._echoes.sent(sent_s, data)
        if is_release(data):
            self._recent_releases.append((sent_s, data))
        if sent_s > due_s + _LATE_S:
            self._late_events += 1
            self._worst_lateness_s = max(self._worst_lateness_s, sent_s - due_s)

    def notice(self, level: int, text: str) -> None:
        """Has the service log something. Any thread may call this."""
        self._notices.append((level, text))

    def fault(self, text: str) -> None:
        """Warns of something that may go on happening, once."""
        if self.now_s > self._faults_s.get(text, -math.inf) + _QUIET_S:
            self.notice(logging.WARNING, text)
        self._faults_s[text] = self.now_s

    def set_connections(self, connections: list[Connection]) -> None:
        if connections != self.connections:
            self._connections_changed = True
            self._echoes.rewired()
        self.connections = connections

    def release_input(self, staying: Iterable[HeldKeys] = ()) -> None:
        """For a source that has gone: ends in their turn the notes and pedals that no other is holding."""
        releases = Counter(self.held.releases())
        for held in staying:
            releases -= Counter(held.releases())
        for data in releases.elements():
            self._admit(self.now_s, data, 0)

    def silence_output(self, gently: bool = False) -> None:
        """For an instrument that may have missed some releases. What is still to come plays on.

        gently: so does what is sounding, for the sake of another instrument that has missed nothing.
        """
        sounding, borrowed = self._schedule.sounding, self._schedule.borrowed
        self._send_now(sounding.past_releases() if gently else sounding.silence())
        swelling = borrowed.restorations() if gently else []
        self._send_now(level for level in borrowed.levels() if level not in swelling)

    def repeat_releases(self, since_s: float) -> None:
        """For output that may not have arrived. What has been pressed again since is left alone."""
        for sent_s, data in self._recent_releases:
            if sent_s >= since_s and not self._schedule.sounding.needs(data):
                self.outbox.append((self.now_s, data))
        self._recent_releases.clear()

    def drop_playing(self) -> None:
        """Drops every waiting note, pedal and bend. What sets the instrument up is sent at once."""
        unsent = [data for _, data in self.outbox if is_set_up(data)]
        self.outbox.clear()
        self._send_now(unsent + self._schedule.clear())
        self._feed.drop_playing()
        self._echoes.forget_probe()
        self.held = HeldKeys()

    def _send_now(self, messages: Iterable[bytes]) -> None:
        self.outbox.extend((self.now_s, data) for data in messages)

    def _listen(self) -> None:
        if self.link.closed:
            return
        for message in self.link.receive():
            match message:
                case Replies(replies, wake_s, ticks, forgot):
                    if forgot:
                        self._schedule.doubt_engine(self.now_s)
                    for reply in replies:
                        self._schedule.answer(reply)
                    self._feed.acknowledge(ticks, wake_s)
                case Latency(latency_s, from_s):
                    self._schedule.change_latency(latency_s, from_s)
                    self.latency_s = latency_s
                case Ready():
                    self._feed.engine_ready = True
                case Panic():
                    self.drop_playing()
                    self.silence_output()
                case Stop():
                    self.stop_requested = True
        if self.link.closed:
            self._leave_s = self._schedule.delay.output_s(self.now_s) + LONGEST_WARP_S

    def _screen(self, time_s: float, data: bytes, port: int) -> None:
        if not data:
            return
        if port != CLOCK_PORT and self._is_echo(time_s, data):
            return
        held = len(self._schedule) + len(self._feed.waiting) + len(self.outbox)
        if held >= MOST_HELD_EVENTS or len(data) > self._byte_allowance:
            self.fault("more MIDI is coming in than can be held; dropping some, but no release")
            if port == CLOCK_PORT or not self.held.needs(data):
                return
        self._byte_allowance -= len(data)
        self._admit(max(time_s, self.now_s), data, port)

    def _is_echo(self, time_s: float, data: bytes) -> bool:
        was_looped = self._echoes.looped
        if not self._echoes.is_echo(time_s, data, self._next_id):
            return False
        if not was_looped:
            self._name_loop()
            self._retract_echoes()
        elif self.held.needs(data):
            self._echoes.doubt(data)
        return True

    def _retract_echoes(self) -> None:
        """Takes back what came round before the loop was certain. The engine has heard it, so starts anew."""
        suspects = self._echoes.suspects
        ids = {id for _, _, id in suspects}
        sounded = self._schedule.retract(ids)
        self._feed.restart(keep=lambda input: input[2] not in ids)
        self._schedule.doubt_engine(self.now_s)
        self._schedule.excuse_engine()
        echoed = HeldKeys()
        for _, data, _ in suspects:
            echoed.note(data)
        for release in filter(is_note_off, echoed.releases()):
            self.held.note(release)
        # At a short latency some have sounded, and a release that seemed an echo may have been the player's.
        releases = set()
        for _, data, id in suspects:
            rest = note_off(CHANNEL_OF[data[0]], data[1]) if is_note(data) else rest_of(data)
            if rest and (not self.held.needs(rest) or (id in sounded and not is_note(data))):
                releases.add(rest)
        suspects.clear()
        for release in sorted(releases):
            self._admit(self.now_s, release, 0)

    def _admit(self, time_s: float, data: bytes, port: int) -> None:
        self._feed.waiting.append((time_s, data, self._next_id, port))
        if port != CLOCK_PORT:
            self.held.note(data)
            self._schedule.expect(time_s, data, self._next_id)
            if not self._feed.engine_ready:
                self._schedule.excuse_engine()
        self._next_id += 1
        self.now_s = time_s

    def _name_loop(self) -> None:
        def peers(port: str) -> str:
            return " and ".join(peer for ours, peer in self.connections if ours == port) or f"our {port} port"

        self.fault(
            f"feedback loop: what is sent to {peers('out')} comes back from {peers('in')}; "
            "dropping the echoes until you disconnect it"
        )

    def _watch_engine(self) -> None:
        self._feed.drop_useless(self.now_s, self._schedule.delay)
        stalled = self._feed.stalled(self.now_s)
        if stalled and not self._engine_stalled:
            self._schedule.doubt_engine(self.now_s)
        self._engine_stalled = stalled

    def _has_news(self) -> bool:
        news = self._notices or self._connections_changed or self._schedule.borrowed.changed
        return bool(news) and not self._feed.is_blocked

    def _tick(self) -> None:
        connections = self.connections if self._connections_changed else None
        counts = self._schedule.fallbacks, self._late_events, self._worst_lateness_s
        notices = [self._notices.popleft() for _ in range(len(self._notices))]
        inputs, complete_s, reset = self._feed.take_tick(self.now_s)
        borrowed = self._schedule.borrowed
        levels = borrowed.levels() if borrowed.changed else None
        self.link.send(Tick(inputs, complete_s, reset, self.period_s, connections, notices, *counts, levels))
        if reset:
            self._schedule.lift_engine_pedals(self.now_s)
        self._connections_changed = borrowed.changed = False
        self._schedule.fallbacks, self._late_events, self._worst_lateness_s = 0, 0, 0.0

    def _release(self) -> None:
        backlog = bool(self.outbox)
        self.drop_playing()
        if backlog:  # it has been counted as played
            self.silence_output()
        else:
            self._send_now(self._schedule.sounding.releases())
        self._released = True

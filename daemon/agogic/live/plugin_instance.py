"""The engine of one plug-in instance: frames in, frames out. No I/O but the log.

The shim holds each input and plays it plain if we are late, so all that is sent here is final.
"""

import logging
import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from agogic.errors import InputError
from agogic.live.changes import Client
from agogic.live.reports import Metrics, p99_ms
from agogic.live.steering import Steerable
from agogic.midi.events import CLOCK_PORT
from agogic.midi.messages import controller_of, is_note_on
from agogic.midi.revisions import RevisionQueue
from agogic.ports.controllers import BorrowedControllers
from agogic.ports.plugin import frames
from agogic.ports.plugin.frames import Frame, FrameError, FrameKind, encode_frame, unpack_body
from agogic.ports.plugin.parameters import NUMBER, PARAMETERS
from agogic.ports.plugin.positions import Positions, Stated
from agogic.ports.wire import Input, Replies, Reply, Tick
from agogic.settings.declarations import Settings
from agogic.settings.tables import check_playable_live
from agogic.settings.values import declared

if TYPE_CHECKING:
    from agogic.predictive.model import Model

_log = logging.getLogger(__name__)

_SAMPLE_RATES = (1_000.0, 3_072_000.0)
_LAST_SAMPLE = 2**53  # ninety years at the highest rate, and still exact as a float
_MOST_WAITING = 100_000  # the shim holds a sixth of this
_ID_MASK = 0xFFFFFFFF


def check_plugin_settings(settings: Settings) -> None:
    if settings.latency_ms != frames.ENGINE_LATENCY_MS:
        raise InputError("a plug-in's latency is fixed, since its host cancels it; leave latency_ms alone")
    check_playable_live(settings)


class Instance(Steerable):
    """Await `start` first. A stint is a stretch of input that one engine hears, from a JOIN to the next."""

    def __init__(self, settings: Settings, host: str, send: Callable[[bytes], None]) -> None:
        super().__init__(settings)
        self.wanted_number = 0
        self.offline = False
        self.problem: str | None = None  # why the host's last value was refused
        self._first_settings, self._send = settings, send
        self._positions = Positions(host)
        self._client = Client("the plug-in", self._refuse)
        self._values: dict[str, str] = {}  # as the host last gave them
        self._refused: str | None = None
        self._plain_notes = 0
        self._in_stint = False

    async def start(self) -> None:
        models = await self.load(self._first_settings)
        from agogic.engine.budget import Budget
        from agogic.live.driver import Driver

        self._driver = Driver(self._first_settings, models, period_s=0.0)
        self._budget = Budget.of_latency(frames.ENGINE_LATENCY_MS / 1000)

    @property
    def settings(self) -> Settings:
        return self._driver.settings

    def change(self, settings: Settings, models: "Mapping[str, Model] | None" = None) -> None:
        check_plugin_settings(settings)
        self._step()
        self._collect(self._driver.configure(settings, self._driver.models if models is None else models))
        self._report(self._driver.played, settings_changed=True)

    def panic(self) -> None:
        self._in_stint = False
        self._send(encode_frame(FrameKind.PANIC))

    def metrics(self) -> Metrics:
        driver = self._driver
        return Metrics(
            driver.notes, driver.shaped_notes, self._plain_notes, compute_p99_ms=p99_ms(driver.steps_s)
        )

    async def join(self, frame: Frame) -> None:
        """Only the values that the host has changed are set, so that what MQTT set stays."""
        (rate,) = unpack_body(frames.RATE, frame.body[: frames.RATE.size])
        values = frame.body[frames.RATE.size :]
        if not _SAMPLE_RATES[0] <= rate <= _SAMPLE_RATES[1] or len(values) % frames.VALUE.size:
            raise FrameError(f"cannot join at {rate} samples a second with {len(values)} bytes of values")
        if not 0 <= frame.sample < _LAST_SAMPLE:
            raise FrameError(f"cannot join at sample {frame.sample}")
        self._in_stint = False
        for index, (value,) in enumerate(frames.VALUE.iter_unpack(values)):
            self._set(index, value)
        await self.changes.loaded()
        self._driver.start_anew(0.0)
        self._rate, self._origin = rate, frame.sample
        self._positions.restart()
        self._inputs: list[Input] = []
        self._waiting = RevisionQueue[Reply]()
        self._borrowed, self._restorations = BorrowedControllers(), b""
        self._messages, self._now_s, self._wake_s = 0, 0.0, math.inf
        self._in_stint = True
        self._send(encode_frame(FrameKind.JOINED, frame.id))

    def take(self, frame: Frame) -> None:
        """Any frame from the shim but HELLO and JOIN. Follow a batch that has a CLOCK with `answer`."""
        kind, id, sample, body = frame
        if not FrameKind.MESSAGE <= kind <= FrameKind.CLOCK or not 0 <= sample < _LAST_SAMPLE:
            raise FrameError(f"did not expect a frame of kind {kind} at sample {sample}")
        if not self._in_stint:  # the rest of one that is over
            return
        stated_s = (sample - self._origin) / self._rate
        self._now_s = now_s = max(self._now_s, stated_s)
        positions = self._positions.advance(now_s)
        if kind == FrameKind.POSITION:
            positions += self._positions.report(now_s, stated_s, Stated(*unpack_body(frames.POSITION, body)))
        elif kind == FrameKind.MESSAGE and is_note_on(body):
            positions += self._positions.strike(now_s)
        # The engine's ids must rise, and positions come between the messages that the shim counts.
        for time_s, data in positions:
            self._inputs.append((time_s, data, 2 * self._messages, CLOCK_PORT))
        if kind == FrameKind.MESSAGE:
            self._inputs.append((now_s, body, 2 * self._messages + 1, 0))
            self._messages += 1
        elif kind == FrameKind.CLOCK:
            self.offline = bool(id)
            self._plain_notes = int(*unpack_body(frames.PLAIN_NOTES, body))
        elif kind == FrameKind.VALUE:
            self._set(id, *unpack_body(frames.VALUE, body))
        if len(self._inputs) + len(self._waiting) > _MOST_WAITING:
            raise FrameError("more has come than a plug-in can hold")

    def answer(self) -> None:
        """Sends all that can no longer change, and says how long the shim may play on without news."""
        self._step()
        if not self._in_stint:
            return
        reach_s = self._budget.look_ahead_s + self._budget.early_s
        settled_s, waiting, out = self._now_s - reach_s, self._waiting, []
        while waiting.next_s < settled_s:
            time_s, data, _, source, generated = waiting.pop()
            kind = FrameKind.ADDITION if generated else FrameKind.ANSWER
            out.append(encode_frame(kind, source // 2 & _ID_MASK, self._sample(time_s), data))
            if controller_of(data) is not None:
                out += self._note_controller(data, generated)
        deadline_s = max(min(waiting.next_s, self._wake_s - reach_s, self._now_s), settled_s)
        deadline = frames.DEADLINE.pack(self._sample(deadline_s))
        out.append(
            encode_frame(FrameKind.HORIZON, self.problem is not None, self._sample(settled_s), deadline)
        )
        self._send(b"".join(out))

    def _note_controller(self, data: bytes, generated: bool) -> list[bytes]:
        """The shim must know at each moment how to put back our pedals and swells, should we die then."""
        self._borrowed.note(data, generated)
        before = self._restorations
        self._restorations = b"".join(self._borrowed.restorations()[: frames.MOST_RESTORATIONS])
        return [encode_frame(FrameKind.RESTORATIONS, body=self._restorations)] * (
            self._restorations != before
        )

    def _step(self) -> None:
        if not self._in_stint or not (self._inputs or self._now_s >= self._wake_s):
            return
        inputs, self._inputs, settings = self._inputs, [], self.settings
        self._collect(self._driver.step([Tick(inputs, self._now_s, False, 0.0, None, [], 0, 0, 0.0)]))
        self._report(self._driver.played, settings_changed=self.settings is not settings)

    def _collect(self, replies: Replies) -> None:
        if not self._in_stint:
            return
        if replies.forgot:
            self._in_stint = False
            self._send(encode_frame(FrameKind.FORGOT))
        self._wake_s = replies.wake_s
        for reply in replies.replies:
            time_s, data, serial, source, generated = reply
            if not math.isfinite(time_s):  # only what plays nothing can have no time
                reply = (time_s := self._now_s), data, serial, source, generated
            self._waiting.put((serial, source), time_s, serial, reply)

    def _sample(self, time_s: float) -> int:
        """At which the shim plays what the engine places at that time."""
        return self._origin + round(time_s * self._rate) + round(frames.LATENCY_S * self._rate)

    def _set(self, index: int, value: float) -> None:
        if index >= len(PARAMETERS):  # from a later version of the shim
            return
        name, text = PARAMETERS[index].symbol, PARAMETERS[index].spell(value)
        if self._values.get(name) == text:
            return
        is_first, self._values[name] = name not in self._values, text
        if name == self._refused:
            self._refused = self.problem = None
        if name == NUMBER:
            self.wanted_number = int(text)
        elif not is_first or declared()[name].parse(text) != getattr(self.settings, name):
            self.changes.request(self._client, name, text)

    def _refuse(self, name: str, reason: str) -> None:
        self._refused, self.problem = name, reason
        _log.warning("%s", reason)

"""The other end of the daemon's MQTT, for `agogic ctl`."""

import asyncio
import json
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import aiomqtt

from agogic.errors import AgogicError, InputError, suggest
from agogic.live.reports import PlayedNote
from agogic.mqtt import topics
from agogic.mqtt.connection import explain, new_client, until_lost
from agogic.mqtt.remote import DEFAULT_NAME, EVERY_DAEMON, Broker
from agogic.mqtt.state import own_value
from agogic.mqtt.topics import split_topic, topic
from agogic.settings.targets import Target
from agogic.settings.values import as_json

_SLOW_BROKER_S = 0.5
_KEPT_NOTES = 200


@dataclass
class Daemon:
    """What has been heard of one daemon."""

    online: bool = False
    state: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, Any] = field(default_factory=dict)
    notes: deque[PlayedNote] = field(default_factory=lambda: deque(maxlen=_KEPT_NOTES))
    refusal: dict[str, Any] = field(default_factory=dict)  # the latest


class Daemons:
    """The daemons on one broker."""

    def __init__(self, broker: Broker) -> None:
        self.by_name: defaultdict[str, Daemon] = defaultdict(Daemon)
        self._broker = broker
        self._client = new_client(broker, self._receive)
        self._heard = asyncio.Event()
        self._on_news: Callable[[str, str], None] = lambda name, leaf: None

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        greeted = False
        try:
            async with self._client:
                # A broker sends a subscription's retained messages before it answers the next one.
                for leaf in (topics.STATE, topics.STATUS, topics.ERROR):
                    await self._client.subscribe(topic("+", leaf))
                greeted = True
                with suppress(TimeoutError):
                    await self._until(lambda: bool(self.by_name), _SLOW_BROKER_S)
                yield
        except aiomqtt.MqttError as error:
            lost = f"lost the broker at {self._broker}; is the daemon still running?"
            raise AgogicError(lost if greeted else explain(error, self._broker)) from None

    def choose(self, name: str | None) -> list[str]:
        """The daemons that --name means, each of them online. With no name: the only one, or the default."""
        online = sorted(other for other, daemon in self.by_name.items() if daemon.online)
        if not online:
            raise AgogicError(
                f"no daemon is online at {self._broker}; start one with `agogic serve --mqtt URL`"
            )
        if name == EVERY_DAEMON or (name is None and len(online) == 1):
            return online
        if name is None and DEFAULT_NAME not in online:
            raise InputError(f"several daemons are online; add --name with one of {', '.join(online)}")
        name = name or DEFAULT_NAME
        if name not in online:
            raise AgogicError(f"no daemon named {name!r} is online; {suggest(name, online)}")
        return [name]

    async def set(self, names: list[str], target: Target, text: str, timeout_s: float) -> None:
        """Returns once each daemon reports the value. The daemons judge it; a refusal raises InputError."""
        accepted: list[object] = []
        with suppress(InputError):
            accepted.append(as_json(target.parse(text)))
        waiting, refusals = set(names), {}

        def on_news(name: str, leaf: str) -> None:
            daemon = self.by_name[name]
            if name in waiting and leaf == topics.ERROR and daemon.refusal.get("setting") == str(target):
                refusals[name] = daemon.refusal.get("error")
                waiting.remove(name)
            elif leaf == topics.STATE and own_value(daemon.state, target) in accepted:
                waiting.discard(name)

        self._on_news = on_news
        for name in names:
            await self._client.publish(topic(name, topics.SET, str(target)), text.encode(errors="replace"))
        try:
            await self._until(lambda: not waiting, timeout_s)
        except TimeoutError:
            silent = ", ".join(sorted(waiting))
            raise AgogicError(f"{silent} did not answer in {timeout_s:g} s; see its log") from None
        if refusals:
            told = [f"refused by {name}: {reason}" for name, reason in refusals.items()]
            raise InputError(
                "; ".join(told) if len(names) > 1 else f"the daemon refused: {refusals[names[0]]}"
            )

    async def panic(self, names: list[str]) -> None:
        for name in names:
            await self._client.publish(topic(name, topics.PANIC), qos=1)

    async def follow(self, name: str, draw: Callable[[], None], frame_s: float) -> None:
        """Hears that daemon's notes and metrics too, and draws after any news, until the broker is lost."""
        await self._client.subscribe([(topic(name, leaf), 0) for leaf in (topics.METRICS, topics.NOTES)])
        lost = asyncio.create_task(until_lost(self._client))
        self._heard.set()
        try:
            while not lost.done():
                if self._heard.is_set():
                    self._heard.clear()
                    draw()
                await asyncio.sleep(frame_s)
            lost.result()
        finally:
            lost.cancel()

    async def _until(self, condition: Callable[[], bool], timeout_s: float) -> None:
        async with asyncio.timeout(timeout_s):
            while not condition():
                self._heard.clear()
                await self._heard.wait()

    def _receive(self, message: aiomqtt.Message) -> None:
        name, leaf, _ = split_topic(message.topic.value)
        if not (name and name.isprintable() and message.payload):
            return
        daemon = self.by_name[name]
        try:
            if leaf == topics.STATUS:
                daemon.online = message.payload == topics.ONLINE.encode()
            elif leaf == topics.NOTES:
                daemon.notes.extend(PlayedNote(**note) for note in json.loads(message.payload))
            elif leaf == topics.STATE:
                daemon.state = dict(json.loads(message.payload))
            elif leaf == topics.METRICS:
                daemon.metrics = dict(json.loads(message.payload))
            elif leaf == topics.ERROR:
                daemon.refusal = dict(json.loads(message.payload))
        except (ValueError, TypeError):  # somebody else's message on our topic
            return
        if not message.retain:
            self._on_news(name, leaf)
        self._heard.set()

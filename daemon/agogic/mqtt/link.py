"""The daemon's side of MQTT: it takes requests, reports, and outlasts the broker's faults."""

import asyncio
import json
import logging
import math
import time
from collections import deque
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import aiomqtt

from agogic.errors import quote
from agogic.live.changes import Client
from agogic.live.reports import Subscription
from agogic.live.steering import Steerable
from agogic.mqtt import topics
from agogic.mqtt.connection import explain, honour_cancellation, new_client, nobody_listens, until_lost
from agogic.mqtt.discovery import discovery_messages
from agogic.mqtt.embedded import EmbeddedBroker
from agogic.mqtt.remote import EVERY_DAEMON, Broker, Remote
from agogic.mqtt.state import state_of, without_folders
from agogic.mqtt.topics import split_topic, topic

_FIRST_RETRY_S, _SLOWEST_RETRY_S = 0.25, 8.0
_STATE_GAP_S = 0.005  # a flood of changes is reported at this pace, ending on its last value
_NOTES_GAP_S = 0.1
_METRICS_GAP_S = 1.0
_REFUSAL_LOG_GAP_S = 5.0
_FAREWELL_S = 1.0
_MOST_UNSENT = 256
_LONGEST_SETTING_NAME = 64
_LARGEST_PAYLOAD_BYTES = 256

log = logging.getLogger(__name__)


class MqttLink:
    _news: Subscription  # held while it runs
    _running = 0  # how many links of this process do

    def __init__(
        self, engine: Steerable, remote: Remote, broker: Broker, embedded: EmbeddedBroker | None = None
    ) -> None:
        """Links may share one `embedded`. Each starts it when nobody listens, and its owner stops it."""
        self.tried = asyncio.Event()  # set once the first attempt has succeeded or failed
        self._engine = engine
        self._name = remote.name
        self._discovery_prefix = remote.discovery_prefix
        self._broker = broker
        self._embedded = embedded or EmbeddedBroker(broker.port)
        self._owns_embedded = embedded is None
        self._asker = Client("MQTT", self._refuse)
        self._unsent: deque[tuple[str, str, bool]] = deque(maxlen=_MOST_UNSENT)  # topic, payload, retain
        self._has_unsent = asyncio.Event()
        self._online_since_s = math.inf
        self._refusal_logged_s = -math.inf

    async def run(self) -> None:
        """Runs until cancelled."""
        MqttLink._running += 1
        try:
            with self._engine.subscribe() as self._news:
                await self._keep_connected()
        finally:
            MqttLink._running -= 1
            if self._owns_embedded:
                await asyncio.to_thread(self._embedded.stop)

    async def _keep_connected(self) -> None:
        retry_s, told = _FIRST_RETRY_S, False
        while True:
            self._online_since_s = math.inf
            was_running = self._embedded.running  # another link may start it during this attempt
            try:
                await self._session()
            except aiomqtt.MqttError as error:
                honour_cancellation()
                online_s = time.monotonic() - self._online_since_s
                problem = explain(error, self._broker)
                if online_s >= 0:
                    problem, told = f"lost the broker at {self._broker}", False
                    # A broker that drops us straight away is backed off from, like one that is absent.
                    retry_s = _FIRST_RETRY_S if online_s > retry_s else retry_s
                elif self._broker.embedded and nobody_listens(error) and not was_running:
                    failure = await asyncio.to_thread(self._embedded.start)
                    if failure is None:
                        continue
                    problem = f"cannot start the embedded broker at {self._broker}: {failure}"
                if not told:
                    log.warning("%s; playing on and retrying", problem)
                    told = True
            self.tried.set()
            await asyncio.sleep(retry_s)
            retry_s = min(2 * retry_s, _SLOWEST_RETRY_S)

    async def _session(self) -> None:
        status = topic(self._name, topics.STATUS)
        will = aiomqtt.Will(status, topics.OFFLINE, qos=1, retain=True)
        async with new_client(self._broker, self._receive, will) as client:
            try:
                await self._greet(client)
                await self._report_until_lost(client)
            except asyncio.CancelledError:
                # The broker sends no will after a clean disconnection.
                with suppress(aiomqtt.MqttError):
                    await client.publish(status, topics.OFFLINE, qos=1, retain=True, timeout=_FAREWELL_S)
                raise

    async def _greet(self, client: aiomqtt.Client) -> None:
        # Our own topics come first, so that a value retained for this daemon beats one retained for all.
        wanted = [
            topic(name, leaf)
            for name in (self._name, EVERY_DAEMON)
            for leaf in (f"{topics.SET}/#", topics.PANIC)
        ]
        wanted.append(topic(self._name, topics.STATUS))
        wanted += [f"{self._discovery_prefix}/status"] if self._discovery_prefix else []
        granted = await client.subscribe([(text, 0) for text in wanted])
        for text, code in zip(wanted, granted, strict=False):
            if code != 0:
                log.warning("the broker does not let us read %s; check its access rules", text)
        await self._publish_state(client)
        await client.publish(topic(self._name, topics.STATUS), topics.ONLINE, qos=1, retain=True)
        honour_cancellation()
        self._announce()
        self._online_since_s = time.monotonic()
        self.tried.set()
        kind = "the embedded broker" if self._embedded.running else "the broker"
        log.info("steered through %s at %s, under %s", kind, self._broker, topic(self._name))

    async def _report_until_lost(self, client: aiomqtt.Client) -> None:
        jobs = (until_lost, self._report_state, self._report_playing, self._send_unsent)
        tasks = [asyncio.create_task(job(client)) for job in jobs]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    def _receive(self, message: aiomqtt.Message) -> None:
        name, leaf, setting = split_topic(message.topic.value)
        addressed = name in (self._name, EVERY_DAEMON)
        if addressed and leaf == topics.SET:
            self._request(setting, message)
        elif addressed and leaf == topics.PANIC and not message.retain:
            log.info("panic")
            self._engine.panic()
        elif addressed and leaf == topics.STATUS:
            # The will of an earlier connection, which the broker has only now found dead.
            if message.payload == topics.OFFLINE.encode() and not message.retain:
                self._send(topic(self._name, topics.STATUS), topics.ONLINE, retain=True)
        elif message.topic.value == f"{self._discovery_prefix}/status" and message.payload == b"online":
            self._announce()

    def _request(self, setting: str, message: aiomqtt.Message) -> None:
        if len(message.payload) > _LARGEST_PAYLOAD_BYTES:
            self._refuse(setting, f"{quote(setting)} takes at most {_LARGEST_PAYLOAD_BYTES} bytes")
        else:
            text = message.payload.decode("utf-8-sig", errors="replace")
            self._engine.changes.request(self._asker, setting, text, initial=message.retain)

    def _refuse(self, setting: str, reason: str) -> None:
        told = without_folders(reason, self._engine.settings)
        answer = {"setting": setting[:_LONGEST_SETTING_NAME], "error": told}
        self._send(topic(self._name, topics.ERROR), json.dumps(answer))
        if time.monotonic() - self._refusal_logged_s > _REFUSAL_LOG_GAP_S:
            self._refusal_logged_s = time.monotonic()
            log.warning("refused over MQTT: %s", reason)

    def _announce(self) -> None:
        if self._discovery_prefix:
            for text, config in discovery_messages(self._discovery_prefix, self._name, self._engine.settings):
                self._send(text, json.dumps(config), retain=True)

    def _send(self, text: str, payload: str, *, retain: bool = False) -> None:
        self._unsent.append((text, payload, retain))
        self._has_unsent.set()

    async def _send_unsent(self, client: aiomqtt.Client) -> None:
        while await self._has_unsent.wait():
            self._has_unsent.clear()
            while self._unsent:
                text, payload, retain = self._unsent.popleft()
                await client.publish(text, payload, retain=retain)
                honour_cancellation()

    async def _report_state(self, client: aiomqtt.Client) -> None:
        while await self._news.settings_changed.wait():
            await self._publish_state(client)
            await asyncio.sleep(_STATE_GAP_S)

    async def _report_playing(self, client: aiomqtt.Client) -> None:
        while True:
            await self._publish(client, topics.METRICS, asdict(self._engine.metrics()))
            # A message costs more than playing a note, so a band of plug-ins shares one daemon's pace.
            batches = max(round(_METRICS_GAP_S / _NOTES_GAP_S) // MqttLink._running, 1)
            for _ in range(batches):
                await asyncio.sleep(_METRICS_GAP_S / batches)
                if notes := self._news.take_notes():
                    rows = [note._asdict() | {"shift_ms": round(note.shift_ms, 1)} for note in notes]
                    await self._publish(client, topics.NOTES, rows)

    async def _publish_state(self, client: aiomqtt.Client) -> None:
        self._news.settings_changed.clear()
        await self._publish(client, topics.STATE, state_of(self._engine.settings), retain=True)

    async def _publish(self, client: aiomqtt.Client, leaf: str, value: Any, *, retain: bool = False) -> None:
        await client.publish(topic(self._name, leaf), json.dumps(value), retain=retain)
        honour_cancellation()

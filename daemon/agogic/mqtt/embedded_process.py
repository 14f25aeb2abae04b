"""The embedded broker: amqtt on loopback, for as long as standard input stays open."""

import asyncio
import logging
import os
import signal
import sys
from typing import Any

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker
from amqtt.errors import BrokerError

from agogic.mqtt.embedded import READY
from agogic.mqtt.remote import LOOPBACK

_LAST_WORDS_S = 0.1  # time to pass on the daemon's `offline` or will
_DRAIN_STEP_S = 0.001
_SIGTERM_GRACE_S = 2
_NICENESS = 5
_LARGEST_MESSAGE_BYTES = 2**21  # amqtt has no limit, and holds several copies of each


class _Reader(StreamReaderAdapter):  # type: ignore[misc, unused-ignore]
    """Disconnects a client that announces too long a message, as mosquitto's `max_packet_size` does."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        super().__init__(reader)
        self._transport = writer.transport
        self._refused = False

    async def read(self, n: int = -1) -> bytes:
        await asyncio.sleep(0)  # each packet is queued by a task, which the stream's end would cancel
        if self._refused or n > _LARGEST_MESSAGE_BYTES:
            self._refused = True  # what is already buffered must not be taken for packets
            self._transport.abort()
            raise asyncio.IncompleteReadError(b"", n)
        return bytes(await super().read(n))


class _Broker(Broker):  # type: ignore[misc, unused-ignore]
    """amqtt 0.12, repaired.

    As it comes, it drops the last messages of a client that publishes and leaves, and it gives a new client
    the retained messages of everybody else's subscriptions.
    """

    async def stream_connected(self, reader: Any, writer: Any, listener_name: str) -> None:
        await self.external_connected(_Reader(reader, writer), StreamWriterAdapter(writer), listener_name)

    async def _client_message_loop(self, client_session: Any, handler: Any) -> None:
        disconnected = handler.wait_disconnect

        async def disconnected_and_delivered() -> Any:
            farewell = await disconnected()
            while client_session.delivered_message_queue.qsize():
                await asyncio.sleep(_DRAIN_STEP_S)
            await asyncio.sleep(_DRAIN_STEP_S)  # for the one that has just left the queue
            return farewell

        handler.wait_disconnect = disconnected_and_delivered
        await super()._client_message_loop(client_session, handler)

    async def _publish_retained_messages_for_subscription(self, subscription: Any, session: Any) -> None:
        if any(subscriber is session for subscriber, _ in self.subscriptions.get(subscription[0], ())):
            await super()._publish_retained_messages_for_subscription(subscription, session)


async def _serve(port: int) -> None:
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    try:
        await _Broker(config).start()
    except BrokerError as error:
        print(error.__cause__ or error, flush=True)
        return
    print(READY, flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await asyncio.sleep(_LAST_WORDS_S)
    os._exit(0)  # it keeps nothing, and an orderly shutdown would wait for its clients


if __name__ == "__main__":
    logging.disable()  # amqtt logs each client that comes and goes
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when its daemon does, and no sooner
    if sys.platform != "win32":
        os.nice(_NICENESS)
        # systemd signals the whole service at once, and the daemon has yet to say `offline`.
        signal.signal(signal.SIGTERM, lambda *_: signal.alarm(_SIGTERM_GRACE_S))
    asyncio.run(_serve(int(sys.argv[1])))

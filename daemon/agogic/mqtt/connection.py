"""One connection to a broker, as both the daemon and `agogic ctl` make it."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable

import aiomqtt

from agogic.mqtt.remote import PASSWORD_VARIABLE, Broker

_ANSWER_TIMEOUT_S = 5
_KEEPALIVE_S = 15  # the broker sends the will after one and a half of these
_KEPT_PACKET_BYTES = 2**20  # many times the longest `state` or `notes`
_PIECE_BYTES = 2**13  # paho reads a hundred before it lets the loop run
_BAD_CREDENTIALS = (134, 135)  # paho reports MQTT 5's reason codes for every protocol version

# aiomqtt and paho log every failed attempt; the same errors reach us as exceptions, to be told once.
_SILENT = logging.Logger("silent", logging.CRITICAL)


def new_client(
    broker: Broker, on_message: Callable[[aiomqtt.Message], None], will: aiomqtt.Will | None = None
) -> aiomqtt.Client:
    """A client for one attempt. It hands each message to `on_message` the moment that it is read."""

    class Handover(asyncio.Queue[aiomqtt.Message]):
        # In a flood a real queue either grows without end or drops the newest value, the one that counts.
        def put_nowait(self, item: aiomqtt.Message) -> None:
            on_message(item)

    client = aiomqtt.Client(
        broker.host,
        broker.port,
        username=broker.username,
        password=broker.password,
        tls_context=broker.tls,
        will=will,
        queue_type=Handover,
        timeout=_ANSWER_TIMEOUT_S,
        keepalive=_KEEPALIVE_S,
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        logger=_SILENT,
    )
    _cut_long_packets(client)
    return client


def _cut_long_packets(client: aiomqtt.Client) -> None:
    """Keeps only the start of a huge message, which is enough to refuse it by.

    MQTT 3.1.1 cannot tell a broker of a limit, and paho has none: it would gather up to 256 MB and copy
    them, holding up the notes. It counts what it has read apart from what it keeps, so it stays in step.
    """
    paho = client._client
    receive = paho._sock_recv

    def receive_a_piece(bufsize: int) -> bytes:
        del paho._in_packet["packet"][_KEPT_PACKET_BYTES:]
        return receive(min(bufsize, _PIECE_BYTES))

    paho._sock_recv = receive_a_piece  # type: ignore[method-assign]


async def until_lost(client: aiomqtt.Client) -> None:
    """Raises MqttError when the connection ends."""
    await anext(client.messages)


def honour_cancellation() -> None:
    """Call after awaiting aiomqtt: its wait_for can swallow a cancellation under Python 3.11."""
    task = asyncio.current_task()
    if task and task.cancelling():
        raise asyncio.CancelledError


def nobody_listens(error: aiomqtt.MqttError) -> bool:
    return isinstance(error.__context__, ConnectionRefusedError)


def explain(error: aiomqtt.MqttError, broker: Broker) -> str:
    """Why connecting failed, and the remedy."""
    cause = error.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        reason = f"its certificate is not trusted ({cause.verify_message}); check the host and --mqtt-ca-file"
    elif isinstance(error, aiomqtt.MqttCodeError) and error.rc in _BAD_CREDENTIALS:
        reason = f"it refused the login; check --mqtt-user, and {PASSWORD_VARIABLE} or --mqtt-password-file"
    elif nobody_listens(error):
        reason = "nothing listens there; start a broker, or run `agogic serve --mqtt embedded`"
    elif isinstance(cause, TimeoutError | ssl.SSLError | ConnectionResetError):
        reason = "it does not answer as expected; check the port, and whether it takes mqtt:// or mqtts://"
    else:
        reason = f"{error}; check --mqtt"
    return f"cannot connect to the broker at {broker}: {reason}"

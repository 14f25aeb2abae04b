"""systemd's notification protocol, as sd_notify(3) describes it. Without systemd it does nothing."""

import asyncio
import logging
import os
import socket
import sys
from collections.abc import Callable

_CHECKS_PER_TIMEOUT = 4

log = logging.getLogger(__name__)


def notify(message: str) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if sys.platform == "win32" or not address:
        return
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)
    except OSError as error:
        log.warning("cannot notify systemd at %s: %s", address, error.strerror)


async def feed_watchdog(progress: Callable[[], int]) -> None:
    """Reports life only while `progress` rises, so that a wedged daemon is restarted."""
    timeout_us = os.environ.get("WATCHDOG_USEC", "")
    ours = os.environ.get("WATCHDOG_PID") in (None, str(os.getpid()))
    if not (ours and timeout_us.isdecimal() and int(timeout_us)):
        return
    seen = progress()
    while True:
        await asyncio.sleep(int(timeout_us) / 1e6 / _CHECKS_PER_TIMEOUT)
        if progress() != seen:
            seen = progress()
            notify("WATCHDOG=1")

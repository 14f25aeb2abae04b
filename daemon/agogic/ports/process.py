"""The port process: `python -m agogic.ports.process`, with its sockets named on standard input."""

import gc
import logging
import marshal
import os
import signal
import socket
import sys
from typing import Any

from agogic.errors import AgogicError, InputError
from agogic.ports.backend import Backend
from agogic.ports.backends import open_backend
from agogic.ports.loopback import LoopbackBackend
from agogic.ports.priority import ask_for_real_time
from agogic.ports.relay import Relay
from agogic.ports.wire import Failed, Link, Opened, PortOptions, Start
from agogic.system.logs import start_logging

# A thread that wants the interpreter, JACK's above all, waits this long at most.
_SWITCH_S = 0.0002


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the service says when to stop
    if sys.platform == "win32":
        print(os.getpid(), flush=True)  # there, a socket is shared with a process by its id
    control, *cables = map(_inherit, marshal.load(sys.stdin.buffer))
    link = Link(control)
    options = link.wait()
    if not isinstance(options, PortOptions):
        return
    try:
        backend: Backend = LoopbackBackend(cables[0]) if cables else open_backend(options)
        try:
            _serve(link, backend)
        finally:
            backend.close()
    except AgogicError as error:
        link.send(Failed(str(error), isinstance(error, InputError)))
    # The usual exit would destroy python-rtmidi's objects under the GIL, which their threads may be awaiting.
    os._exit(0)


def _inherit(handle: Any) -> socket.socket:
    if sys.platform == "win32":
        return socket.fromshare(handle)
    return socket.socket(fileno=handle)


def _serve(link: Link, backend: Backend) -> None:
    link.send(Opened(backend.name, backend.period_s, ask_for_real_time()))
    start = link.wait()
    if not isinstance(start, Start):
        return
    relay = Relay(link, start, backend.period_s)
    signal.signal(signal.SIGTERM, lambda *_: setattr(relay, "stop_requested", True))
    sys.setswitchinterval(_SWITCH_S)
    # Playing makes no reference cycles, so the collector would only cause pauses.
    gc.freeze()
    gc.disable()
    backend.run(relay, recovering=start.orphaned_keys is not None)
    if not relay.stop_requested:
        start_logging()
        logging.getLogger("agogic").error("the engine's process died; played what was left and released all")


if __name__ == "__main__":
    main()

"""Starts and stops the embedded broker's process."""

import subprocess
import sys
import threading

from agogic.system.processes import apart_from_terminal

READY = "ready"
_STOP_TIMEOUT_S = 2


class EmbeddedBroker:
    """`start` and `stop` block, so call them in a thread."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._process: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()  # a stop waits for a start that is under way

    @property
    def running(self) -> bool:
        process = self._process  # another thread may be stopping it
        return process is not None and process.poll() is None

    def start(self) -> str | None:
        """Returns once it listens, at once if it already does, or else with the reason why it does not."""
        with self._lock:
            if self.running:
                return None
            ended, self._process = self._process, None
            _end(ended)
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "agogic.mqtt.embedded_process", str(self._port)],
                # It ends when this pipe closes, which even SIGKILL to the daemon brings about.
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                **apart_from_terminal(),  # it must outlast Ctrl-C, to pass on the daemon's `offline`
            )
            assert process.stdout
            answer = process.stdout.readline().strip()
            if answer == READY:
                self._process = process
                return None
            _end(process)
            return answer or "its process ended"

    def stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
            _end(process)


def _end(process: subprocess.Popen[str] | None) -> None:
    if process is None:
        return
    try:
        process.communicate(timeout=_STOP_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()

"""Starts and stops the embedded broker's process."""

import subprocess
import sys
import threading

READY = "ready"
_STOP_TIMEOUT_S = 2

# Ctrl-C reaches a terminal's whole process group, and on Windows all who share a console. The broker must
# outlast it, to pass on the daemon's `offline`.
if sys.platform == "win32":
    _OWN_CONSOLE = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
else:
    _OWN_CONSOLE = 0


class EmbeddedBroker:
    """`start` and `stop` block, so call them in a thread."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._process: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()  # a stop waits for a start that is under way

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> str | None:
        """Returns once it listens, or else with the reason why it does not."""
        self.stop()
        with self._lock:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "agogic.mqtt.embedded_process", str(self._port)],
                # It ends when this pipe closes, which even SIGKILL to the daemon brings about.
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                start_new_session=True,
                creationflags=_OWN_CONSOLE,
            )
            assert self._process.stdout
            answer = self._process.stdout.readline().strip()
        if answer == READY:
            return None
        self.stop()
        return answer or "its process ended"

    def stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
            if process is None:
                return
            try:
                process.communicate(timeout=_STOP_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                process.kill()
                process.communicate()

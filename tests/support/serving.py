"""`agogic serve` as a process of its own, and what a listener makes of a stream of MIDI."""

import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress

import psutil

from support.waiting import wait_until


class Daemon:
    def __init__(self, *arguments, environment=None, patience_s=150, until="playing on", **options):
        self._command = [sys.executable, "-m", "agogic", "serve", *map(str, arguments)]
        self._options = {"env": environment, "encoding": "utf-8", **options}
        self._patience_s = patience_s
        self._until = until
        self.lines = []

    def __enter__(self):
        self.process = subprocess.Popen(self._command, stderr=subprocess.PIPE, **self._options)
        self._reader = threading.Thread(target=lambda: self.lines.extend(self.process.stderr), daemon=True)
        self._reader.start()
        try:
            self.wait_for_log(self._until, patience_s=self._patience_s)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with suppress(psutil.NoSuchProcess):
            children = self.family()[1:] if self.process.poll() is None else []
            if sys.platform != "win32":
                self.process.send_signal(signal.SIGCONT)
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(20)
            self.process.kill()
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        self.process.wait()
        self._reader.join(20)
        self.process.stderr.close()

    def family(self):
        process = psutil.Process(self.process.pid)
        return [process, *process.children(recursive=True)]

    @property
    def port_process(self):
        children = psutil.Process(self.process.pid).children()
        return next(child for child in children if "agogic.ports.process" in child.cmdline())

    @property
    def processes(self):
        return [psutil.Process(self.process.pid), self.port_process]

    def memory_mb(self):
        """Resident, less the JACK server's own shared segment, which every client maps."""
        return [
            round(sum(part.rss for part in process.memory_maps() if "/shm/jack" not in part.path) / 1e6, 1)
            for process in self.processes
        ]

    def logged(self, text):
        return [line for line in self.lines if text in line]

    def wait_for_log(self, text, times=1, patience_s=30):
        def seen():
            ended = not self._reader.is_alive()
            found = len(self.logged(text)) >= times
            assert found or not ended, f"serve ended without saying {text!r}:\n{''.join(self.lines)}"
            return found

        wait_until(seen, f"serve to say {text!r}", patience_s)


def strikes(messages):
    return [(time_s, data) for time_s, data in messages if data[0] & 0xF0 == 0x90 and data[2]]


def struck_keys(messages):
    """How often each (channel, pitch) was struck."""
    return Counter((data[0] & 0x0F, data[1]) for _, data in strikes(messages))


def left_down(messages):
    """The keys and sustain pedals left down on an instrument that ignores All Notes Off."""
    down = set()
    for _, data in messages:
        kind, channel = data[0] & 0xF0, data[0] & 0x0F
        if kind in (0x80, 0x90):
            (down.add if kind == 0x90 and data[2] else down.discard)((channel, data[1]))
        elif kind == 0xB0 and data[1] == 64:
            (down.add if data[2] else down.discard)((channel, "pedal"))
    return down


def scale(notes, step_s, channel=0, length=0.9):
    """A line that winds over three octaves, flat in velocity."""
    messages = []
    for index in range(notes):
        pitch = 48 + index * 5 % 36
        messages.append((index * step_s, bytes([0x90 | channel, pitch, 64])))
        messages.append(((index + length) * step_s, bytes([0x80 | channel, pitch, 0])))
    return sorted(messages, key=lambda message: message[0])


def parse_tape(text):
    """Lines of seconds and hexadecimal bytes."""
    lines = [line.split(maxsplit=1) for line in text.splitlines() if not line.startswith("#")]
    return [(float(time_s), bytes.fromhex(data)) for time_s, data in lines]


def run_agogic(*arguments, environment=None):
    command = [sys.executable, "-m", "agogic", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", timeout=150)


def cpu_share(processes, span_s):
    """The share of one processor that these use together, over the next `span_s`."""

    def used_s():
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    before_s = used_s()
    time.sleep(span_s)
    return (used_s() - before_s) / span_s

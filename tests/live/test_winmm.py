"""`serve` on Windows, with the real RtMidi over a stand-in for the driver. Elsewhere, wine.sh runs these."""

import json
import os
import subprocess
import sys
import time
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import pytest

from support.serving import Daemon, left_down, run_agogic, scale, strikes, struck_keys
from support.waiting import wait_until

pytestmark = pytest.mark.skipif(
    sys.platform != "win32" or not find_spec("rtmidi"), reason="needs Windows and python-rtmidi"
)

KEYS, SYNTH = "Clavier à touches", "Flügel 1"
HELD = ["902440", "b1407f"]
# Joins another process's console, and lists who else is there or presses Ctrl-C in it.
AT_CONSOLE = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1])) and kernel.SetConsoleCtrlHandler(None, True)
ids = (ctypes.c_uint * 64)()
print(*ids[: kernel.GetConsoleProcessList(ids, len(ids))], flush=True)
assert sys.argv[2] != "ctrl-c" or kernel.GenerateConsoleCtrlEvent(0, 0)
"""


class Devices:
    def __init__(self, folder):
        self.environment = os.environ | {
            "FAKE_WINMM": str(folder),
            "PYTHONPATH": str(Path(__file__).with_name("winmm")),
            "PYTHONIOENCODING": "utf-8",
        }
        self._folder, self._serials, self._plugged = folder, count(), {}
        for name in ("played", "heard"):
            (folder / name).touch()
        self.plug("Other", KEYS, SYNTH)

    def plug(self, *names):
        """Leaves just these plugged in, in this order."""
        self._plugged = {name: self._plugged.get(name) or next(self._serials) + 1 for name in names}
        self._append("devices", list(self._plugged.items()))

    def replug(self, name):
        """So quickly that the list of ports never lacks it."""
        self._plugged[name] = None
        self.plug(*self._plugged)

    def play(self, *messages):
        for data in messages:
            self._append("played", [KEYS, data])

    def heard(self):
        lines = map(json.loads, (self._folder / "heard").read_text().split("\n")[:-1])
        return [(name, bytes.fromhex(data)) for name, data in lines]

    def hold(self):
        self.play(*HELD)
        wait_until(lambda: left_down(self.heard()) >= {(0, 36), (1, "pedal")}, "the held note")

    def _append(self, name, value):
        with (self._folder / name).open("a") as file:
            print(json.dumps(value), file=file)


@pytest.fixture
def devices(tmp_path):
    return Devices(tmp_path)


@pytest.fixture
def daemon(devices):
    flags = ("--input", "À TOUCHES", "--output", f"{SYNTH} 2", "--mqtt", "embedded")
    # In a console of its own, so that Ctrl-C does not reach the tests.
    with Daemon(*flags, environment=devices.environment, creationflags=subprocess.CREATE_NO_WINDOW) as daemon:
        yield daemon


def at_console(daemon, action):
    command = [sys.executable, "-c", AT_CONSOLE, str(daemon.process.pid), action]
    return set(map(int, subprocess.check_output(command, creationflags=subprocess.DETACHED_PROCESS).split()))


def test_ports_are_listed_under_their_own_names(devices):
    listed = run_agogic("ports", "--backend", "winmm", environment=devices.environment).stdout
    assert [line.strip() for line in listed.splitlines() if line.startswith(" ")] == [
        "Other",
        KEYS,
        SYNTH,
    ] * 2


def test_renumbering_is_not_a_lost_port_but_unplugging_is(devices, daemon):
    assert daemon.logged(f"connected to the output {SYNTH}\n")
    devices.hold()
    devices.plug(KEYS, SYNTH)
    time.sleep(1.5)
    assert daemon.logged("has gone") == []
    assert left_down(devices.heard()) >= {(0, 36), (1, "pedal")}

    devices.plug(KEYS)
    daemon.wait_for_log(f"the output {SYNTH} has gone")
    devices.plug(SYNTH, "Other", KEYS)
    wait_until(lambda: not left_down(devices.heard()), "the reset")

    devices.replug(SYNTH)
    devices.play("802400", "b14000")
    daemon.wait_for_log("connected to the output", times=3)
    before, music = len(devices.heard()), scale(10, 0.1)
    for _, data in music:
        devices.play(data.hex())
        time.sleep(0.05)
    wait_until(lambda: struck_keys(devices.heard()[before:]) == struck_keys(music), "the notes")
    assert {data[2] for _, data in strikes(devices.heard()[before:])} != {64}
    assert {name for name, _ in devices.heard()} == {SYNTH}


def test_a_long_sysex_comes_out_whole_however_long_the_cable_takes(devices, daemon):
    dumps = [b"\xf0\x7d" + bytes(index % 128 for index in range(size)) + b"\xf7" for size in (1022, 20_000)]
    devices.play(*(dump.hex() for dump in dumps), "c005")
    wait_until(lambda: len(devices.heard()) >= 3, "the dumps")
    assert [data for _, data in devices.heard()] == [*dumps, b"\xc0\x05"]
    assert daemon.logged("hung") == []


def test_ctrl_c_leaves_nothing_sounding(devices, daemon):
    devices.hold()
    at_console(daemon, "ctrl-c")
    assert daemon.process.wait(30) == 0
    daemon.wait_for_log("stopped after")
    assert left_down(devices.heard()) == set()
    assert daemon.logged("Traceback") == daemon.logged("error") == daemon.logged("warning") == []


def test_closing_the_console_leaves_nothing_sounding(devices, daemon):
    devices.hold()
    in_console = at_console(daemon, "list")
    for process in daemon.family():
        if process.pid in in_console:
            process.kill()
    wait_until(lambda: not left_down(devices.heard()), "the releases")

"""What `agogic serve` costs: time to start, the load it can shape, memory, and processor time when idle."""

import asyncio
import random
import re
import subprocess
import sys
from pathlib import Path
from time import perf_counter

import psutil

from agogic.live.service import Service
from agogic.midi.song import Note, note_messages
from agogic.ports.handle import Loopback
from agogic.ports.wire import PortOptions
from agogic.settings.declarations import Settings
from figures import Figure, print_figures

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.jack_deck import Player, Recorder
from support.jackd import JackServer
from support.serving import Daemon, cpu_share, strikes

NOTES_A_SECOND = 2000
LOAD_S = 10
IDLE_S = 10
STARTS = 3


def start_up(server: JackServer) -> list[Figure]:
    open_s, ready_s, imports_s = [], [], []
    flags = ("--backend", "jack", "--input", "player:out")
    for _ in range(STARTS):
        with Player(server):
            started_s = perf_counter()
            with Daemon(*flags, environment=server.environment, until="connected to") as daemon:
                open_s.append(perf_counter() - started_s)
                daemon.wait_for_log("playing on", patience_s=150)
                ready_s.append(perf_counter() - started_s)
        started_s = perf_counter()
        subprocess.run([sys.executable, "-c", "import numpy, mido"], check=True)
        imports_s.append(perf_counter() - started_s)

    def figure(name: str, span_s: float, most: int) -> Figure:
        ratio, baseline = span_s / min(imports_s), f"importing numpy and mido: {min(imports_s):.2f} s"
        return Figure(name, f"{span_s:.2f} s ({ratio:.1f} times)", baseline, f"{most} times", ratio <= most)

    return [
        figure("`serve` passing notes", min(open_s), 4),
        figure("`serve` ready to play", min(ready_s), 16),
    ]


def load(server: JackServer) -> list[Figure]:
    """Sixteen unrelated lines, so that few notes share a moment."""
    chance, step_s = random.Random(0), 16 / NOTES_A_SECOND
    notes = [
        Note(onset_s, onset_s + 0.1, 36 + (step * 7 + channel) % 45, 64, channel)
        for channel in range(16)
        for step in range(round(LOAD_S / step_s))
        for onset_s in [(step + chance.random()) * step_s]
    ]
    flags = ("--backend", "jack", "--input", "player:out", "--output", "recorder")
    with Player(server) as player, Recorder(server) as recorder:
        with Daemon(*flags, environment=server.environment) as daemon:
            end_s = player.play(note_messages(notes), lead_s=0.5) + LOAD_S
            busy = cpu_share(daemon.processes, LOAD_S + 0.5)
            recorder.wait_for(end_s + 1)
            memory_mb = daemon.memory_mb()
        heard = len(strikes(recorder.heard))
    _, shaped, plain, _ = map(int, re.findall(r"\d+", daemon.logged("stopped")[0].partition("stopped")[2]))
    return [
        Figure(
            f"Load on JACK: {NOTES_A_SECOND} notes/s over 16 channels",
            f"of {len(notes)}: {heard} heard, {shaped} shaped, {plain} messages plain; {busy:.0%} CPU",
            "",
            "all shaped",
            heard == shaped == len(notes) and not plain,
        ),
        Figure(
            "Memory of both processes after that load, less the JACK server's shared segment",
            f"{sum(memory_mb):.0f} MB ({memory_mb[0]:.0f} + {memory_mb[1]:.0f})",
            "",
            "250 MB",
            sum(memory_mb) <= 250,
        ),
    ]


async def idle() -> Figure:
    """The loop that drives python-rtmidi, whose own threads sleep until there is input."""
    async with Loopback() as cable, Service(Settings(), PortOptions("loopback"), cable) as service:
        await asyncio.sleep(1)  # numpy's threads spin for a moment after it is imported
        processes = [psutil.Process(), psutil.Process(service.port_process_id)]
        share = await asyncio.to_thread(cpu_share, processes, IDLE_S)
    return Figure("Idle CPU with the sender for python-rtmidi", f"{share:.1%}", "", "under 1%", share < 0.01)


def measure() -> list[Figure]:
    with JackServer(period=256, real_time=True) as server:
        figures = [*start_up(server), *load(server)]
    return [*figures, asyncio.run(idle())]


if __name__ == "__main__":
    print_figures(measure())

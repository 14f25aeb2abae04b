"""What the plug-in costs: sixteen instances playing in real time, and the speed of an export.

python benchmarks/plugin.py [FOLDER OF BUILT PLUG-INS]
"""

import os
import random
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil

from agogic.mqtt.remote import PORT_VARIABLE
from agogic.ports.plugin.build import ShimBuild, Toolchain
from agogic.ports.plugin.census import take_census
from figures import Figure, print_figures

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.broker import Observer, listens
from support.clap_host import ClapPlugin
from support.music import later, line, turca
from support.plugin import blocks, daemon, in_samples, note_ons, play, private_rendezvous, steady
from support.waiting import wait_until

INSTANCES = 16
NOTES_A_SECOND = 20
PLAY_S = 30
RATE, BLOCK = 48_000, 256


def part(seed: int) -> list[tuple[float, bytes]]:
    """Single notes, which cost more than the same number in chords, out of step with the other parts."""
    pitches = random.Random(seed).choices(range(48, 84), k=PLAY_S * NOTES_A_SECOND)
    return later(line(pitches, 1 / NOTES_A_SECOND, 0.9), seed / INSTANCES / NOTES_A_SECOND)


def used_s(processes: list[psutil.Process]) -> float:
    """By those processes, and by this one's threads other than the host's own."""
    return sum(sum(each.cpu_times()[:2]) for each in processes) + time.process_time() - time.thread_time()


def band(clap: Path) -> list[Figure]:
    with ExitStack() as stack:
        host_bytes = psutil.Process().memory_info().rss
        plugins = [stack.enter_context(ClapPlugin(clap, RATE, BLOCK)) for _ in range(INSTANCES)]
        for plugin in plugins:
            plugin.set_offline(True)
            play(plugin, line([60]), BLOCK)
            plugin.set_offline(False)
            plugin.heard.clear()
        host_bytes = psutil.Process().memory_info().rss - host_bytes
        port = int(os.environ[PORT_VARIABLE])
        wait_until(lambda: listens(port), "the broker")
        with Observer(port, "agogic/+/status") as observer:
            wait_until(lambda: len(observer.heard) >= INSTANCES, "every instance to be steered")
        family = [daemon(), *daemon().children()]
        scripts = [part(seed) for seed in range(INSTANCES)]
        length_s, first, position = PLAY_S + 1, plugins[0].now, steady()
        tapes = [list(blocks(script, RATE, BLOCK, length_s)) for script in scripts]
        blocks_ns, before_s, started_s = [], used_s(family), time.monotonic()
        for together in zip(*tapes, strict=True):
            time_s = together[0][0] / RATE
            time.sleep(max(started_s + time_s - time.monotonic(), 0))
            for plugin, (_, messages) in zip(plugins, together, strict=True):
                plugin.process(BLOCK, messages, position(time_s))
                blocks_ns.append(plugin.block_ns)
        share = (used_s(family) - before_s + sum(blocks_ns) / 1e9) / length_s
        megabytes = (sum(each.memory_info().rss for each in family) + host_bytes) / 1e6
        shaped = sum(each.shaped_notes - 1 for each in take_census().instances)
        heard = [[(sample - first, data) for sample, data in note_ons(each.heard)] for each in plugins]
    sent = INSTANCES * PLAY_S * NOTES_A_SECOND
    plain = sum(len(set(ons) & set(in_samples(script))) for ons, script in zip(heard, scripts, strict=True))
    performed, p99_us = min(shaped, sum(map(len, heard)) - plain), np.percentile(blocks_ns, 99) / 1000
    load = f"{INSTANCES} plug-ins at {NOTES_A_SECOND} notes a second each"
    return [
        Figure(f"{load}: notes performed", f"{performed:,} of {sent:,}", "", "all", performed == sent),
        Figure("Their share of a core, with daemon and broker", f"{share:.1%}", "", "under 20%", share < 0.2),
        Figure(
            "Their memory, with daemon and broker", f"{megabytes:.0f} MB", "", "under 300 MB", megabytes < 300
        ),
        Figure(
            f"The shim's time for a block of {BLOCK}, p99, with the host's callbacks",
            f"{p99_us:.1f} us",
            "",
            "under 20 us",
            bool(p99_us < 20),
        ),
    ]


def export(clap: Path) -> Figure:
    with ClapPlugin(clap, RATE) as plugin:
        plugin.set_offline(True)
        play(plugin, line([60]))
        started_s = time.perf_counter()
        play(plugin, turca(20), 1024)
        speed = 20 * 9 / (time.perf_counter() - started_s)
    return Figure("A plug-in's offline export", f"{speed:.0f} times real time", "", "", None)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, private_rendezvous():
        given = Path(sys.argv[1], "agogic.clap") if sys.argv[1:] else None
        clap = given or ShimBuild(Toolchain.find(), Path(folder)).bundle("clap")
        print_figures([*band(clap), export(clap)])


if __name__ == "__main__":
    main()

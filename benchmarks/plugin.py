"""The plug-in: the cost of sixteen instances in real time, its timing error, and the speed of an export.

python benchmarks/plugin.py [FOLDER OF BUILT PLUG-INS]
"""

import ctypes
import math
import os
import random
import subprocess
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
from agogic.system.folders import user_folder
from figures import Figure, print_figures
from timing import delays_s, marked_music, p99, running

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.broker import Observer, listens
from support.clap_host import ClapPlugin
from support.music import later, line, turca
from support.plugin import blocks, daemon, in_samples, note_ons, play, private_rendezvous, steady
from support.waiting import wait_until

INSTANCES = 16
NOTES_A_SECOND = 20
PLAY_S = 30
TURCA_S = 9  # the length of each repeat
RATE, BLOCK = 48_000, 256


# A host's two lists of events, in C, so that a block's time is the shim's and not that of Python's callbacks.
NATIVE_HOST = """
#include <string.h>
#include <time.h>
struct Event { unsigned size, rest[15]; };
struct In { void* self; void *size, *get; };
struct Out { void* self; void* push; };
struct Block { long time, samples; void *transport, *buffers[2]; unsigned counts[2]; void *in, *out; };
static struct Event** arrivals;
static unsigned count;
struct Event heard[1024];
unsigned heardCount;
static unsigned size(void* list) { return count; }
static void* get(void* list, unsigned index) { return arrivals[index]; }
static _Bool push(void* list, struct Event* one) { return memcpy(heard + heardCount++, one, one->size); }
long run(int (*process)(void*, void*), void* plugin, struct Block* block, void* events, unsigned many) {
    struct In in = {0, size, get};
    struct Out out = {0, push};
    struct timespec start, end;
    arrivals = events, count = many, heardCount = 0, block->in = &in, block->out = &out;
    clock_gettime(CLOCK_MONOTONIC, &start);
    process(plugin, block);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec;
}
"""
EVENT_BYTES = 64


class TimedPlugin(ClapPlugin):
    native: ctypes.CDLL

    def _run(self, block: int) -> None:
        events = (ctypes.c_void_p * len(self._arrivals))(*map(ctypes.addressof, self._arrivals))
        pointers = map(ctypes.c_void_p, (self._plugin, block))
        self.block_ns = self.native.run(self._process, *pointers, events, len(events))
        heard = ctypes.addressof(ctypes.c_char.in_dll(self.native, "heard"))
        for index in range(ctypes.c_uint.in_dll(self.native, "heardCount").value):
            self._hear(None, heard + EVENT_BYTES * index)


def part(seed: int) -> list[tuple[float, bytes]]:
    """Single notes, which cost more than the same number in chords, out of step with the other parts."""
    pitches = random.Random(seed).choices(range(48, 84), k=PLAY_S * NOTES_A_SECOND)
    return later(line(pitches, 1 / NOTES_A_SECOND, 0.9), seed / INSTANCES / NOTES_A_SECOND)


def used_s(processes: list[psutil.Process]) -> float:
    """By those processes, and by this one's threads other than the host's own."""
    return sum(sum(each.cpu_times()[:2]) for each in processes) + time.process_time() - time.thread_time()


def band(clap: Path, steered: bool) -> list[Figure]:
    os.environ["AGOGIC_MQTT"] = "embedded" * steered
    with ExitStack() as stack:
        stack.enter_context(private_rendezvous())
        host_bytes = psutil.Process().memory_info().rss
        plugins = [stack.enter_context(TimedPlugin(clap, RATE, BLOCK)) for _ in range(INSTANCES)]
        for plugin in plugins:
            plugin.set_offline(True)
            play(plugin, line([60]), BLOCK)
            plugin.set_offline(False)
            plugin.heard.clear()
        host_bytes = psutil.Process().memory_info().rss - host_bytes
        if steered:
            port = int(os.environ[PORT_VARIABLE])
            wait_until(lambda: listens(port), "the broker")
            with Observer(port, "agogic/+/status") as observer:
                wait_until(lambda: len(observer.heard) >= INSTANCES, "every instance to be steered")
        family = [daemon(), *daemon().children()]
        scripts = [part(seed) for seed in range(INSTANCES)]
        length_s, position = PLAY_S + 1, steady()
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
        instances = take_census().instances
        shaped = sum(each.shaped_notes - 1 for each in instances)
        answered = sum(len(note_ons(each.heard)) for each in plugins) - sum(
            each.plain_notes for each in instances
        )
    sent = INSTANCES * PLAY_S * NOTES_A_SECOND
    performed, p99_us = min(shaped, answered), np.percentile(blocks_ns, 99) / 1000
    whom = "the daemon, MQTT and its broker" if steered else "the daemon"
    load = f"{INSTANCES} plug-ins at {NOTES_A_SECOND} notes a second each"
    return [
        Figure(f"{load}: notes performed", f"{performed:,} of {sent:,}", "", "all", performed == sent),
        Figure(f"Their share of a core, with {whom}", f"{share:.1%}", "", "under 20%", share < 0.2),
        Figure(f"Their memory, with {whom}", f"{megabytes:.0f} MB", "", "under 300 MB", megabytes < 300),
        Figure(
            f"The shim's time for a block of {BLOCK}, p99",
            f"{p99_us:.1f} us",
            "",
            "under 20 us",
            bool(p99_us < 20),
        ),
    ]


def timing(clap: Path) -> Figure:
    """As on JACK: the error of a channel that is only delayed, while a model performs another."""
    (profiles := user_folder("profile")).mkdir(parents=True, exist_ok=True)
    with (profile := profiles / "plugin.toml").open("x") as file:
        file.write('[channels.2]\nrole = "fixed"\n')
    music = marked_music()
    with private_rendezvous(), ClapPlugin(clap, RATE) as plugin:
        plugin.set_offline(True)
        play(plugin, line([60]), BLOCK)
        plugin.set_offline(False)
        with running("-c", "while True: pass"):
            heard = play(plugin, music, BLOCK, real_time=True)
        (instance,) = take_census().instances
    profile.unlink()
    delays = delays_s(in_samples(music, RATE), heard)
    frames, lost = p99(delays, 0), delays.count(math.inf)
    return Figure(
        "Timing error in the plug-in, p99, a core kept busy",
        f"{frames} frames; {lost} of {len(delays)} lost; {instance.plain_notes} notes plain",
        "",
        "0 frames",
        frames == lost == 0,
    )


def export(clap: Path) -> Figure:
    def speed(minutes: int) -> float:
        music = turca(round(60 * minutes / TURCA_S))
        with private_rendezvous(), ClapPlugin(clap, RATE) as plugin:
            plugin.set_offline(True)
            play(plugin, line([60]))
            started_s = time.perf_counter()
            play(plugin, music, 1024)
            return 60 * minutes / (time.perf_counter() - started_s)

    speeds = f"{speed(3):.0f} and {speed(30):.0f} times real time"
    return Figure("A plug-in's offline export: 3 and 30 minutes", speeds, "", "none", None)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_DATA_HOME"] = folder  # so that the user's own profile is neither read nor replaced
        # As `plugin install` does, so that the daemon does not have to compile the engine.
        subprocess.run(
            [sys.executable, "-m", "agogic", "demo", "-o", folder], check=True, capture_output=True
        )
        given = Path(sys.argv[1], "agogic.clap") if sys.argv[1:] else None
        clap = given or ShimBuild(Toolchain.find(), Path(folder)).bundle("clap")
        compiling = ["cc", "-O2", "-shared", "-fPIC", "-x", "c", "-", "-o", f"{folder}/host.so"]
        subprocess.run(compiling, input=NATIVE_HOST, text=True, check=True)
        TimedPlugin.native = ctypes.CDLL(f"{folder}/host.so")
        steered = band(clap, steered=True)[1:3]
        print_figures([*band(clap, steered=False), *steered, timing(clap), export(clap)])


if __name__ == "__main__":
    main()

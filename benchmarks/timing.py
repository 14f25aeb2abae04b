"""Timing error against a fixed delay, beside asyncio's call_later and mido in the same run.

A model performs one channel, so that the engine is at work. The error is that of a second, `fixed` channel.
"""

import asyncio
import math
import random
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import mido

from agogic.live.service import Service
from agogic.ports.handle import Loopback
from agogic.ports.wire import PortOptions, Timed
from agogic.settings.profiles import resolve_settings
from figures import Figure, print_figures

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.jack_deck import Player, Recorder
from support.jackd import RATE, JackServer
from support.serving import Daemon, scale

PERIOD = 128
MARKS = 1200
LENGTH_S = 8.0
MARK = 0xA1  # key pressure on channel 2, whose two bytes number the marks


def marked_music() -> list[Timed]:
    chance = random.Random(0)
    marks = [(chance.uniform(0, LENGTH_S), bytes([MARK, *divmod(index, 128)])) for index in range(MARKS)]
    return sorted(marks + scale(int(LENGTH_S * 16), 1 / 16), key=lambda message: message[0])


def delays_s(sent: list[Timed], heard: list[Timed]) -> list[float]:
    """Of each mark; infinite for one that was lost."""
    heard_s = {data: time_s for time_s, data in heard}
    return [heard_s.get(data, math.inf) - time_s for time_s, data in sent if data[0] == MARK]


def p99(delays: list[float], expected_s: float) -> float:
    """Of the marks that arrived. Lost ones are reported beside it."""
    errors = sorted(abs(delay - expected_s) for delay in delays if delay < math.inf)
    return errors[int(0.99 * len(errors))] if errors else math.inf


@contextmanager
def running(*command: str | Path, **options: object) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([sys.executable, *command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def on_jack(profile: Path, latency_ms: int, busy: bool) -> Figure:
    latency_s = latency_ms / 1000
    with ExitStack() as stack:
        enter = stack.enter_context
        # Not synchronous, as in a studio: a client that is late loses events.
        server = enter(JackServer(PERIOD, synchronous=False, real_time=True))
        player, ours, theirs = (
            enter(Player(server)),
            enter(Recorder(server)),
            enter(Recorder(server, "other")),
        )
        flags = ("--backend", "jack", "--input", "player:out", "--output", "recorder", "--profile", profile)
        enter(Daemon(*flags, "--latency-ms", latency_ms, environment=server.environment))
        script = Path(__file__).with_name("baseline_delay.py")
        quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        enter(running(script, str(latency_s), env=server.environment, **quiet)).stdout.readline()
        player.client.connect("player:out", "baseline-in:in")
        player.client.connect("baseline-out:out", "other:in")
        if busy:
            enter(running("-c", "while True: pass"))
        ours.wait_for(player.play(marked_music()) + LENGTH_S + latency_s + 0.2)
    our_delays, their_delays = delays_s(player.sent, ours.heard), delays_s(player.sent, theirs.heard)
    frames = round(RATE * p99(our_delays, latency_s))
    # The baseline is forgiven its constant offset.
    their_frames = RATE * p99(their_delays, statistics.median(their_delays))
    return Figure(
        f"Timing error on JACK, p99, {latency_ms} ms, {'a core kept busy' if busy else 'idle'}",
        f"{frames} frames; {our_delays.count(math.inf)} of {MARKS} lost",
        f"{their_frames:.0f} frames; {their_delays.count(math.inf)} lost",
        "0 frames",
        frames == 0,
    )


class _StampingPort(mido.ports.BaseOutput):
    def _open(self) -> None:
        self.heard: list[Timed] = []

    def _send(self, message: mido.Message) -> None:
        self.heard.append((perf_counter(), bytes(message.bytes())))


async def sender(profile: Path) -> Figure:
    """The loop that drives python-rtmidi, stamped where it would call it: no MIDI system is needed."""
    music, settings = marked_music(), resolve_settings({"profile": str(profile)})
    latency_s = settings.latency_ms / 1000
    async with Loopback() as cable, Service(settings, PortOptions("loopback"), cable):
        zero_s = cable.play(music)
        await cable.until_silent(zero_s + LENGTH_S + latency_s)
    ours_ms = 1000 * p99(delays_s(music, cable.heard), zero_s + latency_s)

    loop, port = asyncio.get_running_loop(), _StampingPort()
    messages = [(time_s, mido.Message.from_bytes(data)) for time_s, data in music]
    zero_s = perf_counter() + latency_s
    for time_s, message in messages:
        loop.call_later(zero_s + time_s - perf_counter(), port.send, message)
    await asyncio.sleep(LENGTH_S + latency_s + 0.1)
    theirs_ms = 1000 * p99(delays_s(music, port.heard), zero_s)
    what = "Timing error of the sender for python-rtmidi, p99"
    return Figure(what, f"{ours_ms:.3f} ms", f"{theirs_ms:.3f} ms", "half", ours_ms <= theirs_ms / 2)


def measure() -> list[Figure]:
    with TemporaryDirectory() as folder:
        profile = Path(folder, "marks.toml")
        profile.write_text('[channels.2]\nrole = "fixed"\n')
        figures = [on_jack(profile, latency_ms, busy) for latency_ms in (10, 500) for busy in (False, True)]
        return [*figures, asyncio.run(sender(profile))]


if __name__ == "__main__":
    print_figures(measure())

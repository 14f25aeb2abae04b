"""Streams a piece through the daemon, as a DAW would, and says what the performance changed."""

import asyncio
from itertools import pairwise
from operator import attrgetter

from agogic.cli import demo_score
from agogic.live.reports import Metrics
from agogic.live.service import Service
from agogic.midi.messages import CLOCK, PEDAL_DOWN, START, SUSTAIN, controller_of
from agogic.midi.song import Song
from agogic.ports.handle import Loopback
from agogic.ports.wire import PortOptions, Timed
from agogic.settings.declarations import Settings

_CLOCKS_PER_QUARTER = 24


async def stream_together(passages: list[tuple[list[Timed], Settings]]) -> tuple[list[list[Timed]], int]:
    """Each through a daemon of its own. Also counts the messages that had to go out plain."""
    results = await asyncio.gather(*(stream(flat, settings) for flat, settings in passages))
    return [heard for heard, _ in results], sum(metrics.fallbacks for _, metrics in results)


async def stream(flat: list[Timed], settings: Settings) -> tuple[list[Timed], Metrics]:
    """What comes out of the daemon in real time, less its latency."""
    length_s, latency_s = flat[-1][0], settings.latency_ms / 1000
    step_s = demo_score.QUARTER_S / _CLOCKS_PER_QUARTER
    clock = [(0.0, bytes([START]))]
    clock += [(index * step_s, bytes([CLOCK])) for index in range(round(length_s / step_s))]
    async with Loopback() as cable, Service(settings, PortOptions("loopback"), cable) as service:
        zero_s = cable.play(flat, clock, lead_s=0.05) + latency_s
        await cable.until_silent(zero_s + length_s)
    return [(time_s - zero_s, data) for time_s, data in cable.heard], service.metrics()


def describe_band(flat: Song, performed: Song) -> list[str]:
    """A line for each channel."""
    lines = []
    for channel, name in demo_score.BAND_NAMES.items():
        written, played = (
            [note for note in song.notes() if note.channel == channel] for song in (flat, performed)
        )
        levels = ", ".join(map(str, sorted({note.velocity for note in written})))
        velocities = [note.velocity for note in played]
        lines.append(f"  {name:<16}velocity {levels:<12} became {min(velocities)} to {max(velocities)}")
    return lines


def describe(flat: Song, performed: Song) -> list[str]:
    """A table of the two, read back from their files."""
    by_key = attrgetter("pitch", "onset_s")
    written, played = sorted(flat.notes(), key=by_key), sorted(performed.notes(), key=by_key)
    pairs = list(zip(written, played, strict=True))
    velocities = [note.velocity for note in played]
    shifts_ms = [1000 * (after.onset_s - before.onset_s) for before, after in pairs]
    lengths = [(after.end_s - after.onset_s) / (before.end_s - before.onset_s) for before, after in pairs]
    depths = [0] + [event.data[2] for event in performed.events() if controller_of(event.data) == SUSTAIN]
    presses = sum(before < PEDAL_DOWN <= after for before, after in pairwise(depths))
    pedal = f"{presses} press{'es' * (presses > 1)}, to {max(depths) / 127:.0%} deep" if presses else "none"
    rows = [
        ("", "flat", "performed"),
        ("notes", len(written), len(played)),
        ("velocity", f"all {written[0].velocity}", f"{min(velocities)} to {max(velocities)}"),
        ("onset", "on the grid", f"{min(shifts_ms):+.0f} to {max(shifts_ms):+.0f} ms"),
        ("length", "as written", f"{min(lengths):.0%} to {max(lengths):.0%}"),
        ("pedal", "none", pedal),
    ]
    return [f"  {what:<10}{before:<14}{after}" for what, before, after in rows]

"""Plays scripts through the built plug-in, and keeps its daemon apart from the user's own."""

import itertools
import os
import tempfile
import time
from contextlib import contextmanager, suppress
from unittest import mock

import psutil

from agogic.midi.messages import is_note_on
from agogic.mqtt.remote import PORT_VARIABLE
from agogic.ports.plugin.census import take_census
from support.broker import free_port
from support.waiting import wait_until

LATENCY_S = 0.71


@contextmanager
def private_rendezvous():
    """With a broker port of its own, too. Ends whatever daemon was started inside."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, {"XDG_RUNTIME_DIR": folder, PORT_VARIABLE: str(free_port())}),
    ):
        try:
            yield
        finally:
            if census := take_census():
                end(psutil.Process(census.process_id))


def daemon():
    return psutil.Process(wait_until(take_census, "the daemon").process_id)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def end(process):
    process.terminate()
    wait_until(lambda: has_ended(process), "the daemon to end")


def in_samples(script, rate=48_000):
    return sorted(((round(time_s * rate), data) for time_s, data in script), key=lambda pair: pair[0])


def blocks(script, rate, size, length_s=None):
    """Each block's first sample and its messages, until the last message has had time to come out."""
    timed = in_samples(script, rate)
    end = round(length_s * rate) if length_s else timed[-1][0] + round((LATENCY_S + 0.5) * rate)
    grouped = {index: list(group) for index, group in itertools.groupby(timed, lambda pair: pair[0] // size)}
    for start in range(0, end, size):
        yield start, [(sample - start, data) for sample, data in grouped.get(start // size, ())]


def steady(tempo=120, meter=(4, 4), from_quarters=0):
    """A host's position, by the seconds played."""

    def position(time_s):
        quarters = from_quarters + time_s * tempo / 60
        return quarters, tempo, quarters - quarters % (4 * meter[0] / meter[1]), *meter

    return position


def play(plugin, script, size=512, *, position=None, length_s=None, at=None, real_time=False):
    """What a ClapPlugin plays meanwhile, in the script's time. `at` maps seconds to things to do."""
    first, heard, due = plugin.now, len(plugin.heard), sorted((at or {}).items())
    started_s = time.monotonic()
    for start, messages in blocks(script, plugin.rate, size, length_s):
        while due and due[0][0] <= start / plugin.rate:
            due.pop(0)[1]()
        if real_time:  # a host may drop out, but it never rushes to catch up
            started_s = max(started_s, time.monotonic() - start / plugin.rate)
            time.sleep(max(started_s + start / plugin.rate - time.monotonic(), 0))
        plugin.process(size, messages, (position or steady())(start / plugin.rate))
    return [(sample - first, data) for sample, data in plugin.heard[heard:]]


def note_ons(heard):
    return [(sample, data) for sample, data in heard if is_note_on(data)]


def keys_struck(heard):
    return sorted(data[:2] for _, data in note_ons(heard))

"""agogic from Python, on mido messages. Settings are keywords, named as in a profile."""

import io
import math
import os
import warnings
from functools import lru_cache
from pathlib import Path

import mido

from agogic.engine.performer import Performer, warm_up
from agogic.errors import AgogicError, InputError
from agogic.files.batch import write_performance
from agogic.files.plan import Job, Outputs, check_midi_name, check_nothing_is_lost
from agogic.files.render import render
from agogic.files.sources import read_source
from agogic.midi.events import Answer, Event
from agogic.midi.revisions import RevisionQueue
from agogic.midi.smf import MidiFile, decode, encode
from agogic.predictive.catalog import load_models
from agogic.settings.declarations import Settings
from agogic.settings.profiles import resolve_settings
from agogic.settings.tables import check_playable_live, reconfigure
from agogic.system.outputs import Writer

__all__ = ["AgogicError", "AgogicWarning", "InputError", "Stream", "perform", "perform_file"]

# mido takes longer to decode a message than the engine takes to place it, and far less to copy one.
_decoded = lru_cache(maxsize=4096)(mido.Message.from_bytes)
_LONGEST_KEPT = 3  # bytes: SysEx seldom repeats, and may be large


class AgogicWarning(UserWarning):
    """A slip in the input, or notes that had to be played plain."""


def perform(midi: mido.MidiFile, **settings: object) -> mido.MidiFile:
    """A performance of `midi`, as a new file in memory."""
    saved = io.BytesIO()
    midi.save(file=saved)
    return mido.MidiFile(
        file=io.BytesIO(encode(_perform(decode(saved.getvalue()), settings))), charset=midi.charset
    )


def perform_file(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    **settings: object,
) -> None:
    """Does what `agogic render SOURCE -o TARGET` does, with `overwrite` for `--overwrite`."""
    source, target, writer = Path(source), Path(target), Writer("render", overwrite)
    check_midi_name(target)
    check_nothing_is_lost([Job(source, [Outputs(target)])], writer)
    write_performance(writer, source, target, _perform(read_source(source), settings))


def _perform(file: MidiFile, given: dict[str, object]) -> MidiFile:
    settings = resolve_settings(given)
    rendering = render(file, settings, load_models(settings), as_live="latency_ms" in given)
    for warning in rendering.warnings:
        warnings.warn(warning, AgogicWarning, stacklevel=3)
    return rendering.file


class Stream:
    """Performs messages as they come, a constant `latency_ms` late. Use it from one thread at a time.

    It has no clock of its own: times are seconds on any steady clock of yours.
    """

    def __init__(self, **settings: object) -> None:
        resolved = resolve_settings(settings)
        check_playable_live(resolved)
        models = load_models(resolved)
        warm_up(models)
        self._performer = Performer(resolved, models)
        self._latency_s = resolved.latency_ms / 1000
        self._now_s = -math.inf
        self._fed = 0
        self._waiting = RevisionQueue[Answer]()

    @property
    def settings(self) -> Settings:
        return self._performer.settings

    @property
    def next_poll_s(self) -> float:
        """The time by which `poll` should next be called; `math.inf` if nothing is waiting."""
        return min(self._waiting.next_s + self._latency_s, self._performer.next_decision_s)

    def feed(self, message: mido.Message, time_s: float) -> None:
        """Takes a message that arrived at `time_s`. Meta messages, which no port carries, are ignored."""
        self._reach(time_s)
        if not message.is_meta:
            self._performer.feed(Event(self._now_s, bytes(message.bytes()), self._fed))
            self._fed += 1

    def poll(self, now_s: float) -> list[mido.Message]:
        """The messages that are due by `now_s`, in order. The `time` of each is when it should sound."""
        self._reach(now_s)
        return self._due(self._performer.advance(self._now_s), self._now_s)

    def finish(self) -> list[mido.Message]:
        """Ends the input, and returns all that is left, which releases every note and pedal."""
        messages = self._due(self._performer.finish(), math.inf)
        self._performer.reset()
        return messages

    def configure(self, **settings: object) -> None:
        """Changes settings from the next phrase on. Loading another model takes a moment."""
        changed = reconfigure(self.settings, settings)
        models = load_models(changed)
        warm_up(models)
        self._performer.configure(changed, models)

    def _reach(self, time_s: float) -> None:
        if not math.isfinite(time_s):
            raise InputError(f"a time of {time_s} is not a moment; pass seconds, or call finish()")
        # A message stamped on another thread may be a little older than the last poll.
        if time_s > self._now_s:
            self._now_s = time_s

    def _due(self, answers: list[Answer], until_s: float) -> list[mido.Message]:
        for notice in self._performer.take_notices():
            warnings.warn(notice, AgogicWarning, stacklevel=3)
        for answer in answers:
            self._waiting.put(answer.serial, answer.time_s, answer.serial, answer)
        due = self._waiting.take_due(self._latency_s, until_s)
        return [_message(each.data, each.time_s + self._latency_s) for each in due if each.data]


def _message(data: bytes, time_s: float) -> mido.Message:
    message = (_decoded(data) if len(data) <= _LONGEST_KEPT else mido.Message.from_bytes(data)).copy()
    vars(message)["time"] = time_s  # mido's check that it is a number would take longer than the copy
    return message

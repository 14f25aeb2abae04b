"""Drives the engine in memory, as the daemon would, and records all that it says."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple

from agogic.engine.budget import OFFLINE_BUDGET
from agogic.engine.performer import Performer
from agogic.midi.events import CLOCK_PORT, Event
from agogic.midi.messages import controller_of, is_note, is_note_on, key_of
from agogic.predictive.catalog import load_model
from agogic.settings.declarations import ChannelSettings, Settings

SEEDED = Settings(seed=0)


@cache
def shipped_models():
    return {name: load_model(name) for name in ("piano", "pop", "line", "drums")}


def on_channel(number, base=SEEDED, **instrument):
    """`base`, with settings for one channel, counted from 1."""
    return replace(base, channels={**base.channels, number: ChannelSettings(**instrument)})


class Said(NamedTuple):
    """An answer as it stood when it was given."""

    time_s: float
    serial: int
    data: bytes
    source: int
    generated: bool
    given_s: float
    played_s: float  # all before this had sounded by then


@dataclass
class Sounded:
    written_s: float
    written_velocity: int
    channel: int
    pitch: int
    velocity: int
    onset_s: float
    end_s: float = math.inf

    @property
    def shift_s(self):
        return self.onset_s - self.written_s

    @property
    def length_s(self):
        return self.end_s - self.onset_s


@dataclass
class Take:
    performer: Performer
    events: list[Event] = field(default_factory=list)
    settings: list[Settings] = field(default_factory=list)  # as each event found them
    said: list[Said] = field(default_factory=list)

    @cached_property
    def heard(self):
        """The last form of each answer that is not empty, in playing order."""
        return sorted(each for each in {each.serial: each for each in self.said}.values() if each.data)

    @property
    def messages(self):
        return [each.data for each in self.heard]

    @cached_property
    def notes(self):
        """In the order of the input."""
        notes, held = {}, defaultdict(deque)
        for each in self.heard:
            if is_note(each.data):
                written, data = self.events[each.source], each.data
                voices = held[written.port, key_of(data)]
                if is_note_on(data):
                    note = Sounded(written.time_s, written.data[2], data[0] & 15, *data[1:], each.time_s)
                    notes[each.source] = note
                    voices.append(note)
                elif voices:
                    voices.popleft().end_s = each.time_s
        return [notes[source] for source in sorted(notes)]

    def channel(self, number):
        """The notes of one channel, counted from 0."""
        return [note for note in self.notes if note.channel == number]

    @property
    def added_pedal(self):
        return [each for each in self.heard if each.generated and controller_of(each.data) == 64]


def play(script, settings=SEEDED, *, models=None, eager=True, finish=True, **options):
    """Plays (time_s, bytes), (time_s, bytes, port) and (time_s, changes of settings), sorted by time alone.

    eager: advance whenever the engine asks; otherwise only at the end.
    finish: end the input; otherwise only go on advancing for as long as the engine asks.
    """
    models = models or shipped_models()
    performer = Performer(settings, models, **options)
    take, played_s = Take(performer), -math.inf

    def delay_s():
        offline_s = OFFLINE_BUDGET.look_ahead_s + OFFLINE_BUDGET.early_s
        return offline_s if options.get("offline") else performer.settings.latency_ms / 1000

    def record(answers):
        take.said += [
            Said(each.time_s, each.serial, each.data, each.source, each.generated, performer.now_s, played_s)
            for each in answers
        ]

    def advance_before(time_s):
        nonlocal played_s
        while (due_s := performer.next_decision_s) < time_s:
            played_s = max(played_s, max(due_s, performer.now_s) - delay_s())
            record(performer.advance(due_s))

    for time_s, what, *port in sorted(script, key=lambda line: line[0]):
        if eager:
            advance_before(time_s)
        if isinstance(what, dict):
            former_s = delay_s()
            performer.configure(replace(performer.settings, **what), models)
            if delay_s() != former_s:
                record(performer.advance(performer.now_s))
                played_s = performer.now_s
        else:
            take.settings.append(performer.settings)
            take.events.append(Event(time_s, what, len(take.events), *port))
            performer.feed(take.events[-1])
    if finish:
        record(performer.finish())
    else:
        advance_before(math.inf)
    return take


def on_clock_port(script):
    return [(time_s, data, CLOCK_PORT) for time_s, data in script]


def agreement(notes, others):
    """The share of notes that two takes play alike: within one velocity step and one millisecond."""
    alike = [
        abs(one.velocity - other.velocity) <= 1
        and abs(one.shift_s - other.shift_s) <= 0.001
        and abs(one.length_s - other.length_s) <= 0.001
        for one, other in zip(notes, others, strict=True)
    ]
    return sum(alike) / len(alike)

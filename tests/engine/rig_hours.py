"""Eight simulated hours of dense music. It takes minutes, so it runs only when named, with `pytest -s`."""

import gc
import random
from collections import Counter
from dataclasses import replace
from heapq import heappop, heappush
from itertools import count

import psutil
import pytest

from agogic.engine.performer import Performer
from agogic.midi.events import Event
from agogic.midi.messages import is_note_on, key_of
from agogic.ports.held_keys import HeldKeys
from support.music import CONTINUE, KIT, START, STOP, control, groove, later, note, position, ticks
from support.playing import SEEDED, on_channel, shipped_models

HOURS = 8
BAR_S = 2


def bar_of_music(chance, bar):
    """About 50 notes a second on two keyboards and a kit, with clock, a controller and a loop."""
    script = (
        [(0, data) for data in (control(123, 0), STOP, position(0), CONTINUE)] if bar % 300 == 299 else []
    )
    script += ticks(BAR_S) + groove(4, hats=(0, 1 / 4, 1 / 2, 3 / 4), channel=KIT)
    for step in range(16):
        script.append((step / 8, control(11, chance.randrange(128), channel=1)))
        for channel in (0, 0, 0, 1, 1):
            length_s = chance.choice([0.06, 0.125, 0.25, 1])
            script += note(step / 8, length_s, chance.randrange(30, 100), channel=channel)
    return later(script, bar * BAR_S)


@pytest.mark.timeout(3600)
def test_eight_hours_lose_no_note_and_gain_no_memory():
    chance, ids, order = random.Random(0), count(), count()
    performer = Performer(on_channel(2, model="pop"), shipped_models())
    performer.feed(Event(0, START, next(ids)))
    coming, waiting, sounding = [], {}, HeldKeys()
    unheard, memory_mb, objects = Counter(), [], []

    def hear(answers, until_s):
        waiting.update((each.serial, each) for each in answers)
        for each in sorted(waiting.values(), key=lambda each: (each.time_s, each.serial)):
            if each.time_s < until_s:
                sounding.note(waiting.pop(each.serial).data)
                if is_note_on(each.data):
                    unheard[key_of(each.data)] -= 1
                    assert sounding.keys[key_of(each.data)] == 1

    def feed_before(end_s):
        while coming and coming[0][0] < end_s:
            time_s, _, data = heappop(coming)
            if is_note_on(data):
                unheard[key_of(data)] += 1
            performer.feed(Event(time_s, data, next(ids)))

    for bar in range(HOURS * 3600 // BAR_S):
        for time_s, data in bar_of_music(chance, bar):
            heappush(coming, (time_s, next(order), data))
        feed_before((bar + 1) * BAR_S)
        hear(performer.advance(performer.now_s), performer.now_s - SEEDED.latency_ms / 1000)
        if bar % 30 == 0:
            performer.configure(replace(performer.settings, temperature=chance.random()), shipped_models())
        if (bar + 1) * BAR_S % 3600 == 0:
            gc.collect()
            objects.append(len(gc.get_objects()))  # first, or its own list would show as an hour's growth
            memory_mb.append(psutil.Process().memory_info().rss / 1e6)
    feed_before(float("inf"))
    hear(performer.finish(), float("inf"))

    print(
        f"\n{performer.notes} notes; MB by hour: {[round(each, 1) for each in memory_mb]}; objects: {objects}"
    )
    assert not any(unheard.values())
    assert not sounding.releases()
    assert performer.shaped_notes == performer.notes
    assert max(memory_mb) - memory_mb[0] < 2
    assert max(objects) - objects[0] < 1000

import math
from dataclasses import replace

import numpy as np
import pytest

from agogic.engine.foresight import Foresight
from agogic.engine.note import InputNote
from agogic.engine.output import Output
from agogic.engine.pedal import Pedal
from agogic.engine.routing import Router
from agogic.engine.timeline import Timeline
from agogic.midi.events import Event
from support.music import off, on, turca
from support.playing import SEEDED, play, shipped_models


def overlap_after_pedal_s(chord_s, shift_s):
    """How long a legato note, written to end at a change of pedal, is still held once that is down again."""
    route, output, timeline = Router(SEEDED, shipped_models(), Foresight()).route(0, 0), Output(), Timeline()
    pedal = Pedal(output, timeline)
    pedal.join(route.channel, 0, 0, has_own=False, left_s=-math.inf)
    old = InputNote(
        Event(0, on(60), 0), route, 64, 0, plain=False, end_s=chord_s, off=Event(chord_s, off(60), 1)
    )
    output.strike(old, 0, 0, 64)
    pedal.chord(0, 0, 1, False, 0)
    output.release(old, chord_s + shift_s + 0.12, math.inf)
    pedal.chord(chord_s, chord_s + shift_s, 1, True, 2)
    [(place_s, *_, press, subject)] = timeline.take(0, math.inf)
    press(place_s, subject)
    return old.release.time_s - pedal.last_s


@pytest.mark.parametrize("shift_s", [-0.025, 0, 0.031])
def test_a_change_of_pedal_never_catches_the_old_harmony_however_its_time_rounds(shift_s):
    assert max(overlap_after_pedal_s(1 + step / 8, shift_s) for step in range(200)) <= 0


def test_a_change_of_pedal_still_damps_where_free_rubato_hurries():
    take = play(turca(6), replace(SEEDED, rubato="free", tempo_amount=2, temperature=2), offline=True)
    moves = take.added_pedal
    times_s = take.performer.free_time(np.array([move.time_s for move in moves]))
    changes_s = times_s[np.flatnonzero(np.diff([0] + [move.data[2] >= 64 for move in moves]))]
    ups_s = np.diff(changes_s)[1::2]
    assert len(ups_s) > 10
    assert ups_s.min() >= 0.05

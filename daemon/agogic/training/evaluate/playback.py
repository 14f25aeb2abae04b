"""Plays a piece's score through the real engine."""

from dataclasses import dataclass, field, replace
from itertools import starmap

import numpy as np

from agogic.engine.foresight import Foresight
from agogic.engine.performer import Performer
from agogic.midi.answers import Answers
from agogic.midi.events import Event
from agogic.midi.marks import Marks
from agogic.midi.messages import CONTROL_CHANGE, NOTE_ON, note_off
from agogic.midi.outline import Outline
from agogic.predictive.model import Model
from agogic.settings.declarations import Settings
from agogic.system.collector import collector_paused
from agogic.training.corpora.piece import Performance, Piece, release_before_restrike
from agogic.training.dataset.augmentation import Augmentation
from agogic.training.dataset.writing import write_part


@dataclass(frozen=True)
class Conditions:
    """The settings, and the ways in which real input differs from a corpus's."""

    settings: Settings
    offline: bool = False
    writing: Augmentation = field(default_factory=Augmentation)  # its dynamics, lengths, marks and gate
    jitter_ms: float = 0.0
    clock: bool = True


@collector_paused()
def play_piece(model: Model, piece: Piece, conditions: Conditions) -> Performance:
    """On the grid and with no pedal, as a DAW holds it: at one tempo and velocity, unless marks say more."""
    rng, how = np.random.default_rng(0), conditions.writing
    if piece.source == "sequenced":  # what the arranger entered is the score
        how = replace(how, lengths="played")
    jitter_s = rng.normal(0, conditions.jitter_ms / 1000, len(piece.pitch))
    part = write_part(piece, how, None, rng)
    onset_s = np.round(part.onset_s + jitter_s, 9)
    end_s = np.round(onset_s + release_before_restrike(onset_s, part.length_s, piece.pitch), 9)
    count, pitches = len(onset_s), piece.pitch.astype(int).tolist()
    messages = [note_off(0, key) for key in pitches]
    messages += [
        bytes((NOTE_ON, *each)) for each in zip(pitches, part.velocity.astype(int).tolist(), strict=True)
    ]
    marks = dict(enumerate(starmap(Marks, part.marks.tolist()), count)) if how.marks else {}
    times_s = np.concatenate([np.maximum(end_s, onset_s + 1e-6), onset_s])
    order = np.argsort(times_s, kind="stable")

    settings = replace(conditions.settings, model="scored", channels={})
    metre = part.grid if conditions.clock and piece.meters else None
    outline = Outline(np.sort(onset_s), end_s[np.argsort(onset_s)]) if conditions.offline else None
    performer = Performer(
        settings,
        {"scored": model},
        metre=metre,
        foresight=Foresight(outline=outline),
        offline=conditions.offline,
    )
    for number, (time_s, row) in enumerate(zip(times_s[order].tolist(), order.tolist(), strict=True)):
        performer.feed(Event(time_s, messages[row], number, marks=marks.get(row)))
    answers = Answers.gather([performer.finish()])
    sounded_s = performer.free_time(answers.times_s).tolist()

    played = np.full((3, count), np.nan)
    sustain, sounding = [(0.0, 0)], {}
    for (status, key, value), source, time_s in zip(
        answers.messages, answers.sources, sounded_s, strict=True
    ):
        if status == CONTROL_CHANGE:
            sustain.append((time_s, value))
        elif status == NOTE_ON:
            sounding[key] = row = order[source] - count
            played[0, row], played[2, row] = time_s, value
        else:
            played[1, sounding.pop(key)] = time_s
    return Performance(played[0], played[1] - played[0], played[2], np.array(sustain))

"""Plays a piece's flat score through the real engine."""

from dataclasses import dataclass, replace

import numpy as np

from agogic.basis.score import FLAT_VELOCITY
from agogic.engine.performer import Performer
from agogic.midi.answers import Answers
from agogic.midi.events import Event
from agogic.midi.messages import CONTROL_CHANGE, NOTE_ON, note_off
from agogic.predictive.model import Model
from agogic.settings.declarations import Settings
from agogic.training.corpora.piece import Performance, Piece, release_before_restrike


@dataclass(frozen=True)
class Conditions:
    """The settings, and the ways in which real input differs from a corpus's."""

    settings: Settings
    offline: bool = False
    gate: float = 1.0
    jitter_ms: float = 0.0
    clock: bool = True


def play_piece(model: Model, piece: Piece, conditions: Conditions) -> Performance:
    """On the grid, at one tempo and one velocity, with no pedal, as a DAW holds it."""
    jitter_s = np.random.default_rng(0).normal(0, conditions.jitter_ms / 1000, len(piece.pitch))
    onset_s, length_s = np.round(piece.onset_s + jitter_s, 9), piece.length_s
    if piece.source == "sequenced":  # what the arranger entered is the score
        length_s = np.maximum(piece.performances[0].length_s, 0.01)
    end_s = np.round(onset_s + release_before_restrike(onset_s, length_s, piece.pitch) * conditions.gate, 9)
    count, pitches = len(onset_s), piece.pitch.astype(int).tolist()
    messages = [note_off(0, key) for key in pitches]
    messages += [bytes((NOTE_ON, key, FLAT_VELOCITY)) for key in pitches]
    times_s = np.concatenate([np.maximum(end_s, onset_s + 1e-6), onset_s])
    order = np.argsort(times_s, kind="stable")

    settings = replace(conditions.settings, model="scored", channels={})
    metre = piece.grid if conditions.clock else None
    performer = Performer(settings, {"scored": model}, metre=metre, offline=conditions.offline)
    for number, (time_s, row) in enumerate(zip(times_s[order].tolist(), order.tolist(), strict=True)):
        performer.feed(Event(time_s, messages[row], number))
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

"""The engine alone, with the default settings: python benchmarks/engine.py"""

import gc
import io
import random
import time
import tracemalloc
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import mido
import numpy as np
from threadpoolctl import threadpool_limits

from agogic.engine.performer import Performer, warm_up
from agogic.midi.events import Event
from agogic.midi.messages import CLOCK as TICK
from agogic.midi.messages import NOTE_OFF, NOTE_ON, START
from agogic.predictive.catalog import load_models
from agogic.settings.declarations import Settings
from figures import Figure, print_figures
from files import write_piece

_SETTINGS = Settings(seed=0)
_CHORD_NOTES = 10
_CHORD_S = 0.25
_TICKS_PER_CHORD = 12
_TIMED_CHORDS, _ROUNDS = 3000, 5
_CHORD_TIMES = 2.4  # release 0.1.0: 0.29 ms, where mido took 0.12 ms


def measure() -> list[Figure]:
    warm_up(load_models(_SETTINGS))
    with threadpool_limits(1):  # as the daemon runs
        return [_chord_time(), _memory()]


def _play(chords: int) -> Iterator[float]:
    """Plays ten-note chords to a clock. Yields the time of each: taking its notes in, and deciding them."""
    performer, chance, ids = Performer(_SETTINGS, load_models(_SETTINGS)), random.Random(0), count()
    performer.feed(Event(0.0, bytes((START,)), next(ids)))
    pitches: list[int] = []
    for chord in range(chords):
        onset_s = chord * _CHORD_S
        ending, pitches = pitches, chance.sample(range(30, 100), _CHORD_NOTES)
        for pitch in ending:
            performer.feed(Event(onset_s, bytes((NOTE_OFF, pitch, 64)), next(ids)))
        strikes = [Event(onset_s, bytes((NOTE_ON, pitch, 64)), next(ids)) for pitch in pitches]
        started_s = time.perf_counter()
        for event in strikes:
            performer.feed(event)
        spent_s = time.perf_counter() - started_s
        for tick in range(_TICKS_PER_CHORD):
            performer.feed(Event(onset_s + tick * _CHORD_S / _TICKS_PER_CHORD, bytes((TICK,)), next(ids)))
            while (due_s := performer.next_decision_s) < onset_s + (tick + 1) * _CHORD_S / _TICKS_PER_CHORD:
                started_s = time.perf_counter()
                answers = performer.advance(due_s)
                elapsed_s = time.perf_counter() - started_s
                if any(answer.data.startswith(bytes((NOTE_ON,))) for answer in answers):
                    yield spent_s + elapsed_s


def _chord_time() -> Figure:
    def one_round(path: Path) -> tuple[float, ...]:
        chords_s, started_s = list(_play(_TIMED_CHORDS)), time.perf_counter()
        mido.MidiFile(path).save(file=io.BytesIO())
        return (time.perf_counter() - started_s) / _TIMED_CHORDS, *np.percentile(chords_s, [50, 99])

    with TemporaryDirectory() as name:
        write_piece(path := Path(name, "piece.mid"), _CHORD_NOTES * _TIMED_CHORDS, seed=1)
        mido_ms, median_ms, p99_ms = 1000 * np.median([one_round(path) for _ in range(_ROUNDS)], axis=0)
    return Figure(
        "Engine time for a ten-note chord, p99",
        f"{p99_ms:.2f} ms ({p99_ms / mido_ms:.1f} times); median {median_ms:.2f} ms",
        f"mido load and save of ten notes: {mido_ms:.2f} ms",
        f"{_CHORD_TIMES} times",
        bool(p99_ms <= _CHORD_TIMES * mido_ms),
    )


def _memory() -> Figure:
    def peak_kb(notes: int) -> float:
        gc.collect()
        tracemalloc.start()
        for _ in _play(notes // _CHORD_NOTES):
            pass
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak / 1000

    short_kb, long_kb = peak_kb(5_000), peak_kb(50_000)
    return Figure(
        "Engine's peak memory over 50,000 notes",
        f"{long_kb:.0f} kB ({long_kb / short_kb:.2f} times)",
        f"5,000 notes: {short_kb:.0f} kB",
        "1.1 times",
        long_kb <= 1.1 * short_kb,
    )


if __name__ == "__main__":
    print_figures(measure())

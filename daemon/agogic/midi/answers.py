"""A whole file's answers, in columns: as objects they would fill the memory and busy the collector."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from agogic.midi.events import Answer
from agogic.midi.song import Numbers
from agogic.midi.tempo_map import Seconds


@dataclass(frozen=True)
class Answers:
    """What is to be played, in playing order."""

    messages: list[bytes]
    times_s: Seconds
    sources: Numbers
    generated: NDArray[np.bool_]

    @classmethod
    def gather(
        cls, batches: Iterable[Sequence[Answer]], settled_s: Callable[[], float] = lambda: -math.inf
    ) -> "Answers":
        """Takes them by rising serial, revisions aside, and drops the empty ones.

        `settled_s` tells, after a batch, before when nothing more will change.
        """
        messages: list[bytes] = []
        known: dict[bytes, bytes] = {}  # equal messages share one object
        times_s, sources, generated = array("d"), array("i"), bytearray()
        for batch in _in_playing_order(batches, settled_s):
            played = [each for each in batch if each.data]
            data = [each.data for each in played]
            messages += map(known.setdefault, data, data)
            times_s.fromlist([each.time_s for each in played])
            sources.fromlist([each.source for each in played])
            generated.extend([each.generated for each in played])
        return cls(messages, np.asarray(times_s), np.asarray(sources), np.frombuffer(generated, bool))


def _in_playing_order(
    batches: Iterable[Sequence[Answer]], settled_s: Callable[[], float]
) -> Iterator[list[Answer]]:
    time_of = attrgetter("time_s")
    waiting: dict[int, Answer] = {}  # by rising serial, so that a revision replaces itself
    for batch in batches:
        waiting |= {each.serial: each for each in batch}
        ordered = sorted(waiting.values(), key=time_of)
        settled = bisect_left(ordered, settled_s(), key=time_of)
        yield ordered[:settled]
        waiting = {each.serial: each for each in sorted(ordered[settled:], key=attrgetter("serial"))}
    yield sorted(waiting.values(), key=time_of)

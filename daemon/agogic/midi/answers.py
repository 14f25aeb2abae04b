"""A whole file's answers, in columns: as objects they would keep the garbage collector busy."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from agogic.midi.events import Answer
from agogic.midi.revisions import RevisionQueue
from agogic.midi.tempo_map import Seconds, Ticks

_ROW = np.dtype([("time_s", float), ("source", np.int64), ("generated", bool)])


@dataclass(frozen=True)
class Answers:
    """What is to be played, in playing order."""

    messages: list[bytes]
    times_s: Seconds
    sources: Ticks
    generated: NDArray[np.bool_]

    @classmethod
    def gather(
        cls, batches: Iterable[Sequence[Answer]], settled_s: Callable[[], float] = lambda: -math.inf
    ) -> "Answers":
        """Drops the empty ones. `settled_s` tells, after a batch, before when nothing more will change."""
        messages, tables = [], []
        for batch in _in_playing_order(batches, settled_s):
            played = [each for each in batch if each.data]
            messages.append(tuple([each.data for each in played]))
            tables.append(np.array([(each.time_s, each.source, each.generated) for each in played], _ROW))
        rows = np.concatenate(tables)
        return cls(list(chain.from_iterable(messages)), rows["time_s"], rows["source"], rows["generated"])


def _in_playing_order(
    batches: Iterable[Sequence[Answer]], settled_s: Callable[[], float]
) -> Iterator[list[Answer]]:
    waiting = RevisionQueue[Answer]()
    for batch in batches:
        for answer in batch:
            waiting.put(answer.serial, answer.time_s, answer.serial, answer)
        yield waiting.take_before(settled_s())
    yield waiting.take_before(math.inf)

"""What a playing engine reports, and the subscriptions through which its clients hear of it."""

import asyncio
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

_KEPT_NOTES = 512  # a subscriber that never collects must not grow without end


@dataclass(frozen=True)
class Metrics:
    """Counts run from the engine's start."""

    notes: int = 0
    shaped_notes: int = 0  # those that a model played
    fallbacks: int = 0  # events that went out plain because the engine had not answered in time
    late_events: int = 0  # events that went out after their time
    worst_lateness_ms: float = 0.0
    compute_p99_ms: float = 0.0  # of the engine's recent steps


def p99_ms(steps_s: Iterable[float]) -> float:
    ordered_s = sorted(steps_s) or [0.0]
    return 1000 * ordered_s[int(0.99 * len(ordered_s))]


class PlayedNote(NamedTuple):
    channel: int  # 1-16
    pitch: int
    velocity_in: int
    velocity_out: int
    shift_ms: float  # from the constant delay; negative is early


class Subscription:
    """One client's own news. The engine never waits for it."""

    def __init__(self) -> None:
        self.settings_changed = asyncio.Event()  # the client clears it before it reads the settings
        self.notes: deque[PlayedNote] = deque(maxlen=_KEPT_NOTES)

    def take_notes(self) -> list[PlayedNote]:
        notes = list(self.notes)
        self.notes.clear()
        return notes

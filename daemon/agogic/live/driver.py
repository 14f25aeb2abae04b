"""Runs the engine on the port process's ticks, and keeps it going whatever it raises. No I/O but the log."""

import logging
import math
from collections import deque
from collections.abc import Iterable, Mapping
from time import perf_counter

from agogic.engine.performer import Performer
from agogic.live.reports import PlayedNote
from agogic.midi.events import CLOCK_PORT, Answer, Event
from agogic.midi.messages import CHANNEL_OF, is_note_on, key_of
from agogic.ports.wire import Input, Replies, Reply, Tick
from agogic.predictive.model import Model
from agogic.settings.declarations import Settings

_log = logging.getLogger(__name__)

_RECENT_STEPS = 1000


class Driver:
    def __init__(self, settings: Settings, models: Mapping[str, Model], period_s: float) -> None:
        self.models = models
        self.period_s = period_s
        self.struck_keys: set[int] = set()  # all that may be down, should the port process die
        self.steps_s: deque[float] = deque(maxlen=_RECENT_STEPS)
        self.played: list[PlayedNote] = []  # in the latest step
        self.now_s = 0.0
        self._performer = Performer(settings, models, least_margin_s=period_s)
        self._earlier_notes = self._earlier_shaped_notes = 0
        self._strikes: dict[int, Event] = {}  # note-ons that await their answer
        self._floor_s = -math.inf
        self._failures: set[tuple[type, int]] = set()

    @property
    def settings(self) -> Settings:
        return self._performer.settings

    @property
    def notes(self) -> int:
        return self._earlier_notes + self._performer.notes

    @property
    def shaped_notes(self) -> int:
        return self._earlier_shaped_notes + self._performer.shaped_notes

    def start_anew(self, period_s: float) -> None:
        """For a new port process, which has a time line of its own."""
        self._replace_performer(period_s)
        self.now_s, self._floor_s = 0.0, -math.inf

    def configure(self, settings: Settings, models: Mapping[str, Model]) -> Replies:
        self._performer.configure(settings, models)
        self.models = models
        return self.step([])

    def step(self, ticks: list[Tick]) -> Replies:
        """Takes all the ticks that have come in one go, which is how an engine that is behind catches up."""
        started_s = perf_counter()
        self.played = []
        if ticks:
            self.now_s = ticks[-1].complete_s
        forgot = False
        try:
            for tick in ticks:
                if tick.period_s != self.period_s:
                    self._replace_performer(tick.period_s)
                    self._floor_s, forgot = tick.complete_s, True
                elif tick.reset:
                    self._reset()
                self._feed(tick.inputs)
            answers = self._performer.advance(self.now_s)
            replies = self._replies(answers)
        except Exception as error:
            self._recover(error)
            return Replies([], math.inf, len(ticks), forgot=True)
        for notice in self._performer.take_notices():
            _log.warning("%s", notice)
        for player in self._performer.take_players():
            _log.info("%s", player)
        if replies:
            self.steps_s.append(perf_counter() - started_s)
        return Replies(replies, float(self._performer.next_decision_s), len(ticks), forgot)

    def _feed(self, inputs: Iterable[Input]) -> None:
        for fields in inputs:
            event = Event(*fields)
            if is_note_on(event.data) and event.port != CLOCK_PORT:
                self._strikes[event.id] = event
                self.struck_keys.add(key_of(event.data))
            self._performer.feed(event)

    def _replies(self, answers: list[Answer]) -> list[Reply]:
        replies = []
        for answer in answers:
            data, time_s = answer.data, float(answer.time_s)
            if not math.isfinite(time_s) and data:
                raise ValueError(f"the engine gave {data.hex(' ')} the time {time_s}")
            replies.append((max(time_s, self._floor_s), data, answer.serial, answer.source, answer.generated))
            strike = None if answer.generated else self._strikes.pop(answer.source, None)
            if strike and is_note_on(data):
                shift_ms = 1000 * (time_s - strike.time_s)
                self.played.append(
                    PlayedNote(CHANNEL_OF[data[0]] + 1, data[1], strike.data[2], data[2], shift_ms)
                )
        return replies

    def _recover(self, error: Exception) -> None:
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        failure = type(error), trace.tb_lineno if trace else 0
        if failure in self._failures:  # perhaps in what a reset keeps, such as the clock's position
            self._replace_performer(self.period_s)
        else:
            self._failures.add(failure)
            _log.error(
                "the engine failed and was reset; its notes play plain. Please report:", exc_info=error
            )
            self._reset()
        # What it forgot plays plain at its time, and no later note may be moved ahead of that.
        self._floor_s = self.now_s

    def _reset(self) -> None:
        self._performer.reset()
        self._strikes.clear()

    def _replace_performer(self, period_s: float) -> None:
        self._earlier_notes, self._earlier_shaped_notes = self.notes, self.shaped_notes
        self._performer = Performer(self.settings, self.models, least_margin_s=period_s)
        self._strikes.clear()
        self.period_s = period_s

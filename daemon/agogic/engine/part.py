"""One instrument's player: it gathers chords and, once their look-ahead has passed, decides them."""

from collections import deque
from collections.abc import Callable

import numpy as np

from agogic.basis.score import NO_PLACE, Score
from agogic.engine.budget import Budget
from agogic.engine.channel import Channel
from agogic.engine.expression import Expression
from agogic.engine.note import Chord, InputNote
from agogic.engine.phrases import Jumps, Phrases
from agogic.engine.routing import Route
from agogic.midi.metre import MetreSource
from agogic.midi.outline import Outline
from agogic.predictive.model import Model
from agogic.predictive.sampler import Sampler

LARGEST_CHORD = 48  # further notes only ride the warp, which bounds the cost of a chord
_LARGEST_BATCH = 192  # chords: more would push the layers' outputs out of the processor's cache


class Part:
    """Chords that are due together are decided in one batch, with the result of deciding them singly."""

    def __init__(self, master: Channel, notice: Callable[[str], None]) -> None:
        self.waiting: deque[Chord] = deque()
        self._jumps = Jumps()
        self.score = Score()
        self.shaped_notes = 0
        self._stream = (master.port, master.number)
        self._notice = notice
        self._phrases, self._expression = Phrases(), Expression()
        self._route: Route | None = None  # the current phrase window's
        self._sampler: Sampler | None = None
        self._failed: Model | None = None  # the last model that was reported

    def add(self, note: InputNote) -> None:
        route = note.route
        if self.waiting and self.waiting[-1].onset_s == note.chord_s:
            chord = self.waiting[-1]
            if len(chord.notes) == LARGEST_CHORD:
                return
        else:
            chord = Chord(note.chord_s, route, route.may_pedal())
            self.waiting.append(chord)
        chord.notes.append(note)
        pitch = note.on.data[1]
        pitch = route.instrument.drum_map.get(pitch, pitch) if route.drums else pitch
        note.number = self.score.add(note.chord_s, pitch, note.velocity, note.on.marks)
        note.chord, note.decided = chord, False

    def jump(self, time_s: float, seen_s: float) -> None:
        self._jumps.add(time_s, seen_s, idle=not self.waiting)

    def decide(
        self, now_s: float, seen_s: float, budget: Budget, metre: MetreSource, outline: Outline | None
    ) -> list[Chord]:
        """Decides and returns the chords that are due at `now_s`. Input has been seen up to `seen_s`."""
        waiting, look_ahead_s = self.waiting, budget.look_ahead_s
        due: list[Chord] = []
        contexts: list[tuple[float, ...]] = []
        windows: list[int] = []
        window = 0
        while waiting and waiting[0].onset_s + look_ahead_s <= now_s:
            chord = waiting.popleft()
            jumped, horizon_s = False, min(chord.onset_s + look_ahead_s, seen_s)
            place = metre.place(chord.onset_s, horizon_s) or NO_PLACE
            if self._jumps.pending:
                jumped, horizon_s = self._jumps.reach(chord.onset_s, horizon_s)
            if jumped:
                self._phrases = Phrases()
            route = self._route
            # Drum hits must not wait for the end of a piano's phrase, nor piano notes for a kit's.
            at_once = route is None or route.epoch != chord.route.epoch or route.drums != chord.route.drums
            opens = self._phrases.opens(chord, place, at_once)
            adopts = opens and (jumped or chord.route is not route)
            if contexts and (adopts or len(contexts) == _LARGEST_BATCH):
                self._perform(due[-len(contexts) :], contexts, windows)
                contexts, windows, window = [], [], 0
            if adopts:
                self._adopt(chord.route, budget, jumped)
            window += opens
            due.append(chord)
            contexts.append((horizon_s, *place, *(outline.ahead(chord.onset_s) if outline else ())))
            windows.append(window)
        if contexts:
            self._perform(due[-len(contexts) :], contexts, windows)
        return due

    def _adopt(self, route: Route, budget: Budget, jumped: bool) -> None:
        assert route.model is not None
        settings, sampler = route.settings, self._sampler
        gaussian = _is_gaussian(route)
        if jumped:
            self.score.restart()
            self._expression = Expression()
        if jumped or sampler is None or sampler.model is not route.model or sampler.gaussian != gaussian:
            self._sampler = None
        elif self._route and self._route.settings.seed != settings.seed:
            sampler.reseed(self._seed(route))
        self._expression.configure(route.model, settings, route.instrument, budget)
        self._route = route

    def _seed(self, route: Route) -> np.random.SeedSequence:
        return np.random.SeedSequence(route.settings.seed, spawn_key=self._stream)

    def _perform(self, chords: list[Chord], contexts: list[tuple[float, ...]], windows: list[int]) -> None:
        route = self._route
        assert route is not None
        assert route.model is not None
        notes = [note for chord in chords for note in chord.notes]
        gaps_s, may_pedal = np.array(
            [[chord.gap_s for chord in chords], [chord.may_pedal for chord in chords]]
        )
        features, bounds = self.score.describe(route.model.basis, contexts)
        try:
            if self._sampler is None:
                self._sampler = Sampler(route.model, _is_gaussian(route), self._seed(route))
            self._sampler.set_timing_spread(route.settings.timing_spread_ms / 1000)
            mean_only = route.settings.temperature == 0
            mean, deviation = self._sampler.sample(
                features, bounds, gaps_s, np.array(windows), mean_only=mean_only
            )
            written = np.array([note.velocity for note in notes], float)
            by_note, by_chord = self._expression.apply(mean, deviation, bounds, gaps_s, written, may_pedal)
        except Exception as error:  # whatever the model does, the notes must still sound
            if route.model is not self._failed:
                self._notice(
                    f"the model on channel {self._stream[1] + 1} failed ({error}); its notes play as written"
                )
            self._sampler, self._failed = None, route.model  # its state may be spoilt
            return
        self.shaped_notes += len(notes)
        for note, (velocity, offset_s, ratio) in zip(notes, by_note.tolist(), strict=True):
            note.velocity, note.offset_s, note.length_ratio = int(velocity), offset_s, ratio
        leads_s = np.minimum.reduceat(by_note[:, 1], bounds[:-1]).tolist()
        for chord, lead_s, row in zip(chords, leads_s, by_chord.tolist(), strict=True):
            chord.lead_s = lead_s
            chord.added_s, chord.pedal_depth, chord.clears_pedal = row


def _is_gaussian(route: Route) -> bool:
    return route.settings.predictive == "gaussian"

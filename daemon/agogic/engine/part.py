"""One player: it gathers chords and, once their look-ahead has passed, decides them."""

import math
from collections import deque
from collections.abc import Callable, Iterable

import numpy as np

from agogic.basis.family import CHORD_WINDOW_S, Table
from agogic.basis.score import NO_PLACE, Score, table_of
from agogic.engine import columns as column
from agogic.engine.budget import Budget
from agogic.engine.channel import Channel
from agogic.engine.dynamics import VOICE_REACH
from agogic.engine.expression import Expression
from agogic.engine.foresight import Foresight
from agogic.engine.melody import Melody
from agogic.engine.note import Chord, InputNote
from agogic.engine.phrases import Jumps, Phrases
from agogic.engine.routing import Route
from agogic.engine.written_pedal import WrittenPedal
from agogic.midi.metre import MetreSource
from agogic.predictive.model import Model
from agogic.predictive.sampler import QUARTER_S, Sampler

LARGEST_CHORD = 48  # further notes only ride the warp, which bounds the cost of a chord
_LARGEST_BATCH = 192  # chords: more would push the layers' outputs out of the processor's cache
# How close notes must be to move as one gesture, and for how long: a drum roll is slower, and may go on.
_STRUM, _ROLL = (0.0377, 0.311), (0.0647, math.inf)
_CABLE_S = 0.0017  # closer than this, they are a chord that came down a cable
_SEARCHED_CHORDS = 4


class _Batch:
    """Chords that are decided together, with a row of each kind for each, laid end to end."""

    def __init__(self) -> None:
        self.chords: list[Chord] = []
        self.contexts: list[float] = []  # for the basis functions
        self.rows: list[float] = []  # as in `columns.py`
        self.windows: list[int] = []  # how many phrase windows have opened so far


class Part:
    """Chords that are due together are decided in one batch, with the result of deciding them singly."""

    def __init__(self, player: Channel, foresight: Foresight, notice: Callable[[str], None]) -> None:
        self.waiting: deque[Chord] = deque()
        self.score, self.pedal = Score(), WrittenPedal()
        self.shaped_notes = 0
        self._jumps = Jumps()
        self._stream = (player.port, player.number)
        self._foresight, self._notice = foresight, notice
        self._phrases, self._expression, self._melody = Phrases(), Expression(), Melody()
        self._route: Route | None = None  # the current phrase window's
        self._sampler: Sampler | None = None
        self._failed: Model | None = None  # the last model that was reported
        self._last: InputNote | None = None
        self._passage_s = 0.0  # when the passage began

    def add(self, note: InputNote) -> Chord | None:
        """Gives the note's chord if that is new."""
        route, on, opened = note.route, note.on, None
        if self.waiting and self.waiting[-1].onset_s == note.chord_s:
            chord = self.waiting[-1]
            if len(chord.notes) == LARGEST_CHORD:
                return None
        else:
            opened = chord = Chord(note.chord_s, route)
            self.waiting.append(chord)
        chord.notes.append(note)
        if on.data[1] > chord.top:
            chord.top = on.data[1]
        last, self._last = self._last, note
        reach_s, longest_s = _ROLL if route.drums else _STRUM
        if last is not None and (gap_s := on.time_s - last.on.time_s) < reach_s:
            first = last.follows or (last if gap_s > _CABLE_S else None)
            if first is not None and on.time_s - first.on.time_s < longest_s:
                note.follows = first
        pitch = route.instrument.drum_map.get(on.data[1], on.data[1]) if route.drums else on.data[1]
        note.number = self.score.add(note.chord_s, pitch, note.velocity, on.marks)
        note.chord, note.awaits_strike = chord, True
        return opened

    def jump(self, time_s: float, seen_s: float) -> None:
        self._jumps.add(time_s, seen_s, idle=not self.waiting)

    def decide(self, now_s: float, seen_s: float, budget: Budget, metre: MetreSource) -> None:
        """Decides the chords that are due at `now_s`. Input has been seen up to `seen_s`."""
        waiting, look_ahead_s, outline = self.waiting, budget.look_ahead_s, self._foresight.outline
        batch, window = _Batch(), 0
        while waiting and waiting[0].onset_s + look_ahead_s <= now_s:
            chord = waiting.popleft()
            onset_s, new, old = chord.onset_s, chord.route, self._route
            jumped, horizon_s = False, onset_s + look_ahead_s
            if seen_s < horizon_s:
                horizon_s = seen_s
            place = metre.place(onset_s, horizon_s) or NO_PLACE
            if self._jumps.pending:
                jumped, horizon_s = self._jumps.reach(onset_s, horizon_s)
            if jumped or old is None:
                self._phrases, self._passage_s = Phrases(), onset_s
            # A new instrument must not wait for the end of the old one's phrase.
            at_once = old is None or old.epoch != new.epoch or old.family is not new.family
            opens = self._phrases.opens(chord, place, at_once)
            adopts = opens and (jumped or at_once or _differ(old, new))
            if batch.chords and (adopts or len(batch.chords) == _LARGEST_BATCH):
                self._perform(batch)
                batch, window = _Batch(), 0
            if adopts:
                self._adopt(new, budget, jumped)
            window += opens
            ahead = outline.ahead(onset_s) if outline else (math.nan, math.nan)
            next_s = top_next_s = horizon_s
            if waiting and waiting[0].onset_s < horizon_s:
                next_s, top_next_s = waiting[0].onset_s, _top_voice_goes_on(chord, waiting, horizon_s)
            place_s = place.quarters * QUARTER_S if place.bar_quarters else onset_s - self._passage_s
            foot = self.pedal.at(onset_s, horizon_s)
            foot = foot if new.may_pedal else column.NO_PEDAL
            batch.chords.append(chord)
            batch.contexts += (horizon_s, *place, *ahead)
            batch.rows += (onset_s, chord.gap_s, next_s, top_next_s, place_s, ahead[0], foot)
            batch.windows.append(window)
        if batch.chords:
            self._perform(batch)

    def _adopt(self, route: Route, budget: Budget, jumped: bool) -> None:
        old, sampler = self._route, self._sampler
        if jumped:
            self.score.restart()
        if jumped or (old and old.family is not route.family):
            self._expression, self._melody = Expression(), Melody()
        self._expression.configure(route, budget)
        if (
            jumped
            or not sampler
            or sampler.model is not route.model
            or sampler.gaussian != _is_gaussian(route)
        ):
            self._sampler = None
        else:
            self._expression.tune(sampler)
            if old and old.settings.seed != route.settings.seed:
                sampler.reseed(self._seed(route.settings.seed))
        self._route = route

    def _seed(self, seed: int | None) -> np.random.SeedSequence:
        return np.random.SeedSequence(seed, spawn_key=self._stream)

    def _new_sampler(self, route: Route, model: Model) -> Sampler:
        seed = self._seed(route.settings.seed)
        sampler = Sampler(model, _is_gaussian(route), seed)
        if spans := self._foresight.retakes:
            sampler.reseed(seed, [(a * QUARTER_S, b * QUARTER_S, self._seed(other)) for a, b, other in spans])
        self._expression.tune(sampler)
        return sampler

    def _direct(self, chords: list[Chord], horizons_s: list[float], route: Route) -> Table:
        """Each hand of a player may have directions of its own."""
        rows = []
        for chord, horizon_s in zip(chords, horizons_s, strict=True):
            for note, lift in zip(chord.notes, self._melody.lifts(chord, horizon_s), strict=True):
                own = route.settings.channel(note.route.master.number + 1)
                rows.append(
                    (own.level, 0.0, 0.0) if route.drums else (own.level, own.legato, own.melody * lift)
                )
        return np.array(rows, float)

    def _perform(self, batch: _Batch) -> None:
        route = self._route
        assert route is not None
        assert route.model is not None
        notes = [note for chord in batch.chords for note in chord.notes]
        contexts = table_of(batch.contexts, len(batch.contexts) // len(batch.chords))
        features, bounds = self.score.describe(route.model.basis, contexts)
        written, chords = self.score.latest(len(notes)), table_of(batch.rows, column.FOOT + 1)
        directions = (
            self._direct(batch.chords, contexts[:, 0].tolist(), route)
            if self._expression.is_directed
            else np.zeros((len(notes), column.LIFT + 1))
        )
        try:
            self._sampler = self._sampler or self._new_sampler(route, route.model)
            mean, deviation = self._sampler.sample(
                features, bounds, chords[:, column.GAP], np.array(batch.windows),
                chords[:, column.PLACE], written[:, column.KEY],
                mean_only=route.settings.temperature == 0,
            )  # fmt: skip
            by_note, by_chord = self._expression.apply(mean, deviation, bounds, written, chords, directions)
        except Exception as error:  # whatever the model does, the notes must still sound
            if route.model is not self._failed:
                self._notice(
                    f"the model on channel {self._stream[1] + 1} failed ({error}); its notes play as written"
                )
            self._sampler, self._failed = None, route.model  # its state may be spoilt
            return
        self.shaped_notes += len(notes)
        for note, velocity, offset_s, ratio in zip(notes, *by_note.T.tolist(), strict=True):
            note.velocity, note.offset_s, note.length_ratio = int(velocity), offset_s, ratio
        for chord, row in zip(batch.chords, by_chord.tolist(), strict=True):
            chord.offset_s, chord.lead_s, chord.added_s, chord.pedal_depth, chord.clears_pedal = row
            chord.route = route
            if (first := chord.notes[0].follows) and first.chord:
                chord.offset_s = first.chord.offset_s


def _top_voice_goes_on(chord: Chord, later: Iterable[Chord], horizon_s: float) -> float:
    """When a note next comes that is not far below the chord's top, as far as has been seen."""
    for count, other in enumerate(later, 1):
        is_unseen = other.onset_s + CHORD_WINDOW_S > horizon_s
        if is_unseen or other.top >= chord.top - VOICE_REACH or count == _SEARCHED_CHORDS:
            return other.onset_s if other.onset_s < horizon_s else horizon_s
    return horizon_s


def _differ(old: Route | None, new: Route) -> bool:
    """The channels of one player have routes of their own, which mostly ask for the same playing."""
    return old is not new and (
        old is None or (old.settings, old.model, old.instrument) != (new.settings, new.model, new.instrument)
    )


def _is_gaussian(route: Route) -> bool:
    return route.settings.predictive == "gaussian"

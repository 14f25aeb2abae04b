"""Turns a part's sampled targets into what is played, as its settings and its family say."""

import numpy as np

from agogic.basis.family import Indices, Table
from agogic.engine import dynamics, played_input, touch, widening
from agogic.engine.budget import Budget
from agogic.engine.columns import CLEARS, GAP, LEGATO, LENGTH_RATIO, LEVEL, LIFT, PLAYED, WRITTEN
from agogic.engine.routing import Route
from agogic.predictive.model import CENTRE
from agogic.predictive.sampler import Sampler
from agogic.predictive.targets import ARTICULATION, TARGETS, TEMPO, TIMING, VELOCITY
from agogic.settings.declarations import ChannelSettings, Settings
from agogic.system.compiled import kernel

_FULL_LEAD_S = 0.03  # about how far a pianist's melody comes ahead of its chord
_LEAN = 0.3  # a louder note comes earlier: by this share of the timing spread for one standard deviation
_TRUSTED_NOTES = 5.0  # a model that reads the written level plays about it from the first note
_LEVEL_DRIFT = 0.5  # in a band, a level that wandered as far as a soloist's would remix the song
_LEVEL_REACH = 0.45  # the share of the way to either end of the range that `level` goes
_LOUD_OCTAVES = -0.3  # loud playing is more detached, and soft playing clings


class Expression:
    """It remembers the targets' running means, the last velocities, and how played the input looks."""

    def __init__(self) -> None:
        self._played_input, self._touch = np.zeros(played_input.STATE_SIZE), np.zeros(touch.STATE_SIZE)
        self._widening, self._dynamics = np.zeros(widening.STATE_SHAPE), np.zeros(dynamics.STATE_SHAPE)

    def configure(self, route: Route, budget: Budget) -> None:
        assert route.model is not None
        self._route, self._model = route, route.model
        settings, family, manifest = route.settings, route.family, route.model.manifest
        self._spread_s = family.timing * settings.timing_spread_ms / 1000
        self._lean_s = 0.0 if "timing" in manifest.targets else _LEAN * self._spread_s
        directed: tuple[Settings | ChannelSettings, ...] = (settings, *settings.channels.values())
        self.is_directed = any(each.level or each.legato or each.melody for each in directed)
        self._trust = _TRUSTED_NOTES * route.model.reads_written
        self._swell_octaves = 0.0 if route.bends_time else family.rubato
        ending = min(settings.amount * settings.tempo_amount, 1.0) * (settings.rubato == "free")
        self._articulates = budget.can_articulate
        # Where no note can come early, spreading a chord makes it late, so it is spread half as much.
        lead_room = (1 + min(budget.early_s / _FULL_LEAD_S, 1)) / 2
        # A keyboard model learns timing only from the chord's mean, so its chords stay on the warp.
        from_grid = route.drums or "timing" not in manifest.targets
        self._manner = np.array([ending, family.chord_spread_ms / 1000, lead_room, from_grid, route.drums])
        amounts = {
            "velocity": settings.velocity_amount * manifest.velocity_spread * family.velocity,
            "tempo": settings.tempo_amount,
            "timing": settings.timing_amount,
            "articulation": settings.articulation_amount
            * (budget.can_articulate and not route.keeps_lengths),
            "pedal": settings.pedal_amount * ("pedal" in manifest.targets),
        }
        self._amounts = settings.amount * np.array([amounts.get(name, 0.0) for name in TARGETS])

    def tune(self, sampler: Sampler) -> None:
        sampler.set_timing_spread(self._spread_s)
        sampler.set_level_drift(1.0 if self._route.family.free else _LEVEL_DRIFT)

    def apply(
        self, mean: Table, deviation: Table, bounds: Indices, notes: Table, chords: Table, directions: Table
    ) -> tuple[Table, Table]:
        """Takes and gives the tables of `columns.py`. It spoils those that it takes."""
        route, model = self._route, self._model
        amounts = np.empty((len(chords), len(TARGETS)))
        played_input.amounts_left(self._amounts, bounds, notes, chords, self._played_input, amounts)
        widening.widen(mean, bounds, chords[:, GAP], model.fits, model.manifest.trend_gain, self._widening)
        if route.drums:
            touch.tighten(deviation, bounds)
        if not route.family.free:
            dynamics.centre(mean[:, VELOCITY], bounds, notes, route.drums, self._trust, self._dynamics)
        values, temperature = mean, route.settings.temperature
        _temper(
            values, deviation, bounds, amounts, model.fits, temperature, self._swell_octaves, self._lean_s
        )
        changes = values[:, VELOCITY]
        if route.family.free and not model.reads_written:
            dynamics.leave_unsaid(changes, bounds, notes, chords, self._dynamics)
        if self.is_directed:
            self._direct(values, notes, directions)
        by_note, by_chord = np.empty((len(notes), LENGTH_RATIO + 1)), np.empty((len(chords), CLEARS + 1))
        free, played = route.family.free, by_note[:, PLAYED]
        dynamics.velocities(changes, bounds, notes, chords, free, route.drums, self._dynamics, played)
        touch.play(
            values, bounds, notes, chords, amounts, directions, self._manner, self._touch, by_note, by_chord
        )
        return by_note, by_chord

    def _direct(self, values: Table, notes: Table, directions: Table) -> None:
        written, level = notes[:, WRITTEN], directions[:, LEVEL]
        written += level * _LEVEL_REACH * np.where(level > 0, 127 - written, written - 1)
        values[:, VELOCITY] += directions[:, LIFT]
        values[:, ARTICULATION] += _LOUD_OCTAVES * level
        directions[:, LEGATO] *= self._articulates


@kernel
def _temper(
    values: Table, deviation: Table, bounds: Indices, amounts: Table, fits: Table,
    temperature: float, swell_octaves: float, lean_s: float,
) -> None:  # fmt: skip
    """Adds the tempered deviation, and the rules for what the model did not learn.

    It leaves the tempo about its centre, and the velocity as a change in steps.
    """
    for chord in range(len(amounts)):
        for note in range(bounds[chord], bounds[chord + 1]):
            for target in range(len(fits)):
                values[note, target] += temperature * deviation[note, target]
            values[note, TEMPO] -= fits[TEMPO, CENTRE] + swell_octaves * values[note, VELOCITY]
            values[note, TIMING] -= lean_s * values[note, VELOCITY]
            values[note, VELOCITY] *= amounts[chord, VELOCITY]

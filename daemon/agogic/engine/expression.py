"""Turns sampled targets into velocities, offsets, lengths, rubato and pedal, within what the input allows."""

import math

import numpy as np

from agogic.basis.family import Indices, Table
from agogic.engine.budget import Budget
from agogic.engine.played_input import STATE_SIZE, room_for_timing, room_for_velocity
from agogic.predictive.model import CENTRE, GAIN, Model
from agogic.predictive.targets import (
    ARTICULATION,
    LIFT,
    PEDAL,
    TARGETS,
    TEMPO,
    TEMPO_STEP_S,
    TIMING,
    VELOCITY,
)
from agogic.settings.declarations import ChannelSettings, Settings
from agogic.system.compiled import compiled

_TARGET_COUNT = len(TARGETS)
_TREND_S, _MANNER_S = 0.5, 60.0  # how long a swell lasts, and a piece's overall touch
_LEVEL_NOTES, _MANNER_NOTES = 5.0, 20.0  # how many notes it takes to half believe a running mean
_FARTHEST_LEVEL = 0.3  # in units of a player's spread of velocity
_MEZZO_FORTE = 64  # below this, a step of velocity is a larger step of loudness
_SOFTEST_SHARE = 5  # pianos hardly speak at the lowest velocities, so a note keeps a fifth of its level
_VELOCITY_KNEE = 12.0  # the steps over which a note eases into a limit
_WIDEST_OFFSET_S = 0.045  # wider, and a chord is heard as rolled
_FULL_LEAD_S = 0.03  # about how far a pianist's melody comes ahead of its chord
_SHORTEST_OCTAVES, _LONGEST_OCTAVES = -3.0, 1.5  # of a note's length: the range of the training targets
_MOST_HURRY, _MOST_DELAY = 0.4, 1.5  # shares of a gap: beyond them the rhythm is another one
_LONGEST_STRETCHED_S, _BREAK_S = 3.0, 10.0  # a longer gap is a rest, and then a break in the music
_PEDAL_SLOPE, _PEDAL_REACH = 2.4, 0.53  # a foot eases into its ends, and does reach them
_LIFT_THRESHOLD = 0.2  # a blurred harmony is worse than a needless change of pedal


class Expression:
    """One part's mapping. It remembers the targets' running means, and how played the input looks."""

    def __init__(self) -> None:
        self._state = np.zeros(STATE_SIZE)
        self._averages = np.zeros((len(TARGETS) + 1, 2))

    def configure(
        self, model: Model, settings: Settings, instrument: ChannelSettings, budget: Budget
    ) -> None:
        self._model, self._temperature = model, settings.temperature
        # Offsets are from the chord's mean only where that is what the model learned.
        self._from_grid = model.plays_drums or "timing" not in model.manifest.targets
        shapes_lengths = budget.can_articulate and not instrument.keep_overlaps
        # Where no note can come early, spreading a chord makes it late, so it is spread half as much.
        self._lead_room = (1 + min(budget.early_s / _FULL_LEAD_S, 1)) / 2
        amounts = {
            "velocity": settings.velocity_amount * model.manifest.velocity_spread,
            "tempo": settings.tempo_amount,
            "timing": settings.timing_amount,
            "articulation": settings.articulation_amount * shapes_lengths,
            "pedal": settings.pedal_amount * ("pedal" in model.manifest.targets),
        }
        self._amounts = settings.amount * np.array([amounts.get(name, 0.0) for name in TARGETS])

    def apply(
        self, mean: Table, deviation: Table, bounds: Indices, gaps_s: Table, written: Table, may_pedal: Table
    ) -> tuple[Table, Table]:
        """Rows of (velocity, offset_s, length ratio) a note, and (added_s, depth, clears) a chord."""
        fits, values = self._model.fits, self._temperature * deviation
        if not math.isfinite(mean.sum() + values.sum()):
            raise FloatingPointError("it predicted a value that is not a number")
        _widen(mean, bounds, gaps_s, fits, float(self._model.manifest.trend_gain), self._averages, values)
        amounts = _rooms(bounds, gaps_s, written, self._state) * self._amounts
        by_chord, dry = _chords(values, bounds, gaps_s, may_pedal, amounts, fits[TEMPO, CENTRE])
        by_note = _notes(values, bounds, written, amounts, dry, self._from_grid, self._lead_room)
        return by_note, by_chord


@compiled
def _widen(
    mean: Table, bounds: Indices, gaps_s: Table, fits: Table, trend: float, averages: Table, values: Table
) -> None:
    """Adds the mean, widened by its gains, to `values`. `averages` has a row a target, then the trend's."""
    for chord in range(len(gaps_s)):
        start, stop = bounds[chord], bounds[chord + 1]
        manner_kept, trend_kept = math.exp(-gaps_s[chord] / _MANNER_S), math.exp(-gaps_s[chord] / _TREND_S)
        for target in range(len(fits)):
            centre, gain, total, extra = fits[target, CENTRE], fits[target, GAIN], 0.0, 0.0
            for note in range(start, stop):
                total += mean[note, target] - centre
            doubt = _LEVEL_NOTES if target == VELOCITY else _MANNER_NOTES
            manner = _running_mean(averages[target], manner_kept, total, stop - start, doubt)
            if target == VELOCITY:
                extra = gain * trend * _running_mean(averages[-1], trend_kept, total, stop - start, 0.0)
                # A part that is all accompaniment is still to be played about its written level.
                level = gain * (1 + trend) * manner
                extra -= level - min(max(level, -_FARTHEST_LEVEL), _FARTHEST_LEVEL)
            elif target in (ARTICULATION, PEDAL):
                # A piece's overall touch and pedalling are left as predicted. Widened too, every piece
                # would be played either dry or drowned.
                extra = (1 - gain) * manner
            for note in range(start, stop):
                values[note, target] += centre + gain * (mean[note, target] - centre) + extra


@compiled
def _running_mean(sums: Table, kept: float, total: float, count: int, prior_count: float) -> float:
    sums[0], sums[1] = kept * sums[0] + total, kept * sums[1] + count
    running: float = sums[0] / (sums[1] + prior_count)
    return running


@compiled
def _rooms(bounds: Indices, gaps_s: Table, written: Table, state: Table) -> Table:
    """For each chord and target, the share of our expression that the input leaves room for."""
    rooms = np.ones((len(gaps_s), _TARGET_COUNT))
    for chord in range(len(gaps_s)):
        room = room_for_timing(gaps_s[chord], state)
        rooms[chord, TEMPO] = rooms[chord, TIMING] = rooms[chord, ARTICULATION] = room
        rooms[chord, VELOCITY] = room_for_velocity(written[bounds[chord] : bounds[chord + 1]], state)
    return rooms


@compiled
def _chords(
    values: Table, bounds: Indices, gaps_s: Table, may_pedal: Table, amounts: Table, tempo_centre: float
) -> tuple[Table, Table]:
    """Each chord's row, and how much of the pedal that the model counted on it does not get."""
    by_chord, dry = np.empty((len(gaps_s), 3)), np.empty(len(gaps_s))
    for chord in range(len(gaps_s)):
        own = values[bounds[chord] : bounds[chord + 1]]
        pedal = _clip(0.5 + _PEDAL_REACH * math.tanh(_PEDAL_SLOPE * (_mean(own, PEDAL) - 0.5)), 0.0, 1.0)
        depth = min(pedal * amounts[chord, PEDAL], 1.0) * may_pedal[chord]
        added_s = _added_time(amounts[chord, TEMPO] * (_mean(own, TEMPO) - tempo_centre), gaps_s[chord])
        by_chord[chord, 0], by_chord[chord, 1] = added_s, depth
        by_chord[chord, 2], dry[chord] = _mean(own, LIFT) > _LIFT_THRESHOLD, max(pedal - depth, 0.0)
    return by_chord, dry


@compiled
def _notes(
    values: Table, bounds: Indices, written: Table, amounts: Table, dry: Table, from_grid: bool, lead: float
) -> Table:
    by_note = np.empty((len(values), 3))
    for chord in range(len(amounts)):
        centre_s = 0.0 if from_grid else _mean(values[bounds[chord] : bounds[chord + 1]], TIMING)
        for note in range(bounds[chord], bounds[chord + 1]):
            by_note[note, 0] = _velocity(written[note], amounts[chord, VELOCITY] * values[note, VELOCITY])
            offset_s = amounts[chord, TIMING] * (values[note, TIMING] - centre_s)
            by_note[note, 1] = lead * _clip(offset_s, -_WIDEST_OFFSET_S, _WIDEST_OFFSET_S)
            octaves = amounts[chord, ARTICULATION] * values[note, ARTICULATION]
            octaves = _clip(octaves, _SHORTEST_OCTAVES, _LONGEST_OCTAVES)
            # A pianist lets go early where the pedal holds the sound. With no pedal, the finger must.
            by_note[note, 2] = 2 ** (octaves * (1 - dry[chord]) if octaves < 0 else octaves)
    return by_note


@compiled
def _added_time(octaves: float, gap_s: float) -> float:
    added_s: float = (2 ** _clip(octaves, -1.0, 1.0) - 1) * _clip(gap_s, TEMPO_STEP_S, _LONGEST_STRETCHED_S)
    return _clip(added_s, -_MOST_HURRY * gap_s, _MOST_DELAY * gap_s) if gap_s < _BREAK_S else 0.0


@compiled
def _velocity(level: float, change: float) -> float:
    """Plays around the written level: less widely when it is soft, and easing into the limits."""
    change *= math.sqrt(min(level / _MEZZO_FORTE, 1.0))
    room = 127 - level if change > 0 else level - max(level / _SOFTEST_SHARE, 1.0)
    knee, size = min(_VELOCITY_KNEE, room), abs(change)
    if size > room - knee:
        size = room - knee + knee * math.tanh((size - room + knee) / max(knee, 1e-9))
    return math.floor(level + math.copysign(size, change) + 0.5)


@compiled
def _mean(rows: Table, target: int) -> float:
    mean = 0.0
    for note in range(len(rows)):
        mean += (1 / len(rows)) * rows[note, target]
    return mean


@compiled
def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)

"""Turns sampled targets into velocities, offsets, lengths, rubato and pedal, within what the input allows."""

import math

import numpy as np

from agogic.basis.family import Indices, Table
from agogic.engine.budget import Budget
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

_WIDEST_OFFSET_S = 0.045
_LIFT_THRESHOLD = 0.2  # a blurred harmony is worse than a needless change of pedal
_VELOCITY_KNEE = 12.0
_TREND_S = 0.5
_MANNER_S = 60.0
_LEVEL_NOTES, _MANNER_NOTES = 5.0, 20.0  # how many notes it takes to half believe a running mean
_FARTHEST_LEVEL = 0.3  # in units of a player's spread of velocity
_FULL_LEAD_S = 0.03
_PLAYED_INPUT_KEEPS = 0.15  # the share of our expression that is added to input that has its own

# The state: how played the input's velocities and onsets look, notes seen, and recent velocities.
_VELOCITY_EVIDENCE, _ONSET_EVIDENCE, _SEEN, _RECENT_AT, _RECENT = 0, 1, 2, 3, 8


class Expression:
    """One part's mapping. It remembers the targets' running means, and how played the input looks."""

    def __init__(self) -> None:
        self._state = np.zeros(_RECENT_AT + _RECENT)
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
        """Rows of (velocity, offset_s, length ratio) a note, and (added_s, lead_s, depth, clears) a chord."""
        fits, values = self._model.fits, self._temperature * deviation
        if not math.isfinite(mean.sum() + values.sum()):
            raise FloatingPointError("it predicted a value that is not a number")
        _widen(mean, bounds, gaps_s, fits, float(self._model.manifest.trend_gain), self._averages, values)
        by_note, by_chord = np.empty((len(values), 3)), np.empty((len(gaps_s), 4))
        _express(
            values, bounds, gaps_s, written, may_pedal, self._amounts, fits[TEMPO, CENTRE],
            self._from_grid, self._lead_room, self._state, by_note, by_chord,
        )  # fmt: skip
        return by_note, by_chord


@compiled
def _widen(
    mean: Table,
    bounds: Indices,
    gaps_s: Table,
    fits: Table,
    trend_gain: float,
    averages: Table,
    values: Table,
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
                extra = gain * trend_gain * _running_mean(averages[-1], trend_kept, total, stop - start, 0.0)
                # A part that is all accompaniment is still to be played about its written level.
                level = gain * (1 + trend_gain) * manner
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
def _express(
    values: Table,
    bounds: Indices,
    gaps_s: Table,
    written: Table,
    may_pedal: Table,
    amounts: Table,
    tempo_centre: float,
    from_grid: bool,
    lead_room: float,
    state: Table,
    by_note: Table,
    by_chord: Table,
) -> None:
    for chord in range(len(gaps_s)):
        start, stop, gap_s = bounds[chord], bounds[chord + 1], gaps_s[chord]
        tempo = timing = pedal = lift = 0.0
        for note in range(start, stop):
            share = 1 / (stop - start)
            tempo += share * values[note, TEMPO]
            timing += share * values[note, TIMING]
            pedal += share * values[note, PEDAL]
            lift += share * values[note, LIFT]
            _weigh_velocity(written[note], state)
        # Played chords arrive spread over tens of milliseconds; written notes are hardly ever so close.
        state[_ONSET_EVIDENCE] += ((0.0093 < gap_s < 0.0377) - state[_ONSET_EVIDENCE]) / 40
        time_room = _room((state[_ONSET_EVIDENCE] - 0.08) / 0.15)
        velocity_room = _room((state[_VELOCITY_EVIDENCE] - 0.1) / 0.35)

        pedal = min(max(0.5 + 0.53 * math.tanh(2.4 * (pedal - 0.5)), 0.0), 1.0)  # eases into its ends
        depth = min(pedal * amounts[PEDAL], 1.0) * may_pedal[chord]
        # A pianist lets go early where the pedal holds the sound. With no pedal, the finger must.
        shortening = 1 - max(pedal - depth, 0.0)
        lead_s = math.inf
        for note in range(start, stop):
            change = amounts[VELOCITY] * velocity_room * values[note, VELOCITY]
            by_note[note, 0] = _velocity(written[note], change)
            offset_s = amounts[TIMING] * time_room * (values[note, TIMING] - (0.0 if from_grid else timing))
            by_note[note, 1] = lead_room * min(max(offset_s, -_WIDEST_OFFSET_S), _WIDEST_OFFSET_S)
            lead_s = min(lead_s, by_note[note, 1])
            octaves = min(max(amounts[ARTICULATION] * time_room * values[note, ARTICULATION], -3.0), 1.5)
            by_note[note, 2] = 2 ** (octaves * shortening if octaves < 0 else octaves)

        stretch = 2 ** min(max(amounts[TEMPO] * time_room * (tempo - tempo_centre), -1.0), 1.0) - 1
        added_s = stretch * min(max(gap_s, TEMPO_STEP_S), 3.0)
        by_chord[chord, 0] = min(max(added_s, -0.4 * gap_s), 1.5 * gap_s) if gap_s < 10 else 0.0
        by_chord[chord, 1], by_chord[chord, 2], by_chord[chord, 3] = lead_s, depth, lift > _LIFT_THRESHOLD


@compiled
def _weigh_velocity(velocity: float, state: Table) -> None:
    """A player's velocities jump to ever new values. Written ones repeat a few levels or move in ramps."""
    seen = int(state[_SEEN])
    is_new = seen > 0 and abs(velocity - state[_RECENT_AT + (seen - 1) % _RECENT]) >= 4
    for index in range(_RECENT):
        is_new = is_new and velocity != state[_RECENT_AT + index]
    state[_VELOCITY_EVIDENCE] += (is_new - state[_VELOCITY_EVIDENCE]) / min(12 + seen, 40)
    state[_RECENT_AT + seen % _RECENT], state[_SEEN] = velocity, seen + 1


@compiled
def _room(evidence: float) -> float:
    return 1 - (1 - _PLAYED_INPUT_KEEPS) * min(max(evidence, 0.0), 1.0)


@compiled
def _velocity(level: float, change: float) -> float:
    """Plays around the written level: less widely when it is soft, and easing into the limits."""
    change *= math.sqrt(min(level / 64, 1.0))
    # Pianos hardly speak at the lowest velocities, so a note never falls below a fifth of its level.
    room = 127 - level if change > 0 else level - max(level / 5, 1.0)
    knee = min(_VELOCITY_KNEE, room)
    size = abs(change)
    if size > room - knee:
        size = room - knee + knee * math.tanh((size - room + knee) / max(knee, 1e-9))
    return math.floor(level + math.copysign(size, change) + 0.5)

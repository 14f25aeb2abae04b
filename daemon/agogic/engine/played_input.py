"""Tells how far the input has been played already, so that its expression is not added a second time."""

from agogic.basis.family import Indices, Row, Series, Table
from agogic.engine.columns import GAP, WRITTEN
from agogic.predictive.targets import ARTICULATION, TEMPO, TIMING, VELOCITY
from agogic.system.compiled import inlined, kernel

_PLAYED_INPUT_KEEPS = 0.15  # the share of our expression that is added to input that has its own
_MEMORY, _FIRST_MEMORY = 40, 12  # in notes or chords; it starts short, to make up its mind quickly
_LEAST_JUMP = 4  # velocity steps: a written ramp moves by less
# Played chords arrive spread over tens of milliseconds; written notes are hardly ever so close.
_SPREAD_FROM_S, _SPREAD_TO_S = 0.0093, 0.0377
# The share of telltale notes that written music reaches too, and how much more makes it surely played.
_WRITTEN_JUMPS, _PLAYED_JUMPS, _WRITTEN_SPREADS, _PLAYED_SPREADS = 0.1, 0.35, 0.08, 0.15

_JUMPS, _SPREADS, _SEEN, _RECENT_AT, _RECENT = 0, 1, 2, 3, 8
STATE_SIZE = _RECENT_AT + _RECENT


@kernel
def amounts_left(amounts: Row, bounds: Indices, notes: Table, chords: Table, state: Row, left: Table) -> None:
    """For each chord, as much of each target's amount as the input leaves room for."""
    for chord in range(len(chords)):
        in_time = _room_for_timing(chords[chord, GAP], state)
        in_velocity = _room_for_velocity(notes[bounds[chord] : bounds[chord + 1], WRITTEN], state)
        for target in range(len(amounts)):
            is_time = target in (TEMPO, TIMING, ARTICULATION)
            room = in_time if is_time else in_velocity if target == VELOCITY else 1.0
            left[chord, target] = amounts[target] * room


@inlined
def _room_for_velocity(written: Series, state: Row) -> float:
    """Takes a chord. A player's velocities jump to ever new values; written ones repeat, or move in ramps."""
    for velocity in written:
        seen = int(state[_SEEN])
        is_new = seen > 0 and abs(velocity - state[_RECENT_AT + (seen - 1) % _RECENT]) >= _LEAST_JUMP
        for index in range(_RECENT):
            is_new = is_new and velocity != state[_RECENT_AT + index]
        state[_JUMPS] += (is_new - state[_JUMPS]) / min(_FIRST_MEMORY + seen, _MEMORY)
        state[_RECENT_AT + seen % _RECENT], state[_SEEN] = velocity, seen + 1
    return _room((state[_JUMPS] - _WRITTEN_JUMPS) / _PLAYED_JUMPS)


@inlined
def _room_for_timing(gap_s: float, state: Row) -> float:
    state[_SPREADS] += ((_SPREAD_FROM_S < gap_s < _SPREAD_TO_S) - state[_SPREADS]) / _MEMORY
    return _room((state[_SPREADS] - _WRITTEN_SPREADS) / _PLAYED_SPREADS)


@inlined
def _room(evidence: float) -> float:
    return 1 - (1 - _PLAYED_INPUT_KEEPS) * min(max(evidence, 0.0), 1.0)

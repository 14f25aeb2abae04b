"""Turns sampled targets into timing, lengths, rubato and pedal, within what the page and the family allow."""

import math

import numpy as np

from agogic.basis.family import Indices, Layout, Row, Table
from agogic.engine import columns as column
from agogic.engine.dynamics import VOICE_REACH
from agogic.engine.written_pedal import DOWN, FREE, RAISED
from agogic.predictive import targets as target
from agogic.system.compiled import inlined, kernel, occasional_kernel

_WIDEST_OFFSET_S = 0.045  # wider, and a chord is heard as rolled, or as off its beat
_SCATTER_KEPT = 0.3
_SHORTEST_OCTAVES, _LONGEST_OCTAVES = -3.0, 1.5  # of a note's length: the range of the training targets
_REST_S = 0.087  # after a note, this much silence was written to be heard
_STACCATO_S, _STACCATO_OCTAVES = (
    0.47,
    -0.42,
)  # so short a note before a rest keeps three quarters of its length
_DAMPED_DEPTH = 0.4  # under a staccato the pedal goes no deeper, so the dampers still touch
_STACCATO_RUN, _RUN_BREAKS_S = 3, 1.21
_FINGERS_HOLD = 0.75  # where the writer leaves the pedal up, the fingers undo this much of the shortening
# What `legato` reaches at either end. Exactly half a note would end on the grid, on either side of a chord.
_DETACHED_OCTAVES, _JOINED_OCTAVES = -1.003, 0.25
_MOST_HURRY, _MOST_DELAY = 0.4, 1.5  # shares of a gap: beyond them the rhythm is another one
_LONGEST_STRETCHED_S, _BREAK_S = 3.0, 10.0  # a longer gap is a rest, and then a break in the music
_PEDAL_SLOPE, _PEDAL_REACH = 2.4, 0.53  # a foot eases into its ends, and does reach them
_LIFT_THRESHOLD = 0.2  # a blurred harmony is worse than a needless change of pedal
# A last ritardando is a runner coming to a stop: the square of the tempo falls evenly, to this share.
_RITARDANDO_S, _LAST_TEMPO = 3.7, 0.62
# Drums that are layered to make one sound, by General MIDI key: kicks, and snares with sticks and claps.
_LAYER_OF = np.arange(128)
_LAYER_OF[35], _LAYER_OF[37:41] = 36, 38
# The state: the top voice's last key and onset, and how many of its notes in a row were staccato.
_TOP_KEY, _TOP_S, _RUN, STATE_SIZE = range(4)
# How the settings and the family have a part played. The last two are flags.
MANNER = Layout("ending chord_spread_s room_to_lead from_grid kit")


@kernel
def play(
    values: Table, bounds: Indices, notes: Table, chords: Table, amounts: Table, directions: Table,
    manner: Row, state: Row, by_note: Table, by_chord: Table,
) -> None:  # fmt: skip
    """Fills all the columns of `by_note` and `by_chord` but the velocity. `manner` is as in `MANNER`."""
    _rubato(values, bounds, chords, amounts, manner[MANNER.ending], by_chord)
    _offsets(values, bounds, notes, amounts, manner, by_note, by_chord)
    _pedal_and_lengths(values, bounds, notes, chords, amounts, directions, state, by_note, by_chord)


@inlined
def _rubato(values: Table, bounds: Indices, chords: Table, amounts: Table, ending: float, out: Table) -> None:
    """`values` are about the tempo's centre. `ending` is how much of a last ritardando to play."""
    for chord in range(len(chords)):
        gap_s, own = chords[chord, column.GAP], values[bounds[chord] : bounds[chord + 1]]
        octaves = amounts[chord, target.TEMPO] * _mean(own, target.TEMPO)
        progress = 1 - (chords[chord, column.TO_END] + gap_s / 2) / _RITARDANDO_S
        span_s = _clip(gap_s, target.TEMPO_STEP_S, _LONGEST_STRETCHED_S)
        added_s = (2 ** _clip(octaves, -1.0, 1.0) - 1) * span_s
        if ending and progress > 0:
            slowed_s = gap_s * ((1 + (_LAST_TEMPO**2 - 1) * progress) ** -0.5 - 1)
            added_s = max(added_s, ending * slowed_s)
        added_s = _clip(added_s, -_MOST_HURRY * gap_s, _MOST_DELAY * gap_s)
        out[chord, column.ADDED] = added_s if gap_s < _BREAK_S else 0.0


@occasional_kernel
def tighten(deviation: Table, bounds: Indices) -> None:
    """Keeps what a drummer's limbs do on purpose, but little of their scatter, which would flam."""
    for chord in range(len(bounds) - 1):
        own = deviation[bounds[chord] : bounds[chord + 1]]
        mean_s = _mean(own, target.TIMING)
        for note in range(len(own)):
            own[note, target.TIMING] = mean_s + _SCATTER_KEPT * (own[note, target.TIMING] - mean_s)


@inlined
def _offsets(
    values: Table,
    bounds: Indices,
    notes: Table,
    amounts: Table,
    manner: Row,
    by_note: Table,
    by_chord: Table,
) -> None:
    spread_s, room = manner[MANNER.chord_spread_s], manner[MANNER.room_to_lead]
    from_grid, kit = manner[MANNER.from_grid], manner[MANNER.kit]
    for chord in range(len(amounts)):
        start, stop, amount = bounds[chord], bounds[chord + 1], amounts[chord, target.TIMING]
        mean_s, lead_s = _mean(values[start:stop], target.TIMING), math.inf
        for note in range(start, stop):
            own_s = _layer_time(values, notes, start, stop, note) if kit else values[note, target.TIMING]
            offset_s = room * _clip(amount * (own_s - mean_s), -spread_s, spread_s)
            by_note[note, column.NOTE_OFFSET], lead_s = offset_s, min(lead_s, offset_s)
        offset_s = room * _clip(amount * mean_s, -_WIDEST_OFFSET_S, _WIDEST_OFFSET_S)
        by_chord[chord, column.CHORD_OFFSET], by_chord[chord, column.LEAD] = offset_s * from_grid, lead_s


@inlined
def _pedal_and_lengths(
    values: Table, bounds: Indices, notes: Table, chords: Table, amounts: Table, directions: Table,
    state: Row, by_note: Table, by_chord: Table,
) -> None:  # fmt: skip
    for chord in range(len(chords)):
        own, foot = values[bounds[chord] : bounds[chord + 1]], chords[chord, column.FOOT]
        wanted = _clip(
            0.5 + _PEDAL_REACH * math.tanh(_PEDAL_SLOPE * (_mean(own, target.PEDAL) - 0.5)), 0.0, 1.0
        )
        depth = min(wanted * amounts[chord, target.PEDAL], 1.0) if foot == FREE else 0.0
        start, stop = bounds[chord], bounds[chord + 1]
        top = start
        for note in range(start, stop):
            top = note if notes[note, column.KEY] > notes[top, column.KEY] else top
        is_detached = _top_voice_is_detached(notes[top], chords[chord], state)
        if is_detached:
            depth = min(depth, _DAMPED_DEPTH)
        by_chord[chord, column.DEPTH] = depth * (1 + min(directions[top, column.LEGATO], 0.0))
        by_chord[chord, column.CLEARS] = _mean(own, target.LIFT) > _LIFT_THRESHOLD
        # A pianist lets go early where the pedal holds the sound. With no pedal, the finger must.
        held = 0.0 if foot == DOWN else max(wanted - depth, _FINGERS_HOLD * (foot == RAISED))
        for note in range(bounds[chord], bounds[chord + 1]):
            octaves = amounts[chord, target.ARTICULATION] * values[note, target.ARTICULATION]
            octaves = _clip(octaves, _SHORTEST_OCTAVES, _LONGEST_OCTAVES)
            octaves = max(octaves, octaves * (1 - held))
            if (is_detached and note == top) or _is_staccato(notes[note], chords[chord], column.NEXT):
                octaves = _clip(octaves, _STACCATO_OCTAVES, 0.0)
            by_note[note, column.LENGTH_RATIO] = 2 ** _directed(octaves, directions[note, column.LEGATO])


@inlined
def _top_voice_is_detached(top: Row, chord: Row, state: Row) -> bool:
    """Over other voices, one short note only ends a phrase. A run of them is staccato."""
    is_staccato = _is_staccato(top, chord, column.TOP_NEXT)
    if chord[column.ONSET] - state[_TOP_S] > _RUN_BREAKS_S:
        state[_RUN] = 0
    if is_staccato or top[column.KEY] >= state[_TOP_KEY] - VOICE_REACH or not state[_RUN]:
        state[_RUN] = state[_RUN] + 1 if is_staccato else 0
        state[_TOP_KEY], state[_TOP_S] = top[column.KEY], chord[column.ONSET]
    return is_staccato and state[_RUN] >= _STACCATO_RUN


@inlined
def _is_staccato(note: Row, chord: Row, next_column: int) -> bool:
    limit_s: float = min(chord[column.ONSET] + _STACCATO_S, chord[next_column] - _REST_S)
    return bool(note[column.END] < limit_s)


@inlined
def _layer_time(values: Table, notes: Table, start: int, stop: int, note: int) -> float:
    total = count = 0.0
    for other in range(start, stop):
        if _LAYER_OF[int(notes[other, column.KEY])] == _LAYER_OF[int(notes[note, column.KEY])]:
            total, count = total + values[other, target.TIMING], count + 1
    return total / count


@inlined
def _directed(octaves: float, legato: float) -> float:
    if legato < 0:
        return octaves - legato * (min(octaves, 0.0) + _DETACHED_OCTAVES - octaves)
    return octaves + legato * (max(octaves, _JOINED_OCTAVES) - octaves)


@inlined
def _mean(rows: Table, which: int) -> float:
    total = 0.0
    for note in range(len(rows)):
        total += rows[note, which]
    return total / len(rows)


@inlined
def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)

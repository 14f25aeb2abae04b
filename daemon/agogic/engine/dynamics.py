"""Adds a model's changes to the written velocities, without undoing or doubling what was written."""

import math

from agogic.basis.family import Indices, Series, Table
from agogic.engine.columns import GAP, KEY, ONSET, WRITTEN
from agogic.system.compiled import inlined, kernel, occasional_kernel

_MEZZO_FORTE = 64  # below this, a step of velocity is a larger step of loudness
_KNEE = 12.0  # the steps over which a note eases into a limit
_FLOOR = 0.2  # a note keeps this share of its level, below which a piano hardly speaks
# Off the piano a soft note is a ghost note already: it keeps more, and nothing is made softer than one.
_GHOST_FLOOR, _GHOST = 0.72, 33.0
_HEADROOM = 0.8  # off the piano, the share of the way to 127 that is used, so that an accent fits above
_LEVEL_NOTES = 128  # how many notes a part's, or a drum's, level is taken over
# Of a written step between neighbours, at least this much is played, and at most this much.
_LEAST_STEP, _MOST_STEP = 0.6, 1.7
_STEP_SLACK = 2.0  # a ramp's small steps may be off by this much
_FREE_STEP = 10  # on the piano a smaller step is left to the model, which voices by more than that
_NEIGHBOUR_S = 1.21
VOICE_REACH = 7  # semitones: within one hand, a note that is further off belongs to another voice
_LINE_REACH = 24
_PASSAGE_S = 1.5  # a note stands out from the written velocities of about this long
_ALREADY_SAID = 0.7  # the share of that by which a change in the same direction is cut

# The state has a row for each key, and one for the part as a whole.
_PART = 128
_MEAN, _COUNT, _STRUCK_S, _LAST_WRITTEN, _LAST_PLAYED = range(5)
STATE_SHAPE = (_PART + 1, 5)


@occasional_kernel
def centre(means: Series, bounds: Indices, notes: Table, by_key: bool, trust: float, state: Table) -> None:
    """Takes their running mean out of `means`, so that each level stays the written one.

    trust: for how many notes the model's own centring counts.
    """
    for chord in range(len(bounds) - 1):
        for note in range(bounds[chord], bounds[chord + 1]):
            level = state[int(notes[note, KEY]) if by_key else _PART]
            level[_COUNT] = min(level[_COUNT] + 1, _LEVEL_NOTES)
            level[_MEAN] += (means[note] - level[_MEAN]) / (level[_COUNT] + trust)
        for note in range(bounds[chord], bounds[chord + 1]):
            means[note] -= state[int(notes[note, KEY]) if by_key else _PART, _MEAN]


@occasional_kernel
def leave_unsaid(changes: Series, bounds: Indices, notes: Table, chords: Table, state: Table) -> None:
    """For a model that does not read the page: a melody written louder than its bass is not raised again."""
    passage = state[_PART]
    for chord in range(len(chords)):
        own = notes[bounds[chord] : bounds[chord + 1]]
        passage[_COUNT] *= math.exp(-chords[chord, GAP] / _PASSAGE_S)
        for note in range(len(own)):
            passage[_COUNT] += 1
            passage[_MEAN] += (own[note, WRITTEN] - passage[_MEAN]) / passage[_COUNT]
        for note in range(bounds[chord], bounds[chord + 1]):
            said = _ALREADY_SAID * (notes[note, WRITTEN] - passage[_MEAN])
            changes[note] -= min(max(said, min(changes[note], 0.0)), max(changes[note], 0.0))


@kernel
def velocities(
    changes: Series, bounds: Indices, notes: Table, chords: Table, free: bool, kit: bool, state: Table,
    played: Series,
) -> None:  # fmt: skip
    reach = 0 if kit else VOICE_REACH if free else _LINE_REACH
    for chord in range(len(chords)):
        now_s = chords[chord, ONSET]
        for note in range(bounds[chord], bounds[chord + 1]):
            written, key = notes[note, WRITTEN], int(notes[note, KEY])
            low, high = _keeping_steps(written, key, now_s, reach, free, state)
            velocity = (
                min(max(_around(written, changes[note], free), low), high)
                if low <= high
                else (low + high) / 2
            )
            played[note] = math.floor(min(max(velocity, _floor(written, free)), 127.0) + 0.5)
        for note in range(bounds[chord], bounds[chord + 1]):
            own = state[int(notes[note, KEY])]
            own[_STRUCK_S], own[_LAST_WRITTEN], own[_LAST_PLAYED] = now_s, notes[note, WRITTEN], played[note]


@inlined
def _around(level: float, change: float, free: bool) -> float:
    """Plays around the written level: less widely when it is soft, and easing into the limits."""
    change *= math.sqrt(min(level / _MEZZO_FORTE, 1.0))
    headroom = (127 - level) * (1.0 if free else _HEADROOM)
    room = headroom if change > 0 else level - _floor(level, free)
    knee, size = min(_KNEE, room), abs(change)
    if size > room - knee:
        size = room - knee + knee * math.tanh((size - room + knee) / max(knee, 1e-9))
    return level + math.copysign(size, change)


@inlined
def _floor(level: float, free: bool) -> float:
    return max(level * _FLOOR, 1.0 if free else min(level * _GHOST_FLOOR, _GHOST), 1.0)


@inlined
def _keeping_steps(
    written: float, key: int, now_s: float, reach: int, free: bool, state: Table
) -> tuple[float, float]:
    """The velocities that keep the written step from each of the note's latest neighbours."""
    keys = state[max(key - reach, 0) : min(key + reach + 1, _PART)]
    latest_s, low, high = now_s - _NEIGHBOUR_S, -math.inf, math.inf
    for other in range(len(keys)):
        if keys[other, _LAST_WRITTEN]:
            latest_s = max(latest_s, keys[other, _STRUCK_S])
    for other in range(len(keys)):
        step = written - keys[other, _LAST_WRITTEN]
        if (
            keys[other, _LAST_WRITTEN]
            and keys[other, _STRUCK_S] == latest_s
            and abs(step) >= (_FREE_STEP if free else 0.5)
        ):
            least, most = (
                min(_LEAST_STEP * abs(step), abs(step) - _STEP_SLACK),
                _MOST_STEP * abs(step) + _STEP_SLACK,
            )
            low = max(low, keys[other, _LAST_PLAYED] + (least if step > 0 else -most))
            high = min(high, keys[other, _LAST_PLAYED] + (most if step > 0 else -least))
    return low, high

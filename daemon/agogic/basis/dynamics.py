"""The dynamics that are written in a part's velocities: its steps, ramps, accents and balance.

Each function compares velocities with each other, so all are zero for a flat part at any level.
"""

import math

from agogic.basis.family import Family, FeatureRow, Features, Indices, Layout, Row, Table, each
from agogic.basis.notes import AHEAD_CHORDS, HORIZON, ONSET, PITCH, VELOCITY, chord_is_seen
from agogic.system.compiled import inlined, kernel

_BEHIND_S = (0.5, 2.0, 8.0, 40.0)  # from an accent to a section
_AHEAD_S = (0.5, 2.0)
_SPANS = len(_BEHIND_S)
_SPAN = Layout("above spread by_register roughness")
_COLUMN = Layout(
    {"spans": _SPAN.repeated(each("behind{:g}s", _BEHIND_S))},
    {"coming": each("coming{:g}s", _AHEAD_S)},
    "step_in step_out chord_spread above_chord",
    "above_key key_spread key_step_in key_step_out",  # on a kit, a key is a drum
)
_SUM = Layout("notes velocities squares pitches products steps")
_KEY = Layout("time notes velocities squares")
_STATE = Layout({"sums": _SPANS * _SUM.width, "keys": 128 * _KEY.width})
_KEY_MEMORY_S = 12.0  # a drum's level shows in a few bars
_KEY_CHORDS = 16  # how far a key's last and next strokes are sought: a bar of sixteenths
_NOTICED_STEPS = 8.0  # half of the step from one dynamic mark to the next
_FARTHEST_SEMITONES = 12.0


@inlined
def _contrast(steps: float) -> float:
    """Even for small differences of velocity and logarithmic for large ones, so within about 3 of zero."""
    return math.asinh(steps / _NOTICED_STEPS)


@inlined
def _spread(count: float, total: float, squares: float) -> float:
    return _contrast(math.sqrt(max(squares / count - (total / count) ** 2, 0.0)))


@inlined
def _level(notes: Table, bounds: Indices, chord: int) -> float:
    total = 0.0
    for row in range(bounds[chord], bounds[chord + 1]):
        total += notes[row, VELOCITY]
    mean: float = total / (bounds[chord + 1] - bounds[chord])
    return mean


@kernel
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Row, out: Features) -> None:
    for chord in range(first, last):
        start, stop = bounds[chord], bounds[chord + 1]
        now, level = notes[start, ONSET], _level(notes, bounds, chord)
        step = level - _level(notes, bounds, chord - 1) if chord else 0.0
        shared = out[start - bounds[first]]
        shared[_COLUMN.step_in] = _contrast(step)
        _remember(notes, start, stop, now - notes[start - 1, ONSET] if chord else 0.0, abs(step), state)
        _describe_coming(notes, bounds, chord, level, shared)
        squares = 0.0
        for row in range(start, stop):
            squares += (notes[row, VELOCITY] - level) ** 2
        shared[_COLUMN.chord_spread] = _spread(stop - start, 0.0, squares)
        for span in range(_SPANS):
            sums, at = state[_STATE.sums + span * _SUM.width :], _COLUMN.spans + span * _SPAN.width
            count, total = sums[_SUM.notes], sums[_SUM.velocities]
            together = (sums[_SUM.products] - total * sums[_SUM.pitches] / count) / count
            shared[at + _SPAN.spread] = _spread(count, total, sums[_SUM.squares])
            shared[at + _SPAN.by_register] = _contrast(together / _FARTHEST_SEMITONES)
            shared[at + _SPAN.roughness] = _contrast(sums[_SUM.steps] / count)

        # The first row goes last, because the others copy from it.
        for row in range(stop - 1, start - 1, -1):
            own, velocity = out[row - bounds[first]], notes[row, VELOCITY]
            for column in range(_COLUMN.above_chord):
                own[column] = shared[column]
            for span in range(_SPANS):
                sums = state[_STATE.sums + span * _SUM.width :]
                usual = sums[_SUM.velocities] / sums[_SUM.notes]
                own[_COLUMN.spans + span * _SPAN.width + _SPAN.above] = _contrast(velocity - usual)
            own[_COLUMN.above_chord] = _contrast(velocity - level)
            key = state[_STATE.keys + int(notes[row, PITCH]) * _KEY.width :]
            own[_COLUMN.above_key] = _contrast(velocity - key[_KEY.velocities] / key[_KEY.notes])
            own[_COLUMN.key_spread] = _spread(key[_KEY.notes], key[_KEY.velocities], key[_KEY.squares])
            own[_COLUMN.key_step_in] = _contrast(velocity - _same_key(notes, bounds, row, chord, -1))
            own[_COLUMN.key_step_out] = _contrast(_same_key(notes, bounds, row, chord, 1) - velocity)


@inlined
def _remember(notes: Table, start: int, stop: int, gap_s: float, step: float, state: Row) -> None:
    """Lets the sums fade over the gap, and adds a chord to them."""
    for span in range(_SPANS):
        sums, kept = state[_STATE.sums + span * _SUM.width :], math.exp(-gap_s / _BEHIND_S[span])
        for slot in range(_SUM.width):
            sums[slot] *= kept
        for row in range(start, stop):
            velocity, pitch = notes[row, VELOCITY], notes[row, PITCH]
            sums[_SUM.notes] += 1
            sums[_SUM.velocities] += velocity
            sums[_SUM.squares] += velocity**2
            sums[_SUM.pitches] += pitch
            sums[_SUM.products] += velocity * pitch
            sums[_SUM.steps] += step
    for row in range(start, stop):
        key, velocity = state[_STATE.keys + int(notes[row, PITCH]) * _KEY.width :], notes[row, VELOCITY]
        kept = math.exp(min(key[_KEY.time] - notes[row, ONSET], 0.0) / _KEY_MEMORY_S)
        key[_KEY.time], key[_KEY.notes] = notes[row, ONSET], kept * key[_KEY.notes] + 1
        key[_KEY.velocities] = kept * key[_KEY.velocities] + velocity
        key[_KEY.squares] = kept * key[_KEY.squares] + velocity**2


@inlined
def _describe_coming(notes: Table, bounds: Indices, chord: int, level: float, shared: FeatureRow) -> None:
    now, horizon = notes[bounds[chord], ONSET], notes[bounds[chord], HORIZON]
    near = far = 0.0
    near_weight = far_weight = 1.0
    for other in range(chord + 1, chord + AHEAD_CHORDS):
        if not chord_is_seen(notes, bounds, other, horizon):
            break
        rise, ahead_s = _level(notes, bounds, other) - level, notes[bounds[other], ONSET] - now
        if other == chord + 1:
            shared[_COLUMN.step_out] = _contrast(rise)
        soon, later = math.exp(-ahead_s / _AHEAD_S[0]), math.exp(-ahead_s / _AHEAD_S[1])
        near, near_weight = near + soon * rise, near_weight + soon
        far, far_weight = far + later * rise, far_weight + later
    shared[_COLUMN.coming] = _contrast(near / near_weight)
    shared[_COLUMN.coming + 1] = _contrast(far / far_weight)


@inlined
def _same_key(notes: Table, bounds: Indices, row: int, chord: int, direction: int) -> float:
    """The velocity of the key's nearest stroke on one side or, with none in sight, the note's own."""
    loudest = 0.0
    for other in range(chord + direction, max(chord + direction * _KEY_CHORDS, -1), direction):
        if loudest or (direction > 0 and not chord_is_seen(notes, bounds, other, notes[row, HORIZON])):
            break
        for candidate in range(bounds[other], bounds[other + 1]):
            if notes[candidate, PITCH] == notes[row, PITCH]:
                loudest = max(loudest, notes[candidate, VELOCITY])
    return loudest if loudest else notes[row, VELOCITY]


DYNAMICS = Family("dynamics", _COLUMN.names, _describe, _STATE.width)

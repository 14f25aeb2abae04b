"""The chords on either side of a note: their spacing, weight and outline."""

import math

from agogic.basis.family import (
    BOTTOM,
    HORIZON,
    ONSET,
    PITCH,
    TOP,
    Family,
    Features,
    Indices,
    Table,
    chord_is_seen,
    each,
    interval,
    log_time,
    seen_end,
)
from agogic.system.compiled import compiled

_DEPTH = 4
_CHORD = "{}_found {}_gap {}_size {}_longest {}_top {}_bottom"
_CHORD_SIZE = len(_CHORD.split())
_FUNCTIONS = (
    *each(_CHORD, tuple(f"{side}{step + 1}" for side in ("back", "ahead") for step in range(_DEPTH))),
    *("look_ahead", "gap_change_before", "gap_change_here", "even_run", "top_move_in", "top_move_out"),
    *("bass_move_in", "bass_move_out", "length_over_gap_before", "length_over_gap_after"),
)
_LONGEST_RUN = 16


@compiled
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Table, out: Features) -> None:
    tail = 2 * _DEPTH * _CHORD_SIZE
    for chord in range(first, last):
        start, stop = bounds[chord], bounds[chord + 1]
        now, horizon = notes[start, ONSET], notes[start, HORIZON]
        shared = out[start - bounds[first]]
        for side in range(2):
            for step in range(_DEPTH):
                column = (side * _DEPTH + step) * _CHORD_SIZE
                other = chord + (step + 1 if side else -step - 1)
                nearer = notes[bounds[other - 1 if side else other + 1], ONSET]
                if other < 0 or (side and not chord_is_seen(notes, bounds, other, horizon)):
                    # What is known of an unseen gap is that it is at least this long.
                    shared[column + 1] = log_time(horizon - nearer if side else math.inf)
                    break
                onset = notes[bounds[other], ONSET]
                longest = onset
                for row in range(bounds[other], bounds[other + 1]):
                    longest = max(longest, seen_end(notes, row, horizon))
                shared[column], shared[column + 1] = 1, log_time(abs(onset - nearer))
                shared[column + 2] = math.log2(bounds[other + 1] - bounds[other])
                shared[column + 3] = log_time(longest - onset)
                shared[column + 4], shared[column + 5] = (
                    notes[bounds[other], TOP],
                    notes[bounds[other], BOTTOM],
                )
                if step == 0:
                    sign = 1 if side else -1
                    shared[tail + 4 + side] = sign * interval(shared[column + 4] - notes[start, TOP])
                    shared[tail + 6 + side] = sign * interval(shared[column + 5] - notes[start, BOTTOM])

        before, after = shared[1], shared[_DEPTH * _CHORD_SIZE + 1]
        shared[tail] = log_time(horizon - now)
        shared[tail + 1] = math.tanh(before - shared[_CHORD_SIZE + 1])
        shared[tail + 2] = math.tanh(after - before) if horizon - now > 0.1 else 0.0
        run = 1
        while run < min(chord, _LONGEST_RUN):
            gap = notes[bounds[chord - run], ONSET] - notes[bounds[chord - run - 1], ONSET]
            if abs(log_time(gap) - before) > 0.23:
                break
            run += 1
        shared[tail + 3] = math.log2(run)

        # The first row goes last, because the others copy from it.
        for row in range(stop - 1, start - 1, -1):
            own = out[row - bounds[first]]
            for column in range(tail + 8):
                own[column] = shared[column]
            for column in range(0, tail, _CHORD_SIZE):
                if own[column]:
                    own[column + 4] = interval(own[column + 4] - notes[row, PITCH])
                    own[column + 5] = interval(own[column + 5] - notes[row, PITCH])
            length = log_time(seen_end(notes, row, horizon) - now)
            own[tail + 8], own[tail + 9] = math.tanh((length - before) / 2), math.tanh((length - after) / 2)


RHYTHM = Family("rhythm", _FUNCTIONS, _describe)

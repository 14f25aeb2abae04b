"""The chords on either side of a note: their spacing, weight and outline."""

import math

from agogic.basis.family import (
    Family,
    Features,
    Indices,
    Layout,
    Row,
    Table,
    neighbours,
)
from agogic.basis.notes import BOTTOM, HORIZON, ONSET, PITCH, TOP, chord_is_seen, seen_end
from agogic.basis.scaling import interval, log_time
from agogic.system.compiled import kernel

_DEPTH = 4  # chords on each side: a beat of sixteenths
_CHORD = Layout("found gap size longest top bottom")
_COLUMN = Layout(
    {"chords": _CHORD.repeated(neighbours(_DEPTH))},
    "look_ahead gap_change_before gap_change_here even_run top_move_in top_move_out",
    "bass_move_in bass_move_out length_over_gap_before length_over_gap_after",
)
_BACK1, _BACK2, _AHEAD1, _CHORDS_END = (_COLUMN.chords + n * _CHORD.width for n in (0, 1, _DEPTH, 2 * _DEPTH))
_LONGEST_RUN = 16  # a bar of sixteenths
_EVEN_OCTAVES = 0.23  # gaps within 17% are even, which still tells triplets from sixteenths
_LEAST_SIGHT_S = 0.1  # a shorter look-ahead says nothing of the next gap


@kernel
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Row, out: Features) -> None:
    for chord in range(first, last):
        start, stop = bounds[chord], bounds[chord + 1]
        now, horizon = notes[start, ONSET], notes[start, HORIZON]
        shared = out[start - bounds[first]]
        for side in range(2):
            for step in range(_DEPTH):
                at = _COLUMN.chords + (side * _DEPTH + step) * _CHORD.width
                other = chord + (step + 1 if side else -step - 1)
                nearer = notes[bounds[other - 1 if side else other + 1], ONSET]
                if other < 0 or (side and not chord_is_seen(notes, bounds, other, horizon)):
                    # What is known of an unseen gap is that it is at least this long.
                    shared[at + _CHORD.gap] = log_time(horizon - nearer if side else math.inf)
                    break
                head = bounds[other]
                onset = longest = notes[head, ONSET]
                for row in range(head, bounds[other + 1]):
                    longest = max(longest, seen_end(notes, row, horizon))
                shared[at + _CHORD.found], shared[at + _CHORD.gap] = 1, log_time(abs(onset - nearer))
                shared[at + _CHORD.size] = math.log2(bounds[other + 1] - head)
                shared[at + _CHORD.longest] = log_time(longest - onset)
                # These are pitches until each note, below, turns them into intervals from itself.
                shared[at + _CHORD.top], shared[at + _CHORD.bottom] = notes[head, TOP], notes[head, BOTTOM]
                if step == 0:
                    top_move = interval(notes[head, TOP] - notes[start, TOP])
                    bass_move = interval(notes[head, BOTTOM] - notes[start, BOTTOM])
                    if side:
                        shared[_COLUMN.top_move_out], shared[_COLUMN.bass_move_out] = top_move, bass_move
                    else:
                        shared[_COLUMN.top_move_in], shared[_COLUMN.bass_move_in] = -top_move, -bass_move

        before, after = shared[_BACK1 + _CHORD.gap], shared[_AHEAD1 + _CHORD.gap]
        shared[_COLUMN.look_ahead] = log_time(horizon - now)
        shared[_COLUMN.gap_change_before] = math.tanh(before - shared[_BACK2 + _CHORD.gap])
        shared[_COLUMN.gap_change_here] = math.tanh(after - before) if horizon - now > _LEAST_SIGHT_S else 0.0
        run = 1
        while run < min(chord, _LONGEST_RUN):
            gap = notes[bounds[chord - run], ONSET] - notes[bounds[chord - run - 1], ONSET]
            if abs(log_time(gap) - before) > _EVEN_OCTAVES:
                break
            run += 1
        shared[_COLUMN.even_run] = math.log2(run)

        # The first row goes last, because the others copy from it.
        for row in range(stop - 1, start - 1, -1):
            own = out[row - bounds[first]]
            for column in range(_COLUMN.length_over_gap_before):
                own[column] = shared[column]
            for at in range(_COLUMN.chords, _CHORDS_END, _CHORD.width):
                if own[at + _CHORD.found]:
                    own[at + _CHORD.top] = interval(own[at + _CHORD.top] - notes[row, PITCH])
                    own[at + _CHORD.bottom] = interval(own[at + _CHORD.bottom] - notes[row, PITCH])
            length = log_time(seen_end(notes, row, horizon) - now)
            own[_COLUMN.length_over_gap_before] = math.tanh((length - before) / 2)
            own[_COLUMN.length_over_gap_after] = math.tanh((length - after) / 2)


RHYTHM = Family("rhythm", _COLUMN.names, _describe)

"""Guesses a flat score for piano playing that follows no click.

Whatever leaks from the playing into the guess would be learned, and then missed in real input. So the
guess has whole note values, no metre, and lengths that follow from the notes alone.
"""

import numpy as np

from agogic.basis.family import Indices
from agogic.system.compiled import compiled
from agogic.training.corpora.piece import Performance, Piece, Values, release_before_restrike

_NEXT_IN_CHORD_S, _WIDEST_CHORD_S = 0.045, 0.1  # from the last note of a chord, and from its first
_PULSE_CHORDS = 32  # on each side: the pulse is that of a phrase or two
# Note values in octaves from the pulse: plain, dotted and triplet, with what each costs in nats.
_VALUES = np.array([octave + part for octave in range(-4, 7) for part in np.log2((1, 4 / 3, 3 / 2))])
_VALUE_COSTS = np.tile((0.0, 0.9, 0.7), len(_VALUES) // 3)
_CHANGE_COST, _ODD_CHANGE_COST = 2.5, 1.2  # of any change of value, and more if it is not by 2, 3 or 4
_HURRY_OCTAVES, _DELAY_OCTAVES = 0.18, 0.4  # how far gaps stray from their values: players linger more
_FARTHEST_OCTAVES = 0.6  # beyond this the cost is steep, so that a lone long note is not taken for rubato
_VOICE_SEMITONES, _VOICE_CHORDS = 7, 12  # a note lasts until the next within a fifth, if one comes this soon
_LONGEST_S = 2.5


def guess_piece(name: str, pitch: Values, played: Performance) -> Piece:
    """Notes are in order of onset. A quarter is a second, as nothing is known of the beat."""
    chord = _chords(played.onset_s, pitch)
    times_s = np.bincount(chord, played.onset_s) / np.bincount(chord)
    places = np.append(0, np.cumsum(_written_gaps(np.diff(times_s))))
    order = np.lexsort((pitch, chord))
    chord, pitch = chord[order], pitch[order]
    lengths = release_before_restrike(places[chord], _lengths(places, chord, pitch), pitch)
    performance = Performance(
        played.onset_s[order], played.length_s[order], played.velocity[order], played.sustain
    )
    return Piece(name, "free", places[chord], lengths, pitch, [], 1.0, [performance])


@compiled
def _chords(onset_s: Values, pitch: Values) -> Indices:
    chord, first = np.zeros(len(onset_s), np.int64), 0
    for note in range(1, len(onset_s)):
        joins = onset_s[note] - onset_s[note - 1] < _NEXT_IN_CHORD_S
        joins = joins and onset_s[note] - onset_s[first] < _WIDEST_CHORD_S
        for other in range(first, note):
            joins = joins and pitch[other] != pitch[note]
        chord[note], first = chord[note - 1] + (not joins), first if joins else note
    return chord


def _written_gaps(gaps_s: Values) -> Values:
    octaves = np.log2(np.maximum(gaps_s, _NEXT_IN_CHORD_S))
    # Halves and doubles share a pulse, which is therefore a mean around the circle of one octave.
    window = np.hanning(2 * _PULSE_CHORDS + 1)
    around = np.convolve(np.exp(2j * np.pi * octaves), window)[_PULSE_CHORDS:-_PULSE_CHORDS]
    pulse = np.unwrap(np.angle(around)) / (2 * np.pi)
    # The values are counted from the pulse's octave that is nearest a quarter of a second.
    shift = np.round(pulse + 2)
    steps = np.abs(_VALUES[:, None] - _VALUES)
    simple = np.isclose(np.exp2(steps)[..., None], (1, 2, 3, 4)).any(axis=-1)
    changes = _CHANGE_COST * (steps > 0) + _ODD_CHANGE_COST * ~simple
    strays = (octaves - pulse + shift)[:, None] - _VALUES
    misfits = _VALUE_COSTS + (strays / np.where(strays > 0, _DELAY_OCTAVES, _HURRY_OCTAVES)) ** 2 / 2
    misfits += (strays / _FARTHEST_OCTAVES) ** 4
    path = _cheapest_values(misfits, shift.astype(np.int64), changes)
    return np.asarray(np.exp2(pulse - shift + _VALUES[path]))


@compiled
def _cheapest_values(misfits: Values, shift: Indices, changes: Values) -> Indices:
    """Viterbi's algorithm. Where `shift` steps, a value keeps its length by moving an octave."""
    gaps, count = misfits.shape
    costs, before = np.zeros(count), np.zeros((gaps, count), np.int64)
    for gap in range(gaps):
        moved = 3 * (shift[gap] - shift[max(gap - 1, 0)])
        new = np.full(count, np.inf)
        for last in range(count):
            from_last = changes[min(max(last + moved, 0), count - 1)]
            for value in range(count):
                if costs[last] + from_last[value] < new[value]:
                    new[value], before[gap, value] = costs[last] + from_last[value], last
        costs = new + misfits[gap]
    path = np.full(gaps, np.argmin(costs))
    for gap in range(gaps - 1, 0, -1):
        path[gap - 1] = before[gap, path[gap]]
    return path


@compiled
def _lengths(places: Values, chord: Indices, pitch: Values) -> Values:
    lengths = np.full(len(pitch), _LONGEST_S)
    for note in range(len(pitch)):
        own = chord[note]
        for other in range(note + 1, len(pitch)):
            if chord[other] == own:
                continue
            length = places[chord[other]] - places[own]
            if chord[other] == own + 1:
                lengths[note] = length  # if its voice does not go on
            elif chord[other] > own + _VOICE_CHORDS or length > _LONGEST_S:
                break
            if abs(pitch[other] - pitch[note]) <= _VOICE_SEMITONES:
                lengths[note] = length
                break
    return lengths

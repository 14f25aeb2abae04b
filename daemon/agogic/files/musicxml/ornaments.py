"""Spells out what a player adds to the note heads: graces, trills, turns, tremolos, rolls and staccato."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle, groupby, pairwise

from agogic.files.musicxml.notation import Ornament, WrittenNote

# Given a tick and a length in seconds, that length in ticks at the tempo there.
Pace = Callable[[int, float], int]

_QUICK_S = 0.075  # a note of a trill, or a grace note
_TURN_S = 0.1
_ROLL_S = 0.035  # between the notes of an arpeggio
# The notes of each figure: 1 for the upper neighbour, -1 for the lower. The last takes what time is left.
_FIGURES = {
    "mordent": (0, -1, 0),
    "inverted-mordent": (0, 1, 0),
    "turn": (1, 0, -1, 0),
    "vertical-turn": (1, 0, -1, 0),
    "haydn": (1, 0, -1, 0),
    "inverted-turn": (-1, 0, 1, 0),
}


def spell_out(notes: list[WrittenNote], pace: Pace) -> Iterator[WrittenNote]:
    """`notes` are one part's, in playing order with ties joined. The result is in no order."""
    voices = defaultdict(list)
    for note in notes:
        voices[note.voice, note.staff].append(note)
    for voice in voices.values():
        _place_graces(voice, pace)
    _roll(notes, pace)
    hidden = sorted((note.onset, note.pitch) for note in notes if note.hidden and not note.ornament)
    for voice in voices.values():
        chords = [list(chord) for _, chord in groupby(voice, lambda note: note.onset)]
        for chord, following in pairwise([*chords, []]):
            if _has(chord, "tremolo-start") and _has(following, "tremolo-stop"):
                yield from _alternate(chord, following)
                following.clear()
                continue
            for note in chord:
                if note.ornament and not note.grace and not _is_written_out(note, hidden):
                    yield from _ornamented(note, note.ornament, pace)
                else:
                    note.length -= round(note.length * note.staccato)
                    yield note


def _place_graces(voice: list[WrittenNote], pace: Pace) -> None:
    """Graces take their time from the chord before. An appoggiatura, and one that opens the piece, from
    its own chord."""
    before: list[WrittenNote] = []
    for beat, together in groupby(list(voice), lambda note: note.onset):
        notes = list(together)
        graces, chord = [note for note in notes if note.grace], [note for note in notes if not note.grace]
        if graces:
            ranks = {rank: place for place, rank in enumerate(sorted({note.rank for note in graces}))}
            room = beat - max((note.onset for note in before), default=0)
            is_long = graces[0].grace == "long"
            on_beat = bool(chord) and (is_long or not room)
            if on_beat:
                room = min(note.length for note in chord)
            wanted = graces[0].length if is_long and chord else pace(beat, _QUICK_S)
            step = max(min(wanted, room // (2 * len(ranks)) if is_long else room // (len(ranks) + 1)), 1)
            start = beat if on_beat else max(beat - step * len(ranks), 0)
            for note in graces:
                note.onset = start + step * ranks[note.rank]
                note.length = max(step, beat + note.rings - note.onset if note.rings else 0)
            for note in chord if on_beat else ():
                note.onset, note.length = beat + step * len(ranks), note.length - step * len(ranks)
            for note in () if on_beat else before:
                if start < note.end <= beat:
                    note.length = start - note.onset
        before = chord or before


def _roll(notes: list[WrittenNote], pace: Pace) -> None:
    """Notes that are rolled at one moment make one arpeggio, through both hands."""
    chords = defaultdict(list)
    for note in notes:
        if note.arpeggio:
            chords[note.onset].append(note)
    for onset, chord in chords.items():
        step = min(pace(onset, _ROLL_S), min(note.length for note in chord) // (2 * len(chord)))
        rising = sorted(chord, key=lambda note: note.pitch)
        for place, note in enumerate(rising[:: min(note.arpeggio for note in chord)]):
            note.onset, note.length = onset + place * step, note.length - place * step


def _ornamented(note: WrittenNote, ornament: Ornament, pace: Pace) -> Iterator[WrittenNote]:
    kind = ornament.kind.removeprefix("delayed-")
    if ornament.stroke:
        sides = [0] * max(round(note.length / ornament.stroke), 1)
        step = note.length / len(sides)
    elif kind in _FIGURES:
        sides = list(_FIGURES[kind])
        step = min(pace(note.onset, _TURN_S if len(sides) > 3 else _QUICK_S), note.length / (len(sides) + 1))
    else:  # a trill starts and ends on its own note
        sides = [0] + [1, 0] * max(round((note.length / pace(note.onset, _QUICK_S) - 1) / 2), 1)
        step = note.length / len(sides)
    onsets = [note.onset + round(place * step) for place in range(len(sides))]
    if kind != ornament.kind:
        delay = note.length - round(step * len(sides))
        sides, onsets = [0, *sides], [note.onset, *(onset + delay for onset in onsets)]
    for side, (onset, end) in zip(sides, pairwise([*onsets, note.end]), strict=True):
        pitch = note.pitch + (0, ornament.upper, ornament.lower)[0 if note.is_drum else side]
        yield replace(note, onset=onset, length=end - onset, pitch=min(max(pitch, 0), 127))


def _alternate(first: list[WrittenNote], second: list[WrittenNote]) -> Iterator[WrittenNote]:
    start, end = first[0].onset, second[0].end
    stroke = next(note.ornament.stroke for note in first if note.ornament and note.ornament.stroke)
    count = 2 * max(round((end - start) / stroke / 2), 1)
    edges = [start + round(place * (end - start) / count) for place in range(count + 1)]
    for (onset, stop), chord in zip(pairwise(edges), cycle((first, second))):
        yield from (replace(note, onset=onset, length=stop - onset) for note in chord)


def _has(chord: list[WrittenNote], kind: str) -> bool:
    return any(note.ornament and note.ornament.kind == kind for note in chord)


def _is_written_out(note: WrittenNote, hidden: list[tuple[int, int]]) -> bool:
    """Writers get the ornament that they want by hiding its notes in another voice."""
    under = hidden[bisect_left(hidden, (note.onset, 0)) : bisect_left(hidden, (note.end, 0))]
    return sum(abs(pitch - note.pitch) <= 2 for _, pitch in under) > 1

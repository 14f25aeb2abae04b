"""Gives each note its Marks. They follow the page, so a repeated bar is marked alike on each pass."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import nan
from typing import NamedTuple

from agogic.files.musicxml.notation import QUARTER, Sign, SignKind, WrittenNote, WrittenPart, WrittenScore
from agogic.midi.marks import Marks

# Where no line shows how far a word reaches: it lasts until the next sign that ends it, if that comes
# within the first length, and otherwise for the second.
_HAIRPIN_REACH = 32 * QUARTER, 8 * QUARTER
_TEMPO_CHANGE_REACH = 16 * QUARTER, 6 * QUARTER
_ENDS_TEMPO_CHANGE = ("tempo word", "tempo step", "tempo change", "a tempo", "tempo primo")


class Ramp(NamedTuple):
    onset: int
    end: int
    direction: float


class Ramps:
    """Gradual changes of one kind, in order. Each ends where the next begins, if not before."""

    def __init__(
        self, signs: list[Sign], kind: SignKind, enders: Sequence[str], reach: tuple[int, int], end: int
    ) -> None:
        stops = [*(sign.onset for sign in signs if sign.kind in enders), end]
        starts = {sign.onset: sign for sign in signs if sign.kind == kind and sign.onset < end}
        self._onsets = list(starts)
        self.all: list[Ramp] = []
        for sign, following in zip(starts.values(), [*self._onsets[1:], end], strict=False):
            stop = stops[bisect_right(stops, sign.onset)]
            if sign.end is not None and sign.end > sign.onset:
                stop = sign.end
            elif stop - sign.onset > reach[0]:
                stop = sign.onset + reach[1]
            self.all.append(Ramp(sign.onset, min(stop, following), sign.value))

    def at(self, tick: int) -> tuple[float, float]:
        """The direction of the change, and how far it has come."""
        index = bisect_right(self._onsets, tick) - 1
        if index < 0 or tick >= (ramp := self.all[index]).end:
            return 0.0, 0.0
        return ramp.direction, (tick - ramp.onset) / (ramp.end - ramp.onset)


def hairpins(part: WrittenPart, end: int) -> Ramps:
    return Ramps(part.signs, "hairpin", ("dynamic", "hairpin"), _HAIRPIN_REACH, end)


def tempo_changes(score: WrittenScore) -> Ramps:
    return Ramps(
        all_signs(score), "tempo change", _ENDS_TEMPO_CHANGE, _TEMPO_CHANGE_REACH, score.bars[-1].end
    )


def all_signs(score: WrittenScore) -> list[Sign]:
    """A tempo is written over one part, and holds for all."""
    return sorted((sign for part in score.parts for sign in part.signs), key=lambda sign: sign.onset)


def for_staff(signs: list[Sign], kind: SignKind, staff: int) -> dict[int, Sign]:
    """By onset. A sign holds for all staves of its part, but those with one of their own at that moment."""
    chosen: dict[int, Sign] = {}
    for sign in signs:
        if sign.kind == kind and (sign.staff == staff or sign.onset not in chosen):
            chosen[sign.onset] = sign
    return chosen


def mark_notes(score: WrittenScore) -> None:
    changes = tempo_changes(score)
    for part in score.parts:
        _mark_slurs(part)
        swells, voices = hairpins(part, score.bars[-1].end), _voice_ranks(part.notes)
        stressed = {sign.onset for sign in part.signs if sign.kind == "sforzando"}
        held = {(sign.onset, sign.staff) for sign in part.signs if sign.kind == "tenuto"}
        staves = {note.staff for note in part.notes}
        dynamics = {staff: list(for_staff(part.signs, "dynamic", staff).values()) for staff in staves}
        for note in part.notes:
            index = bisect_right(dynamics[note.staff], note.onset, key=lambda sign: sign.onset)
            dynamic = dynamics[note.staff][index - 1] if index else None
            note.marks = Marks(
                dynamic.value if dynamic else nan,
                (note.onset - dynamic.onset) / QUARTER if dynamic else nan,
                *swells.at(note.onset),
                float(note.slur_in),
                float(note.slur_out),
                2.0 if note.onset in stressed and not note.grace else float(note.accent),
                float(note.staccato > 0),
                float(note.tenuto or (note.onset, note.staff) in held),
                float(note.fermata),
                *changes.at(note.onset),
                float(note.staff),
                float(voices[note.voice]),
                float(bool(note.grace) or (note.ornament is not None and not note.ornament.stroke)),
            )


def _mark_slurs(part: WrittenPart) -> None:
    def moment(note: WrittenNote) -> tuple[int, int]:
        return note.onset, note.rank

    by_voice = defaultdict(list)
    for note in part.notes:
        by_voice[note.voice].append(note)
    in_part = {id(note) for note in part.notes}
    for first, last in part.slurs:
        if id(first) not in in_part or id(last) not in in_part:
            continue
        begin, end = moment(first), moment(last)
        voice = by_voice[first.voice]
        within = voice[bisect_left(voice, begin, key=moment) : bisect_right(voice, end, key=moment)]
        for note in [*within, last]:
            if note.staff in (first.staff, last.staff):  # some files number each staff's voices from 1
                note.slur_in |= moment(note) > begin
                note.slur_out |= moment(note) < end


def _voice_ranks(notes: list[WrittenNote]) -> dict[str, int]:
    """A voice that crosses between staves belongs to the one where it has most notes."""
    homes = {
        voice: staff for (voice, staff), _ in Counter((n.voice, n.staff) for n in notes).most_common()[::-1]
    }
    ranks: dict[str, int] = {}
    counts = Counter[int]()
    for voice in sorted(homes, key=lambda name: (len(name), name)):
        ranks[voice] = counts[homes[voice]]
        counts[homes[voice]] += 1
    return ranks

"""Reads what is attached to a note: articulations, ties, slurs, fermatas and ornaments."""

from collections.abc import Callable
from xml.etree.ElementTree import Element

from agogic.files.musicxml.document import number
from agogic.files.musicxml.notation import QUARTER, Ornament, WrittenNote

# Given a direction, 1 or -1, and the alteration if one is shown: semitones to the neighbouring note.
Neighbour = Callable[[int, int | None], int]

_ACCENTS = {"accent": 1, "stress": 1, "strong-accent": 2}
_SILENT_SHARES = {"staccato": 0.5, "staccatissimo": 0.67, "spiccato": 0.67, "detached-legato": 0.25}
_ORNAMENTS = frozenset(
    {"trill-mark", "shake", "mordent", "inverted-mordent", "turn", "inverted-turn", "vertical-turn"}
    | {"delayed-turn", "delayed-inverted-turn", "haydn"}
)
_ALTERATIONS = {"flat-flat": -2, "flat": -1, "natural": 0, "sharp": 1, "double-sharp": 2, "sharp-sharp": 2}
_UNMEASURED_BEAMS = 3
_MOST_BEAMS = 4  # more cannot be played


def read_notations(notations: Element, note: WrittenNote, neighbour: Neighbour, value: float) -> None:
    """`value` is the length in quarters that the note is drawn with."""
    for element in notations:
        if element.tag == "articulations":
            for each in element:
                note.accent = max(note.accent, _ACCENTS.get(each.tag, 0))
                note.staccato = max(note.staccato, _SILENT_SHARES.get(each.tag, 0.0))
                note.tenuto |= each.tag in ("tenuto", "detached-legato")
        elif element.tag == "tied":
            read_tie(element, note)
        elif element.tag == "fermata":
            note.fermata = True
        elif element.tag == "arpeggiate":
            note.arpeggio = -1 if element.get("direction") == "down" else 1
        elif element.tag == "ornaments":
            note.ornament = _ornament(element, neighbour, value) or note.ornament


def read_tie(tie: Element, note: WrittenNote) -> None:
    note.tied_out |= tie.get("type") == "start"
    note.tied_in |= tie.get("type") == "stop"


def share_within_chord(chord: list[WrittenNote]) -> None:
    """A file attaches to one note what is meant for all on its stem."""
    accent, staccato = max(note.accent for note in chord), max(note.staccato for note in chord)
    tenuto, fermata = any(note.tenuto for note in chord), any(note.fermata for note in chord)
    tremolo = next((note.ornament for note in chord if note.ornament and note.ornament.stroke), None)
    for note in chord:
        note.accent, note.staccato, note.tenuto, note.fermata = accent, staccato, tenuto, fermata
        note.ornament = tremolo or note.ornament


class SlurReader:
    """Pairs the ends of one part's slurs, in the order of the file."""

    def __init__(self) -> None:
        self.slurs: list[tuple[WrittenNote, WrittenNote]] = []
        self._starts: dict[str, WrittenNote] = {}
        self._early_stops: dict[str, WrittenNote] = {}

    def read(self, slurs: list[Element], note: WrittenNote) -> None:
        for slur in sorted(slurs, key=lambda each: each.get("type") != "stop"):
            line, kind = slur.get("number", "1"), slur.get("type")
            if kind == "stop" and line in self._starts:
                self.slurs.append((self._starts.pop(line), note))
            elif kind == "stop":
                self._early_stops[line] = note
            elif kind == "start":
                # A slur that ends in an earlier voice of its bar has its end first in the file.
                stop = self._early_stops.pop(line, None)
                if stop and stop.bar == note.bar and stop.onset > note.onset:
                    self.slurs.append((note, stop))
                else:
                    self._starts[line] = note


def _ornament(ornaments: Element, neighbour: Neighbour, value: float) -> Ornament | None:
    if (tremolo := ornaments.find("tremolo")) is not None:
        beams = min(max(number(tremolo.text) or _UNMEASURED_BEAMS, 1), _MOST_BEAMS)
        kind = {"start": "tremolo-start", "stop": "tremolo-stop"}.get(tremolo.get("type", ""), "tremolo")
        # The note's own flags count among the beams.
        return Ornament(kind, stroke=max(round(QUARTER * min(value or 1, 1) / 2**beams), QUARTER // 16))
    sign = next((each.tag for each in ornaments if each.tag in _ORNAMENTS), None)
    if sign is None and ornaments.find("wavy-line[@type='start']") is None:
        return None
    sign = sign or "trill-mark"
    shown: dict[int, int | None] = {}
    for accidental in ornaments.iterfind("accidental-mark"):
        below = sign == "mordent" or 1 in shown or ("turn" in sign and accidental.get("placement") == "below")
        shown[-1 if below else 1] = _ALTERATIONS.get((accidental.text or "").strip())
    return Ornament(sign, neighbour(1, shown.get(1)), neighbour(-1, shown.get(-1)))

"""From a place on the staff to a sound: keys, accidentals, transposition and the drum set's lines."""

from xml.etree.ElementTree import Element

from agogic.files.musicxml.document import number

STEPS = {name: step for step, name in enumerate("CDEFGAB")}

_SEMITONES = (0, 2, 4, 5, 7, 9, 11)
_ORDER_OF_SHARPS = [STEPS[name] for name in "FCGDAEB"]
_EVERY_STAFF = -1
# General MIDI keys for the usual drum set notation, by line: with a plain head, and with a cross.
_DRUMS = {"E4": 35, "F4": 36, "G4": 41, "A4": 43, "B4": 45, "C5": 38, "D5": 47, "E5": 48, "F5": 50}
_CYMBALS = {"D4": 44, "C5": 37, "E5": 56, "F5": 51, "G5": 42, "A5": 49, "B5": 57}
_SNARE, _HI_HAT = 38, 42


class StaffState:
    """What is in force on the staves of one part."""

    def __init__(self) -> None:
        self._key: tuple[int, bool] | None = None
        self._transpositions = {_EVERY_STAFF: 0}  # semitones from written to sounding
        self._accidentals: dict[tuple[int, int], int] = {}  # by staff and degree
        self._clefs: dict[int, str] = {}

    @property
    def sounding_key(self) -> tuple[int, bool] | None:
        if self._key is None:
            return None
        sharps = self._key[0] + 7 * (self._transposition(0) % 12)  # a semitone is seven fifths
        return sharps if abs(sharps) <= 7 and sharps == self._key[0] else (sharps + 5) % 12 - 5, self._key[1]

    def read(self, attributes: Element) -> None:
        if (sharps := number(attributes.findtext("key/fifths"))) is not None:
            self._key = int(sharps), (attributes.findtext("key/mode") or "").strip() == "minor"
        for clef in attributes.iterfind("clef"):
            self._clefs[int(number(clef.get("number")) or 1) - 1] = (clef.findtext("sign") or "").strip()
        for transpose in attributes.iterfind("transpose"):
            semitones, octaves = (
                number(transpose.findtext(tag)) or 0 for tag in ("chromatic", "octave-change")
            )
            staff = int(number(transpose.get("number")) or 0) - 1
            if staff == _EVERY_STAFF:
                self._transpositions.clear()
            self._transpositions[staff] = round(semitones) + 12 * round(octaves)

    def is_doubling_tablature(self, staff: int) -> bool:
        """Tablature under an ordinary staff shows the same notes again."""
        return self._clefs.get(staff) == "TAB" and any(sign != "TAB" for sign in self._clefs.values())

    def open_bar(self) -> None:
        self._accidentals.clear()

    def strike(self, staff: int, degree: int, alter: int) -> int:
        """The sounding pitch of a note, whose accidental then lasts for the bar."""
        self._accidentals[staff, degree] = alter
        return _natural(degree) + alter + self._transposition(staff)

    def neighbour(self, staff: int, degree: int, direction: int, shown: int | None) -> int:
        """Semitones from the note just struck to the next degree up or down."""
        other = degree + direction
        if shown is None:
            sharps = self._key[0] if self._key else 0
            in_key = (sharps - _ORDER_OF_SHARPS.index(other % 7) + 6) // 7
            shown = self._accidentals.get((staff, other), in_key)
        semitones = _natural(other) + shown - _natural(degree) - self._accidentals.get((staff, degree), 0)
        return direction * min(max(direction * semitones, 1), 2)  # ornaments avoid the augmented second

    @staticmethod
    def drum(place: str, notehead: str) -> int:
        """For a file that does not say which drum a note is."""
        return _CYMBALS.get(place, _HI_HAT) if "x" in notehead else _DRUMS.get(place, _SNARE)

    def _transposition(self, staff: int) -> int:
        return self._transpositions.get(staff, self._transpositions[_EVERY_STAFF])


def _natural(degree: int) -> int:
    return 12 * (degree // 7 + 1) + _SEMITONES[degree % 7]

"""Reads a part's <direction> and <sound> elements into signs, and finds where their lines end."""

import re
from xml.etree.ElementTree import Element

from agogic.files.musicxml.document import number
from agogic.files.musicxml.notation import Sign, SignKind
from agogic.files.musicxml.words import read_dynamic, read_jumps, read_words

FORTE_VELOCITY = 90  # MusicXML gives dynamics as percentages of this
# In quarters.
NOTE_VALUES = {"maxima": 32, "long": 16, "breve": 8, "whole": 4, "half": 2, "quarter": 1, "eighth": 0.5} | {
    f"{2**power}{'nd' if power == 5 else 'th'}": 4 / 2**power for power in range(4, 11)
}

_JUMPS = ("segno", "coda", "dacapo", "dalsegno", "tocoda", "fine")
_SWITCHES: dict[str, SignKind] = {
    "damper-pedal": "sustain",
    "sostenuto-pedal": "sostenuto",
    "soft-pedal": "soft",
    "pizzicato": "pizzicato",
}
_PEDAL_MOVES = {"start": [1], "resume": [1], "stop": [0], "discontinue": [0], "change": [0, 1]}


class DirectionReader:
    """Takes one part's directions, in the order of the file."""

    def __init__(self, slips: set[str]) -> None:
        self.signs: list[Sign] = []
        self._slips = slips
        self._open: dict[tuple[str, str], list[Sign]] = {}  # by the line's element and number
        self._early_stops: dict[tuple[str, str], tuple[int, int]] = {}
        self._sostenuto: str | None = None  # the number of its line, while it is down

    def read(self, direction: Element, bar: int, onset: int, drawn: int, jumps: dict[str, str]) -> None:
        """`drawn` is where it stands on the page, which is where a hairpin is read. Adds to `jumps`."""
        staff = int(number(direction.findtext("staff")) or 1) - 1
        text = " ".join(words.text or "" for words in direction.iter("words"))
        signs = read_words(text) if text else []
        named_jumps = read_jumps(text) if text else []
        lines = []
        for element in direction.iterfind("direction-type/*"):
            if element.tag == "dynamics":
                signs += dynamics_of(element)
            elif element.tag == "metronome":
                signs = _metronome(element) + signs
            elif element.tag == "pedal":
                signs += self._pedal(element)
            elif element.tag in ("segno", "coda"):
                named_jumps.append(element.tag)
            elif element.tag in ("wedge", "dashes", "bracket"):
                lines.append(element)
        stated: dict[str, str] = {}
        for sound in direction.iter("sound"):
            played = self._sound(sound)
            signs = [sign for sign in signs if all(sign.kind != each.kind for each in played)] + played
            stated |= {name: value for name in _JUMPS if (value := sound.get(name, "no")) != "no"}
        # "To Coda" is often drawn with the coda's own sign.
        named = [name for name in named_jumps if name not in ("segno", "coda")] or named_jumps
        jumps |= stated or {name: "" for name in named if name not in jumps}
        if any(sign.kind == "sforzando" for sign in signs):  # its velocity is not the passage's
            signs = [sign for sign in signs if sign.kind != "velocity"]
        self.add(signs, bar, onset, staff)
        for line in lines:
            self._line(line, bar, drawn, staff)

    def add(self, signs: list[Sign], bar: int, onset: int, staff: int) -> None:
        for sign in signs:
            sign.bar, sign.onset, sign.staff = bar, onset, staff
        self.signs += signs

    def _line(self, line: Element, bar: int, onset: int, staff: int) -> None:
        key, kind = (line.tag, line.get("number", "1")), line.get("type")
        if kind == "stop":
            if key not in self._open:
                self._early_stops[key] = bar, onset
            for sign in self._open.pop(key, []):
                sign.end_bar, sign.end = bar, onset
            return
        if kind in ("crescendo", "diminuendo"):
            started = [Sign("hairpin", 1 if kind == "crescendo" else -1)]
            self.add(started, bar, onset, staff)
        elif kind == "start":  # dashes carry on the words just before them
            gradual = ("hairpin", "tempo change")
            started = [sign for sign in self.signs[-2:] if sign.kind in gradual and sign.bar == bar]
        else:
            return
        # A line that ends in an earlier voice of its bar has its end first in the file.
        stop_bar, stop = self._early_stops.pop(key, (-1, 0))
        if stop_bar == bar and stop > onset:
            for sign in started:
                sign.end_bar, sign.end = bar, stop
        else:
            self._open[key] = started

    def _pedal(self, pedal: Element) -> list[Sign]:
        kind, line = pedal.get("type", ""), pedal.get("number", "1")
        if kind == "sostenuto":
            self._sostenuto = line
            return [Sign("sostenuto")]
        if kind == "stop" and line == self._sostenuto:
            self._sostenuto = None
            return [Sign("sostenuto", 0)]
        return [Sign("sustain", value) for value in _PEDAL_MOVES.get(kind, [])]

    def _sound(self, sound: Element) -> list[Sign]:
        signs = [
            Sign(kind, value == "yes" or (number(value) or 0) > 0)
            for name, kind in _SWITCHES.items()
            if (value := sound.get(name))
        ]
        if (tempo := number(sound.get("tempo"))) and tempo > 0:
            signs.append(Sign("metronome", tempo))
        elif tempo is None and "tempo" in sound.attrib:
            self._slips.add("a tempo that is not a number (left out)")
        if (percent := number(sound.get("dynamics"))) and percent > 0:
            signs.append(Sign("velocity", percent * FORTE_VELOCITY / 100))
        return signs


def dynamics_of(dynamics: Element) -> list[Sign]:
    return [
        sign
        for each in dynamics
        for sign in (read_words(each.text or "") if each.tag == "other-dynamics" else read_dynamic(each.tag))
    ]


def _metronome(metronome: Element) -> list[Sign]:
    beat = NOTE_VALUES.get((metronome.findtext("beat-unit") or "").strip())
    rate = re.search(r"\d{1,4}([.,]\d+)?", metronome.findtext("per-minute") or "")  # "c. 60", "60-66"
    if not beat or not rate:
        return []
    dots = len(metronome.findall("beat-unit-dot"))
    return [Sign("metronome", float(rate[0].replace(",", ".")) * beat * (2 - 0.5**dots))]

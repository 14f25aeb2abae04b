"""Reads one <part>, bar by bar: where each note falls, how it sounds, and what its bar lines say."""

import re
from dataclasses import replace
from functools import partial
from xml.etree.ElementTree import Element

from agogic.errors import InputError, located, quote
from agogic.files.musicxml.directions import FORTE_VELOCITY, NOTE_VALUES, DirectionReader, dynamics_of
from agogic.files.musicxml.document import REMEDY, number
from agogic.files.musicxml.notation import QUARTER, Sign, WrittenBar, WrittenNote, WrittenPart
from agogic.files.musicxml.notations import SlurReader, read_notations, read_tie, share_within_chord
from agogic.files.musicxml.staff import STEPS, StaffState
from agogic.midi.metre import Meter

_LONGEST_BAR_QUARTERS = 4096  # a whole piece may be one bar


class PartReader:
    def __init__(self, part: WrittenPart, bars: list[WrittenBar], slips: set[str], plays_cues: bool) -> None:
        """Fills `part`, and adds to the `bars` and `slips` that all parts share."""
        self._part, self._bars, self._slips, self._plays_cues = part, bars, slips, plays_cues
        self._directions, self._slurs, self._staff = DirectionReader(slips), SlurReader(), StaffState()
        self._divisions = 1.0
        self._meter: Meter | None = None
        self._ending: frozenset[int] = frozenset()
        self._repeated_bars = 0  # how far back a bar-repeat sign reaches
        self._notes_by_bar: list[list[WrittenNote]] = []
        self._index = 0
        self._now = self._chord_onset = 0.0  # quarters since the bar line
        self._overshoot = 0.0
        self._chord: list[WrittenNote] = []
        self._graces: list[list[WrittenNote]] = []  # chords that wait for their main note

    def read(self, element: Element) -> None:
        for self._index, measure in enumerate(element.iterfind("measure")):
            if self._index == len(self._bars):
                self._bars.append(WrittenBar())
            with located(f"bar {measure.get('number', self._index + 1)!s:.20} of {quote(self._part.name)}"):
                self._measure(measure, self._bars[self._index])
        self._part.notes = [note for notes in self._notes_by_bar for note in notes]
        self._part.signs, self._part.slurs = self._directions.signs, self._slurs.slurs

    def _measure(self, measure: Element, bar: WrittenBar) -> None:
        self._now = self._chord_onset = self._overshoot = 0.0
        self._notes_by_bar.append([])
        self._staff.open_bar()
        bar.ending = bar.ending or self._ending
        for element in measure:
            if element.tag == "note":
                self._note(element)
            elif element.tag in ("backup", "forward"):
                self._move(element)
            elif element.tag in ("direction", "sound"):
                self._direction(element, bar)
            elif element.tag == "attributes":
                self._attributes(element)
            elif element.tag == "barline":
                self._barline(element, bar)
            if self._now > _LONGEST_BAR_QUARTERS:
                raise InputError(f"it is longer than {_LONGEST_BAR_QUARTERS} quarter notes; {REMEDY}")
            bar.length = max(bar.length, _ticks(self._now))
        self._close_chord()
        self._close_graces(after=True)
        bar.meter = bar.meter or self._meter
        bar.key = bar.key or self._staff.sounding_key
        if 0 < self._repeated_bars <= self._index and not self._notes_by_bar[-1]:
            earlier = self._notes_by_bar[-1 - self._repeated_bars]
            self._notes_by_bar[-1] = [replace(note, bar=self._index) for note in earlier]

    def _move(self, element: Element) -> None:
        self._close_graces(after=element.tag == "backup")
        quarters = self._quarters(element)
        if element.tag == "backup":
            quarters, self._overshoot = -quarters, max(quarters - self._now, 0.0)
        else:  # some files go back past the bar line, and as far forward again
            repaid = min(quarters, self._overshoot)
            quarters, self._overshoot = quarters - repaid, self._overshoot - repaid
        self._now = max(self._now + quarters, 0.0)

    def _note(self, element: Element) -> None:
        children = {child.tag: child for child in element}
        grace, in_chord = children.get("grace"), "chord" in children
        value = NOTE_VALUES.get(_text(children, "type"), 0.0)
        quarters = (value or 0.5) if grace is not None else self._quarters(element)
        if not in_chord:
            self._close_chord()
            self._chord_onset = self._now
            if grace is None:
                self._close_graces(after="rest" in children)
                self._now = max(self._now + quarters, 0.0)
            else:
                self._graces.append([])
        if quarters < 0:
            self._slips.add("a note of negative duration (played as it is drawn)")
            quarters = value
        onset = _ticks(self._chord_onset)
        note = WrittenNote(
            element.get("id", ""),
            self._index,
            onset,
            _ticks(self._chord_onset + min(quarters, _LONGEST_BAR_QUARTERS)) - onset,
            0,
            int(number(_text(children, "staff")) or 1) - 1,
            _text(children, "voice") or (self._chord[0].voice if self._chord else "1"),
            children["instrument"].get("id", "") if "instrument" in children else "",
            hidden=element.get("print-object") == "no",
        )
        degree = 0 if "rest" in children else self._sound(children, note)
        if "notations" in children or "tie" in children:
            self._attachments(element, note, degree, value)
        percent = number(element.get("dynamics"))
        if "rest" in children or ("cue" in children and not self._plays_cues) or percent == 0:
            return
        if self._staff.is_doubling_tablature(note.staff):
            return
        if not 0 <= note.pitch <= 127:
            self._slips.add("a note beyond the range of MIDI (left out)")
            return
        if percent and percent > 0:
            note.velocity = round(min(percent * FORTE_VELOCITY / 100, 127))
        if grace is not None and self._graces:
            note.grace = "short" if grace.get("slash") == "yes" else "long"
            if "steal-time-previous" in grace.attrib:
                note.grace = "after"
            self._graces[-1].append(note)
        self._chord.append(note)
        self._notes_by_bar[-1].append(note)

    def _sound(self, children: dict[str, Element], note: WrittenNote) -> int:
        """Sets the note's pitch, and returns its degree: the steps of the scale above the lowest C."""
        instruments = self._part.instruments
        drum = (instruments.get(note.instrument) or next(iter(instruments.values()))).drum
        unpitched = children.get("unpitched")
        if unpitched is not None and drum is None:
            place = f"{unpitched.findtext('display-step')}{unpitched.findtext('display-octave')}"
            drum = self._staff.drum(place, _text(children, "notehead"))
        if drum is not None and (unpitched is not None or note.instrument in instruments):
            note.pitch, note.is_drum = drum, True
            return 0
        pitch = children.get("pitch", Element("pitch"))
        step, octave = (pitch.findtext("step") or "").strip().upper(), number(pitch.findtext("octave"))
        alter = number(pitch.findtext("alter") or "0")
        if step not in STEPS or octave is None or alter is None:
            raise InputError(f"a note's pitch cannot be read; {REMEDY}")
        degree = 7 * int(octave) + STEPS[step]
        note.pitch = self._staff.strike(note.staff, degree, round(alter))
        return degree

    def _attachments(self, element: Element, note: WrittenNote, degree: int, value: float) -> None:
        for tie in element.findall("tie"):
            read_tie(tie, note)
        for notations in element.findall("notations"):
            read_notations(notations, note, partial(self._staff.neighbour, note.staff, degree), value)
            if slurs := notations.findall("slur"):
                self._slurs.read(slurs, note)
            for dynamics in notations.findall("dynamics"):
                self._directions.add(dynamics_of(dynamics), note.bar, note.onset, note.staff)
        if note.fermata and element.find("grace") is None:
            held = Sign("fermata", end=note.end, end_bar=note.bar)
            self._directions.add([held], note.bar, note.onset, note.staff)

    def _close_chord(self) -> None:
        if len(self._chord) > 1:
            share_within_chord(self._chord)
        self._chord = []

    def _close_graces(self, after: bool) -> None:
        """`after`: no note follows them in their voice, so they close the one before."""
        for rank, chord in enumerate(self._graces, -len(self._graces)):
            for note in chord:
                note.rank = rank
                if after:
                    note.grace = "after"
                elif len(self._graces) > 1 and note.grace == "long":  # only a lone one is an appoggiatura
                    note.grace = "short"
        self._graces = []

    def _quarters(self, element: Element) -> float:
        duration = number(text := element.findtext("duration"))
        if duration is None:
            shown = "no duration" if text is None else f"the duration {quote(text)}"
            raise InputError(f"a <{element.tag}> has {shown}; {REMEDY}")
        return duration / self._divisions

    def _direction(self, element: Element, bar: WrittenBar) -> None:
        offset = element.find("offset")
        moved = 0.0 if offset is None else (number(offset.text) or 0.0) / self._divisions
        drawn = _ticks(min(max(self._now + moved, 0.0), _LONGEST_BAR_QUARTERS))
        onset = drawn if offset is not None and offset.get("sound") == "yes" else _ticks(self._now)
        self._directions.read(element, self._index, onset, drawn, bar.jumps)

    def _attributes(self, attributes: Element) -> None:
        if (text := attributes.findtext("divisions")) is not None:
            divisions = number(text)
            if divisions is None or divisions <= 0:
                raise InputError(f"its <divisions> is {quote(text)}, not a number above zero; {REMEDY}")
            self._divisions = divisions
        if (time := attributes.find("time")) is not None:
            self._meter = _meter(time)
        if (sign := attributes.find("measure-style/measure-repeat")) is not None:
            self._repeated_bars = int(number(sign.text) or 1) if sign.get("type") == "start" else 0
        self._staff.read(attributes)

    def _barline(self, barline: Element, bar: WrittenBar) -> None:
        if (repeat := barline.find("repeat")) is not None:
            if repeat.get("direction") == "backward":
                closed = self._bars[self._index - 1] if barline.get("location") == "left" else bar
                closed.times = max(int(number(repeat.get("times")) or 2), 1)
            elif barline.get("location", "right") == "left" or not self._now:
                bar.opens_repeat = True
            else:
                bar.jumps["forward-repeat"] = ""  # the next bar opens it
        if (ending := barline.find("ending")) is not None:
            passes = frozenset(map(int, re.findall(r"\d{1,3}", ending.get("number", ""))))
            self._ending = passes if ending.get("type") == "start" else frozenset()
            bar.ending = self._ending or bar.ending
        if bar.times:
            self._ending = frozenset()
        for name in ("segno", "coda"):
            if barline.find(name) is not None:
                bar.jumps.setdefault(name, barline.get(name, ""))


def _meter(time: Element) -> Meter | None:
    """A sum such as 3+2/8, or 2/4 + 3/8, becomes one meter. None for what MIDI cannot state."""
    beats = [sum(map(int, re.findall(r"\d{1,4}", each.text or ""))) for each in time.iterfind("beats")]
    units = [int(number(each.text) or 0) for each in time.iterfind("beat-type")]
    if not units or any(unit not in (1, 2, 4, 8, 16, 32, 64, 128) for unit in units):
        return None
    numerator = sum(count * max(units) // unit for count, unit in zip(beats, units, strict=False))
    return Meter(numerator, max(units)) if 0 < numerator <= 0xFF else None


def _text(children: dict[str, Element], tag: str) -> str:
    return (children[tag].text or "").strip() if tag in children else ""


def _ticks(quarters: float) -> int:
    return round(quarters * QUARTER)

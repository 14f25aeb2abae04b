"""Reads a whole score, and lays its parts on one line of ticks."""

import re
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter
from unicodedata import normalize
from xml.etree.ElementTree import Element

from agogic.errors import InputError
from agogic.files.musicxml.document import REMEDY, number
from agogic.files.musicxml.measures import PartReader
from agogic.files.musicxml.notation import QUARTER, Instrument, Sign, WrittenBar, WrittenPart, WrittenScore
from agogic.files.musicxml.programs import program_for
from agogic.midi.metre import COMMON_TIME

# A cue is silent. But these wrote every small note as one, and a keyboard's small notes are its own.
_PLAYS_CUES = re.compile(r"MuseScore ([12]\.|3\.[0-5])")
_LONGEST_UNLIFTED_PEDAL = 12 * QUARTER
_ROUNDING = QUARTER // 20  # tuplets that do not divide evenly leave a bar this much too long or short


def read_written(root: Element) -> WrittenScore:
    title = root.findtext("movement-title") or root.findtext("work/work-title") or ""
    score = WrittenScore(_name(title), [], [], set())
    listed = root.findall("part-list/score-part")
    by_id = {each.get("id"): each for each in listed}
    all_cues = any(_PLAYS_CUES.match(each.text or "") for each in root.iterfind("identification//software"))
    for index, element in enumerate(root.iterfind("part")):
        unlisted = listed[index] if "id" not in element.attrib and index < len(listed) else Element("")
        score.parts.append(_part(by_id.get(element.get("id"), unlisted), index))
        plays_cues = all_cues or (number(element.findtext("measure/attributes/staves")) or 1) > 1
        PartReader(score.parts[-1], score.bars, score.slips, plays_cues).read(element)
    if not score.bars:
        raise InputError(f"the score has no bars; {REMEDY}")
    _place_bars(score.bars)
    for part in score.parts:
        for note in part.notes:
            note.onset += score.bars[note.bar].onset
        for sign in part.signs:
            sign.onset = min(sign.onset, score.bars[sign.bar].length) + score.bars[sign.bar].onset
            if sign.end is not None:
                sign.end += score.bars[sign.end_bar].onset
        _lift_forgotten_pedals(part, score.bars)
        part.notes.sort(key=lambda note: (note.onset, note.rank))
        part.signs.sort(key=lambda sign: sign.onset)
    return score


def _place_bars(bars: list[WrittenBar]) -> None:
    onset = 0
    for index, bar in enumerate(bars):
        full = round(QUARTER * (bar.meter or COMMON_TIME).bar_quarters)
        if not bar.length or abs(bar.length - full) <= _ROUNDING:
            bar.length = full
        bar.onset, onset = onset, onset + bar.length
        bar.opens_repeat |= index > 0 and "forward-repeat" in bars[index - 1].jumps


def _lift_forgotten_pedals(part: WrittenPart, bars: list[WrittenBar]) -> None:
    """A "Ped." with no lift and no other soon after it asks for pedalling, not for one long blur."""
    moves = sorted((sign for sign in part.signs if sign.kind == "sustain"), key=attrgetter("onset", "value"))
    for sign, following in pairwise([*moves, Sign("sustain", onset=bars[-1].end)]):
        if sign.value and following.value and following.onset - sign.onset > _LONGEST_UNLIFTED_PEDAL:
            lift = max(bars[sign.bar].end, sign.onset + QUARTER)
            part.signs.append(replace(sign, value=0, onset=lift))


def _part(listed: Element, index: int) -> WrittenPart:
    name = _name(listed.findtext("part-name") or "")
    described = {
        each.get("id", ""): f"{each.findtext('instrument-name', '')} {each.findtext('instrument-sound', '')}"
        for each in listed.iterfind("score-instrument")
    }
    played = {each.get("id", ""): each for each in listed.iterfind("midi-instrument")}
    instruments = {
        key: _instrument(played.get(key, Element("")), f"{described.get(key, '')} {name}")
        for key in [*described, *played] or [""]
    }
    return WrittenPart(name or f"Part {index + 1}", instruments)


def _name(text: str) -> str:
    return " ".join(normalize("NFC", text).split())


def _instrument(midi: Element, description: str) -> Instrument:
    def data_byte(tag: str, scale: float, shift: float) -> int | None:
        value = number(midi.findtext(tag))
        return None if value is None else round(min(max(value * scale + shift, 0), 127))

    program = data_byte("midi-program", 1, -1)
    return Instrument(
        program_for(description) if program is None else program,
        data_byte("midi-unpitched", 1, -1),
        data_byte("volume", 127 / 100, 0),
        data_byte("pan", 127 / 180, 64),  # from degrees
    )

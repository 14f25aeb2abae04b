"""Reads match files, which align a piano performance with its score note by note.

Both published versions (1.0.0 and 5.0) are read. Grace notes are left out, as they have no length.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from agogic.errors import InputError
from agogic.midi.marks import Marks
from agogic.midi.metre import Meter
from agogic.training.corpora.piece import Notation, Performance, Piece, Values, release_before_restrike
from agogic.training.corpora.provenance import UNRECOGNISED, Provenance, of_match_file, score_digest

_TICKS = 960  # to a quarter: score positions are rounded to these, so that equal onsets compare equal
_VOICES_A_STAFF = 4  # notation programs number the second staff's voices from 5
_STEPS = dict(zip("CDEFGAB", (0, 2, 4, 5, 7, 9, 11), strict=True))
_ACCIDENTALS = {"n": 0, "#": 1, "x": 2, "##": 2, "b": -1, "bb": -2}
_SCORE_NOTE = re.compile(
    r"^snote\(([^,]*),\[([A-Ga-g]),(n|#|x|##|b|bb)\],(-?\d+),([^,]*,[^,]*),[^,]*,([-\d.]+),([-\d.]+),"
    r"\[([^\]]*)\]\)-(.*)",
    re.MULTILINE,
)
_DOWNBEAT = re.compile(r"[1-9]\d*:1,0$")
_PLAYED = re.compile(r"note\([^,]*,\d+,(-?\d+),(-?\d+),(\d+)")
_PLAYED_OLD = re.compile(r"note\([^,]*,\[[^\]]*\],-?\d+,(-?\d+),(-?\d+),-?\d+,(\d+)")
_METER = re.compile(r"^(?:meta|scoreprop)\(timeSignature,([1-9]\d?)/([1-9]\d?),.*,([-\d.]+)\)", re.MULTILINE)
_SUSTAIN = re.compile(r"^sustain\((\d+),(\d+)\)", re.MULTILINE)
_CLOCK = re.compile(r"^info\(midiClock(Units|Rate),(\d+)\)", re.MULTILINE)

_NoteKey = tuple[int, int]  # onset in ticks, pitch


@dataclass(frozen=True)
class _Match:
    lengths: dict[_NoteKey, int]
    played: dict[_NoteKey, tuple[float, float, float]]  # onset and end in seconds, velocity
    meters: list[tuple[int, Meter]]
    sustain: Values
    named: dict[_NoteKey, tuple[str, str]]  # the note's id in the MusicXML, and its attributes
    provenance: Provenance


def group_by_piece(root: Path, paths: Iterable[Path]) -> dict[str, list[Path]]:
    """In (n)ASAP a piece is a folder. Elsewhere it is a file's name, less any performer's number."""
    groups = defaultdict(list)
    for path in sorted(paths):
        folders = path.parent.relative_to(root).parts
        by_file = not folders or folders[-1] == "match"
        groups[re.sub(r"_p\d+$", "", path.stem) if by_file else "-".join(folders)].append(path)
    return groups


def read_piece(name: str, paths: Sequence[Path]) -> list[Piece]:
    """The piece as most performances play it, then a variant for each other choice of repeats."""
    by_size = defaultdict(list)
    for match in filter(None, map(_read_match, paths)):
        by_size[len(match.lengths)].append(match)
    sizes = sorted(by_size, key=lambda size: (-len(by_size[size]), size))
    return [_assemble(name, by_size[size], variant=size != sizes[0]) for size in sizes]


def _assemble(name: str, matches: list[_Match], variant: bool) -> Piece:
    score = matches[0]
    keys = sorted(score.lengths)
    ticks, pitch = np.array(keys, float).T
    quarters = ticks / _TICKS
    lengths = release_before_restrike(
        quarters, np.array([score.lengths[key] for key in keys]) / _TICKS, pitch
    )
    performances = []
    for match in matches:
        onset, end, velocity = np.array([match.played.get(key, (np.nan,) * 3) for key in keys]).T
        performances.append(Performance(onset, end - onset, velocity, match.sustain))
    quarter_s = float(np.median([_median_quarter_s(name, quarters, each.onset_s) for each in performances]))
    meters = [(tick / _TICKS, meter) for tick, meter in score.meters]
    ids, attributes = zip(*(score.named[key] for key in keys), strict=True)
    known = [each.provenance for each in matches if each.provenance != UNRECOGNISED]
    piece = Piece(name, "aligned", quarters, lengths, pitch, meters, quarter_s, performances, variant)
    return replace(piece, provenance=(*known, UNRECOGNISED)[0], notation=Notation(ids, _marks(attributes)))


def _marks(attributes: Sequence[str]) -> Values:
    """The few marks that a match file can carry. A file that names no staves carries none."""
    places = [re.search(r"\bv(\d+),staff(\d+)", each) for each in attributes]
    marks = [Marks()] * len(attributes)
    for index, (place, words) in enumerate(zip(places, attributes, strict=True)):
        if place:
            marks[index] = Marks(
                staff=int(place[2]) - 1,
                voice=(int(place[1]) - 1) % _VOICES_A_STAFF,
                staccato="stacca" in words,
                accent=("accent" in words) + ("strong" in words),
                tenuto="tenuto" in words,
            )
    return np.array(marks, float)


def _median_quarter_s(name: str, quarters: Values, onset_s: Values, span: int = 4) -> float:
    played = ~np.isnan(onset_s)
    places, first = np.unique(quarters[played], return_index=True)
    if len(places) <= 2 * span:
        raise InputError(f"{name}: a performance has too few matched notes to learn from")
    times = onset_s[played][first]
    quarter_s = float(np.median((times[span:] - times[:-span]) / (places[span:] - places[:-span])))
    if quarter_s <= 0:
        raise InputError(f"{name}: a performance's times do not follow its score; align it again")
    return quarter_s


def _read_match(path: Path) -> _Match | None:
    """None for a file that is a header alone, as one in (n)ASAP is."""
    text = path.read_text(encoding="latin-1")
    try:
        return _parse(text)
    except (ValueError, ArithmeticError) as error:
        raise InputError(f"{path}: {error}; is it a match file?") from error


def _parse(text: str) -> _Match | None:
    signs = sorted(
        {float(beat): Meter(int(top), int(bottom)) for top, bottom, beat in _METER.findall(text)}.items()
    )
    notes = _SCORE_NOTE.findall(text)
    if not notes and "matchFileVersion" in text:
        return None
    if not notes or not signs:
        raise ValueError(f"it has no {'time signature' if notes else 'score notes'}")
    clock = {"Units": "480", "Rate": "500000", **dict(_CLOCK.findall(text))}
    tick_s = int(clock["Rate"]) / 1e6 / int(clock["Units"])

    # Match files count in beats of the current meter's denominator, from the first downbeat.
    beats = np.array([note[5:7] for note in notes], float)
    first_bar = signs[0][1].numerator
    start = min(0.0, np.floor(beats.min() / first_bar) * first_bar)
    knots = np.array([start, *(beat for beat, _ in signs[1:]), beats.max() + 1e4])
    beat_ticks = np.array([4 * _TICKS / meter.denominator for _, meter in signs])
    knot_ticks = np.concatenate([[0], np.cumsum(np.diff(knots) * beat_ticks)])
    spans = np.rint(np.interp(beats, knots, knot_ticks)).astype(int).tolist()

    lengths: dict[_NoteKey, int] = {}
    named: dict[_NoteKey, tuple[str, str]] = {}
    played = {}
    downbeats = set()
    for note, (on, off) in zip(notes, spans, strict=True):
        name, step, accidental, octave, place, _, _, attributes, partner = note
        if off <= on:
            continue
        key = (on, 12 * (int(octave) + 1) + _STEPS[step.upper()] + _ACCIDENTALS[accidental])
        lengths[key] = max(lengths.get(key, 0), off - on)
        named.setdefault(key, (name.partition("-")[0], attributes))  # a suffix counts the repeats
        if hit := _PLAYED.match(partner) or _PLAYED_OLD.match(partner):
            played[key] = (int(hit[1]) * tick_s, int(hit[2]) * tick_s, float(hit[3]))
        if _DOWNBEAT.match(place):
            downbeats.add(on)
    if not lengths:
        raise ValueError("it has only grace notes")
    meters = [(round(tick), meter) for tick, (_, meter) in zip(knot_ticks, signs, strict=False)]
    sustain = sorted((int(tick) * tick_s, int(value)) for tick, value in _SUSTAIN.findall(text))
    provenance = of_match_file(text, score_digest((name, key[1]) for key, (name, _) in named.items()))
    meters = _restate_meters(meters, downbeats)
    return _Match(lengths, played, meters, np.array([(0.0, 0), *sustain]), named, provenance)


def _restate_meters(meters: list[tuple[int, Meter]], downbeats: set[int]) -> list[tuple[int, Meter]]:
    """Restates the meter after an irregular bar, so that later bar lines stay on the downbeats.

    One stray downbeat is only the second half of a bar that a repeat sign splits.
    """
    changes = dict(meters)
    stated = [meters[0]]
    ticks = sorted((downbeats | set(changes)) - {0})
    for index, tick in enumerate(ticks):
        since, meter = stated[-1]
        bar = round(meter.bar_quarters * _TICKS)
        if tick in changes or all((later - since) % bar for later in ticks[index : index + 3]):
            stated.append((tick, changes.get(tick, meter)))
    return stated

"""A written score as a MIDI file: a track for tempo, meter and key, and a track for each part."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from agogic.errors import InputError
from agogic.files.musicxml.dynamics import set_velocities
from agogic.files.musicxml.notation import (
    QUARTER,
    SignKind,
    WrittenBar,
    WrittenNote,
    WrittenPart,
    WrittenScore,
)
from agogic.files.musicxml.ornaments import Pace, spell_out
from agogic.files.musicxml.tempo import tempos
from agogic.files.musicxml.ties import join_ties
from agogic.files.musicxml.unfolding import Unfolding
from agogic.midi import messages as midi
from agogic.midi.marks import Marks
from agogic.midi.metre import COMMON_TIME, Meter
from agogic.midi.smf import MidiFile
from agogic.midi.smf_track import KEY_SIGNATURE, MIDI_PORT, SET_TEMPO, TIME_SIGNATURE, TRACK_NAME, Track

MOST_NOTES = 1_000_000  # as played: about what the largest MIDI file holds
MOST_PARTS = 1000

_PITCHED_CHANNELS = [channel for channel in range(midi.CHANNELS) if channel != midi.DRUM_CHANNEL - 1]
_PEDALS: dict[SignKind, int] = {"sustain": midi.SUSTAIN, "sostenuto": midi.SOSTENUTO, "soft": midi.SOFT_PEDAL}
_VOLUME, _PAN = 7, 10
_BOWED, _PIZZICATO = (*range(40, 45), 48, 49), 45  # programs
_PEDAL_CHANGE_S = 0.06  # a piano's dampers need this long
_CLOCKS_PER_QUARTER = 24
_RELEASE, _CONTROL, _STRIKE = range(3)  # their order on one tick


class _Timed(NamedTuple):
    tick: int
    order: int
    message: bytes
    marks: Marks | None = None


def export(score: WrittenScore) -> MidiFile:
    if len(score.parts) > MOST_PARTS:
        raise InputError(f"it has more than {MOST_PARTS} parts; export fewer at a time")
    unfolding, written = Unfolding(score.bars), tempos(score)
    tempo_at = dict(unfolding.changes(list(written.items()), written[0]))
    ticks = list(tempo_at)

    def pace(tick: int, seconds: float) -> int:
        return max(round(seconds * tempo_at[ticks[bisect_right(ticks, tick) - 1]] / 60 * QUARTER), 1)

    tracks = [_track(_conductor(score.title, unfolding, tempo_at), unfolding.end)]
    places, room = _places(score.parts), MOST_NOTES
    for part, (port, channel) in zip(score.parts, places, strict=True):
        set_velocities(part, score.bars[-1].end)
        notes = _limited(spell_out(join_ties(_limited(unfolding.notes(part.notes), room)), pace), room)
        room -= len(notes)
        head = [TRACK_NAME + part.name.encode()]
        head += [MIDI_PORT + bytes([port])] if any(port for port, _ in places) else []
        events = [_Timed(0, _RELEASE, message) for message in head]
        events += [*_sounds(part, notes, channel, unfolding), *_pedals(part, channel, unfolding, pace)]
        tracks.append(_track([*events, *_keys(notes, channel)], unfolding.end))
    return MidiFile(1, QUARTER, tracks, slips=score.slips)


def _limited(notes: Iterable[WrittenNote], room: int) -> list[WrittenNote]:
    if len(kept := list(islice(notes, room + 1))) > room:
        raise InputError(f"it plays more than {MOST_NOTES:,} notes; export each movement by itself")
    return kept


def _places(parts: list[WrittenPart]) -> list[tuple[int, int]]:
    """Each part's port and channel. Unpitched parts share the kit, as General MIDI has it."""
    places, pitched = [], 0
    for part in parts:
        port, index = divmod(pitched, len(_PITCHED_CHANNELS))
        places.append((0, midi.DRUM_CHANNEL - 1) if _is_kit(part) else (port, _PITCHED_CHANNELS[index]))
        pitched += not _is_kit(part)
    return places


def _is_kit(part: WrittenPart) -> bool:
    return bool(part.notes) and all(note.is_drum for note in part.notes)


def _conductor(title: str, unfolding: Unfolding, tempo_at: dict[int, float]) -> Iterator[_Timed]:
    if title:
        yield _Timed(0, _RELEASE, TRACK_NAME + title.encode())
    rows = [
        [(tick, _time_signature(_actual_meter(bar))) for tick, bar in unfolding.bars],
        [
            (tick, KEY_SIGNATURE + bytes([bar.key[0] & 0xFF, bar.key[1]]))
            for tick, bar in unfolding.bars
            if bar.key
        ],
        [(tick, SET_TEMPO + round(60e6 / tempo).to_bytes(3)) for tick, tempo in tempo_at.items()],
    ]
    for row in rows:
        yield from _where_changed(row)


def _actual_meter(bar: WrittenBar) -> Meter:
    """An upbeat or a cadenza gets a meter of its own length, so that every bar line stays in place."""
    written = bar.meter or COMMON_TIME
    for denominator in (2**power for power in range(written.denominator.bit_length() - 1, 8)):
        numerator, left = divmod(bar.length * denominator, 4 * QUARTER)
        if not left and 0 < numerator <= 0xFF:
            return Meter(numerator, denominator)
    return written


def _time_signature(meter: Meter) -> bytes:
    clocks = min(round(_CLOCKS_PER_QUARTER * meter.beat_quarters), 0xFF)
    return TIME_SIGNATURE + bytes([meter.numerator, meter.denominator.bit_length() - 1, clocks, 8])


def _sounds(
    part: WrittenPart, notes: list[WrittenNote], channel: int, unfolding: Unfolding
) -> Iterator[_Timed]:
    """The part's program and place in the mix, and each change of instrument or to pizzicato."""
    if _is_kit(part):
        return
    own = next(iter(part.instruments.values()))
    signs = [(sign.onset, sign.value) for sign in part.signs if sign.kind == "pizzicato"]
    plucked = unfolding.changes(signs, 0.0)
    programs = {0: own.program}
    pitched = (note for note in notes if not note.is_drum)
    for note in sorted(pitched, key=lambda note: note.onset) if signs or len(part.instruments) > 1 else ():
        program = part.instruments.get(note.instrument, own).program
        index = bisect_right(plucked, note.onset, key=lambda change: change[0])
        programs[note.onset] = (
            _PIZZICATO if index and plucked[index - 1][1] and program in _BOWED else program
        )
    status = midi.PROGRAM_CHANGE | channel
    yield from _where_changed((tick, bytes([status, program])) for tick, program in programs.items())
    for controller, value in ((_VOLUME, own.volume), (_PAN, own.pan)):
        if value is not None:
            yield _Timed(0, _CONTROL, midi.control_change(channel, controller, value))


def _pedals(part: WrittenPart, channel: int, unfolding: Unfolding, pace: Pace) -> Iterator[_Timed]:
    for kind, controller in _PEDALS.items():
        written = {(sign.onset, bool(sign.value)) for sign in part.signs if sign.kind == kind}
        moves: list[tuple[int, bool]] = []  # down and up in turn
        for tick, down in [*unfolding.changes(_with_lifts(written, kind), False), (unfolding.end, False)]:
            if down == (bool(moves) and moves[-1][1]):
                continue
            if down and moves:
                tick = max(tick, moves[-1][0] + pace(tick, _PEDAL_CHANGE_S))
            if not down and tick <= moves[-1][0]:
                moves.pop()
            else:
                moves.append((tick, down))
        for tick, down in moves:  # the sostenuto pedal holds only keys that are down already
            order = _STRIKE + 1 if down else _CONTROL
            yield _Timed(tick, order, midi.control_change(channel, controller, 127 * down))


def _with_lifts(signs: set[tuple[int, bool]], kind: SignKind) -> list[tuple[int, bool]]:
    """Each "Ped." changes the pedal, whether or not a lift is written before it."""
    return sorted(signs | {(tick, False) for tick, _ in signs if kind == "sustain"})


def _keys(notes: list[WrittenNote], own_channel: int) -> Iterator[_Timed]:
    for note in sorted(notes, key=lambda note: note.pitch):
        channel = midi.DRUM_CHANNEL - 1 if note.is_drum else own_channel
        strike = bytes([midi.NOTE_ON | channel, note.pitch, note.velocity or 1])
        yield _Timed(note.onset, _STRIKE, strike, note.marks)
        yield _Timed(max(note.end, note.onset + 1), _RELEASE, midi.note_off(channel, note.pitch))


def _where_changed(states: Iterable[tuple[int, bytes]]) -> Iterator[_Timed]:
    last = b""
    for tick, message in states:
        if message != last:
            yield _Timed(tick, _CONTROL, last := message)


def _track(events: Iterable[_Timed], end: int) -> Track:
    ticks, _, messages, marks = zip(*sorted(events, key=itemgetter(0, 1)), strict=True)
    return Track(ticks, messages, max(end, ticks[-1]), marks)

"""The marks of a printed score, as in the report's Basis Model. An unknown mark reads as zero throughout.

Each kind has a function that says whether it is known, which tells an unmarked note from an unknown one.
"""

import math

from agogic.basis.family import Family, FeatureRow, Features, Indices, Layout, Row, Table
from agogic.basis.notes import AHEAD_CHORDS, HORIZON, MARKS, ONSET, PITCH, chord_is_seen
from agogic.midi.marks import Marks
from agogic.system.compiled import inlined, occasional_kernel

_FIELD = Layout({"before": MARKS}, " ".join(Marks._fields))
_COLUMN = Layout(
    # Of the whole chord.
    "dynamic_step_in dynamic_coming slur_ended_before slur_ends_next",
    "chord_accent accent_before accent_next fermata fermata_before fermata_coming",
    "tempo_known ritardando accelerando ritardando_progress ritardando_ended",
    # Of the note.
    "dynamic_known dynamic dynamic_new dynamic_above_usual",
    "hairpin_known crescendo diminuendo crescendo_progress diminuendo_progress",
    "slur_known slur_start slur_middle slur_end",
    "accent_known accent staccato_known staccato tenuto",
    "staff_known lower_staff inner_voice top_of_staff bottom_of_staff",
)
_STATE = Layout("chords dynamics")
_USUAL_S = 30.0  # a dynamic is loud or soft beside those of the last section
_COMING_S = 1.0  # a player prepares for a mark over a beat or two
_NEW_QUARTERS = 2.0
_LOUDEST, _DYNAMIC_UNIT = 4.5, 2.0  # steps from mezzo: ffff; and those that read as 1


@inlined
def _mark(notes: Table, row: int, field: int) -> float:
    value: float = notes[row, field]
    return 0.0 if math.isnan(value) else min(max(value, -_LOUDEST), _LOUDEST)


@inlined
def _mean(notes: Table, bounds: Indices, chord: int, field: int) -> float:
    total = 0.0
    for row in range(bounds[chord], bounds[chord + 1]):
        total += _mark(notes, row, field)
    mean: float = total / (bounds[chord + 1] - bounds[chord])
    return mean


@inlined
def _most(notes: Table, bounds: Indices, chord: int, field: int) -> float:
    most = 0.0
    for row in range(bounds[chord], bounds[chord + 1]):
        most = max(most, _mark(notes, row, field))
    return most


@inlined
def _ends_slur(notes: Table, bounds: Indices, chord: int) -> bool:
    for row in range(bounds[chord], bounds[chord + 1]):
        if notes[row, _FIELD.slur_in] > notes[row, _FIELD.slur_out]:
            return True
    return False


@occasional_kernel
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Row, out: Features) -> None:
    for chord in range(first, last):
        start, stop = bounds[chord], bounds[chord + 1]
        kept = math.exp((notes[start - 1, ONSET] - notes[start, ONSET]) / _USUAL_S) if chord else 0.0
        state[_STATE.chords] = kept * state[_STATE.chords] + 1
        state[_STATE.dynamics] = kept * state[_STATE.dynamics] + _mean(notes, bounds, chord, _FIELD.dynamic)
        shared = out[start - bounds[first]]
        _describe_chord(notes, bounds, chord, shared)
        for row in range(start, stop):
            own = out[row - bounds[first]]
            for column in range(_COLUMN.dynamic_known):
                own[column] = shared[column]
            _describe_note(notes, row, state[_STATE.dynamics] / state[_STATE.chords], own)
            if not math.isnan(notes[row, _FIELD.staff]):
                own[_COLUMN.staff_known] = own[_COLUMN.top_of_staff] = own[_COLUMN.bottom_of_staff] = 1
                own[_COLUMN.lower_staff] = notes[row, _FIELD.staff] > 0
                own[_COLUMN.inner_voice] = notes[row, _FIELD.voice] > 0
            for other in range(start, stop):
                step = notes[other, PITCH] - notes[row, PITCH]
                if step and notes[other, _FIELD.staff] == notes[row, _FIELD.staff]:
                    own[_COLUMN.top_of_staff if step > 0 else _COLUMN.bottom_of_staff] = 0


@inlined
def _describe_chord(notes: Table, bounds: Indices, chord: int, shared: FeatureRow) -> None:
    now, horizon = notes[bounds[chord], ONSET], notes[bounds[chord], HORIZON]
    dynamic = _mean(notes, bounds, chord, _FIELD.dynamic)
    change = _mean(notes, bounds, chord, _FIELD.tempo_change)
    for row in range(bounds[chord], bounds[chord + 1]):
        if not math.isnan(notes[row, _FIELD.tempo_change]):
            shared[_COLUMN.tempo_known] = 1
    shared[_COLUMN.chord_accent] = _most(notes, bounds, chord, _FIELD.accent)
    shared[_COLUMN.fermata] = _most(notes, bounds, chord, _FIELD.fermata)
    shared[_COLUMN.ritardando], shared[_COLUMN.accelerando] = change < 0, change > 0
    shared[_COLUMN.ritardando_progress] = (change < 0) * _most(notes, bounds, chord, _FIELD.tempo_progress)
    if chord:
        step = dynamic - _mean(notes, bounds, chord - 1, _FIELD.dynamic)
        shared[_COLUMN.dynamic_step_in] = step / _DYNAMIC_UNIT
        shared[_COLUMN.slur_ended_before] = _ends_slur(notes, bounds, chord - 1)
        shared[_COLUMN.accent_before] = _most(notes, bounds, chord - 1, _FIELD.accent)
        shared[_COLUMN.fermata_before] = _most(notes, bounds, chord - 1, _FIELD.fermata)
        shared[_COLUMN.ritardando_ended] = _mean(notes, bounds, chord - 1, _FIELD.tempo_change) < 0 <= change
    for other in range(chord + 1, chord + AHEAD_CHORDS):
        if not chord_is_seen(notes, bounds, other, horizon):
            break
        if other == chord + 1:
            shared[_COLUMN.slur_ends_next] = _ends_slur(notes, bounds, other)
            shared[_COLUMN.accent_next] = _most(notes, bounds, other, _FIELD.accent)
        nearness = math.exp((now - notes[bounds[other], ONSET]) / _COMING_S)
        before, dynamic = dynamic, _mean(notes, bounds, other, _FIELD.dynamic)
        shared[_COLUMN.dynamic_coming] += nearness * (dynamic - before) / _DYNAMIC_UNIT
        fermata = nearness * _most(notes, bounds, other, _FIELD.fermata)
        shared[_COLUMN.fermata_coming] = max(shared[_COLUMN.fermata_coming], fermata)


@inlined
def _describe_note(notes: Table, row: int, usual_dynamic: float, own: FeatureRow) -> None:
    if not math.isnan(notes[row, _FIELD.dynamic]):
        dynamic = _mark(notes, row, _FIELD.dynamic)
        own[_COLUMN.dynamic_known], own[_COLUMN.dynamic] = 1, dynamic / _DYNAMIC_UNIT
        own[_COLUMN.dynamic_above_usual] = (dynamic - usual_dynamic) / _DYNAMIC_UNIT
    if notes[row, _FIELD.dynamic_age] >= 0:
        own[_COLUMN.dynamic_new] = math.exp(-notes[row, _FIELD.dynamic_age] / _NEW_QUARTERS)
    hairpin, progress = notes[row, _FIELD.hairpin], _mark(notes, row, _FIELD.hairpin_progress)
    own[_COLUMN.hairpin_known] = not math.isnan(hairpin)
    if hairpin > 0:
        own[_COLUMN.crescendo], own[_COLUMN.crescendo_progress] = 1, progress
    elif hairpin < 0:
        own[_COLUMN.diminuendo], own[_COLUMN.diminuendo_progress] = 1, progress
    slur_in, slur_out = notes[row, _FIELD.slur_in], notes[row, _FIELD.slur_out]
    own[_COLUMN.slur_known], own[_COLUMN.slur_middle] = not math.isnan(slur_in), slur_in > 0 and slur_out > 0
    own[_COLUMN.slur_start], own[_COLUMN.slur_end] = slur_out > slur_in, slur_in > slur_out
    own[_COLUMN.accent_known] = not math.isnan(notes[row, _FIELD.accent])
    own[_COLUMN.staccato_known] = not math.isnan(notes[row, _FIELD.staccato])
    own[_COLUMN.accent] = _mark(notes, row, _FIELD.accent)
    own[_COLUMN.staccato] = _mark(notes, row, _FIELD.staccato)
    own[_COLUMN.tenuto] = _mark(notes, row, _FIELD.tenuto)


MARKINGS = Family("markings", _COLUMN.names, _describe, _STATE.width, reads_marks=True)

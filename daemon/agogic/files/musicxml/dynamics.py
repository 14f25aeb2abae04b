"""Gives each note the velocity that a notation program would export."""

from bisect import bisect_left, bisect_right

import numpy as np

from agogic.files.musicxml.marking import Ramp, for_staff, hairpins
from agogic.files.musicxml.notation import QUARTER, Sign, WrittenPart

_UNMARKED = 80.0  # mf
_STEP = 16.0  # from one dynamic to the next
_STEPS, _VELOCITIES = (-4.5, -3.5, -2.5, -1.5, -0.5, 2.5, 3.5), (10, 16, 33, 49, 64, 112, 126)
ACCENT = 10  # for each level of Marks.accent; the piano model is trained on it
_TARGET_REACH = QUARTER  # a dynamic this soon after a hairpin is where it leads
_FARTHEST_DRIFT = 1.5 * _STEP  # of hairpins that lead to no dynamic, from the last one that was written


def set_velocities(part: WrittenPart, end: int) -> None:
    """A note that has a velocity of its own keeps it."""
    ramps = hairpins(part, end).all
    for staff in {note.staff for note in part.notes}:
        notes = [note for note in part.notes if note.staff == staff and note.velocity is None]
        ticks, velocities = zip(*_curve(_levels(part.signs, staff), ramps), strict=True)
        levels = np.interp([note.onset for note in notes], ticks, velocities).tolist()
        for note, level in zip(notes, levels, strict=True):
            note.velocity = min(round(level + ACCENT * note.marks.accent), 127)


def _levels(signs: list[Sign], staff: int) -> dict[int, float]:
    levels = {0: _UNMARKED}
    for onset, sign in for_staff(signs, "dynamic", staff).items():
        levels[onset] = float(np.interp(sign.value, _STEPS, _VELOCITIES))
    levels |= {onset: min(sign.value, 127) for onset, sign in for_staff(signs, "velocity", staff).items()}
    return dict(sorted(levels.items()))


def _curve(levels: dict[int, float], ramps: list[Ramp]) -> list[tuple[float, float]]:
    """Points of tick and velocity to draw straight lines through. A step takes half a tick."""
    onsets, starts = list(levels), {ramp.onset: ramp for ramp in ramps}
    moments = sorted({*levels, *starts})
    points: list[tuple[float, float]] = []
    written = level = levels[0]
    ramp: Ramp | None = None
    for tick, following in zip(moments, [*moments[1:], np.inf], strict=True):
        points.append((tick - 0.5, level))
        if tick in levels:
            written = level = levels[tick]
        points.append((tick, level))
        ramp = starts.get(tick, ramp)
        if ramp is None or tick + 1 >= (stop := min(ramp.end, following)):
            continue
        near = onsets[bisect_right(onsets, tick) : bisect_left(onsets, stop + _TARGET_REACH + 1)]
        if near and (levels[near[0]] - level) * ramp.direction > 0:
            level = levels[near[0]]
        else:
            low, high = max(written - _FARTHEST_DRIFT, 1), min(written + _FARTHEST_DRIFT, 127)
            level = min(max(level + ramp.direction * _STEP, low), high)
        points.append((stop - 0.75, level))
    return points

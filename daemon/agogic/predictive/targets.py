"""The expressive parameters that a model can predict, and their units.

velocity      deviation from the written level, in units of the performance's own spread
tempo         log2(1 + time added to the gap before the chord / max(gap, TEMPO_STEP_S))
timing        seconds from the chord's mean onset or, for drums, from the grid
articulation  log2(played length / written length)
pedal         depth of the sustain pedal after the chord, 0 to 1
lift          1 if a pedal that is down both before and after the chord clears at it, else 0
"""

from collections.abc import Iterable

TARGETS = ("velocity", "tempo", "timing", "articulation", "pedal", "lift")
VELOCITY, TEMPO, TIMING, ARTICULATION, PEDAL, LIFT = range(len(TARGETS))
# These belong to a chord, not to a note: its notes' predictions are averaged.
PER_CHORD = [TEMPO, PEDAL, LIFT]

TEMPO_STEP_S = 0.25  # over shorter spans, finger noise would pass for tempo


def tempo_steps(onsets_s: Iterable[float], slack_s: float = 0.0) -> list[float]:
    """Of rising onsets, those between which tempo is measured: each a step or more after the last."""
    steps_s: list[float] = []
    for onset_s in onsets_s:
        if not steps_s or onset_s - steps_s[-1] >= TEMPO_STEP_S - slack_s:
            steps_s.append(onset_s)
    return steps_s

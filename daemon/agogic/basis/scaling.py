"""The ranges in which kernels keep times, intervals and counts."""

import math

from agogic.system.compiled import inlined

LONGEST_S = 8.0  # all longer notes and rests count alike
SUBNORMAL_GUARD = 1e-12  # added to a decaying count, which would otherwise reach slow subnormal numbers


@inlined
def log_time(seconds: float) -> float:
    """Octaves of time about a quarter of a second, levelling off below 20 ms and at 8 s."""
    return math.log2(min(seconds, LONGEST_S) * 4 + 0.08)


@inlined
def interval(semitones: float) -> float:
    """A signed interval within -1 to 1, finest for steps: a fourth is one half."""
    return semitones / (abs(semitones) + 5)

"""What a score says about a note that MIDI cannot carry."""

from math import nan
from typing import NamedTuple


class Marks(NamedTuple):
    """NaN means unknown, which is not the same as unmarked. A flag is 0 or 1."""

    dynamic: float = nan  # the one in force, in steps from halfway between mp and mf: p is -1.5, ff is 2.5
    dynamic_age: float = nan  # quarters since it was written
    hairpin: float = nan  # 1 in a crescendo, -1 in a diminuendo, else 0
    hairpin_progress: float = nan  # from 0 at its start to 1 at its end
    slur_in: float = nan  # a slur joins the note to the one before
    slur_out: float = nan  # and to the one after
    accent: float = nan  # 1 for an accent; 2 for marcato, sforzando and their like
    staccato: float = nan
    tenuto: float = nan
    fermata: float = nan
    tempo_change: float = nan  # -1 in a ritardando, 1 in an accelerando, else 0
    tempo_progress: float = nan  # from 0 at its start to 1 at its end
    staff: float = nan  # 0 is the top one of its instrument
    voice: float = nan  # 0 is the first of its staff
    ornament: float = nan  # a grace note, or a note of a trill, turn or mordent

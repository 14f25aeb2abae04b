"""Finds a part's top voice, for the `melody` direction."""

from agogic.engine.dynamics import VOICE_REACH
from agogic.engine.note import LEGATO_OVERLAP_S, Chord, InputNote

_LEAD_STEPS = 14.0  # what `melody` adds to the top voice's lead: about as much again as a pianist's
_MEMORY_NOTES = 16
_BREATH_S = 0.31  # within so short a rest, a note that is out of the voice's reach is accompaniment


class Melody:
    def __init__(self) -> None:
        self._top: InputNote | None = None
        self._others, self._notes = 0.0, 0  # the share of recent notes that were not melody, and their number

    def lifts(self, chord: Chord, horizon_s: float) -> list[float]:
        """Steps of velocity for each note. They keep the part's level, so a lone line gets none."""
        top = max(chord.notes, key=lambda note: note.on.data[1])
        if self._leads(top, chord.onset_s, horizon_s):
            self._top = top
        are_others = [note is not self._top for note in chord.notes]
        for is_other in are_others:
            self._notes = min(self._notes + 1, _MEMORY_NOTES)
            self._others += (is_other - self._others) / self._notes
        return [_LEAD_STEPS * (self._others - is_other) for is_other in are_others]

    def _leads(self, note: InputNote, onset_s: float, horizon_s: float) -> bool:
        if self._top is None:
            return True
        below, end_s = self._top.on.data[1] - note.on.data[1], self._top.held_until_s
        is_held = end_s > min(onset_s + LEGATO_OVERLAP_S, horizon_s)
        return below <= 0 or not (is_held or (below > VOICE_REACH and onset_s - end_s < _BREATH_S))

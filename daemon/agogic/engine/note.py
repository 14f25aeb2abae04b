"""A note on its way through the engine, and the chord that it belongs to."""

import math
from dataclasses import dataclass, field

from agogic.engine.routing import Route
from agogic.midi.events import Answer, Event

LEGATO_OVERLAP_S = 0.057  # what a DAW's legato command leaves; notes that overlap by more are held together
MOST_VOICES_ON_A_KEY = 16  # more are notes whose note-offs were lost


@dataclass(slots=True, eq=False)
class Chord:
    """The notes of one part that start together."""

    onset_s: float
    route: Route  # the one that it arrived under and, once it is decided, the one that played it
    notes: list["InputNote"] = field(default_factory=list)
    top: int = 0  # the highest pitch

    # The model's decisions.
    gap_s: float = math.inf  # since the part's last chord
    offset_s: float = 0.0  # from the grid; for a kit, the band's too
    lead_s: float = 0.0  # the earliest of the notes' offsets from that
    added_s: float = 0.0  # how much longer a player would make the gap
    pedal_depth: float = 0.0
    clears_pedal: bool = False


@dataclass(slots=True, eq=False)
class InputNote:
    # As written.
    on: Event
    route: Route
    velocity: int
    chord_s: float  # the first onset of its chord, over all channels
    plain: bool  # it goes out as it came
    switch: bool = False  # a key switch: it travels like a controller
    chord: Chord | None = None  # set if a model plays it
    follows: "InputNote | None" = None  # the first note of its strum, flam or roll
    prefix: Event | None = None  # the controller that refines its velocity
    number: int = -1  # in its part's score
    end_s: float = math.inf
    off: Event | None = None  # the note-off or, if `forced`, whatever ended the note without one
    forced: bool = False
    off_floor_s: float = -math.inf  # the last controller before its note-off, which it may not pass
    expires_s: float = math.inf  # when to stop waiting for a note-off

    # The model's decisions. `velocity` is one too.
    awaits_strike: bool = False  # its release cannot be placed until the model has decided its length
    offset_s: float = 0.0
    length_ratio: float = 1.0
    wanted_end_s: float = math.inf

    # As played.
    struck_s: float = math.inf
    own_shift_s: float = 0.0  # from the band's
    release: Answer | None = None
    release_floor_s: float = -math.inf  # the release may be revised to here, and no earlier
    release_ceiling_s: float = math.inf  # and to here, and no later

    @property
    def held_until_s(self) -> float:
        """Its end as the input shows it. `end_s` learns of an expiry only when the timeline gets there."""
        return min(self.end_s, self.expires_s)

"""A score as it is written: before repeats are unfolded, ties joined or ornaments spelled out."""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Literal

from agogic.midi.marks import Marks
from agogic.midi.metre import Meter

QUARTER = 960  # ticks. Every time and length in this package is in ticks

SignKind = Literal[
    "dynamic",  # value: steps, as in Marks
    "velocity",  # what the writer chose for the dynamic at this place
    "sforzando",
    "tenuto",
    "hairpin",  # value: 1 or -1
    "metronome",  # value: quarters a minute
    "tempo word",  # value: beats a minute
    "tempo step",  # value: a ratio, for più mosso and its like
    "tempo change",  # value: 1 for accelerando, -1 for ritardando
    "a tempo",
    "tempo primo",
    "fermata",  # over a note or rest, whose length it has
    "sustain",  # value, for each pedal: 1 for down, 0 for up
    "sostenuto",
    "soft",
    "pizzicato",  # value: 1, or 0 for arco
]


@dataclass(slots=True)
class Sign:
    """A direction to a part. Until its bar is placed, `onset` and `end` count from their bar lines."""

    kind: SignKind
    value: float = 1.0
    onset: int = 0
    staff: int = 0
    bar: int = 0
    end: int | None = None  # None where no line shows how far it reaches
    end_bar: int = 0


@dataclass(frozen=True, slots=True)
class Ornament:
    kind: str  # the element's name, such as "trill-mark"
    upper: int = 0  # semitones to the neighbouring notes
    lower: int = 0
    stroke: int = 0  # the length of each note of a tremolo


@dataclass(slots=True)
class WrittenNote:
    """Until its bar is placed, `onset` counts from the bar line."""

    id: str
    bar: int
    onset: int
    length: int  # of a grace note, the length that it is drawn with
    pitch: int  # as it sounds
    staff: int
    voice: str
    instrument: str = ""
    velocity: int | None = None
    grace: Literal["", "short", "long", "after"] = ""
    rank: int = 0  # grace chords count up to the main chord, which is 0
    rings: int = 0  # how long a grace note is held into the main chord, by a tie
    is_drum: bool = False
    hidden: bool = False
    tied_in: bool = False
    tied_out: bool = False
    slur_in: bool = False
    slur_out: bool = False
    accent: int = 0
    staccato: float = 0.0  # the share of its length that is silent
    tenuto: bool = False
    fermata: bool = False
    arpeggio: int = 0  # 1 upwards, -1 downwards
    ornament: Ornament | None = None
    marks: Marks = field(default=Marks())

    @property
    def end(self) -> int:
        return self.onset + self.length

    def moved(self, ticks: int) -> "WrittenNote":
        """A copy that starts so much later. `dataclasses.replace` takes several times as long."""
        note = WrittenNote(*_note_fields(self))
        note.onset += ticks
        return note


_note_fields = attrgetter(*(each.name for each in fields(WrittenNote)))


@dataclass
class WrittenBar:
    """What all parts have in common. `meter` and `key` are those in force."""

    onset: int = 0
    length: int = 0
    meter: Meter | None = None
    key: tuple[int, bool] | None = None  # sharps as it sounds, and whether minor
    opens_repeat: bool = False
    times: int = 0  # how often the passage that it closes is played; 0 without a closing repeat sign
    ending: frozenset[int] = frozenset()  # the passes that play it; empty outside a first or second ending
    jumps: dict[str, str] = field(default_factory=dict)  # as the attributes of <sound>: segno, dacapo...

    @property
    def end(self) -> int:
        return self.onset + self.length


@dataclass(frozen=True)
class Instrument:
    program: int = 0
    drum: int | None = None  # the General MIDI key of an unpitched one
    volume: int | None = None
    pan: int | None = None


@dataclass
class WrittenPart:
    name: str
    instruments: dict[str, Instrument]  # by id. The first is the part's own
    notes: list[WrittenNote] = field(default_factory=list)
    signs: list[Sign] = field(default_factory=list)
    slurs: list[tuple[WrittenNote, WrittenNote]] = field(default_factory=list)


@dataclass
class WrittenScore:
    title: str
    bars: list[WrittenBar]
    parts: list[WrittenPart]
    slips: set[str]  # what was odd but readable

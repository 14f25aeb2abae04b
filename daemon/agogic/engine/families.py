"""The families of instruments: which model plays each, and what it may change. To add one, add a row."""

import re
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, eq=False)
class InstrumentFamily:
    name: str
    model: str  # the shipped one that plays it, unless the settings choose another
    programs: str  # of General MIDI, counted from 1
    words: str  # a pattern for what its tracks are called
    velocity: float = 1.0  # how widely it is played, as a share of its model's range
    timing: float = 2.0  # how loosely, in units of `timing_spread_ms`, where its model learned no timing
    chord_spread_ms: float = 1.0  # how far a note may be from its chord's time
    rubato: float = 0.0  # octaves of tempo gained by a swell of one standard deviation, if none was learned
    staves: bool = False  # two hands play it, so it may come on two channels
    pedal: bool = False
    swells: bool = False  # its notes can grow after they have begun
    # The models learned this very instrument's voicing and lengths, so they may depart far from the page.
    free: bool = False


_TUNED = ("tuned", "pitched", "chromatic", "melodic", "mallet")  # before "percussion", these mean pitches
_UNTUNED = "".join(rf"(?<!\b{word} )" for word in _TUNED)

PIANO = InstrumentFamily(
    "piano", "pop", "1-4", r"\b(piano(forte)?s?|pno|klavier|grand|fortepiano)\b",
    timing=1.0, chord_spread_ms=45, staves=True, pedal=True, free=True,
)  # fmt: skip
KIT = InstrumentFamily(
    "kit", "drums", "",
    rf"(?<!steel )drum|\b(kit|{_UNTUNED}perc(ussion)?|kick|snare|(hi ?)?hats?|hh|cymbals?|ride|crash|"
    r"toms?|claps?|rim|shaker|tambourine|congas?|bongos?|cowbell|schlagzeug)\b",
    chord_spread_ms=25,
)  # fmt: skip
WINDS = InstrumentFamily(
    "winds", "line", "22-24 53-55 57-80 110 112",
    r"\b(flute|piccolo|oboe|clarinet|bassoon|sax|trumpet|trombone|tuba|horns?\b|cor anglais|cornet|brass|"
    r"recorder|harmonica|accordion|(wood)?winds?\b|voice|vocal|vox|choir|soprano|alto|tenor|baritone|"
    r"flugel|euphonium|(fl|ob|cl|bsn|hn|tpt|tbn)\b)",
    rubato=0.08, swells=True,
)  # fmt: skip
LEADS = InstrumentFamily("leads", "line", "81-88", r"\b(leads?\b|synth|arps?\b)", velocity=0.8, swells=True)
EFFECTS = InstrumentFamily("effects", "pop", "56 97-104 120-128", r"\b(s?fx|effects?)\b", velocity=0.8)
# A track's name is tried against these in order: "bass drum" is a kit, and "bass clarinet" no bass.
_ROWS = (
    KIT,
    InstrumentFamily(
        "electric-keys", "pop", "5-6", r"\b(e(lectric|l)? ?piano|rhodes|wurli|ep\b)",
        chord_spread_ms=6, staves=True, pedal=True,
    ),
    InstrumentFamily(
        "organ", "pop", "7-8 17-21", r"\b(organ|orgel|hammond|harpsi|cembalo|clav(inet)?\b)",
        velocity=0.8, chord_spread_ms=4, staves=True,
    ),
    PIANO,
    InstrumentFamily(
        "mallets", "pop", "9-16 47-48 109 113-119",
        r"\b(mallet|marimba|vibes|vibraph|xyloph|glock|celest|bells?\b|chimes|timpani|harps?\b|steel drum)"
        rf"|\b({'|'.join(_TUNED)}) perc",
        chord_spread_ms=3,
    ),
    InstrumentFamily(
        "bass", "pop", "33-40",
        r"(?<!double )\bbass(line)?\b(?! (clar|clef|trom|flute|sax|tuba|rec|voice))", velocity=0.8
    ),
    InstrumentFamily("guitar", "pop", "25-32 46 105-108", r"\b(guitar|gtr|banjo|mandolin|ukulele|lute|pizz)"),
    InstrumentFamily("pads", "pop", "51-52 89-96", r"\bpads?\b", velocity=0.8, swells=True),
    InstrumentFamily(
        "bowed", "line", "41-45 49-50 111",
        r"\b(viol|vln|vla|cell[oi]|vc\b|contrabass|double bass|basses|strings?\b|fiddle)",
        rubato=0.08, swells=True,
    ),
    WINDS,
    LEADS,
    EFFECTS,
)  # fmt: skip
FAMILIES = {family.name: family for family in _ROWS}
BY_PROGRAM = {
    program - 1: family
    for family in _ROWS
    for span in family.programs.split()
    for program in range(int(span.split("-")[0]), int(span.split("-")[-1]) + 1)
}


def words_of(name: str) -> str:
    """A track's name as plain words and numbers: "PianoRH_2" is "piano rh 2"."""
    return " ".join(
        re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])|['\u2019]s\b", " ", name).lower())
    )


def family_named_in(track_name: str) -> InstrumentFamily | None:
    words = words_of(track_name)
    return next((family for family in _ROWS if re.search(family.words, words)), None)

"""What the demo plays, as a sequencer would hold it: some Mozart, and four bars written for a band."""

from collections.abc import Iterator

from agogic.midi.messages import DRUM_CHANNEL, PROGRAM_CHANGE
from agogic.midi.metre import Meter
from agogic.midi.song import Note, note_messages

# The first strain of the Rondo alla Turca (K. 331, third movement).
TITLE = "Mozart, Rondo alla Turca"
METER = Meter(2, 4)
KEY = (0, True)  # A minor
QUARTER_S = 0.5
BAND_TITLE = "Four bars for a band"
BAND_NAMES = {0: "saxophone", 1: "electric piano", 2: "bass", DRUM_CHANNEL - 1: "drums"}
_VELOCITY = 64
_STEPS = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}

# A bar a line. "+" joins a chord and "r" is a rest; "/8" is an eighth, and holds until the next value.
_RIGHT_HAND = """
    r/4 B4/16 A4 G#4 A4
    C5/8 r D5/16 C5 B4 C5
    E5/8 r F5/16 E5 D#5 E5
    B5 A5 G#5 A5 B5 A5 G#5 A5
    C6/4 A5/8 C6
    G5/32 A5 B5/16 F#5+A5/8 E5+G5 F#5+A5
    G5/32 A5 B5/16 F#5+A5/8 E5+G5 F#5+A5
    G5/32 A5 B5/16 F#5+A5/8 E5+G5 D#5+F#5
    E5/4
"""
_LEFT_HAND = """
    r/2
    A3/8 C4+E4 C4+E4 C4+E4
    A3 C4+E4 C4+E4 C4+E4
    A3 C4+E4 A3 C4+E4
    A3 C4+E4 C4+E4 C4+E4
    E3 B3+E4 B3+E4 B3+E4
    E3 B3+E4 B3+E4 B3+E4
    E3 B3+E4 B2 B3
    E3/4
"""
_SAXOPHONE = """
    r/8 E4 G4 A4 C5/4 A4/8 G4
    A4/4 r/8 E4/16 G4 A4/8 C5 D5 C5
    E5/4 D5/8 C5 A4 G4 E4 G4
    A4/2 r
"""
_KEYS = "G3+C4+E4/4 r/8 G3+C4+E4 r/2  A3+C4+F4/4 r/8 A3+C4+F4 r/2  G3+B3+D4/2 G#3+B3+D4  G3+C4+E4 r"
_BASS = "A1/4 r/8 A1 E2 A1 G1 E1  D2/4 r/8 D2 A1 D2 C2 A1  G1/4 G1/8 D2 E2/4 E1/8 G#1  A1/2 r"
# Each part's channel from 0, General MIDI program from 0, velocity and notes. A kit has several parts.
_BAND = (
    (0, 65, 92, _SAXOPHONE),
    (1, 4, 68, _KEYS),
    (2, 33, 96, _BASS),
    (DRUM_CHANNEL - 1, 0, 72, "F#2/8 " * 24 + "C#3/2"),
    (DRUM_CHANNEL - 1, 0, 104, "C2/4 D2/8 C2 r C2 D2/4 " * 3 + "C2"),
    (DRUM_CHANNEL - 1, 0, 36, "r/2 r/16 D2 r/4 r/16 D2 " * 3),  # ghost notes
)


def notes() -> list[Note]:
    return sorted([*_read(_RIGHT_HAND), *_read(_LEFT_HAND)])


def band_messages() -> list[tuple[float, bytes]]:
    """In 4/4, at the Rondo's tempo and in its key."""
    programs = {channel: (0.0, bytes((PROGRAM_CHANGE | channel, program))) for channel, program, *_ in _BAND}
    played = [note for channel, _, velocity, part in _BAND for note in _read(part, velocity, channel)]
    return [*programs.values(), *note_messages(played)]


def _read(part: str, velocity: int = _VELOCITY, channel: int = 0) -> Iterator[Note]:
    onset_s = length_s = 0.0
    for word in part.split():
        chord, _, value = word.partition("/")
        if value:
            length_s = 4 * QUARTER_S / int(value)
        for name in chord.split("+") if chord != "r" else ():
            pitch = 12 * (int(name[-1]) + 1) + _STEPS[name[0]] + name.count("#")
            yield Note(onset_s, onset_s + length_s, pitch, velocity, channel)
        onset_s += length_s

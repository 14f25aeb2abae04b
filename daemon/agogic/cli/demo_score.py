"""The first strain of Mozart's Rondo alla Turca (K. 331, third movement), as a sequencer would hold it."""

from collections.abc import Iterator

from agogic.midi.metre import Meter
from agogic.midi.song import Note

TITLE = "Mozart, Rondo alla Turca"
METER = Meter(2, 4)
KEY = (0, True)  # A minor
QUARTER_S = 0.5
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


def notes() -> list[Note]:
    return sorted([*_read(_RIGHT_HAND), *_read(_LEFT_HAND)])


def _read(hand: str) -> Iterator[Note]:
    onset_s = length_s = 0.0
    for word in hand.split():
        chord, _, value = word.partition("/")
        if value:
            length_s = 4 * QUARTER_S / int(value)
        for name in chord.split("+") if chord != "r" else ():
            pitch = 12 * (int(name[-1]) + 1) + _STEPS[name[0]] + name.count("#")
            yield Note(onset_s, onset_s + length_s, pitch, _VELOCITY)
        onset_s += length_s

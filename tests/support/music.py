"""Short scores, as lists of (time_s, bytes). Channels count from 0."""

from agogic.cli import demo_score

START, CONTINUE, STOP, TICK = b"\xfa", b"\xfb", b"\xfc", b"\xf8"
KIT = 9
KICK, SNARE, HAT = 36, 38, 42


def on(pitch, velocity=64, channel=0):
    return bytes((0x90 | channel, pitch, velocity))


def off(pitch, velocity=64, channel=0):
    return bytes((0x80 | channel, pitch, velocity))


def control(number, value, channel=0):
    return bytes((0xB0 | channel, number, value))


def program(number, channel=0):
    return bytes((0xC0 | channel, number))


def position(sixteenths):
    return bytes((0xF2, sixteenths & 0x7F, sixteenths >> 7))


def note(onset_s, length_s, pitch, velocity=64, channel=0):
    # Rounded, so that an end and the next onset are the very same time.
    return [
        (round(onset_s, 9), on(pitch, velocity, channel)),
        (round(onset_s + length_s, 9), off(pitch, channel=channel)),
    ]


def line(pitches, step_s=0.25, gate=1.0, velocity=64, channel=0):
    """Even notes; a tuple is a chord."""
    return [
        message
        for index, chord in enumerate(pitches)
        for pitch in (chord if isinstance(chord, tuple) else (chord,))
        for message in note(index * step_s, gate * step_s, pitch, velocity, channel)
    ]


def later(script, by_s):
    return [(time_s + by_s, *rest) for time_s, *rest in script]


def turca(times=1, channel=0, early_off_s=0.0, velocity=64):
    """Nine seconds of two-handed piano music for each time through."""
    return [
        message
        for turn in range(times)
        for each in demo_score.notes()
        for message in note(
            9 * turn + each.onset_s, each.end_s - each.onset_s - early_off_s, each.pitch, velocity, channel
        )
    ]


def waltz(bars=8, channel=0):
    """Slow broken chords under a tune, which any pianist would pedal. A bar is 1.8 s."""
    harmonies = [(36, 55, 64, 76), (41, 57, 65, 77), (43, 59, 62, 74), (45, 57, 64, 72)]
    script = []
    for bar in range(bars):
        *broken, tune = harmonies[bar % 4]
        script += note(1.8 * bar, 1.8, tune, channel=channel)
        script += later(line([*broken, broken[0] + 12, *broken[1:]], 0.3, channel=channel), 1.8 * bar)
    return [(round(time_s, 9), data) for time_s, data in script]


def groove(beats=32, hats=(0, 1 / 2), channel=KIT, kit=(KICK, SNARE, HAT)):
    """A back beat at 120 a minute, with the hi-hat on these parts of each beat."""
    script = []
    for beat in range(beats):
        script += note(beat / 2, 0.05, kit[beat % 2], 80, channel)
        for part in hats:
            script += note((beat + part) / 2, 0.05, kit[2], 80, channel)
    return script


def ticks(length_s, quarter_s=0.5):
    return [(tick * quarter_s / 24, TICK) for tick in range(round(length_s / quarter_s * 24))]

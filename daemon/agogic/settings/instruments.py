"""The names that musicians type for the instrument families."""

import re
from typing import get_args

from agogic.settings.declarations import FamilyName

_OTHER_NAMES: dict[FamilyName, str] = {
    "piano": "keys, keyboard, grand, grand piano, acoustic piano, upright piano, pianoforte, fortepiano",
    "electric-keys": "electric piano, electric keyboard, e piano, ep, rhodes, wurlitzer",
    "organ": "harpsichord, cembalo, clavinet, clav, harmonium, hammond, pipe organ, church organ",
    "mallets": "vibraphone, vibes, marimba, xylophone, glockenspiel, celesta, bells, timpani, harp, "
    "tuned percussion, chromatic percussion",
    "guitar": "acoustic guitar, electric guitar, plucked, banjo, mandolin, ukulele, lute, pizzicato",
    "bass": "bass guitar, electric bass, acoustic bass, upright bass, synth bass",
    "bowed": "strings, bowed strings, violin, viola, cello, double bass, contrabass, fiddle",
    "winds": "voice, vocals, choir, brass, woodwinds, reeds, flute, piccolo, recorder, oboe, clarinet, "
    "bassoon, saxophone, sax, trumpet, horn, french horn, trombone, tuba, harmonica, accordion",
    "pads": "synth pad",
    "leads": "synth, synthesizer, synth lead, lead synth",
    "effects": "fx, sfx, sound effects",
    "kit": "drums, drum kit, drum set, percussion",
}


def _key(name: str) -> str:
    """Case, what parts the words, and a plural make no difference."""
    return re.sub(r"(?<=ss)es$|(?<!s)s$", "", re.sub(r"[\s_.-]", "", name.lower()))


_FAMILIES = {
    _key(name): family
    for family in get_args(FamilyName)
    for name in [family, *_OTHER_NAMES[family].split(",")]
}


def family_named(name: str) -> str:
    """The family that `name` stands for, or else `name` itself."""
    return str(_FAMILIES.get(_key(name), name))

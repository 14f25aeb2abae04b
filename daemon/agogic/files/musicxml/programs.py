"""The General MIDI program of an instrument that a score only names."""

import re

# Counted from 0. The first match counts, so a bass clarinet comes before a bass.
_PROGRAMS = {
    "harpsichord|cembalo|clavecin": 6,
    "celesta": 8,
    "glockenspiel": 9,
    "vibraphone": 11,
    "marimba": 12,
    "xylophone": 13,
    "piano|klavier": 0,
    "organ|orgel|orgue": 19,
    "accordion": 21,
    "harmonica": 22,
    "bass guitar|electric bass|bass.electric": 33,
    "electric guitar|guitar.electric": 27,
    "guitar|gitarre|lute|ukulele": 24,
    "banjo": 105,
    "cello|violoncell": 42,
    "violin|violon|fiddle": 40,
    "viola|bratsche": 41,
    "contrabass\\b|double bass|kontrabass|contrabbass": 43,
    "harp|arpa": 46,
    "timpani|pauke": 47,
    "trumpet|tromba|trompet|cornet|flugelhorn": 56,
    "trombon|posaune": 57,
    "tuba|euphonium": 58,
    "english.horn|cor anglais|corno inglese": 69,
    "horn|corn[oi]": 60,
    "soprano sax": 64,
    "tenor sax": 66,
    "baritone sax": 67,
    "sax": 65,
    "obo[ei]|hautbois": 68,
    "(contra)?bassoon|fagott": 70,
    "clarinet|klarinet": 71,
    "piccolo": 72,
    "recorder": 74,
    "flute|flauto|flöte": 73,
    "strings": 48,
    "voice|vocal|choir|sopran|mezzo|alto|tenor|baritone": 52,
    "bass": 32,
}


def program_for(name: str) -> int:
    """A piano's, where the name says nothing."""
    return next((program for words, program in _PROGRAMS.items() if re.search(rf"(?i)\b({words})", name)), 0)

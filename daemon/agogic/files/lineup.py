"""What the tracks of a file say about its instruments, beyond what their channels and programs do."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from agogic.engine.families import family_named_in, words_of
from agogic.engine.foresight import Address
from agogic.midi.messages import DRUM_CHANNEL
from agogic.midi.smf_track import INSTRUMENT_NAME, TRACK_NAME
from agogic.midi.song import PORTS, Song

_LONGEST_NAME = 100
# What tells one stave's track from the other's, with any number that follows it.
_STAVE_WORDS = re.compile(
    r"\b(right|left|[rl] ?h?|hands?|upper|lower|up|down|treble|bass|clef|staff|stave|track|channel|midi|"
    r"recht\w+|link\w+|main|droite|gauche)\b( \d+)?"
)
_QUALIFIERS = re.compile(r"\d+|[iv]+|solo|acoustic|electric|double|french|steel|hi|soft|warm|loop|clip|part")


class Lineup(NamedTuple):
    extra_ports: dict[int, int]  # by track, what to add to its port to set it apart from another instrument
    track_names: dict[Address, str]  # as in `Foresight`
    staves: dict[Address, str]


def find_lineup(
    song: Song, parts: Collection[tuple[int, ...]], programs: Iterable[tuple[int, ...]]
) -> Lineup:
    """`parts`: each (port, channel, track) that has notes. `programs`: the same, with a program."""
    names = _instrument_names(track_names(song))
    program_of = {(port, channel, track): program for port, channel, track, program in programs}
    # Some exporters give every track the first program, which then says nothing.
    are_meant = any(program for part, program in program_of.items() if part[1] + 1 != DRUM_CHANNEL)
    programmed = {(port, channel) for port, channel, _ in program_of}
    sharing: defaultdict[Address, list[int]] = defaultdict(list)
    for port, channel, track in parts:
        sharing[port, channel].append(track)

    extra_ports: dict[int, int] = {}
    for address, tracks in sharing.items():
        own = [program_of.get((*address, track)) for track in tracks]
        if None not in own or not (are_meant and address in programmed):
            instruments: dict[object, int] = {}
            for track, program in zip(tracks, own, strict=True):
                instrument = program if are_meant else None, _instrument(track, names.get(track, ""))
                extra = PORTS * instruments.setdefault(instrument, len(instruments))
                extra_ports[track] = max(extra_ports.get(track, 0), extra)

    # A track of more channels than two staves take is named for the song, not for an instrument.
    channel_counts = Counter(track for _, _, track in parts)
    titles: dict[Address, str] = {}
    for port, channel, track in parts:
        address = port + extra_ports.get(track, 0), channel
        titles[address] = titles.get(address) or (names.get(track, "") if channel_counts[track] <= 2 else "")
    has_program = {address for address in titles if (address[0] % PORTS, address[1]) in programmed}
    unsaid = {
        address: title for address, title in titles.items() if not (are_meant and address in has_program)
    }
    return Lineup(extra_ports, unsaid, _staves(titles, has_program))


def track_names(song: Song) -> dict[int, str]:
    names: dict[int, str] = {}
    for index in song.meta_indices.tolist():
        message, track = song.messages[index], int(song.tracks[index])
        if message.startswith((TRACK_NAME, INSTRUMENT_NAME)):
            text = message[2:_LONGEST_NAME].decode(errors="replace").strip("\0 ")
            # Of a track's name and its instrument's, the one that names a family counts.
            if not names.get(track) or (family_named_in(text) and not _is_only_instrument(names[track])):
                names[track] = text
    return names


def _instrument_names(names: dict[int, str]) -> dict[int, str]:
    """Without the title of the song, which the first track bears, and with each lone "Bass" explained."""
    everything = words_of(" ".join(names.values()))
    bass = "bass voice" if "soprano" in everything else "bass clef" if "treble" in everything else "bass"
    names = {track: bass if words_of(name) == "bass" else name for track, name in names.items()}
    if family_named_in(first := names.get(0, "")) and not _is_only_instrument(first):
        del names[0]
    return names


def _is_only_instrument(name: str) -> bool:
    """As "Violin II" is, and "Jingle Bells" is not."""
    words = _label(name).split()
    return bool(words) and all(_QUALIFIERS.fullmatch(word) or family_named_in(word) for word in words)


def _instrument(track: int, name: str) -> object:
    """What tracks on one channel have in common if they are one instrument."""
    family = family_named_in(name)
    return family and (_label(name) if family.staves else track)


def _label(name: str) -> str:
    words = words_of(name)
    return words if words == "bass" else " ".join(_STAVE_WORDS.sub("", words).split())


def _staves(titles: dict[Address, str], has_program: set[Address]) -> dict[Address, str]:
    labels, label = {}, ""
    for address, title in titles.items():
        # Notation programs name only an instrument's first stave, or call the next just "left hand".
        label = _label(title) or label
        is_named_stave = _label(title) != words_of(title)
        if address in has_program or is_named_stave or family_named_in(title) or len(titles) == 2:
            labels[address] = label
    return labels

"""What a file tells the engine beforehand, and a live stream cannot."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from agogic.midi.outline import Outline

Address = tuple[int, int]  # a port, and a channel counted from 0


@dataclass(frozen=True)
class Foresight:
    outline: Outline | None = None
    # The names of the tracks that play on each channel, where they say more than its program does.
    track_names: Mapping[Address, str] = field(default_factory=dict)
    # Channels with one label are the staves of one instrument, and those with different labels are not.
    staves: Mapping[Address, str] = field(default_factory=dict)
    pedalled: Collection[Address] = ()  # pedalled almost throughout, so that a dry bar is meant to be dry
    # The controllers that a channel itself moves, as (port, channel, controller).
    controlled: Collection[tuple[int, int, int]] = ()
    # The keys with fewer note-offs than notes, as (port, channel, pitch). None: any key may be one.
    unreleased: Collection[tuple[int, int, int]] | None = None
    boundaries_s: Sequence[float] = ()  # loop points and the end, rising
    retakes: Sequence[tuple[float, float, int]] = ()  # from and to which quarter, with which seed

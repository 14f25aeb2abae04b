"""Every setting, declared once. Flags, profiles, MQTT topics and the manual derive from these fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from agogic.midi.messages import CHANNELS
from agogic.midi.metre import Meter

# What `engine/families.py` has a row for.
FamilyName = Literal[
    "piano", "electric-keys", "organ", "mallets", "guitar", "bass",
    "bowed", "winds", "pads", "leads", "effects", "kit",
]  # fmt: skip

# The shipped models that families fall back on, with the kind of model that may stand in for each.
FAMILY_MODELS = {"pop": "keyboard", "line": "line", "drums": "drums"}

LARGEST_SEED = 2**32 - 1


class Retake(NamedTuple):
    """Bars to play with another seed. They count from 1, and both ends are included."""

    first_bar: int
    last_bar: int
    seed: int

    def __str__(self) -> str:
        return f"{self.first_bar}-{self.last_bar}:{self.seed}"


@dataclass(frozen=True)
class Declaration:
    """What a field's type does not say."""

    help: str
    low: float | None = None
    high: float | None = None
    live: bool = True  # whether MQTT can set it while the daemon plays
    knob: bool = False  # whether a MIDI controller can drive it


def _setting(
    default: Any, help: str, low: float | None = None, high: float | None = None, **traits: bool
) -> Any:
    metadata = {"about": Declaration(help, low, high, **traits)}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


def _inherited() -> Any:
    """A channel's own value for the setting of this name in `Settings`, which declares it."""
    return field(default=None)


@dataclass(frozen=True)
class ChannelSettings:
    """How one channel's instrument is to be played.

    Take it from `Settings.channel`. In `Settings.channels`, a field that the channel inherits is None.
    """

    role: Literal["perform", "follow", "fixed"] = _setting(
        "perform",
        "perform: a model plays it; follow: it only follows the rubato; fixed: it is only delayed.",
    )
    model: str | None = _setting(
        None, "This channel's model. Unset: `model` if that suits its family, else the family's own."
    )
    pedal: Literal["auto", "on", "off"] = _setting(
        "auto", "Whether to add sustain pedal. auto: only on pianos and electric keys."
    )
    keep_velocity: bool = _setting(False, "Leave velocities as written.")
    keep_overlaps: bool = _setting(False, "Keep overlaps and gaps between notes, for legato patches.")
    key_switches: tuple[tuple[int, int], ...] = _setting(
        (),
        "Ranges of note numbers, ends included, that switch articulations instead of sounding.",
        0,
        127,
        live=False,
    )
    velocity_floor: int = _setting(1, "The softest velocity to send.", 1, 127)
    velocity_ceiling: int = _setting(127, "The loudest velocity to send.", 1, 127)
    velocity_curve: float = _setting(
        1.0, "An exponent on velocity: above 1 is softer, below 1 louder.", 0.25, 4
    )
    restrike_gap_ms: float = _setting(20.0, "The silence to leave before a key is struck again.", 1, 200)
    mpe_members: int = _setting(
        0, "On channel 1 or 16: how many neighbouring channels form an MPE zone with it.", 0, 15, live=False
    )
    drum_map: Mapping[int, int] = _setting(
        {}, "The General MIDI drum that a note number stands for, where the kit differs.", 0, 127, live=False
    )
    instrument: Literal["auto", FamilyName] = _inherited()
    player: str | None = _inherited()
    expression: tuple[int, ...] = _inherited()
    legato: float = _inherited()
    melody: float = _inherited()
    level: float = _inherited()
    swing: float = _inherited()


INHERITED = tuple(each.name for each in fields(ChannelSettings) if not each.metadata)


@dataclass(frozen=True)
class Settings:
    profile: str = _setting("daw", "The profile, by name or file, that supplies the other settings.")
    model: str = _setting("piano", "The model, by name or folder, for the instruments of its kind.")
    latency_ms: float = _setting(500.0, "The constant delay from input to output.", 2, 10_000)
    temperature: float = _setting(
        0.35, "How much it varies at random: 0 not at all, 1 as much as players do.", 0, 2, knob=True
    )
    seed: int | None = _setting(
        None, "Makes the performance repeat. Unset: each one differs.", 0, LARGEST_SEED
    )
    amount: float = _setting(1.0, "0 returns the input; 1 is a player's range.", 0, 2, knob=True)
    velocity_amount: float = _setting(1.0, "Scales `amount` for velocity.", 0, 2, knob=True)
    tempo_amount: float = _setting(1.0, "Scales `amount` for rubato.", 0, 2, knob=True)
    timing_amount: float = _setting(1.0, "Scales `amount` for each note's own timing.", 0, 2, knob=True)
    articulation_amount: float = _setting(1.0, "Scales `amount` for note lengths.", 0, 2, knob=True)
    pedal_amount: float = _setting(1.0, "Scales `amount` for the sustain pedal.", 0, 2, knob=True)
    timing_spread_ms: float = _setting(
        4.0, "How far timing drifts, at temperature 1, where the model learned none.", 0, 30, knob=True
    )
    instrument: Literal["auto", FamilyName] = _setting(
        "auto", "The instrument's family. auto: what the program, bank or track name says, else a piano."
    )
    player: str | None = _setting(
        None, "Channels with one name here are one instrument, as the two hands of a piano are."
    )
    expression: tuple[int, ...] = _setting((), "The controllers on which sustained instruments get swells.")
    legato: float = _setting(0.0, "-1 plays the notes detached; 1 joins them.", -1, 1, knob=True)
    melody: float = _setting(0.0, "How far the top voice stands out; -1 hides it.", -1, 1, knob=True)
    level: float = _setting(
        0.0, "-1 plays softer and 1 louder, with the touch that goes with it.", -1, 1, knob=True
    )
    swing: float = _setting(
        0.0, "Swings straight eighths or sixteenths where the beat is known; 1 is triplets.", 0, 1, knob=True
    )
    retake: tuple[Retake, ...] = _setting((), "Bars to play with another seed (files only).", live=False)
    predictive: Literal["mixture", "gaussian"] = _setting(
        "mixture", "The predictive distribution of a non-linear model: sampled mixture or linear-Gaussian."
    )
    meter: Meter | None = _setting(  # noqa: RUF009
        None, "The time signature, such as 3/4. Unset: the file's, else 4/4."
    )
    clock_offset_ms: float = _setting(
        0.0, "How much later than their notes the clock's messages arrive.", -10_000, 10_000
    )
    rubato: Literal["grid", "free"] = _setting(
        "grid", "grid: bend time and return to the beat; free: let it drift (files only).", live=False
    )
    bypass: bool = _setting(False, "Pass the input through unchanged, at the same delay.", knob=True)
    channels: Mapping[int, ChannelSettings] = _setting(
        {}, "Settings by channel number, 1-16.", 1, 16, live=False
    )
    controllers: Mapping[int, str] = _setting(
        {}, "The setting that a MIDI controller number drives, over its whole range.", 0, 119, live=False
    )

    def channel(self, number: int) -> ChannelSettings:
        """The settings of channel `number`, counted from 1, with what it inherits filled in."""
        key = number if number in self.channels else None  # the others are all alike
        if key not in self._filled:
            own = self.channels.get(number, _DEFAULT_CHANNEL)
            inherited = {name: getattr(self, name) for name in INHERITED if getattr(own, name) is None}
            self._filled[key] = replace(own, **inherited)
        return self._filled[key]

    @cached_property
    def _filled(self) -> dict[int | None, ChannelSettings]:
        """`channel` is asked on the playing path."""
        return {}

    def model_names(self) -> set[str]:
        """Every model that these settings can call for."""
        channels = (self.channel(number) for number in range(1, CHANNELS + 1))
        performed = [channel for channel in channels if channel.role == "perform"]
        with_own = {channel.model for channel in performed if channel.model}
        return with_own if all(each.model for each in performed) else {*with_own, self.model, *FAMILY_MODELS}


_DEFAULT_CHANNEL = ChannelSettings()

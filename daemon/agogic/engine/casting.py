"""Decides a channel's family of instruments and its model, and can say why."""

from collections.abc import Mapping
from typing import NamedTuple

from agogic.engine import families
from agogic.engine.channel import Channel
from agogic.engine.families import KIT, PIANO, InstrumentFamily
from agogic.midi.general_midi import XG_EFFECTS
from agogic.midi.messages import DRUM_CHANNEL
from agogic.predictive.model import Model
from agogic.settings.declarations import FAMILY_MODELS, Settings


class Casting(NamedTuple):
    family: InstrumentFamily
    reason: str
    model: str


def cast(channel: Channel, settings: Settings, models: Mapping[str, Model], track_name: str) -> Casting:
    own = settings.channel(channel.number + 1)
    chosen = own.model or settings.model
    kind = models[chosen].manifest.instrument if chosen in models else None
    family, reason = _family(channel, settings, kind, track_name)
    suits = kind in (FAMILY_MODELS[family.model], None)
    # The default knows only the classical piano. A keyboard model that was asked for plays other keys too.
    wanted = family is PIANO or kind != "keyboard" or (family.staves and chosen != Settings.model)
    return Casting(family, reason, chosen if own.model or (suits and wanted) else family.model)


def _family(
    channel: Channel, settings: Settings, kind: str | None, name: str
) -> tuple[InstrumentFamily, str]:
    own = settings.channel(channel.number + 1)
    if kind == "drums" and (own.model or own.instrument == "auto"):
        return KIT, "its model"
    may_be_kit = not own.model or kind is None
    if own.instrument != "auto" and (own.instrument != KIT.name or may_be_kit):
        return families.FAMILIES[own.instrument], "the instrument setting"
    if channel.kit and may_be_kit:
        return KIT, "its bank or SysEx"
    named = families.family_named_in(name) if name and not channel.program else None
    by_program = families.BY_PROGRAM[channel.program or 0]
    # A DAW numbers its tenth track's channel 10 whatever that plays, so a name or a legato patch says more.
    is_pitched = named not in (None, KIT) and channel.program is None
    is_pitched |= own.keep_overlaps and (channel.program is None or by_program.swells)
    if channel.number + 1 == DRUM_CHANNEL and channel.kit is None and may_be_kit and not is_pitched:
        return KIT, f"channel {DRUM_CHANNEL}"
    if own.pedal == "on" and not by_program.pedal:
        return PIANO, "the pedal setting"
    if named and (named is not KIT or may_be_kit):
        return named, "its track's name"
    if channel.bank == XG_EFFECTS and channel.standard == "XG":
        return families.EFFECTS, "its bank"
    if channel.mono and by_program.staves:
        return families.LEADS, "mono mode"
    if channel.program is not None:
        return by_program, f"program {channel.program + 1}"
    if kind == "line":
        return families.WINDS, "its model"
    if own.expression or (own.keep_overlaps and own.pedal == "off"):
        return families.FAMILIES["bowed"], "its settings are a sustained instrument's"
    return PIANO, "nothing says otherwise"

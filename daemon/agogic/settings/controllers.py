"""Settings driven by MIDI controllers, so that a DAW's automation can steer them."""

from functools import lru_cache

from agogic.errors import InputError, quote, suggest
from agogic.settings.declarations import ChannelSettings, Declaration, Settings
from agogic.settings.targets import Target, assign, channel_numbers
from agogic.settings.values import declared

_MIDDLE = 64
_HIGHEST = 127


@lru_cache(maxsize=_HIGHEST + 1)
def driven_by(text: str) -> tuple[Target, ...]:
    """What an entry of `controllers` names: "legato", or for some channels "2:legato" or "2-3:legato"."""
    channels, colon, name = (part.strip() for part in text.rpartition(":"))
    knobs = [key for key, it in declared(ChannelSettings if colon else Settings).items() if it.about.knob]
    if name not in knobs:
        scope = " for a channel" if colon else ""
        raise InputError(f"a controller cannot drive {quote(name)}{scope}; {suggest(name, knobs)}")
    return tuple(Target(name, number) for number in channel_numbers(channels)) if colon else (Target(name),)


def apply_controller(settings: Settings, number: int, value: int) -> Settings:
    """The settings after controller `number`, which is in `settings.controllers`, has moved to `value`."""
    targets = driven_by(settings.controllers[number])
    wanted = _scale(value, targets[0].setting.about)
    moved = {target: wanted for target in targets if target.own_value(settings) != wanted}
    return assign(settings, moved) if moved else settings


def _scale(value: int, about: Declaration) -> bool | float:
    if about.low is None or about.high is None:
        return value >= _MIDDLE
    # Two slopes, since 64 is not half of 127 and a centred knob must give exactly amount 1.
    steps = _MIDDLE if value <= _MIDDLE else _HIGHEST - _MIDDLE
    share = (1 + (min(value, _HIGHEST) - _MIDDLE) / steps) / 2
    return round(about.low + share * (about.high - about.low), 4)

"""Settings driven by MIDI controllers, so that a DAW's automation can steer them."""

from dataclasses import replace
from typing import Any

from agogic.settings.declarations import Settings
from agogic.settings.values import declared

_MIDDLE = 64
_HIGHEST = 127


def apply_controller(settings: Settings, number: int, value: int) -> Settings:
    """The settings after controller `number`, which is in `settings.controllers`, has moved to `value`."""
    name = settings.controllers[number]
    about = declared()[name].about
    wanted: Any
    if about.low is None or about.high is None:
        wanted = value >= _MIDDLE
    else:
        # Two slopes, since 64 is not half of 127 and a centred knob must give exactly amount 1.
        steps = _MIDDLE if value <= _MIDDLE else _HIGHEST - _MIDDLE
        share = (1 + (min(value, _HIGHEST) - _MIDDLE) / steps) / 2
        wanted = round(about.low + share * (about.high - about.low), 4)
    return settings if getattr(settings, name) == wanted else replace(settings, **{name: wanted})

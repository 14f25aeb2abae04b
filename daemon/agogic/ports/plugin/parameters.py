"""The plug-in's parameters. Their ranges, defaults and help come from the declarations of the settings.

A saved project knows a parameter by its name or its place, and a choice by its place. So every list here
only ever grows at its end, and a menu keeps its length, since automation is stored as a share of that.
"""

import math
from enum import IntEnum
from typing import NamedTuple

from agogic.settings.values import declared, spell

NUMBER = "number"  # no setting: it names the instance
_ORDER = (
    "bypass", "instrument", "model", "seed", "temperature", "amount", "velocity_amount", "tempo_amount",
    "timing_amount", "articulation_amount", "pedal_amount", "timing_spread_ms", "legato", "melody", "level",
    "swing", NUMBER,
)  # fmt: skip
_MENUS = {
    "instrument": (
        "auto", "piano", "electric-keys", "organ", "mallets", "guitar", "bass", "bowed", "winds", "pads",
        "leads", "effects", "kit",
    ),
    "model": (
        "piano", "piano-open", "pop", "line", "drums", "piano-linear", "piano-feedforward",
        "user-1", "user-2", "user-3",
    ),
}  # fmt: skip
_MENU_LENGTH = 16
_SPARE = "-"
_FIRST_TAKE, _LAST_TAKE = 1, 9999  # a host's slider cannot pick among four billion
LAST_NUMBER = 99
_DECIMALS = 4  # so that a host's single-precision 0.35 is a flag's 0.35


class ShimStatus(IntEnum):
    NO_DAEMON = 0
    REFUSED = 1
    WAITING = 2
    VALUE_REFUSED = 3
    PERFORMING = 4


class Parameter(NamedTuple):
    symbol: str
    name: str
    help: str
    initial: float
    low: float
    high: float
    whole: bool
    choices: tuple[str, ...] = ()

    def spell(self, value: float) -> str:
        """Any value from a host, as a flag would state it."""
        value = self.initial if math.isnan(value) else min(max(value, self.low), self.high)
        if self.choices:
            choice = self.choices[round(value)]
            return self.choices[round(self.initial)] if choice == _SPARE else choice
        return spell(round(value) if self.whole else round(float(value), _DECIMALS))


def _parameter(symbol: str) -> Parameter:
    if symbol == NUMBER:
        help = "MQTT reaches this instance as plugin-NUMBER. 0 takes the first that is free."
        return Parameter(symbol, "MQTT number", help, 0, 0, LAST_NUMBER, True)
    if symbol == "seed":
        return Parameter(
            symbol, "Take", "Each take is another performance.", _FIRST_TAKE, 0, _LAST_TAKE, True
        )
    setting = declared()[symbol]
    name, about = symbol.replace("_", " ").capitalize(), setting.about
    if menu := _MENUS.get(symbol):
        choices = menu + (_SPARE,) * (_MENU_LENGTH - len(menu))
        return Parameter(
            symbol, name, about.help, menu.index(setting.default), 0, len(choices) - 1, True, choices
        )
    low, high = about.low or 0, 1 if about.high is None else about.high
    return Parameter(symbol, name, about.help, float(setting.default), low, high, setting.kind is not float)


PARAMETERS = tuple(map(_parameter, _ORDER))
STATUS = Parameter(
    "status",
    "Status",
    "Whether the notes are being performed.",
    ShimStatus.WAITING,
    min(ShimStatus),
    max(ShimStatus),
    True,
    ("Plain: no daemon", "Plain: refused", "Plain: waiting", "Model missing", "Performing"),
)

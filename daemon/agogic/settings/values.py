"""Checks settings against their declarations, whether they come as text, from TOML or from Python."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, get_args, get_origin

from agogic.errors import InputError
from agogic.midi.metre import Meter
from agogic.settings.declarations import INHERITED, ChannelSettings, Declaration, Retake, Settings
from agogic.settings.instruments import family_named
from agogic.settings.lists import RETAKES_WANTED, SWELLS_WANTED, read_retakes, read_swells
from agogic.system.validation import between, check, check_key, expected, rule

UNSET = "none"  # how text and TOML, which has no null, leave an optional setting open
INHERIT = "inherit"  # gives a channel's setting up, even one for which "none" is a value
_SWITCH_WORDS = {"true": True, "on": True, "yes": True, "1": True}
_SWITCH_WORDS |= {"false": False, "off": False, "no": False, "0": False}
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_TEXTS = {
    str: ("a name", r"\A[^\0-\x1f]+\Z"),
    Meter: ("a time signature such as 3/4", r"\A[1-9][0-9]? */ *(1|2|4|8|16|32|64)\Z"),
}
_LISTS: dict[Any, tuple[str, Callable[[object], Any]]] = {
    tuple[int, ...]: (SWELLS_WANTED, read_swells),
    tuple[Retake, ...]: (RETAKES_WANTED, read_retakes),
}


@dataclass(frozen=True)
class Setting:
    """One declared field."""

    name: str
    kind: Any  # its type, less any `| None`
    optional: bool
    default: Any
    about: Declaration
    of_channel: bool = False

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    @property
    def is_plain(self) -> bool:
        """Whether one word states it, as a flag or payload must."""
        return self.is_list or get_origin(self.kind) not in (Mapping, tuple)

    @property
    def is_list(self) -> bool:
        """Whether it is a plain setting with several values, which commas part."""
        return self.kind in _LISTS

    @property
    def expected(self) -> str:
        """What a valid value is, to follow "must be"."""
        if self.is_list:
            return _LISTS[self.kind][0]
        return expected(self._schema) + (f", or {UNSET}" if self.optional else "")

    @property
    def _schema(self) -> Any:
        if self.about.low is not None and self.about.high is not None:
            noun = "a whole number" if self.kind is int else "a number"
            return Annotated[self.kind, between(self.about.low, self.about.high, noun)]
        return Annotated[str, rule(*_TEXTS[self.kind])] if self.kind in _TEXTS else self.kind

    def parse(self, text: str) -> Any:
        """The value that a flag or an MQTT payload spells."""
        if not self.is_plain:
            raise InputError(f"{self.name} is a table; write it in a profile")
        text = text.strip()
        if self.kind is bool:
            return self.check(_SWITCH_WORDS.get(text.lower(), text))
        return self.check(float(text) if self.kind in (int, float) and _NUMBER.fullmatch(text) else text)

    def check(self, value: Any) -> Any:
        """`value` in this plain setting's own type."""
        if self.unsets(value):
            return self.default
        if self.is_list:
            return _LISTS[self.kind][1](value)
        if self.name == "instrument" and isinstance(value, str):
            value = family_named(value)
        if isinstance(value, str | Meter):
            value = str(value).lower() if str(value).lower() in self.choices else str(value)
        elif self.kind in (int, float) and hasattr(value, "__float__") and not isinstance(value, int):
            value = int(value) if float(value).is_integer() else float(value)  # admits 7.0, and numpy's
        checked = check(self.name, value, self._schema, self.expected)
        return Meter(*map(int, checked.split("/"))) if self.kind is Meter else checked

    def unsets(self, value: object) -> bool:
        """Whether `value` leaves the setting open or, on a channel, to what holds for every channel."""
        word = value.strip().lower() if isinstance(value, str) else None
        if word == UNSET and self.is_list:  # no swells at all
            return False
        if self.of_channel and (value is None or word == INHERIT):
            return True
        return (self.optional or self.default is None) and (value is None or word in (UNSET, "null"))


@cache
def declared(owner: type = Settings) -> Mapping[str, Setting]:
    """The settings of `owner` by name, in their order."""
    defaults = owner()
    found = {}
    of_channel = owner is ChannelSettings
    for field in fields(defaults):
        if of_channel and field.name in INHERITED:
            found[field.name] = replace(declared()[field.name], default=None, of_channel=True)
            continue
        optional = isinstance(field.type, UnionType) and NoneType in get_args(field.type)
        kind = get_args(field.type)[0] if optional else field.type
        default = getattr(defaults, field.name)
        found[field.name] = Setting(field.name, kind, optional, default, field.metadata["about"], of_channel)
    return found


def find_setting(name: str, owner: type = Settings) -> Setting:
    check_key(name, declared(owner), "setting")
    return declared(owner)[name]


def spell(value: object) -> str:
    """A value as a flag or payload would state it; a table, or a list of lists, as JSON."""
    value = as_json(value)
    if isinstance(value, list) and not any(isinstance(item, list) for item in value):
        return ",".join(map(spell, value)) or UNSET
    if isinstance(value, dict | list):
        return json.dumps(value)
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_json(value: object) -> Any:
    """Settings, or any value among them, in JSON's types."""
    if isinstance(value, Settings | ChannelSettings):
        return {field.name: as_json(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, Meter | Retake):
        return str(value)
    return list(map(as_json, value)) if isinstance(value, list | tuple) else value

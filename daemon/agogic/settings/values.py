"""Checks settings against their declarations, whether they come as text, from TOML or from Python."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

from agogic.errors import InputError, suggest
from agogic.midi.metre import Meter
from agogic.settings.declarations import ChannelSettings, Declaration, Settings

UNSET = "none"  # how text and TOML, which has no null, leave an optional setting open
_SWITCH_WORDS = dict.fromkeys(("true", "on", "yes", "1"), True) | dict.fromkeys(
    ("false", "off", "no", "0"), False
)
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_METER = re.compile(r"([1-9][0-9]?) */ *(1|2|4|8|16|32|64)")
_LONGEST_QUOTE = 60


@dataclass(frozen=True)
class Setting:
    """One declared field."""

    name: str
    kind: Any  # its type, less any `| None`
    optional: bool
    default: Any
    about: Declaration

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    @property
    def is_plain(self) -> bool:
        """Whether one word states it, as a flag or payload must."""
        return get_origin(self.kind) not in (Mapping, tuple)

    @property
    def expected(self) -> str:
        """What a valid value is, to follow "must be"."""
        span = f"from {self.about.low} to {self.about.high}"
        by_kind = {
            bool: "true or false",
            int: f"a whole number {span}",
            float: f"a number {span}",
            str: "a name",
            Meter: "a time signature such as 3/4",
        }
        return (" or ".join(self.choices) or by_kind[self.kind]) + (f", or {UNSET}" if self.optional else "")

    def parse(self, text: str) -> Any:
        """The value that a flag or an MQTT payload spells."""
        if not self.is_plain:
            raise InputError(f"{self.name} is a table; write it in a profile")
        text = text.strip()
        if self.kind is bool:
            return self.check(_SWITCH_WORDS.get(text.lower(), text))
        if self.kind in (int, float) and _NUMBER.fullmatch(text):
            number = float(text)
            return self.check(int(number) if number.is_integer() else number)
        return self.check(text)

    def check(self, value: object) -> Any:
        """`value` in this plain setting's own type."""
        if self.optional and (value is None or (isinstance(value, str) and value.lower() in (UNSET, "null"))):
            return None
        if (checked := self._convert(value)) is not None:
            return checked
        problem = f"{self.name} must be {self.expected}, not {quote(value)}"
        if self.choices and isinstance(value, str) and (hint := suggest(value, self.choices)).endswith("?"):
            problem += f"; {hint}"
        raise InputError(problem)

    def _convert(self, value: Any) -> Any:
        if self.choices:
            return value.lower() if isinstance(value, str) and value.lower() in self.choices else None
        if self.kind is bool:
            return value if isinstance(value, bool) else None
        if self.kind is str:
            return value if isinstance(value, str) and value and not re.search(r"[\0-\x1f]", value) else None
        if self.kind is Meter:
            match = _METER.fullmatch(str(value))
            return Meter(int(match[1]), int(match[2])) if match else None
        # Asking for __float__ admits numpy's numbers, and NaN fails the comparison.
        if isinstance(value, bool) or not hasattr(value, "__float__"):
            return None
        in_range = self.about.low <= value <= self.about.high
        return self.kind(value) if in_range and (self.kind is float or value == int(value)) else None


@cache
def declared(owner: type = Settings) -> Mapping[str, Setting]:
    """The settings of `owner` by name, in their order."""
    defaults = owner()
    found = {}
    for field in fields(defaults):
        optional = isinstance(field.type, UnionType) and NoneType in get_args(field.type)
        kind = get_args(field.type)[0] if optional else field.type
        default = getattr(defaults, field.name)
        found[field.name] = Setting(field.name, kind, optional, default, field.metadata["about"])
    return found


def find_setting(name: str, owner: type = Settings) -> Setting:
    if name not in declared(owner):
        raise InputError(f"unknown setting {quote(name)}; {suggest(name[:_LONGEST_QUOTE], declared(owner))}")
    return declared(owner)[name]


def quote(value: object) -> str:
    """A user's value as it may stand in a one-line message."""
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


def spell(value: object) -> str:
    """A value as a flag or payload would state it; a table or list as JSON."""
    if isinstance(value, Mapping | list | tuple) and not isinstance(value, Meter):
        return json.dumps(as_json(value))
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_json(value: object) -> Any:
    """Settings, or any value among them, in JSON's types."""
    if isinstance(value, Settings | ChannelSettings):
        return {name: as_json(item) for name, item in vars(value).items()}
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    return str(value) if isinstance(value, Meter) else value

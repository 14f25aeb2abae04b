"""Checks whole tables of settings: a profile's top level, its channels and its controllers."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agogic.errors import InputError, located, quote, suggest
from agogic.settings.declarations import ChannelSettings, Settings
from agogic.settings.values import Setting, declared, find_setting
from agogic.system.validation import check

_MPE_MANAGER_CHANNELS = (1, 16)
_ADVICE_IF_MISPLACED = {
    ChannelSettings: "is a channel's setting; put it under [channels.1] or [channels.all]",
    Settings: "holds for all channels; move it above the first [table]",
}


def check_settings(table: Mapping[str, object], owner: type = Settings) -> dict[str, Any]:
    """The same table, with each value as `owner` holds it."""
    checked = {}
    for name, value in table.items():
        for other, advice in _ADVICE_IF_MISPLACED.items():
            if name in declared(other) and name not in declared(owner):
                raise InputError(f"{name} {advice}")
        setting = find_setting(name, owner)
        checked[name] = setting.check(value) if setting.is_plain else _TABLE_CHECKS[name](setting, value)
    return checked


def _table(name: str, value: object, example: str) -> Any:
    return check(name, value, dict, f"a table such as {example}")


def _number(setting: Setting, role: str, value: object) -> Any:
    """A whole number within the bounds of `setting`. TOML's keys are always text."""
    return replace(setting, name=role, kind=int).parse(str(value))


def _channels(setting: Setting, value: object) -> dict[int, ChannelSettings]:
    layers = []
    for key, given in _table(setting.name, value, "[channels.1]").items():
        with located(f"channels.{key}" if str(key).isprintable() else "channels"):
            span = _channel_span(setting, str(key))
            table = vars(given) if isinstance(given, ChannelSettings) else given
            values = check_settings(_table("a channel", table, '{ role = "fixed" }'), ChannelSettings)
            layers.append((span, values))
    merged: dict[int, dict[str, Any]] = {}
    for span, values in sorted(layers, key=lambda layer: -len(layer[0])):  # the narrower span wins
        for number in span:
            merged.setdefault(number, {}).update(values)
    channels = {number: ChannelSettings(**merged[number]) for number in sorted(merged)}
    for number, channel in channels.items():
        with located(f"channels.{number}"):
            if channel.velocity_floor > channel.velocity_ceiling:
                raise InputError("velocity_floor is above velocity_ceiling; lower it")
            if channel.mpe_members and number not in _MPE_MANAGER_CHANNELS:
                raise InputError("mpe_members belongs on channel 1 or 16, where an MPE zone starts")
    return channels


def _channel_span(setting: Setting, key: str) -> range:
    match = re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", "1-16" if key == "all" else key)
    if not match:
        raise InputError("name a channel (1), a range of them (2-9) or all")
    first, last = sorted(_number(setting, "a channel", end) for end in (match[1], match[2] or match[1]))
    return range(first, last + 1)


def _key_switches(setting: Setting, value: object) -> tuple[tuple[int, int], ...]:
    pairs = check(setting.name, value, list[tuple[Any, Any]], "a list of ranges such as [[24, 35]]")
    ranges = [[_number(setting, "a note in key_switches", end) for end in pair] for pair in pairs]
    return tuple((min(ends), max(ends)) for ends in ranges)


def _drum_map(setting: Setting, value: object) -> dict[int, int]:
    role, table = "a note in drum_map", _table(setting.name, value, "{ 60 = 36 }")
    return {_number(setting, role, note): _number(setting, role, drum) for note, drum in table.items()}


def _controllers(setting: Setting, value: object) -> dict[int, str]:
    knobs = [name for name, other in declared().items() if other.about.knob]
    mapped = {}
    for key, name in _table(setting.name, value, '{ 20 = "temperature" }').items():
        if key in declared():
            raise InputError(f'controllers: write the number first, as in 20 = "{key}"')
        number = _number(setting, "a number in controllers", key)
        if name not in knobs:
            hint = suggest(str(name), knobs)
            raise InputError(f"controllers.{number}: a controller cannot drive {quote(name)}; {hint}")
        mapped[number] = name
    return mapped


_TABLE_CHECKS = {
    "channels": _channels,
    "controllers": _controllers,
    "key_switches": _key_switches,
    "drum_map": _drum_map,
}

"""Checks whole tables of settings: a profile's top level, its channels and its controllers."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from agogic.errors import InputError, suggest
from agogic.settings.declarations import ChannelSettings
from agogic.settings.values import Setting, declared, find_setting, quote

_MPE_MANAGER_CHANNELS = (1, 16)


def check_settings(table: Mapping[str, object]) -> dict[str, Any]:
    """The same table, with each value as `Settings` holds it."""
    checked = {}
    for name, value in table.items():
        if name in declared(ChannelSettings) and name not in declared():
            raise InputError(f"{name} is a channel's setting; put it under [channels.1] or [channels.all]")
        checked[name] = _check(find_setting(name), value)
    return checked


@contextmanager
def located(place: object) -> Iterator[None]:
    """Puts `place` before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _check(setting: Setting, value: object) -> Any:
    return setting.check(value) if setting.is_plain else _TABLE_CHECKS[setting.name](setting, value)


def _table(name: str, value: object, example: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must be a table such as {example}, not {quote(value)}")
    return value


def _number(setting: Setting, role: str, value: object) -> int:
    """A whole number within the bounds of `setting`. TOML's keys are always text."""
    number: int = replace(setting, name=role, kind=int).parse(str(value))
    return number


def _channels(setting: Setting, value: object) -> dict[int, ChannelSettings]:
    layers = []
    for key, table in _table(setting.name, value, "[channels.1]").items():
        with located(f"channels.{key}" if str(key).isprintable() else "channels"):
            layers.append((_channel_span(setting, str(key)), _channel_values(table)))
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


def _channel_values(table: object) -> dict[str, Any]:
    table = vars(table) if isinstance(table, ChannelSettings) else table
    checked = {}
    for name, value in _table("a channel", table, '{ role = "fixed" }').items():
        if name in declared() and name not in declared(ChannelSettings):
            raise InputError(f"{name} holds for all channels; move it above the first [table]")
        checked[name] = _check(find_setting(name, ChannelSettings), value)
    return checked


def _key_switches(setting: Setting, value: object) -> tuple[tuple[int, int], ...]:
    if not isinstance(value, list | tuple) or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 for pair in value
    ):
        raise InputError(f"key_switches must be a list of ranges such as [[24, 35]], not {quote(value)}")
    ranges = [[_number(setting, "a note in key_switches", end) for end in pair] for pair in value]
    return tuple((min(ends), max(ends)) for ends in ranges)


def _drum_map(setting: Setting, value: object) -> dict[int, int]:
    role = "a note in drum_map"
    return {
        _number(setting, role, note): _number(setting, role, drum)
        for note, drum in _table(setting.name, value, "{ 60 = 36 }").items()
    }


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

"""Checks whole tables of settings: a profile's top level, its channels and its controllers."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agogic.errors import InputError, located
from agogic.settings.controllers import driven_by
from agogic.settings.declarations import ChannelSettings, Settings
from agogic.settings.targets import assign, by_target, channel_numbers
from agogic.settings.values import Setting, declared, find_setting
from agogic.system.validation import check

_ADVICE_IF_MISPLACED = {
    ChannelSettings: "is a channel's setting; put it under [channels.1] or [channels.all]",
    Settings: "holds for all channels; move it above the first [table]",
}


def check_settings(table: Mapping[str, object], owner: type = Settings) -> dict[str, Any]:
    """The same table, with each value as `owner` holds it. `channels` becomes such a table for each."""
    checked = {}
    for name, given in table.items():
        value = os.fspath(given) if isinstance(given, os.PathLike) else given
        for other, advice in _ADVICE_IF_MISPLACED.items():
            if name in declared(other) and name not in declared(owner):
                raise InputError(f"{name} {advice}")
        setting = find_setting(name, owner)
        checked[name] = setting.check(value) if setting.is_plain else _TABLE_CHECKS[name](setting, value)
    return checked


def reconfigure(settings: Settings, table: Mapping[str, object]) -> Settings:
    """`settings` with a table of changes for a stream that is playing. A channel keeps what is not named."""
    changes = by_target(check_settings(table))
    for target in changes:
        if target.name in ("latency_ms", "profile") or not target.setting.about.live:
            raise InputError(f"{target.name} cannot change in a stream; make a new Stream")
    return assign(settings, changes)


def _table(name: str, value: object, example: str) -> Any:
    return check(name, value, dict, f"a table such as {example}")


def _number(setting: Setting, role: str, value: object) -> Any:
    """A whole number within the bounds of `setting`. TOML's keys are always text."""
    return replace(setting, name=role, kind=int).parse(str(value))


def _channels(setting: Setting, value: object) -> dict[int, dict[str, Any]]:
    layers = []
    for key, given in _table(setting.name, value, "[channels.1]").items():
        with located(f"channels.{key}" if str(key).isprintable() else "channels"):
            span = channel_numbers(str(key))
            table = vars(given) if isinstance(given, ChannelSettings) else given
            values = check_settings(_table("a channel", table, '{ role = "fixed" }'), ChannelSettings)
            layers.append((span, values))
    merged: dict[int, dict[str, Any]] = {}
    for span, values in sorted(layers, key=lambda layer: -len(layer[0])):  # the narrower span wins
        for number in span:
            merged.setdefault(number, {}).update(values)
    return merged


def _key_switches(setting: Setting, value: object) -> tuple[tuple[int, int], ...]:
    pairs = check(setting.name, value, list[tuple[Any, Any]], "a list of ranges such as [[24, 35]]")
    ranges = [[_number(setting, "a note in key_switches", end) for end in pair] for pair in pairs]
    return tuple((min(ends), max(ends)) for ends in ranges)


def _drum_map(setting: Setting, value: object) -> dict[int, int]:
    role, table = "a note in drum_map", _table(setting.name, value, "{ 60 = 36 }")
    return {_number(setting, role, note): _number(setting, role, drum) for note, drum in table.items()}


def _controllers(setting: Setting, value: object) -> dict[int, str]:
    mapped = {}
    for key, name in _table(setting.name, value, '{ 20 = "temperature" }').items():
        if key in declared():
            raise InputError(f'controllers: write the number first, as in 20 = "{key}"')
        number = _number(setting, "a number in controllers", key)
        with located(f"controllers.{number}"):
            mapped[number] = check("a setting", name, str, 'text such as "legato" or "2:legato"')
            driven_by(name)
    return mapped


_TABLE_CHECKS = {
    "channels": _channels,
    "controllers": _controllers,
    "key_switches": _key_switches,
    "drum_map": _drum_map,
}


def check_playable_live(settings: Settings) -> None:
    if settings.rubato == "free":
        raise InputError("--rubato free is for files only, as in 'agogic render'; use --rubato grid")
    if settings.retake:
        raise InputError("--retake is for files only, as in 'agogic render'; leave it out, or give it none")

"""Home Assistant's MQTT discovery: one device a daemon, one entity a setting."""

import re
from collections.abc import Iterator
from typing import Any

from agogic.live.changes import NAMED
from agogic.mqtt import topics
from agogic.mqtt.state import State, state_of
from agogic.mqtt.topics import topic
from agogic.settings.declarations import ChannelSettings, Settings
from agogic.settings.targets import Target, channel_numbers
from agogic.settings.values import UNSET, declared

Config = dict[str, Any]

_SENSORS: dict[str, Config] = {
    "notes": {"state_class": "total_increasing"},
    "fallbacks": {"state_class": "total_increasing"},
    "worst_lateness_ms": {"unit_of_measurement": "ms", "state_class": "measurement"},
    "compute_p99_ms": {"unit_of_measurement": "ms", "state_class": "measurement"},
}


def discovery_messages(prefix: str, name: str, settings: Settings) -> Iterator[tuple[str, Config]]:
    # Home Assistant takes only [a-zA-Z0-9_-] in an id. Escaping the hyphen too keeps two names two ids.
    device_id = "agogic_" + re.sub(r"[^a-zA-Z0-9_]", lambda match: f"-{ord(match[0]):x}-", name)
    for component, key, config in _entities(name, settings):
        common = {
            "name": key.removesuffix("_ms").replace("_", " ").capitalize(),
            "unique_id": f"{device_id}_{key}",
            "availability_topic": topic(name, topics.STATUS),
            "device": {"identifiers": [device_id], "name": name, "model": "agogic"},
        }
        yield f"{prefix}/{component}/{device_id}/{key}/config", common | config


def _entities(name: str, settings: Settings) -> Iterator[tuple[str, str, Config]]:
    state = state_of(settings)
    for target in _targets():
        component, config = _control(target, state)
        common = {
            "command_topic": topic(name, topics.SET, str(target)),
            "state_topic": topic(name, topics.STATE),
        }
        # Most people use few channels, so theirs wait to be switched on.
        hidden = {} if target.channel is None else {"enabled_by_default": False}
        yield component, str(target).replace("/", "_"), common | hidden | config
    yield "button", topics.PANIC, {"command_topic": topic(name, topics.PANIC)}
    for key, config in _SENSORS.items():
        common = {"state_topic": topic(name, topics.METRICS), **_shown(f"value_json.{key}")}
        yield "sensor", key, common | config | {"entity_category": "diagnostic"}


def _targets() -> Iterator[Target]:
    yield from (Target(name) for name, setting in declared().items() if setting.about.live)
    names = ["instrument", *(name for name, it in declared(ChannelSettings).items() if it.about.knob)]
    yield from (Target(name, number) for number in channel_numbers("all") for name in names)


def _control(target: Target, state: State) -> tuple[str, Config]:
    setting, value = target.setting, f"value_json.{target.name}"
    if target.channel is not None:
        own = f"value_json.channels.get('{target.channel}', {{}}).get('{target.name}')"
        value = f"{value} if {own} is none else {own}"
    if setting.name in NAMED:
        # A state that is not among the options is an error there, and a flag may have given a path.
        return "select", _shown(value) | {"options": sorted({*NAMED[setting.name](), state[setting.name]})}
    if setting.choices:
        return "select", _shown(value) | {"options": list(setting.choices)}
    if setting.kind is bool:
        return "switch", _shown(f"'ON' if {value} else 'OFF'")
    if setting.is_list:
        return "text", _shown(f"{value} | join(',') or '{UNSET}'")
    if setting.optional:  # a number's field could not say "none"
        return "text", _shown(f"'{UNSET}' if {value} is none else {value}")
    number = _shown(value) | {"min": setting.about.low, "max": setting.about.high}
    if setting.name.endswith("_ms"):
        return "number", number | {"step": 1, "mode": "box", "unit_of_measurement": "ms"}
    return "number", number | {"step": 0.01, "mode": "slider"}


def _shown(expression: str) -> Config:
    return {"value_template": f"{{{{ {expression} }}}}"}

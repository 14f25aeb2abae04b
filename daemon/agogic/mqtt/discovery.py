"""Home Assistant's MQTT discovery: one device a daemon, one entity a setting."""

import re
from collections.abc import Iterator
from typing import Any

from agogic.live.changes import NAMED
from agogic.mqtt import topics
from agogic.mqtt.topics import topic
from agogic.settings.declarations import Settings
from agogic.settings.values import UNSET, Setting, declared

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
    for setting in declared().values():
        if setting.about.live:
            component, config = _control(setting, settings)
            common = {
                "command_topic": topic(name, topics.SET, setting.name),
                "state_topic": topic(name, topics.STATE),
                "value_template": _template(setting.name),
            }
            yield component, setting.name, common | config
    yield "button", topics.PANIC, {"command_topic": topic(name, topics.PANIC)}
    for key, config in _SENSORS.items():
        common = {"state_topic": topic(name, topics.METRICS), "value_template": _template(key)}
        yield "sensor", key, common | config | {"entity_category": "diagnostic"}


def _control(setting: Setting, settings: Settings) -> tuple[str, Config]:
    if setting.name in NAMED:
        # A state that is not among the options is an error there, and a flag may have given a path.
        return "select", {"options": sorted({*NAMED[setting.name](), getattr(settings, setting.name)})}
    if setting.choices:
        return "select", {"options": list(setting.choices)}
    if setting.kind is bool:
        return "switch", {"value_template": f"{{{{ 'ON' if value_json.{setting.name} else 'OFF' }}}}"}
    if setting.optional:  # a number's field could not say "none"
        value = f"value_json.{setting.name}"
        return "text", {"value_template": f"{{{{ '{UNSET}' if {value} is none else {value} }}}}"}
    bounds = {"min": setting.about.low, "max": setting.about.high}
    if setting.name.endswith("_ms"):
        return "number", bounds | {"step": 1, "mode": "box", "unit_of_measurement": "ms"}
    return "number", bounds | {"step": 0.01, "mode": "slider"}


def _template(key: str) -> str:
    return f"{{{{ value_json.{key} }}}}"

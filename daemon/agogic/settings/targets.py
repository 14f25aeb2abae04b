"""Names one value among the settings, global or a channel's, and changes such values."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from agogic.errors import InputError, located
from agogic.settings.declarations import ChannelSettings, Settings
from agogic.settings.values import UNSET, Setting, declared, find_setting

CHANNEL = "channel"

_MPE_MANAGER_CHANNELS = (1, 16)
_DEFAULT_CHANNEL = ChannelSettings()


class Target(NamedTuple):
    """As text it is `legato` or `channel/2/legato`, which is how an MQTT topic ends."""

    name: str
    channel: int | None = None  # 1-16

    def __str__(self) -> str:
        return self.name if self.channel is None else f"{CHANNEL}/{self.channel}/{self.name}"

    @property
    def setting(self) -> Setting:
        return declared(Settings if self.channel is None else ChannelSettings)[self.name]

    def parse(self, text: str) -> Any:
        """The value that a request spells. On a channel, "none" takes back any setting."""
        takes_back = self.channel and text.strip().lower() == UNSET and not self.setting.is_list
        return self.setting.default if takes_back else self.setting.parse(text)

    def own_value(self, settings: Settings) -> Any:
        """None where a channel inherits."""
        holder = settings if self.channel is None else settings.channels.get(self.channel, _DEFAULT_CHANNEL)
        return getattr(holder, self.name)


def find_target(name: str, channel: str | None, channel_advice: str) -> Target:
    """`channel_advice` says how to name a channel, for a setting that needs one."""
    if channel is None:
        if name in declared(ChannelSettings) and name not in declared():
            raise InputError(f"{name} is a channel's setting; {channel_advice}")
        return Target(find_setting(name).name)
    number = channel_number(channel)
    if name in declared() and name not in declared(ChannelSettings):
        raise InputError(f"{name} holds for all channels; name no channel with it")
    return Target(find_setting(name, ChannelSettings).name, number)


def read_target(text: str) -> Target:
    """The inverse of `str`."""
    match = re.fullmatch(f"{CHANNEL}/([^/]*)/(.*)", text)
    if not match and text.split("/")[0] == CHANNEL:
        raise InputError(f"name a channel and its setting, as in {CHANNEL}/2/legato")
    name, channel = (match[2], match[1]) if match else (text, None)
    return find_target(name, channel, f"ask for {Target(name, 1)}")


def channel_number(text: str) -> int:
    return int(replace(declared()["channels"], name="a channel", kind=int).parse(text))


def channel_numbers(text: str) -> list[int]:
    """The channels that `2`, `2-9`, `1,3-4` or `all` names."""
    numbers: set[int] = set()
    for span in "".join(text.lower().split()).split(","):
        match = re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", "1-16" if span == "all" else span)
        if not match:
            raise InputError("name a channel (1), a range of them (2-9) or all")
        first, last = sorted(map(channel_number, (match[1], match[2] or match[1])))
        numbers.update(range(first, last + 1))
    return sorted(numbers)


def by_target(values: Mapping[str, Any]) -> dict[Target, Any]:
    """What `check_settings` returns, with each value of each channel as an entry of its own."""
    found = {Target(name): value for name, value in values.items() if name != "channels"}
    for number, table in values.get("channels", {}).items():
        found |= {Target(name, number): value for name, value in table.items()}
    return found


def assign(settings: Settings, values: Mapping[Target, Any]) -> Settings:
    """`settings` with these checked values. Raises InputError where a channel's would contradict."""
    tables: dict[int | None, dict[str, Any]] = {}
    for target, value in values.items():
        tables.setdefault(target.channel, {})[target.name] = value
    channels = dict(settings.channels)
    for number, table in tables.items():
        if number is not None:
            channels[number] = replace(channels.get(number, _DEFAULT_CHANNEL), **table)
            with located(f"channels.{number}"):
                _check_channel(number, channels[number])
    return replace(settings, **tables.get(None, {}), channels=dict(sorted(channels.items())))


def _check_channel(number: int, channel: ChannelSettings) -> None:
    if channel.velocity_floor > channel.velocity_ceiling:
        raise InputError("velocity_floor is above velocity_ceiling; lower it")
    if channel.mpe_members and number not in _MPE_MANAGER_CHANNELS:
        raise InputError("mpe_members belongs on channel 1 or 16, where an MPE zone starts")

"""The settings as the `state` topic shows them. Any client may read it, so it names no folder."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from agogic.settings.declarations import INHERITED, ChannelSettings, Settings
from agogic.settings.targets import Target
from agogic.settings.values import as_json
from agogic.system.folders import user_folder

State = Mapping[str, Any]

_USUAL_CHANNEL: State = as_json(ChannelSettings())


def state_of(settings: Settings) -> State:
    state: dict[str, Any] = as_json(settings)
    state["profile"] = _last_part(settings.profile)
    for table in (state, *state["channels"].values()):
        table["model"] = table["model"] and _last_part(table["model"])
    return state


def without_folders(text: str, settings: Settings) -> str:
    """A message, less the folders that hold the models and profiles."""
    paths = [settings.profile, settings.model, *(it.model or "" for it in settings.channels.values())]
    folders = [str(user_folder(kind)) for kind in ("model", "profile")]
    for path in (os.path.expanduser(path) for path in paths if os.path.dirname(path)):
        folders.append(os.path.dirname(os.path.normpath(path)))
        with suppress(OSError):  # the working folder has gone
            folders.append(os.path.dirname(os.path.abspath(path)))
    for folder in sorted((it for it in folders if it.strip(os.sep)), key=len, reverse=True):
        for spelling in (folder + os.sep, repr(folder + os.sep)[1:-1]):
            text = text.replace(spelling, "")
    return text


def own_value(state: State, target: Target) -> Any:
    """None where a channel inherits."""
    return (state if target.channel is None else _own_table(state, target.channel)).get(target.name)


def channel_state(state: State, number: int) -> State:
    """One channel's settings, with what it inherits filled in."""
    own = _own_table(state, number)
    return {**own, **{name: state.get(name) for name in INHERITED if own[name] is None}}


def unusual_values(state: State) -> dict[int, State]:
    """For each channel that has any, the settings that it states for itself."""
    tables = {
        int(number): {name: value for name, value in table.items() if value != _USUAL_CHANNEL.get(name)}
        for number, table in state.get("channels", {}).items()
    }
    return {number: table for number, table in tables.items() if table}


def _own_table(state: State, number: int) -> State:
    return {**_USUAL_CHANNEL, **state.get("channels", {}).get(str(number), {})}


def _last_part(path: str) -> str:
    return os.path.basename(os.path.normpath(path))

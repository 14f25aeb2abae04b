"""Finds and reads profiles, and lays flags over a profile over the defaults."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from agogic.errors import InputError, located, quote, suggest
from agogic.settings.declarations import ChannelSettings, Settings
from agogic.settings.tables import check_settings
from agogic.settings.targets import assign, by_target
from agogic.settings.values import declared
from agogic.system.folders import find_folder, list_named
from agogic.system.validation import check, check_key

FORMAT = 1
LARGEST_PROFILE_BYTES = 256 * 1024

list_profiles = partial(list_named, "profile")


@dataclass(frozen=True)
class Profile:
    path: Path
    description: str
    values: Mapping[str, Any]  # only those settings that it states


def resolve_settings(flags: Mapping[str, object]) -> Settings:
    """Flags over their profile over the defaults."""
    given = check_settings(flags)
    profile = load_profile(given.get("profile", Settings.profile))
    return assign(Settings(), by_target(profile.values) | by_target(given))


def load_profile(name_or_file: str) -> Profile:
    known = list_profiles()
    path = known.get(name_or_file) or Path(os.path.expanduser(name_or_file))
    if name_or_file not in known and not os.path.exists(path):
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"{path}: no such profile file; check the path")
        raise InputError(f"unknown profile {quote(name_or_file)}; {suggest(name_or_file, known)}")
    with located(path):
        table = _read_toml(path)
        version = table.pop("format", FORMAT)
        if type(version) is not int or version != FORMAT:
            raise InputError(f"format {quote(version)} is unknown; write format = {FORMAT}, or update agogic")
        description = check("description", table.pop("description", ""), str, "text in quotes")
        if "profile" in table:
            raise InputError("a profile cannot name another profile; copy the settings that you want from it")
        for key in (key for key in table if key not in declared(ChannelSettings)):
            check_key(key, [*declared(), "format", "description"], "setting")
        _find_folders(table, path.parent)
        values = check_settings(table)
        assign(Settings(), by_target(values))  # refuses what is sound alone but not together
        return Profile(path, description, values)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_PROFILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read it ({error.strerror}); name a profile or a TOML file") from None
    if len(data) > LARGEST_PROFILE_BYTES:
        raise InputError(f"a profile is at most {LARGEST_PROFILE_BYTES // 1024} KiB; is this the right file?")
    # Windows editors write byte order marks, UTF-16 and, in comments, accents of their code page.
    text = data.decode(json.detect_encoding(data), errors="replace")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        # Quoting the line shows what an editor hides, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        line = " in " + quote(text.split("\n")[int(place[1]) - 1].strip("\r")) if place else ""
        hint = "values look like \"pop\", 0.5, true or 'C:\\models'"
        raise InputError(f"not valid TOML: {error}{line}; {hint}") from None


def _find_folders(table: dict[str, Any], folder: Path, key: str = "") -> None:
    """Checks that each `model` is there. A path counts from the profile, wherever agogic was started."""
    model = table.get("model")
    if (
        isinstance(model, str)
        and model.isprintable()
        and not (key and declared(ChannelSettings)["model"].unsets(model))
    ):
        if "/" in model or os.sep in model:
            table["model"] = str(folder.absolute() / os.path.expanduser(model))
        with located(f"{key}model"):
            find_folder("model", table["model"])
    channels = table.get("channels")
    for span, channel in channels.items() if isinstance(channels, dict) else ():
        if isinstance(channel, dict):
            _find_folders(channel, folder, f"channels.{span}.")

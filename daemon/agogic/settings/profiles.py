"""Finds and reads profiles, and lays flags over a profile over the defaults."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from agogic.errors import InputError, suggest
from agogic.predictive.catalog import find_model
from agogic.settings.declarations import Settings
from agogic.settings.tables import check_settings, located
from agogic.settings.values import UNSET, declared, quote
from agogic.system.folders import user_data_folder

FORMAT = 1
LARGEST_PROFILE_BYTES = 256 * 1024
_SHIPPED = Path(str(files("agogic.profiles")))


@dataclass(frozen=True)
class Profile:
    path: Path
    description: str
    values: Mapping[str, Any]  # only those settings that it states


def user_profiles_folder() -> Path:
    return user_data_folder() / "profiles"


def list_profiles() -> dict[str, Path]:
    """Each profile's file by name. A user's profile hides a shipped one of the same name."""
    folders = (_SHIPPED, user_profiles_folder())
    found = {path.stem: path for folder in folders for path in folder.glob("[!.]*.[tT][oO][mM][lL]")}
    return dict(sorted(found.items()))


def resolve_settings(flags: Mapping[str, object]) -> Settings:
    """Flags over their profile over the defaults."""
    paths_as_text = {name: os.fspath(it) if isinstance(it, os.PathLike) else it for name, it in flags.items()}
    given = check_settings(paths_as_text)
    profile = load_profile(given.get("profile", Settings.profile))
    return Settings(**{**profile.values, **given})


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
        description = table.pop("description", "")
        if not isinstance(description, str):
            raise InputError(f"description must be text in quotes, not {quote(description)}")
        _check_keys(table)
        if path.parent != _SHIPPED:
            _find_models(table, path.parent)
        return Profile(path, description, check_settings(table))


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


def _check_keys(table: Mapping[str, object]) -> None:
    if "profile" in table:
        raise InputError("a profile cannot name another profile; copy the settings that you want from it")
    for key in table.keys() - declared().keys():
        if (hint := suggest(key, [*declared(), "format", "description"])).endswith(
            ("'format'?", "'description'?")
        ):
            raise InputError(f"unknown setting {quote(key)}; {hint}")


def _find_models(table: dict[str, Any], folder: Path, key: str = "") -> None:
    """Checks that each model exists. A path counts from the profile, wherever the daemon was started."""
    model = table.get("model")
    if isinstance(model, str) and model.isprintable() and not (key and model == UNSET):
        if "/" in model or os.sep in model:
            table["model"] = str(folder.absolute() / os.path.expanduser(model))
        with located(f"{key}model"):
            find_model(table["model"])
    channels = table.get("channels")
    for span, channel in channels.items() if isinstance(channels, dict) else ():
        if isinstance(channel, dict):
            _find_models(channel, folder, f"channels.{span}.")

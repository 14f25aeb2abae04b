"""Where a user's own files live, and how they and the shipped ones are found by name."""

import os
from importlib.resources import files
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

from agogic.errors import InputError, suggest

# What makes an entry of `models/` or `profiles/` one of its kind.
_PATTERNS = {"model": "*/model.json", "profile": "[!.]*.[tT][oO][mM][lL]"}


def user_cache_folder() -> Path:
    """Holds what can be computed again. It may not exist."""
    return user_cache_path("agogic", appauthor=False)


def user_folder(kind: str) -> Path:
    """Holds the user's own files of a kind: "model", "profile" or "receipt". It may not exist."""
    return user_data_path("agogic", appauthor=False) / f"{kind}s"


def list_named(kind: str) -> dict[str, Path]:
    """Each name with its file or folder. A user's hides a shipped one of the same name."""
    found: dict[str, Path] = {}
    for root in (Path(str(files(f"agogic.{kind}s"))), user_folder(kind)):
        for path in root.glob(_PATTERNS[kind]):
            found |= {path.stem: path} if path.parent == root else {path.parent.name: path.parent}
    return dict(sorted(found.items()))


def find_folder(kind: str, name: str) -> Path:
    """By name or path. A known name wins over a folder of that name, which `./name` reaches."""
    known = list_named(kind)
    # Unlike Path's methods, these do not raise on an unknown user or an overlong name.
    if name not in known and not os.path.isdir(os.path.expanduser(name)):
        raise InputError(f"there is no {kind} or folder called {name!r:.200}; {suggest(name, known)}")
    return known.get(name) or Path(os.path.expanduser(name))

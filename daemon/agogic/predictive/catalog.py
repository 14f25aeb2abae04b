"""Finds models by name or folder, and loads each once."""

import os
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from agogic.errors import InputError, suggest
from agogic.predictive.manifest import MANIFEST
from agogic.settings.declarations import Settings
from agogic.system.folders import user_data_folder

if TYPE_CHECKING:
    from agogic.predictive.model import Model


def user_models_folder() -> Path:
    return user_data_folder() / "models"


def list_models() -> dict[str, Path]:
    """Each name with its folder. A user's model hides a shipped one of the same name."""
    roots = Path(str(files("agogic.models"))), user_models_folder()
    return dict(
        sorted(
            {path.parent.name: path.parent for root in roots for path in root.glob(f"*/{MANIFEST}")}.items()
        )
    )


def find_model(name_or_folder: str) -> Path:
    """A known name wins over a folder of that name, which `./name` reaches."""
    known = list_models()
    if name_or_folder in known:
        return known[name_or_folder]
    # Unlike Path's methods, these do not raise on an unknown user or an overlong name.
    folder = os.path.expanduser(name_or_folder)
    if not os.path.isdir(folder):
        raise InputError(
            f"there is no model or folder called {name_or_folder!r:.200}; {suggest(name_or_folder, known)}"
        )
    return Path(folder)


def load_model(name_or_folder: str) -> "Model":
    """Reads files, so call it in a thread while playing."""
    folder = find_model(name_or_folder).absolute()
    stamps = tuple(
        (path.name, path.stat().st_mtime_ns) for path in sorted(folder.glob("*.*")) if path.is_file()
    )
    return _read(folder, stamps)


def load_models(settings: Settings) -> dict[str, "Model"]:
    return {name: load_model(name) for name in sorted(settings.model_names())}


@lru_cache(maxsize=16)
def _read(folder: Path, stamps: tuple[tuple[str, int], ...]) -> "Model":
    # Imported here, so that listing models does not pay for numba.
    from agogic.predictive.model import read_model

    return read_model(folder)

"""Finds models by name or folder, and loads each once."""

from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from agogic.settings.declarations import Settings
from agogic.system.folders import find_folder, list_named

if TYPE_CHECKING:
    from agogic.predictive.model import Model

list_models = partial(list_named, "model")
find_model = partial(find_folder, "model")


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

"""Where a user's own files live."""

from pathlib import Path

from platformdirs import user_cache_path, user_data_path


def user_data_folder() -> Path:
    """Holds the user's `models/` and `profiles/`, which are found by name. It may not exist."""
    return user_data_path("agogic", appauthor=False)


def user_cache_folder() -> Path:
    """Holds what can be computed again. It may not exist."""
    return user_cache_path("agogic", appauthor=False)

"""`agogic render --plan`: prints who would play what."""

import os
from pathlib import Path

from agogic.cli.progress import reporting
from agogic.errors import InputError, located
from agogic.files.cast import HEADINGS, cast_rows
from agogic.files.plan import sources_in
from agogic.files.sources import read_source
from agogic.predictive.catalog import load_models
from agogic.settings.declarations import Settings
from agogic.system.logs import printable


def print_plan(source: Path, settings: Settings, output: Path | None) -> int:
    """Returns the exit status. A folder's `output` is left out, as it is when rendering."""
    is_folder, models, status = os.path.isdir(source), load_models(settings), 0
    with reporting() as report:
        for path in sources_in(source, output) if is_folder else [source]:
            try:
                file = read_source(path)
                with located(path):
                    rows = cast_rows(file, settings, models)
            except InputError as error:
                report.warn(str(error))
                status = error.exit_status
                continue
            lines = _aligned([HEADINGS, *rows]) if rows else ["There are no notes."]
            for line in [f"{path}:", *lines, ""] if is_folder else lines:
                report.say(line)
    return status


def _aligned(rows: list[tuple[str, ...]]) -> list[str]:
    shown = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in shown]

"""Reads the CSV files that come with corpora."""

import csv
from collections.abc import Sequence
from pathlib import Path

from agogic.errors import InputError

_SEPARATORS = ",;\t"  # spreadsheets save with semicolons where the decimal mark is a comma


def read_table(path: Path, columns: Sequence[str], publisher: str) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        separator = max(_SEPARATORS, key=file.readline().count)
        file.seek(0)
        table = csv.DictReader(file, restval="", delimiter=separator)
        try:
            for column in columns:
                if column not in (table.fieldnames or ()):
                    raise InputError(f"{path} has no column {column!r}; use the file as {publisher} has it")
            return list(table)
        except csv.Error as error:
            raise InputError(f"{path}: {error}; use the file as {publisher} has it") from error


def has_columns(path: Path, columns: Sequence[str]) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        header = file.readline(1000)
    return all(column in header for column in columns)

"""Channels' own settings on the command line: read from `--channel`, and grouped for showing."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from agogic.errors import InputError, located, quote
from agogic.mqtt.state import State, unusual_values
from agogic.settings.targets import channel_numbers, find_target
from agogic.settings.values import spell

_FLAG = re.compile(r"([^:=]*):(.*=.*)", re.DOTALL)
_BETWEEN_SETTINGS = re.compile(r",(?=\s*[\w-]+\s*=)")  # a comma also parts the numbers of `expression`


def read_channel_flags(texts: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Values such as `2:instrument=bass`, as a profile's channel tables."""
    tables: dict[str, dict[str, Any]] = {}
    for text in texts:
        with located(f"--channel {quote(text)}"):
            match = _FLAG.fullmatch(text)
            if not match:
                raise InputError("write the channel, a setting and its value, as in 2:instrument=bass")
            numbers = channel_numbers(match[1])
            for pair in _BETWEEN_SETTINGS.split(match[2]):
                name, _, value = pair.partition("=")
                setting = find_target(name.strip().replace("-", "_"), str(numbers[0]), "").setting
                tables.setdefault(_spans(numbers), {})[setting.name] = setting.parse(value)
    return tables


def channel_groups(state: State) -> dict[str, dict[str, str]]:
    """Under a heading such as "channels 2-5", the settings that those channels state alike."""
    numbers_by_rows: dict[tuple[tuple[str, str], ...], list[int]] = {}
    for number, table in unusual_values(state).items():
        rows = tuple((name, spell(value)) for name, value in table.items())
        numbers_by_rows.setdefault(rows, []).append(number)
    return {
        f"channel{'s' * (len(numbers) > 1)} {_spans(numbers)}": dict(rows)
        for rows, numbers in numbers_by_rows.items()
    }


def channel_lines(state: State) -> Iterator[str]:
    for heading, rows in channel_groups(state).items():
        yield heading
        yield from (f"  {name:<18} {text}" for name, text in rows.items())


def _spans(numbers: list[int]) -> str:
    firsts = [number for number in numbers if number - 1 not in numbers]
    lasts = [number for number in numbers if number + 1 not in numbers]
    return ",".join(f"{a}-{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))

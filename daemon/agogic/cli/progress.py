"""A progress bar that appears only when work on a terminal turns out to be long."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import click

from agogic.system.logs import printable

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")

_PATIENCE_S = 0.7
_LOG_EVERY_S = 30


class Report:
    """Prints lines above the bar. Names in them are shown as they are, never read as markup or escapes."""

    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._started_s = time.monotonic()
        self._bar: Progress | None = None

    def progress(self, label: str, share: float, lengthy: bool = False) -> None:
        """`lengthy`: no further report will come for a while, so do not wait to show the bar."""
        if self._bar is None:
            is_long = lengthy or time.monotonic() - self._started_s > _PATIENCE_S
            if self._quiet or not is_long or not sys.stderr.isatty():
                return
            self._bar = _start_bar()
        self._bar.update(self._bar.task_ids[0], description=printable(label), completed=share)

    def say(self, line: str) -> None:
        if not self._quiet:
            self._echo(line, err=False)

    def warn(self, line: str) -> None:
        self._echo(f"agogic: {line}", err=True)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _echo(self, line: str, err: bool) -> None:
        self.close()
        click.echo(printable(line), err=err)
        if self._bar:
            self._bar.start()


@contextmanager
def reporting(quiet: bool = False) -> Iterator[Report]:
    report = Report(quiet)
    try:
        yield report
    finally:
        report.close()


def track(items: Sequence[Item], description: str) -> Iterator[Item]:
    """Yields the items under a bar or, where output goes to a log, with a line now and then."""
    logged_s = time.monotonic()
    with reporting() as report:
        for done, item in enumerate(items):
            report.progress(description, done / len(items))
            if not sys.stderr.isatty() and time.monotonic() - logged_s > _LOG_EVERY_S:
                logged_s = time.monotonic()
                click.echo(f"{description}: {done} of {len(items)}", err=True)
            yield item


def _start_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    label = TextColumn("{task.description}", markup=False)
    columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), label)
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("", total=1.0)
    bar.start()
    return bar

"""One line for each thing that happens, in the form that suits where standard error leads."""

import logging
import os
import sys

_SYSLOG_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}
_COLOURS = {logging.WARNING: "\033[33m", logging.ERROR: "\033[31m"}


def printable(text: str) -> str:
    """Names of ports and models come from outside, and must not forge a line or drive the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


class _Formatter(logging.Formatter):
    def __init__(self, journal: bool, colour: bool) -> None:
        super().__init__(datefmt="%H:%M:%S")
        self._journal, self._colour = journal, colour

    def format(self, record: logging.LogRecord) -> str:
        level = min(record.levelno, logging.ERROR)
        trace = self.formatException(record.exc_info) if record.exc_info else ""
        lines = [printable(line) for line in (record.getMessage(), *trace.splitlines())]
        if self._journal:  # which adds the time itself, and reads the level from this prefix
            return "\n".join(f"<{_SYSLOG_PRIORITIES.get(level, 6)}>{line}" for line in lines)
        label = f"{logging.getLevelName(level).lower()}: " if level in _COLOURS else ""
        if label and self._colour:
            label = f"{_COLOURS[level]}{label}\033[0m"
        return f"{self.formatTime(record, self.datefmt)} {label}" + "\n".join(lines)


def start_logging(level: int = logging.INFO) -> None:
    stream = os.fstat(sys.stderr.fileno())
    # Programs started from a service inherit the variable, so it counts only if it names this very stream.
    journal = os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(journal, sys.stderr.isatty() and not os.environ.get("NO_COLOR")))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("agogic").setLevel(level)

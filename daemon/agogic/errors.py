"""The errors that users see. Each message is one line that names the cause and the remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_LONGEST_QUOTE = 60


class AgogicError(Exception):
    """Something failed although the request was sound."""

    exit_status = 1


class InputError(AgogicError):
    """A file, setting or argument is unusable."""

    exit_status = 2


@contextmanager
def located(place: object) -> Iterator[None]:
    """Puts `place` before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def quote(value: object) -> str:
    """A user's value as it may stand in a one-line message."""
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


def suggest(name: str, valid: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest valid one, or else all of them."""
    names = sorted(valid)
    nearest = get_close_matches(name[:_LONGEST_QUOTE], names, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"

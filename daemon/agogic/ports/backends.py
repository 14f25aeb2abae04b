"""Chooses a back end."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing

from agogic.ports.backend import Backend, Listing, UnavailableError
from agogic.ports.wire import PortOptions


def candidates() -> tuple[str, ...]:
    """What `auto` tries on this platform, in order."""
    return {"darwin": ("coremidi", "jack"), "win32": ("winmm", "jack")}.get(sys.platform, ("jack", "alsa"))


def open_backend(options: PortOptions) -> Backend:
    return next(_open_each(options))


def survey(backend: str) -> dict[str, Listing]:
    """The ports of that back end, or with `auto` of each one that is there."""
    listings = {}
    for each in _open_each(PortOptions(backend, f"agogic-ports-{os.getpid()}")):
        with closing(each):
            listings[each.name] = each.listing()
    return listings


def _open_each(options: PortOptions) -> Iterator[Backend]:
    """Yields at least one, or raises."""
    if options.backend != "auto":
        yield _open(options)
        return
    failures = []
    for name in candidates():
        try:
            yield _open(options._replace(backend=name))
        except UnavailableError as failure:
            failures.append(failure)
    if len(failures) == len(candidates()):
        causes = ", and ".join(failure.cause for failure in failures)
        remedies = ", or ".join(failure.remedy for failure in failures)
        raise UnavailableError(f"no MIDI system: {causes}", f"{remedies} ('agogic demo' needs neither)")


def _open(options: PortOptions) -> Backend:
    if options.backend == "jack":
        from agogic.ports.jack_backend import JackBackend

        return JackBackend(options)
    from agogic.ports.rtmidi_backend import RtMidiBackend

    return RtMidiBackend(options)

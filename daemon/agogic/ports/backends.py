"""Chooses a back end."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing
from importlib.util import find_spec

from agogic.ports.backend import Backend, Listing, UnavailableError
from agogic.ports.wire import PortOptions

# For each of python-rtmidi's back ends: its platform, and what it takes to compile python-rtmidi there.
_RTMIDI_SYSTEMS = {
    "alsa": ("linux", "install g++, pkg-config, python3-dev and libasound2-dev (Debian's names)"),
    "coremidi": ("darwin", "run 'xcode-select --install'"),
    "winmm": ("win32", "install Microsoft's C++ Build Tools"),
}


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
    platform, compiler = _RTMIDI_SYSTEMS[options.backend]
    if platform != sys.platform:
        raise UnavailableError(f"this system has no {options.backend}", "leave --backend out")
    if not find_spec("rtmidi"):
        raise UnavailableError(
            f"{options.backend} needs python-rtmidi, which is not installed",
            f"{compiler} and then run '{sys.executable} -m pip install python-rtmidi', "
            "or install agogic with Python 3.12, which needs no compiler",
        )
    from agogic.ports.rtmidi_backend import RtMidiBackend

    return RtMidiBackend(options)

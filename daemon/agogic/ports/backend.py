"""What every back end has in common."""

from typing import NamedTuple, Protocol

from agogic.errors import AgogicError
from agogic.ports.relay import Relay


class Listing(NamedTuple):
    """Other programs' and devices' ports, each with its aliases."""

    sources: dict[str, list[str]]
    destinations: dict[str, list[str]]


class Backend(Protocol):
    """Making one reaches the MIDI system, or raises AgogicError. No port exists before `run`."""

    name: str
    period_s: float

    def listing(self) -> Listing: ...

    def run(self, relay: Relay, recovering: bool) -> None:
        """Plays until the relay has finished. `recovering`: notes may be hanging from an earlier process."""

    def close(self) -> None: ...


class UnavailableError(AgogicError):
    """The MIDI system is not there, so another is worth trying."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}; {remedy}")
        self.cause, self.remedy = cause, remedy

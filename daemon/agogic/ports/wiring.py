"""Connects to other programs' ports by part of a name, and again whenever they return."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from agogic.ports.relay import Relay
from agogic.ports.wire import PortOptions

POLL_S = 0.25
# ALSA ends a name with its address, which changes when a device is plugged in again.
_NUMBERING = re.compile(r" \d+:\d+$")

Peers = Mapping[str, Iterable[str]]  # each port's full name, and its aliases


def find_port(wanted: str, peers: Peers) -> str | None:
    """The port of that very name, else the first with it in its name or an alias. Case does not matter."""
    if wanted in peers:
        return wanted
    part = _NUMBERING.sub("", wanted).casefold()
    # The shortest first, so that "midi_1" is not taken for "midi_10".
    for name in sorted(peers, key=len):
        if any(part in known.casefold() for known in (name, *peers[name])):
            return name
    return None


def without_indices(names: list[str]) -> list[str]:
    """RtMidi ends each name on Windows with its place in the list, which changes as other devices go."""
    seen = Counter[str]()
    steady = []
    for name in (name.rpartition(" ")[0] for name in names):
        seen[name] += 1
        steady.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return steady


class Patch:
    """One connection that the user asked for."""

    def __init__(self, port: str, wanted: str) -> None:
        self.port = port  # ours
        self.wanted = wanted
        self.peer: str | None = None
        self._role = {"in": "input", "out": "output", "clock": "clock input"}[port]
        self._announced = False

    def lose(self, relay: Relay) -> None:
        if self.peer is not None:
            relay.notice(logging.WARNING, f"the {self._role} {self.peer} has gone; waiting for it to return")
            self.peer = None

    def seek(self, relay: Relay, peers: Peers, connect: Callable[[str], bool]) -> bool:
        """Connects if there is a match, and says whether it did."""
        name = find_port(self.wanted, peers)
        if name is not None and connect(name):
            self.peer = name
            relay.notice(logging.INFO, f"connected to the {self._role} {name}")
        elif not self._announced:
            why = f"no {self._role} matches {self.wanted!r}" if name is None else f"cannot open {name}"
            relay.notice(logging.WARNING, f"{why}; waiting for it ('agogic ports' lists what there is)")
        self._announced = True
        return self.peer is not None


def patches(options: PortOptions) -> list[Patch]:
    wanted = {"out": options.output, "clock": options.clock_input, "in": options.input}
    return [Patch(port, part) for port, part in wanted.items() if part]

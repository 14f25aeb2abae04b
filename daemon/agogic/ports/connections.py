"""Does what is owed when a connection goes or returns, whoever made it."""

from collections.abc import Set
from copy import deepcopy

from agogic.midi.messages import is_note_off
from agogic.ports.held_keys import HeldKeys
from agogic.ports.relay import Relay
from agogic.ports.wire import Connection


class ConnectionWatch:
    """Call it only where the relay may be called."""

    def __init__(self, relay: Relay, recovering: bool, polled: bool = False) -> None:
        """polled: a connection may be some time old when `update` hears of it."""
        # What each source is holding, while there are several. The back end then tells `note` who sent what.
        self.sources: dict[str, HeldKeys] = {}
        self._relay = relay
        self._polled = polled
        self._held_before: set[bytes] = set()  # the releases that were owed at the last poll
        self._known: set[Connection] = set()
        # Once set it stays, since an instrument may return after others have, and under any name.
        self._lost_an_output = recovering

    def update(self, connections: list[Connection], broken: Set[Connection] = frozenset()) -> None:
        """`broken`: those that went since the last call, even if they are back."""
        relay, now = self._relay, set(connections)
        stayed = (self._known & now) - broken
        lost, gained = _ports(self._known - stayed), _ports(now - stayed)
        self._known = now
        relay.set_connections(connections)

        if "in" in lost or "in" in gained:
            staying = {
                peer: self.sources.get(peer) or self._held_by_sole_source()
                for port, peer in stayed
                if port == "in"
            }
            if "in" in lost:
                relay.release_input(staying.values())
            sources = {peer: staying.get(peer) or HeldKeys() for port, peer in now if port == "in"}
            self.sources = sources if len(sources) > 1 else {}

        if self._polled:
            self._held_before = set(relay.held.releases())
        self._lost_an_output |= "out" in lost
        if "out" in gained and self._lost_an_output:
            relay.silence_output(gently="out" in _ports(stayed))

    def lose_all(self) -> None:
        self._known, self.sources, self._lost_an_output = set(), {}, True

    def note(self, source: str, data: bytes) -> None:
        if (held := self.sources.get(source)) is None:
            return
        if is_note_off(data) and not held.needs(data):
            # A source's first notes can come before its connection is seen, and be taken for another's.
            held = next((other for other in self.sources.values() if other.needs(data)), held)
        held.note(data)

    def _held_by_sole_source(self) -> HeldKeys:
        held = deepcopy(self._relay.held)
        for release in held.releases():
            # What went down since the last poll may be the newcomer's, and must not outlast it.
            if self._polled and release not in self._held_before:
                held.note(release)
        return held


def _ports(connections: Set[Connection]) -> set[str]:
    return {port for port, _ in connections}

"""Who plays what, as `render --plan` and the daemon's log tell it."""

from collections.abc import Iterable
from dataclasses import dataclass

from agogic.engine.routing import Route
from agogic.predictive.manifest import About


@dataclass(frozen=True)
class Player:
    port: int
    channels: tuple[int, ...]  # counted from 1
    family: str
    reason: str
    role: str
    model: str
    about: About | None  # None where no model plays

    def __str__(self) -> str:
        channels = f"channel{'s' * (len(self.channels) > 1)} {', '.join(map(str, self.channels))}"
        how = f"model {self.model}, {self.licence}" if self.about else f"role {self.role}"
        return f"{channels}: {self.family} ({self.reason}); {how}"

    @property
    def licence(self) -> str:
        if self.about is None:
            return ""
        return self.about.licence + ", not for commercial use" * self.about.non_commercial


def players_of(routes: Iterable[Route]) -> list[Player]:
    """A row for each player of these routes, and another where one changes its instrument."""
    groups: dict[object, list[Route]] = {}
    for route in routes:
        groups.setdefault((route.player, route.family, route.model, route.instrument.role), []).append(route)
    return [
        Player(
            first.master.port,
            tuple(sorted({route.master.number + 1 for route in (first, *others)})),
            first.family.name,
            first.casting.reason,
            first.instrument.role,
            first.casting.model,
            first.model.manifest.about if first.model else None,
        )
        for first, *others in groups.values()
    ]

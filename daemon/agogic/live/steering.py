"""One engine as its clients see it, wherever its notes come from. Use it from its own event loop only."""

import asyncio
import gc
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from agogic.live.changes import Changes
from agogic.live.reports import Metrics, PlayedNote, Subscription
from agogic.settings.declarations import Settings

if TYPE_CHECKING:  # the engine is imported once the MIDI system is known to be there: it takes a second
    from agogic.predictive.model import Model

SWITCH_S = 0.0005  # the longest that a thread loading a model is to keep the engine waiting


class Steerable(ABC):
    """Clients ask through `changes` and listen through `subscribe`. A back end supplies the rest."""

    def __init__(self, settings: Settings) -> None:
        self.changes = Changes(self, settings.profile)
        self._subscriptions: set[Subscription] = set()

    @property
    @abstractmethod
    def settings(self) -> Settings: ...

    @abstractmethod
    def change(self, settings: Settings, models: "Mapping[str, Model] | None" = None) -> None:
        """Plays on with `settings`, and with `models` from `load` if given, else with the present ones.

        Raises InputError, leaving all as it was, for what the back end cannot do, such as too low a latency.
        """

    @abstractmethod
    def panic(self) -> None:
        """Drops all that is queued, and releases every note and pedal at once."""

    @abstractmethod
    def metrics(self) -> Metrics: ...

    async def load(self, settings: Settings) -> "Mapping[str, Model]":
        """Loads and warms the models of `settings` off the playing path, or raises InputError."""
        modules = len(sys.modules)
        models = await asyncio.to_thread(_load, settings)
        if len(sys.modules) != modules:  # the compiler was called in, and has left a great many objects
            gc.freeze()
        return models

    @contextmanager
    def subscribe(self) -> Iterator[Subscription]:
        subscription = Subscription()
        self._subscriptions.add(subscription)
        try:
            yield subscription
        finally:
            self._subscriptions.remove(subscription)

    def _report(self, notes: Sequence[PlayedNote], *, settings_changed: bool) -> None:
        """The back end calls this after each step and each change."""
        for subscription in self._subscriptions:
            subscription.notes.extend(notes)
            if settings_changed:
                subscription.settings_changed.set()


def _load(settings: Settings) -> "Mapping[str, Model]":
    from agogic.engine.performer import warm_up
    from agogic.predictive.catalog import load_models

    models = load_models(settings)
    warm_up(models)
    return models

"""Applies the requests of every client to one playing engine, as if in the order of their arrival.

Most take effect at once. A model or profile must load first, and waits for none but its own kind. When it
lands, it leaves alone any setting that was requested after it.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol

from agogic.errors import AgogicError, InputError, quote, suggest
from agogic.predictive.catalog import list_models
from agogic.settings.declarations import Settings
from agogic.settings.profiles import list_profiles, load_profile
from agogic.settings.values import declared, find_setting

NAMED: Mapping[str, Callable[[], Iterable[str]]] = {"model": list_models, "profile": list_profiles}

log = logging.getLogger(__name__)


class Client(NamedTuple):
    name: str  # as in "cannot be set over ..."
    refuse: Callable[[str, str], None]  # told the setting and the reason when its request changes nothing


class Changeable(Protocol):
    @property
    def settings(self) -> Settings: ...
    async def load(self, settings: Settings) -> Mapping[str, Any]: ...
    def change(self, settings: Settings, models: Mapping[str, Any] | None = None) -> None: ...


class Changes:
    def __init__(self, engine: Changeable, profile: str) -> None:
        self._engine = engine
        self._profile_values = _values_if_readable(profile)
        self._requested: set[str] = set()
        # (setting, name) -> who asked, and the settings to leave alone. Repeats merge, so floods stay small.
        self._waiting: dict[tuple[str, str], tuple[set[Client], set[str]]] = {}
        self._requested_while_loading: set[str] = set()
        self._loading: asyncio.Task[None] | None = None

    def request(self, client: Client, name: str, text: str, *, initial: bool = False) -> None:
        """An initial request only supplies a starting value: repeated later, it undoes nothing."""
        if initial and name in self._requested:
            return
        with _refusing([client], name):
            value = _parse(client, name, text)
            if name in NAMED:
                clients, _ = self._waiting.pop((name, value), (set(), None))
                self._waiting[name, value] = clients | {client}, set(self._requested if initial else ())
                if not self._loading or self._loading.done():
                    self._loading = asyncio.create_task(self._load_waiting())
            else:
                self._engine.change(replace(self._engine.settings, **{name: value}))
                self._requested_while_loading.add(name)
                for _, spared in self._waiting.values():
                    spared.add(name)
            self._requested.add(name)

    def close(self) -> None:
        """Abandons the loads that have not landed."""
        if self._loading:
            self._loading.cancel()

    async def _load_waiting(self) -> None:
        while self._waiting:
            name, value = oldest = next(iter(self._waiting))
            clients, spared = self._waiting.pop(oldest)
            self._requested_while_loading = spared
            with _refusing(clients, name):
                if name == "profile":
                    await self._switch_profile(value, spared)
                else:
                    await self._load_and_change(partial(replace, model=value))
                log.info("%s is now %s", name, value)

    async def _switch_profile(self, name: str, spared: set[str]) -> None:
        values = (await asyncio.to_thread(load_profile, name)).values

        def switched(settings: Settings) -> Settings:
            # What the old profile set goes with it. What the user set stays, unless the new one names it.
            changes = {
                key: declared()[key].default
                for key, value in self._profile_values.items()
                if getattr(settings, key) == value
            }
            changes |= values
            # The user has cancelled the delay in a DAW, so it moves only when asked to.
            kept = spared | {"latency_ms"}
            return replace(settings, profile=name, **{key: changes[key] for key in changes.keys() - kept})

        await self._load_and_change(switched)
        self._profile_values = values

    async def _load_and_change(self, edit: Callable[[Settings], Settings]) -> None:
        models = await self._engine.load(edit(self._engine.settings))
        self._engine.change(edit(self._engine.settings), models)  # the settings may have moved meanwhile


@contextmanager
def _refusing(clients: Iterable[Client], name: str) -> Iterator[None]:
    try:
        yield
        return
    except AgogicError as error:
        reason = str(error)
    except Exception as error:  # a fault of ours must not end the connection, or later requests
        log.exception("cannot change %s", name)
        reason = f"cannot change {name}: {error!r}; see the daemon's log"
    for client in clients:
        client.refuse(name, reason)


def _parse(client: Client, name: str, text: str) -> Any:
    setting = find_setting(name)
    if not setting.about.live:
        origin = "a profile or flag" if setting.is_plain else "a profile"
        raise InputError(f"{name} cannot be set over {client.name}; it comes from {origin}")
    value = setting.parse(text)
    if name in NAMED and value not in (known := NAMED[name]()):
        if "/" in value or "\\" in value:
            raise InputError(
                f"over {client.name} a {name} is a name, not a path; `agogic {name}s` lists them"
            )
        raise InputError(f"unknown {name} {quote(value)}; {suggest(value, known)}")
    return value


def _values_if_readable(profile: str) -> Mapping[str, Any]:
    try:
        return load_profile(profile).values
    except InputError:  # it has gone since the settings were read from it
        return {}

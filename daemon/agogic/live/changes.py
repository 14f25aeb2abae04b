"""Applies the requests of every client to one playing engine, as if in the order of their arrival.

Most take effect at once. A profile, a model, or whatever calls for another model must load first, and waits
for none but its own kind. When it lands, it leaves alone any setting that was requested after it.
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
from agogic.settings.declarations import ChannelSettings, Settings
from agogic.settings.profiles import list_profiles, load_profile
from agogic.settings.targets import Target, assign, by_target, read_target
from agogic.settings.values import spell

NAMED: Mapping[str, Callable[[], Iterable[str]]] = {"model": list_models, "profile": list_profiles}
_PROFILE, _LATENCY = Target("profile"), Target("latency_ms")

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
        self._requested: set[Target] = set()
        # (target, value) -> who asked, and the targets to leave alone. Repeats merge, so floods stay small.
        self._waiting: dict[tuple[Target, Any], tuple[set[Client], set[Target]]] = {}
        self._requested_while_loading: set[Target] = set()
        self._loading: asyncio.Task[None] | None = None

    def request(self, client: Client, name: str, text: str, *, initial: bool = False) -> None:
        """`name` is such as "legato" or "channel/2/legato".

        An initial request only supplies a starting value: repeated later, it undoes nothing.
        """
        with _refusing([client], name):
            target = read_target(name)
            if initial and target in self._requested:
                return
            value, settings = _parse(client, target, text), self._engine.settings
            changed = assign(settings, {target: value})
            if target.name in NAMED or not changed.model_names() <= settings.model_names():
                clients, _ = self._waiting.pop((target, value), (set(), None))
                self._waiting[target, value] = clients | {client}, set(self._requested if initial else ())
                if not self._loading or self._loading.done():
                    self._loading = asyncio.create_task(self._load_waiting())
            else:
                self._engine.change(changed)
                self._requested_while_loading.add(target)
                for _, spared in self._waiting.values():
                    spared.add(target)
            self._requested.add(target)

    async def loaded(self) -> None:
        """Returns once no load is waiting or under way. To cancel this leaves the loads alone."""
        while self._loading and not self._loading.done():
            await asyncio.wait([self._loading])

    def close(self) -> None:
        """Abandons the loads that have not landed."""
        if self._loading:
            self._loading.cancel()

    async def _load_waiting(self) -> None:
        while self._waiting:
            target, value = oldest = next(iter(self._waiting))
            clients, spared = self._waiting.pop(oldest)
            self._requested_while_loading = spared
            with _refusing(clients, str(target)):
                if target == _PROFILE:
                    await self._switch_profile(value, spared)
                else:
                    await self._load_and_change(partial(_assign_sparing, {target: value}, spared))
                log.info("%s is now %s", target, spell(target.own_value(self._engine.settings)))

    async def _switch_profile(self, name: str, spared: set[Target]) -> None:
        values = by_target((await asyncio.to_thread(load_profile, name)).values)

        def switched(settings: Settings) -> Settings:
            # What the old profile set goes with it. What the user set stays, unless the new one names it.
            changes = {
                target: target.setting.default
                for target, value in self._profile_values.items()
                if target.own_value(settings) == value
            }
            # The user has cancelled the delay in a DAW, so it moves only when asked to.
            settings = _assign_sparing(changes | values, spared | {_LATENCY}, settings)
            channels = {number: it for number, it in settings.channels.items() if it != ChannelSettings()}
            return replace(settings, profile=name, channels=channels)

        await self._load_and_change(switched)
        self._profile_values = values

    async def _load_and_change(self, edit: Callable[[Settings], Settings]) -> None:
        wanted = edit(self._engine.settings)
        while True:
            names, models = wanted.model_names(), await self._engine.load(wanted)
            wanted = edit(self._engine.settings)  # the settings may have moved meanwhile
            if wanted.model_names() <= names:
                return self._engine.change(wanted, models)


def _assign_sparing(values: Mapping[Target, Any], spared: set[Target], settings: Settings) -> Settings:
    return assign(settings, {target: value for target, value in values.items() if target not in spared})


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


def _parse(client: Client, target: Target, text: str) -> Any:
    name, setting = target.name, target.setting
    if not setting.about.live:
        origin = "a profile or flag" if setting.is_plain else "a profile"
        raise InputError(f"{name} cannot be set over {client.name}; it comes from {origin}")
    value = target.parse(text)
    if name in NAMED and value is not None and value not in (known := NAMED[name]()):
        if "/" in value or "\\" in value:
            raise InputError(
                f"over {client.name} a {name} is a name, not a path; `agogic {name}s` lists them"
            )
        raise InputError(f"unknown {name} {quote(value)}; {suggest(value, known)}")
    return value


def _values_if_readable(profile: str) -> Mapping[Target, Any]:
    try:
        return by_target(load_profile(profile).values)
    except InputError:  # it has gone since the settings were read from it
        return {}

"""Applies requests to a playing service, as if in the order of their arrival.

Most take effect at once. A model or profile must load first, and waits for none but its own kind. When it
lands, it leaves alone any setting that was requested after it.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from agogic.errors import AgogicError, InputError, suggest
from agogic.live.steering import Steerable
from agogic.predictive.catalog import list_models
from agogic.settings.declarations import Settings
from agogic.settings.profiles import list_profiles, load_profile
from agogic.settings.values import declared, find_setting, quote

LARGEST_PAYLOAD_BYTES = 256
NAMED: Mapping[str, Callable[[], Iterable[str]]] = {"model": list_models, "profile": list_profiles}

log = logging.getLogger(__name__)


class Changes:
    def __init__(self, service: Steerable, refuse: Callable[[str, str], None]) -> None:
        """`refuse` is told the setting and the reason whenever a request changes nothing."""
        self._service = service
        self._refuse = refuse
        self._profile_values = _values_if_readable(service.settings.profile)
        self._requested: set[str] = set()
        # (setting, name) -> the settings that it must leave alone. Repeats merge, so a flood stays small.
        self._waiting: dict[tuple[str, str], set[str]] = {}
        self._requested_while_loading: set[str] = set()
        self._work = asyncio.Event()

    def request(self, name: str, payload: bytes, *, retained: bool = False) -> None:
        """A retained request only supplies a starting value: replayed after an outage, it undoes nothing."""
        if retained and name in self._requested:
            return
        with self._refusing(name):
            value = _parse(name, payload)
            if name in NAMED:
                self._waiting.pop((name, value), None)
                self._waiting[name, value] = set(self._requested) if retained else set()
                self._work.set()
            else:
                self._service.change(replace(self._service.settings, **{name: value}))
                for spared in (*self._waiting.values(), self._requested_while_loading):
                    spared.add(name)
            self._requested.add(name)

    async def load_forever(self) -> None:
        while await self._work.wait():
            self._work.clear()
            while self._waiting:
                name, value = oldest = next(iter(self._waiting))
                spared = self._requested_while_loading = self._waiting.pop(oldest)
                with self._refusing(name):
                    await (
                        self._switch_profile(value, spared)
                        if name == "profile"
                        else self._switch_model(value)
                    )
                    log.info("%s is now %s", name, value)

    @contextmanager
    def _refusing(self, name: str) -> Iterator[None]:
        try:
            yield
        except AgogicError as error:
            self._refuse(name, str(error))
        except Exception as error:  # a fault of ours must not end the connection, or later requests
            log.exception("cannot change %s", name)
            self._refuse(name, f"cannot change {name}: {error!r}; see the daemon's log")

    async def _switch_model(self, name: str) -> None:
        await self._load_and_change(lambda settings: replace(settings, model=name))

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
        models = await self._service.load(edit(self._service.settings))
        self._service.change(edit(self._service.settings), models)  # the settings may have moved meanwhile


def _parse(name: str, payload: bytes) -> Any:
    setting = find_setting(name)
    if not setting.about.live:
        origin = "a profile or flag" if setting.is_plain else "a profile"
        raise InputError(f"{name} cannot be set over MQTT; it comes from {origin}")
    if len(payload) > LARGEST_PAYLOAD_BYTES:
        raise InputError(f"{name} takes at most {LARGEST_PAYLOAD_BYTES} bytes, not {len(payload)}")
    value = setting.parse(payload.decode("utf-8-sig", errors="replace"))
    if name in NAMED and value not in (known := NAMED[name]()):
        if "/" in value or "\\" in value:
            raise InputError(f"over MQTT a {name} is a name, not a path; `agogic {name}s` lists them")
        raise InputError(f"unknown {name} {quote(value)}; {suggest(value, known)}")
    return value


def _values_if_readable(profile: str) -> Mapping[str, Any]:
    try:
        return load_profile(profile).values
    except InputError:  # it has gone since the settings were read from it
        return {}

"""What MQTT and systemd need from a playing service.

`agogic serve` wires them in like this:

    from agogic.cli.options import remote_options, settings_options

    @click.command()
    @remote_options  # --name and the --mqtt flags, checked; `remote.name` names the ports too
    @settings_options
    def command(remote: Remote, flags: dict[str, object]) -> None:
        from agogic.cli.steered import run, steered

        async def serve() -> None:
            async with Service(...) as service, steered(service, remote):  # once the ports are open
                await stop.wait()

        run(serve())  # asyncio.run, on the kind of loop that MQTT needs under Windows

`steered` runs MQTT if asked, tells systemd that the daemon is ready, and feeds its watchdog. An absent
broker does not make it raise. It logs through `logging`.
"""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from agogic.settings.declarations import Settings


@dataclass(frozen=True)
class Metrics:
    """Counts run from the daemon's start."""

    notes: int = 0
    shaped_notes: int = 0  # those that a model played
    fallbacks: int = 0  # events that went out plain because the engine had not answered in time
    late_events: int = 0  # events that went out after their time
    worst_lateness_ms: float = 0.0
    compute_p99_ms: float = 0.0  # of the engine's recent steps


class PlayedNote(NamedTuple):
    channel: int  # 1-16
    pitch: int
    velocity_in: int
    velocity_out: int
    shift_ms: float  # from the constant delay; negative is early


class Steerable(Protocol):
    """Everything here is used from the service's own event loop."""

    @property
    def settings(self) -> Settings: ...

    @property
    def settings_changed(self) -> asyncio.Event:
        """Set by the service whenever `settings` is replaced, by `change` or a MIDI CC. MQTT clears it."""

    @property
    def progress(self) -> int:
        """Rises at least every two seconds, with or without input, while the daemon does its job.

        That means that the engine's loop turns and the port process answers, if only to say that it waits
        for a port or server. systemd restarts a daemon whose progress stands still.
        """

    async def load(self, settings: Settings) -> Mapping[str, Any]:
        """Loads and warms the models of `settings` off the playing path, or raises InputError."""

    def change(self, settings: Settings, models: Mapping[str, Any] | None = None) -> None:
        """Plays on with `settings`, and with `models` from `load` if given, else with the present ones.

        Raises InputError, leaving all as it was, for what the back end cannot do, such as too low a latency.
        """

    def panic(self) -> None:
        """Drops all that is queued, and releases every note and pedal at once."""

    def metrics(self) -> Metrics: ...

    def take_played_notes(self) -> list[PlayedNote]:
        """The notes decided since the last call. It may never come, so keep only a few hundred."""

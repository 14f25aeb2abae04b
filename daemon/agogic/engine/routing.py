"""How the settings apply to each channel: its role, its model, its MPE zone and its instrument."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from agogic.engine.channel import Channel
from agogic.midi.messages import CONTROL_CHANGE, KIND_OF, PROGRAM_CHANGE
from agogic.predictive.model import Model
from agogic.settings.declarations import ChannelSettings, Settings

_PARAMETER_HIGH, _PARAMETER_LOW, _DATA_ENTRY, _UNREGISTERED = 101, 100, 6, (98, 99)
_MPE_CONFIGURATION = (0, 6)
_PIANO_PROGRAMS = range(8)


@dataclass(frozen=True, slots=True, eq=False)
class Route:
    """A snapshot: a note keeps the route that it arrived under, whatever changes while it waits."""

    channel: Channel
    master: Channel  # of its MPE zone; else the channel itself
    governed: tuple[Channel, ...]  # the channels whose notes this one's controllers affect
    settings: Settings
    instrument: ChannelSettings
    model: Model | None  # None unless the role is `perform`
    verbatim: bool  # bypassed: nothing is changed and nothing added
    plain: bool  # only delayed
    drums: bool
    bends_time: bool  # its model has learned rubato
    slow_keys: bool  # they need more than the usual re-strike gap, or they may not sound
    switches: frozenset[int]
    velocities: bytes  # the instrument's floor, ceiling and curve, as a table
    epoch: int  # differs after a change that does not wait for the next phrase window

    def may_pedal(self) -> bool:
        pedal = self.instrument.pedal
        return pedal == "on" or (pedal == "auto" and self.master.program in _PIANO_PROGRAMS)


class Router:
    def __init__(self, settings: Settings, models: Mapping[str, Model]) -> None:
        self.settings, self.models = settings, models
        self.channels: dict[int, Channel] = {}
        self.routes: dict[int, Route] = {}  # a cache, by 16 * port + channel
        self._epoch = 0

    def configure(self, settings: Settings, models: Mapping[str, Model], at_once: bool = False) -> None:
        self._epoch += at_once or _is_verbatim(settings) != _is_verbatim(self.settings)
        self.settings, self.models = settings, models
        self.routes.clear()

    def successor(self) -> "Router":
        """One with no notes, that still knows what a stream says only once: programs and MPE zones."""
        router = Router(self.settings, self.models)
        for key, old in self.channels.items():
            router.channels[key] = Channel(
                old.port, old.number, program=old.program, mpe_members=old.mpe_members
            )
        return router

    def route(self, port: int, number: int) -> Route:
        key = 16 * port + number
        if key not in self.routes:
            self.routes[key] = self._make_route(port, number)
        return self.routes[key]

    def observe(self, channel: Channel, data: bytes) -> None:
        """Notes the messages that change how a channel is played: programs and MPE configuration."""
        kind = KIND_OF[data[0]]
        if kind == PROGRAM_CHANGE:
            channel.program = data[1]
        elif kind != CONTROL_CHANGE:
            return
        elif data[1] == _PARAMETER_HIGH:
            channel.parameter = (data[2], channel.parameter[1])
        elif data[1] == _PARAMETER_LOW:
            channel.parameter = (channel.parameter[0], data[2])
        elif data[1] in _UNREGISTERED:
            channel.parameter = (127, 127)
        elif data[1] == _DATA_ENTRY and channel.parameter == _MPE_CONFIGURATION and channel.number in (0, 15):
            channel.mpe_members = members = min(data[2], 15)
            if members:  # where two zones would overlap, the newer takes the channels
                other = self._channel(channel.port, 15 - channel.number)
                if self._members(other) > 14 - members:
                    other.mpe_members = max(14 - members, 0)
            self.routes.clear()

    def _make_route(self, port: int, number: int) -> Route:
        zone = next(
            (zone for zone in (self._zone(port, 0), self._zone(port, 15)) if number in zone), [number]
        )
        master, settings = zone[0], self.settings
        instrument = settings.channel(master + 1)
        model = self._model_of(master + 1) if instrument.role == "perform" else None
        verbatim = _is_verbatim(settings)
        return Route(
            channel=self._channel(port, number),
            master=self._channel(port, master),
            governed=tuple(self._channel(port, each) for each in (zone if number == master else [number])),
            settings=settings,
            instrument=instrument,
            model=model,
            verbatim=verbatim,
            plain=verbatim or (model is None and instrument.role != "follow"),
            drums=model is not None and model.plays_drums,
            bends_time=model is not None and "tempo" in model.manifest.targets,
            slow_keys=instrument.restrike_gap_ms > ChannelSettings.restrike_gap_ms,
            switches=frozenset(key for low, high in instrument.key_switches for key in range(low, high + 1)),
            velocities=_velocity_table(
                instrument.velocity_floor, instrument.velocity_ceiling, instrument.velocity_curve
            ),
            epoch=self._epoch,
        )

    def _model_of(self, number: int) -> Model | None:
        chosen = self.models.get(self.settings.model)
        return self.models.get(self.settings.model_of(number, chosen is not None and chosen.plays_drums))

    def _zone(self, port: int, master: int) -> list[int]:
        """The master and then its members; empty if there is no zone."""
        members = self._members(self._channel(port, master))
        return [abs(master - step) for step in range(members + 1)] if members else []

    def _members(self, master: Channel) -> int:
        stated = master.mpe_members
        return self.settings.channel(master.number + 1).mpe_members if stated is None else stated

    def _channel(self, port: int, number: int) -> Channel:
        key = 16 * port + number
        if key not in self.channels:
            self.channels[key] = Channel(port, number)
        return self.channels[key]


def _is_verbatim(settings: Settings) -> bool:
    return settings.bypass or settings.amount == 0


@lru_cache(maxsize=64)
def _velocity_table(floor: int, ceiling: int, curve: float) -> bytes:
    """Compresses into the range instead of clipping at it, so that soft notes still differ."""
    return bytes([0, *(round(floor + (ceiling - floor) * (step / 126) ** curve) for step in range(127))])

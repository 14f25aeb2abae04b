"""How the settings apply to each channel: its role, its family, its model, its player and its MPE zone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from agogic.engine.casting import Casting, cast
from agogic.engine.channel import Channel
from agogic.engine.families import KIT, InstrumentFamily
from agogic.engine.foresight import Foresight
from agogic.midi.general_midi import kit_switch, reset_to
from agogic.midi.messages import CHANNELS, CURVES, controller_of
from agogic.predictive.model import Model
from agogic.settings.declarations import ChannelSettings, Settings

_DATA_ENTRY, _MPE_CONFIGURATION = 6, (0, 6)
_QUICK_RESTRIKE_S = 0.005  # only a piano's damper needs longer; elsewhere more would shorten written notes
_STAVES_APART = 40  # in steps of pan: exporters may spread two hands a little, but not two pianos


@dataclass(frozen=True, slots=True, eq=False)
class Route:
    """A snapshot: a note keeps the route that it arrived under, whatever changes while it waits."""

    channel: Channel
    master: Channel  # of its MPE zone; else the channel itself
    player: Channel  # the first of the channels that are one instrument with it; it stands for them all
    governed: tuple[Channel, ...]  # the channels whose notes this one's controllers affect
    settings: Settings
    instrument: ChannelSettings
    casting: Casting
    family: InstrumentFamily
    model: Model | None  # None unless the role is `perform`
    verbatim: bool  # bypassed: nothing is changed and nothing added
    plain: bool  # only delayed
    drums: bool
    keeps_lengths: bool  # its overlaps and gaps stay as written
    may_pedal: bool
    swells: tuple[int, ...]  # the controllers that get them
    bends_time: bool  # its model has learned rubato
    restrike_gap_s: float
    slow_keys: bool  # they need more than the usual re-strike gap, or they may not sound
    switches: frozenset[int]
    velocities: bytes  # the instrument's floor, ceiling and curve, as a table
    epoch: int  # differs after a change that does not wait for the next phrase window

    def is_free_curve(self, data: bytes) -> bool:
        """Whether note-offs may pass this message, so that a drawn curve does not freeze the lengths."""
        return not (self.keeps_lengths or self.plain) and controller_of(data) in CURVES


class Router:
    def __init__(self, settings: Settings, models: Mapping[str, Model], foresight: Foresight) -> None:
        self.settings, self.models, self.foresight = settings, models, foresight
        self._ports: dict[int, list[Channel]] = {}
        # Caches by 16 * port + channel: of any route, and of those that a note has taken.
        self.routes: dict[int, Route] = {}
        self.played: dict[int, Route] = {}
        # For each channel and way in which it has been played, the first such route.
        self.cast: dict[tuple[Channel, Channel, Casting, str], Route] = {}
        self._epoch = 0

    def configure(self, settings: Settings, models: Mapping[str, Model], at_once: bool = False) -> None:
        self._epoch += at_once or _is_verbatim(settings) != _is_verbatim(self.settings)
        self.settings, self.models = settings, models
        self.routes.clear()
        self.played.clear()

    def channels(self, port: int | None = None) -> list[Channel]:
        """Those of one port, or of all."""
        if port is None:
            return [channel for each in self._ports.values() for channel in each]
        if port not in self._ports:
            self._ports[port] = [Channel(port, number) for number in range(CHANNELS)]
        return self._ports[port]

    def route(self, port: int, number: int) -> Route:
        key = CHANNELS * port + number
        if key not in self.routes:
            self.routes[key] = self._make_route(port, number)
        return self.routes[key]

    def join(self, port: int, number: int) -> Route:
        """The route of a channel that plays or pedals, which makes it part of a player."""
        route = self.route(port, number)
        if route.master.player is None:
            route.master.player = route.master
            self._forget_routes(port)
            route = self.route(port, number)
        return route

    def route_note(self, port: int, number: int) -> Route:
        self.played[CHANNELS * port + number] = route = self.join(port, number)
        if not route.verbatim:
            self.cast.setdefault((route.master, route.player, route.casting, route.instrument.role), route)
        return route

    def observe(self, channel: Channel, data: bytes) -> None:
        """Notes the messages that change how a channel is played."""
        if channel.observe(data):
            self._forget_routes(channel.port)
        elif channel.parameter == _MPE_CONFIGURATION and channel.number in (0, 15):
            if controller_of(data) != _DATA_ENTRY:
                return
            channel.mpe_members = members = min(data[2], 15)
            if members:  # where two zones would overlap, the newer takes the channels
                other = self.channels(channel.port)[15 - channel.number]
                if self._members(other) > 14 - members:
                    other.mpe_members = max(14 - members, 0)
            self._forget_routes(channel.port)

    def observe_system(self, port: int, data: bytes) -> bool:
        """True if the message resets the instruments on that port."""
        if standard := reset_to(data):
            for channel in self.channels(port):
                channel.reset(standard)
            self._forget_routes(port)
        elif switch := kit_switch(data):
            self.channels(port)[switch[0]].kit = switch[1]
            self._forget_routes(port)
        return standard is not None

    def _forget_routes(self, port: int) -> None:
        for key in range(CHANNELS * port, CHANNELS * (port + 1)):
            self.routes.pop(key, None)
            self.played.pop(key, None)

    def _make_route(self, port: int, number: int) -> Route:
        channels, settings = self.channels(port), self.settings
        zones = self._zone(channels[0]), self._zone(channels[15])
        zone = next((zone for zone in zones if number in zone), [number])
        master = channels[zone[0]]
        instrument, casting = settings.channel(master.number + 1), self._cast(master)
        model = self.models.get(casting.model) if instrument.role == "perform" else None
        family, verbatim = casting.family, _is_verbatim(settings)
        gap_s = instrument.restrike_gap_ms / 1000
        slow_keys = instrument.restrike_gap_ms > ChannelSettings.restrike_gap_ms
        return Route(
            channel=channels[number],
            master=master,
            player=self._find_player(master, casting),
            governed=tuple(channels[each] for each in (zone if number == master.number else [number])),
            settings=settings,
            instrument=instrument,
            casting=casting,
            family=family,
            model=model,
            verbatim=verbatim,
            plain=verbatim or (model is None and instrument.role != "follow"),
            drums=model is not None and family is KIT,
            keeps_lengths=instrument.keep_overlaps or model is None or not family.free,
            may_pedal=instrument.pedal == "on" or (instrument.pedal == "auto" and family.pedal),
            swells=instrument.expression if family.swells and model and not verbatim else (),
            bends_time=model is not None and "tempo" in model.manifest.targets,
            restrike_gap_s=gap_s if slow_keys or family.free else min(gap_s, _QUICK_RESTRIKE_S),
            slow_keys=slow_keys,
            switches=frozenset(key for low, high in instrument.key_switches for key in range(low, high + 1)),
            velocities=_velocity_table(
                instrument.velocity_floor, instrument.velocity_ceiling, instrument.velocity_curve
            ),
            epoch=self._epoch,
        )

    def _cast(self, master: Channel) -> Casting:
        name = self.foresight.track_names.get((master.port, master.number), "")
        return cast(master, self.settings, self.models, name)

    def _find_player(self, master: Channel, casting: Casting) -> Channel:
        if master.player is None:
            return master
        if (identity := self._identity(master, casting)) is not None:
            is_named = self.settings.channel(master.number + 1).player is not None
            # Its present player comes first, so that a knob's turn does not part two hands.
            for other in (master.player, *self.channels(master.port)):
                is_near = is_named or other is master.player or abs(other.pan - master.pan) <= _STAVES_APART
                leads = other is not master and other.player is other
                if leads and is_near and self._identity(other, self._cast(other)) == identity:
                    master.player = other
                    return other
        master.player = master
        return master

    def _identity(self, master: Channel, casting: Casting) -> object:
        """What the channels of one instrument have in common; None if nothing says that there are others."""
        own = self.settings.channel(master.number + 1)
        common = casting.family, casting.model, own.role
        if own.player is not None:
            return common, own.player
        label = self.foresight.staves.get((master.port, master.number))
        if casting.family.staves and (label is not None or master.program is not None):
            undirected = replace(own, legato=0.0, melody=0.0, level=0.0, swing=0.0)
            return common, undirected, label, master.program or 0
        return None

    def _zone(self, master: Channel) -> list[int]:
        """The master and then its members; empty if there is no zone."""
        members = self._members(master)
        return [abs(master.number - step) for step in range(members + 1)] if members else []

    def _members(self, master: Channel) -> int:
        stated = master.mpe_members
        return self.settings.channel(master.number + 1).mpe_members if stated is None else stated


def _is_verbatim(settings: Settings) -> bool:
    return settings.bypass or settings.amount == 0


@lru_cache(maxsize=64)
def _velocity_table(floor: int, ceiling: int, curve: float) -> bytes:
    """Compresses into the range instead of clipping at it, so that soft notes still differ."""
    return bytes([0, *(round(floor + (ceiling - floor) * (step / 126) ** curve) for step in range(127))])

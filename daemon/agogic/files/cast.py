"""Who would play what in a file, for `render --plan`. Nothing is performed."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from agogic.engine.cast import Player, players_of
from agogic.engine.routing import Route, Router
from agogic.files.lineup import track_names
from agogic.files.preview import preview
from agogic.midi.messages import CHANNEL_OF, SUSTAIN, controller_of, is_channel_message, is_note_on
from agogic.midi.smf import MidiFile
from agogic.midi.song import PORTS, Song
from agogic.predictive.model import Model
from agogic.settings.declarations import Settings

HEADINGS = ("channels", "tracks", "family", "why", "model", "licence")


def cast_rows(file: MidiFile, settings: Settings, models: Mapping[str, Model]) -> list[tuple[str, ...]]:
    """A row of text for each player, under `HEADINGS`. Track names are the user's own text."""
    return [row for song in Song.pieces(file) for row in _rows(song, settings, models)]


def _rows(song: Song, settings: Settings, models: Mapping[str, Model]) -> list[tuple[str, ...]]:
    song, foresight = preview(song, settings, as_live=True)
    router = Router(replace(settings, bypass=False, amount=1.0), models, foresight)
    tracks: defaultdict[Route, set[int]] = defaultdict(set)
    for event in song.events():
        if not is_channel_message(data := event.data):
            router.observe_system(event.port, data)
        elif is_note_on(data):
            tracks[router.route_note(event.port, CHANNEL_OF[data[0]])].add(event.track)
        elif controller_of(data) == SUSTAIN and data[2]:
            router.join(event.port, CHANNEL_OF[data[0]])
        else:
            router.observe(router.channels(event.port)[CHANNEL_OF[data[0]]], data)
    names = track_names(song)
    by_channel: defaultdict[tuple[int, int, str], set[int]] = defaultdict(set)
    for route, own in tracks.items():
        by_channel[route.master.port, route.master.number + 1, route.family.name] |= own

    def row(player: Player) -> tuple[str, ...]:
        own = sorted(set().union(*(by_channel[player.port, each, player.family] for each in player.channels)))
        port = f" on port {player.port % PORTS + 1}" if player.port % PORTS else ""
        channels = ", ".join(map(str, player.channels)) + port
        titles = ", ".join(f"{track + 1} {names.get(track, '')}".strip() for track in own)
        model = player.model if player.about else f"none ({player.role})"
        return channels, titles, player.family, player.reason, model, player.licence

    players = players_of(router.cast.values())
    return list(map(row, sorted(players, key=lambda each: (each.port % PORTS, each.channels, each.port))))

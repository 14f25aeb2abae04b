"""Plays a MIDI file through the engine, and keeps the file's own time line."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from operator import eq

import numpy as np

from agogic.engine.cast import Player
from agogic.engine.performer import Performer
from agogic.files.preview import preview
from agogic.midi.answers import Answers
from agogic.midi.events import Answer
from agogic.midi.rewrite import Drift, rewrite
from agogic.midi.smf import MidiFile
from agogic.midi.smf_track import META
from agogic.midi.song import Song
from agogic.midi.tempo_map import refined_division
from agogic.predictive.model import Model
from agogic.settings.declarations import Settings
from agogic.system.collector import collector_paused

_EVENTS_PER_STEP = 8192  # enough to make each step cheap per note, few enough to keep the engine small

Progress = Callable[[float], None]  # takes the share of the work that is done


@dataclass(frozen=True)
class Rendering:
    file: MidiFile
    notes: int
    warnings: list[str]
    players: list[Player]


@dataclass
class _Performance:
    song: Song
    answers: Answers
    drift: Drift | None
    notes: int
    notices: list[str]
    players: list[Player]
    is_input: bool

    def take_answers(self) -> Answers:
        """Lets go of them, so that their times can be freed once they have been placed."""
        answers = self.answers
        del self.answers
        return answers


@collector_paused()
def render(
    file: MidiFile,
    settings: Settings,
    models: Mapping[str, Model],
    *,
    as_live: bool = False,
    progress: Progress = lambda share: None,
) -> Rendering:
    """`as_live`: see no further ahead than the daemon would with `settings.latency_ms`."""
    songs = Song.pieces(file)
    total, done = sum(len(song.messages) for song in songs), 0
    performances = []
    for song in songs:
        reached = partial(_report, progress, done, total)
        performances.append(_perform(song, settings, models, as_live, reached))
        done += len(song.messages)

    slips = sorted(file.slips.union(*(song.slips for song in songs)))
    warnings = [f"rendered despite {', '.join(slips)}"] if slips else []
    warnings += dict.fromkeys(notice for each in performances for notice in each.notices)
    notes = sum(each.notes for each in performances)
    players = [player for each in performances for player in each.players]
    if all(each.is_input for each in performances):
        return Rendering(file, notes, warnings, players)
    factor = min(
        max(song.tempo_map.wanted_refinement() for song in songs),
        songs[0].tempo_map.possible_refinement(max(track.end_tick for track in file.tracks)),
    )
    tracks = [
        track
        for each in performances
        for track in rewrite(each.song, each.take_answers(), factor, each.drift, not (as_live or each.drift))
    ]
    return Rendering(
        replace(file, division=refined_division(file.division, factor), tracks=tracks),
        notes,
        warnings,
        players,
    )


def _report(progress: Progress, done: int, total: int, index: int) -> None:
    progress((done + index) / total)


def _perform(
    song: Song, settings: Settings, models: Mapping[str, Model], as_live: bool, reached: Callable[[int], None]
) -> _Performance:
    song, foresight = preview(song, settings, as_live)
    metre = song.tempo_map.grid(settings.meter)
    performer = Performer(settings, models, metre=metre, offline=not as_live, foresight=foresight)
    answers = Answers.gather(_play(song, performer, reached), lambda: performer.settled_s)
    is_input = (settings.bypass or settings.amount == 0) and _is_unchanged(song, answers)
    drift = performer.free_time if settings.rubato == "free" else None
    return _Performance(
        song, answers, drift, performer.notes, performer.take_notices(), performer.take_players(), is_input
    )


def _play(song: Song, performer: Performer, reached: Callable[[int], None]) -> Iterator[list[Answer]]:
    events, is_event, start = song.events(), song.heads[:, 0] != META, 0
    while start < len(is_event):
        last_s = float(song.times_s[min(start + _EVENTS_PER_STEP, len(is_event)) - 1])
        stop = int(song.times_s.searchsorted(last_s, "right"))  # a step never ends within a chord
        for event in islice(events, int(is_event[start:stop].sum())):
            performer.feed(event)
        yield performer.advance(last_s)
        reached(start := stop)
    # What the file leaves sounding rings until End of Track, as it does in a player.
    yield performer.advance(song.length_s)
    yield performer.finish()


def _is_unchanged(song: Song, answers: Answers) -> bool:
    played = np.flatnonzero(song.heads[:, 0] != META)
    return (
        np.array_equal(np.sort(answers.sources), played)
        and np.array_equal(answers.times_s, song.times_s[answers.sources])
        and all(map(eq, answers.messages, map(song.messages.__getitem__, answers.sources.data)))
    )

"""Renders the takes of a `render` command and writes their files, on every core where that pays."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agogic.errors import AgogicError, InputError
from agogic.files.plan import Job, Outputs, is_same_file
from agogic.files.sources import read_source
from agogic.midi.smf import MidiFile, encode
from agogic.settings.declarations import Settings
from agogic.system.outputs import Writer

if TYPE_CHECKING:
    from agogic.predictive.model import Model

# Else the collector's walks through numba's and matplotlib's objects take a good part of the time.
_OBJECTS_PER_COLLECTION = 50_000
_SEEDS = 2**32
_WORK_A_SECOND = 300_000  # work is guessed in bytes of MIDI, and a core renders about this many
_WORK_PER_BYTE = {".musicxml": 0.05, ".xml": 0.05}
_WORK_OF_PLOT, _WORK_OF_AUDIO = 150_000, 300_000

# Takes what is being made, the share of its take that is done, and whether the next call is far off.
TakeProgress = Callable[[str, float, bool], None]


@dataclass(frozen=True)
class Take:
    source: Path
    number: int  # from 0
    outputs: Outputs


@dataclass
class Outcome:
    """What a take has to tell the user."""

    warnings: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    error: AgogicError | None = None


@dataclass
class Batch:
    settings: Settings
    writer: Writer
    as_live: bool = False
    plot_span_s: tuple[float, float] | None = None
    soundfont: Path | None = None
    _models: "dict[str, Model] | None" = None
    _last_read: tuple[Path, MidiFile] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_models": None, "_last_read": None}  # a spawned worker loads its own

    @contextmanager
    def outcomes(
        self, takes: list[Take], most_workers: int | None, progress: TakeProgress
    ) -> Iterator[Iterator[Outcome]]:
        """In the order of `takes`. Only work done in this process reports its `progress`."""
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        if len(takes) > 1:
            from agogic.system import workers

            worthwhile = workers.worthwhile_workers(sum(map(_work, takes)) / _WORK_A_SECOND)
            count = min(most_workers or worthwhile, len(takes))
            if count > 1:
                from agogic.engine.performer import warm_up

                warm_up(self.models())  # once, so that a bad model is one error and no worker compiles
                gc.freeze()  # or each forked worker's collector would touch, and so copy, all of it
                with workers.in_workers(self.play, takes, count) as outcomes:
                    yield outcomes
                return
        yield (self.play(take, progress) for take in takes)

    def models(self) -> "dict[str, Model]":
        if self._models is None:
            from agogic.predictive.catalog import load_models

            self._models = load_models(self.settings)
        return self._models

    def play(self, take: Take, progress: TakeProgress = lambda *_: None) -> Outcome:
        gc.set_threshold(_OBJECTS_PER_COLLECTION)  # a spawned worker starts with Python's own
        try:
            if self._last_read is None or self._last_read[0] != take.source:
                self._last_read = take.source, read_source(take.source)
        except InputError as error:
            return Outcome(error=error)
        self.models()  # only now, so that a mistyped name is answered at once
        outcome = Outcome()
        try:
            self._write(take, self._last_read[1], outcome, progress)
        except AgogicError as error:
            outcome.error = error
        return outcome

    def _write(self, take: Take, file: MidiFile, outcome: Outcome, progress: TakeProgress) -> None:
        from agogic.files.licences import licence_notices
        from agogic.files.render import render
        from agogic.midi.song import Song

        def rendered(share: float) -> None:
            progress(take.source.name, share, False)

        rendered(0.0)
        outputs, seed = take.outputs, ((self.settings.seed or 0) + take.number) % _SEEDS
        settings = replace(self.settings, seed=seed)
        rendering = render(file, settings, self.models(), as_live=self.as_live, progress=rendered)
        outcome.warnings = rendering.warnings if take.number == 0 else []
        write_performance(self.writer, take.source, outputs.midi, rendering.file)
        outcome.notices = licence_notices(
            {each.model: each.about for each in rendering.players if each.about}
        )
        outcome.written.append(f"{outputs.midi}: {rendering.notes} notes, seed {seed}")
        if outputs.plot:
            from agogic.files.plot import write_plot

            progress(outputs.plot.name, 1.0, False)
            write_plot(self.writer, Song.of(file), Song.of(rendering.file), outputs.plot, self.plot_span_s)
            outcome.written.append(str(outputs.plot))
        if outputs.audio:
            from agogic.files.audio import write_audio

            progress(outputs.audio.name, 1.0, True)
            songs = {outputs.audio: Song.of(rendering.file)}
            songs |= {outputs.audio_before: Song.of(file)} if outputs.audio_before else {}
            write_audio(self.writer, songs, self.soundfont)
            outcome.written += map(str, songs)


def takes_of(jobs: list[Job]) -> list[Take]:
    return [Take(job.source, number, outputs) for job in jobs for number, outputs in enumerate(job.takes)]


def write_performance(writer: Writer, source: Path, target: Path, file: MidiFile) -> None:
    # What replaces its input is from then on the only copy of the piece.
    writer.write(target, encode(file), claim=not is_same_file(source, target))


def _work(take: Take) -> float:
    work = _WORK_OF_PLOT * bool(take.outputs.plot) + _WORK_OF_AUDIO * bool(take.outputs.audio) + 0.0
    with suppress(OSError):
        work += os.path.getsize(take.source) * _WORK_PER_BYTE.get(take.source.suffix.lower(), 1.0)
    return work

"""`agogic render`: performs a MIDI file, or a folder of them."""

import gc
import math
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agogic.cli.options import settings_options
from agogic.cli.progress import Report, reporting
from agogic.errors import AgogicError, InputError
from agogic.files.plan import Job, Outputs, plan_jobs
from agogic.midi.smf import MidiFile, read_file, write_file
from agogic.settings.declarations import Settings
from agogic.settings.profiles import resolve_settings

if TYPE_CHECKING:
    from agogic.predictive.model import Model

_MOST_TAKES = 1000
_OBJECTS_PER_COLLECTION = 50_000
_SEEDS = 2**32
_DRAWN_SEEDS = 10**6  # short enough to type again

_path = click.Path(path_type=Path, readable=False)


def _span(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    start, _, end = text.partition("-")
    try:
        start_s, end_s = float(start or 0), float(end or math.inf)
    except ValueError:
        start_s = end_s = 0.0
    if "-" not in text or not start_s < end_s:
        raise click.BadParameter("give seconds such as 30-45, or 0- for the whole piece.")
    return start_s, end_s


@click.command("render")
@click.argument("source", metavar="IN", type=_path)
@click.option("-o", "--output", metavar="OUT", required=True, help="The file or folder to write.")
@click.option(
    "--takes", metavar="N", type=click.IntRange(1, _MOST_TAKES), default=1, help="Write N interpretations."
)
@click.option("--plot", metavar="FILE.png", type=_path, help="Draw before and after.")
@click.option("--plot-span", metavar="START-END", callback=_span, help="The seconds to draw.  [default: 30]")
@click.option("--audio", metavar="FILE.wav", type=_path, help="Play the result through FluidSynth.")
@click.option("--soundfont", metavar="FILE.sf2", type=_path, help="For --audio.  [default: the system's]")
@click.option("--overwrite", is_flag=True, help="Allow the output to replace its input.")
@click.option("-q", "--quiet", is_flag=True, help="Print only warnings and errors.")
@settings_options
def command(
    source: Path,
    output: str,
    takes: int,
    plot: Path | None,
    plot_span: tuple[float, float] | None,
    audio: Path | None,
    soundfont: Path | None,
    overwrite: bool,
    quiet: bool,
    flags: dict[str, object],
) -> None:
    """Perform a MIDI file, or a folder of them.

    The output keeps the input's time line. With --latency-ms it is what `serve` would play, less the delay;
    without, agogic looks as far ahead as helps.
    """
    settings = resolve_settings(flags)
    if settings.seed is None:
        settings = replace(settings, seed=int.from_bytes(os.urandom(4)) % _DRAWN_SEEDS)
    if takes > 1 and (settings.bypass or not settings.amount or not settings.temperature):
        raise InputError(
            "the takes would all be the same; raise --temperature and --amount above 0, unbypassed"
        )
    if (plot_span and not plot) or (soundfont and not audio):
        raise InputError("--plot-span needs --plot, and --soundfont needs --audio")
    is_folder = os.path.isdir(source)
    target = Path(output, source.name) if output.endswith(("/", os.sep)) and not is_folder else Path(output)
    jobs = plan_jobs(source, Outputs(target, plot, audio), takes, overwrite)
    if audio:
        from agogic.files.audio import find_synthesizer

        find_synthesizer(soundfont)
    with reporting(quiet) as report:
        failures = _Batch(settings, "latency_ms" in flags, plot_span, soundfont, report).run(jobs)
        if is_folder:
            report.say(f"Rendered {len(jobs) - len(failures)} of {len(jobs)} files")
    if failures:
        raise click.exceptions.Exit(min(failures))


def _ready_models(settings: Settings) -> "dict[str, Model]":
    from agogic.engine.performer import warm_up
    from agogic.predictive.catalog import load_models

    models = load_models(settings)
    warm_up(models)
    # Else the collector's walks through numba's objects and each step's notes take a quarter of the time.
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    return models


@dataclass
class _Batch:
    settings: Settings
    as_live: bool
    plot_span: tuple[float, float] | None
    soundfont: Path | None
    report: Report
    models: "dict[str, Model] | None" = None

    def run(self, jobs: list[Job]) -> list[int]:
        """Returns the exit status of each file that failed."""
        failures = []
        for number, job in enumerate(jobs):
            try:
                file = read_file(job.source)
            except InputError as error:
                self.report.warn(str(error))
                failures.append(error.exit_status)
                continue
            if self.models is None:  # only now, so that a mistyped name is answered at once
                self.models = _ready_models(self.settings)
            try:
                for take in range(len(job.takes)):
                    self._take(job, file, take, number * len(job.takes) + take, len(jobs) * len(job.takes))
            except AgogicError as error:
                self.report.warn(str(error))
                failures.append(error.exit_status)
        return failures

    def _take(self, job: Job, file: MidiFile, take: int, done: int, total: int) -> None:
        from agogic.files.render import render

        def progress(share: float) -> None:
            self.report.progress(job.source.name, (done + share) / total)

        progress(0.0)
        outputs, seed = job.takes[take], ((self.settings.seed or 0) + take) % _SEEDS
        settings = replace(self.settings, seed=seed)
        rendering = render(file, settings, self.models or {}, as_live=self.as_live, progress=progress)
        for warning in rendering.warnings if take == 0 else ():
            self.report.warn(f"warning: {job.source}: {warning}")
        write_file(outputs.midi, rendering.file)
        self.report.say(f"{outputs.midi}: {rendering.notes} notes, seed {seed}")
        if outputs.plot:
            from agogic.files.plot import draw_comparison, save_figure
            from agogic.midi.song import Song

            self.report.progress(outputs.plot.name, (done + 1) / total)
            save_figure(draw_comparison(Song.of(file), Song.of(rendering.file), self.plot_span), outputs.plot)
            self.report.say(str(outputs.plot))
        if outputs.audio:
            from tempfile import TemporaryDirectory

            from agogic.files.audio import write_audio

            self.report.progress(outputs.audio.name, (done + 1) / total, lengthy=True)
            with TemporaryDirectory() as folder:
                played = outputs.midi
                if not played.is_file():  # such as /dev/null, which cannot be read back
                    write_file(played := Path(folder, job.source.name), rendering.file)
                write_audio(played, outputs.audio, self.soundfont)
            self.report.say(str(outputs.audio))

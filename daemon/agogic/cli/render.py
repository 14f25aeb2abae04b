"""`agogic render`: performs a MIDI file or a score, or a folder of them."""

import math
import os
from dataclasses import replace
from pathlib import Path

import click

from agogic.cli.options import settings_options
from agogic.cli.progress import Report, reporting
from agogic.errors import InputError
from agogic.files.batch import Batch, Take, takes_of
from agogic.files.plan import Outputs, midi_name, plan_jobs
from agogic.settings.profiles import resolve_settings
from agogic.system.outputs import Writer

_MOST_TAKES = 1000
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
@click.option("-o", "--output", metavar="OUT", help="The file or folder to write.")
@click.option("--plan", is_flag=True, help="Print who would play what, and write nothing.")
@click.option(
    "--takes", metavar="N", type=click.IntRange(1, _MOST_TAKES), default=1, help="Write N interpretations."
)
@click.option("--plot", metavar="FILE.png", type=_path, help="Draw before and after.")
@click.option(
    "--plot-span",
    metavar="START-END",
    callback=_span,
    help="The seconds to draw, such as 30-45, or 0- for all. Unset: the first 30 s of music.",
)
@click.option("--audio", metavar="FILE.wav", type=_path, help="Play the result through FluidSynth.")
@click.option("--compare", is_flag=True, help="For --audio: also write FILE-before.wav, equally loud.")
@click.option("--soundfont", metavar="FILE.sf2", type=_path, help="For --audio.  [default: the system's]")
@click.option("--overwrite", is_flag=True, help="Replace files that are not this command's own output.")
@click.option("-j", "--jobs", metavar="N", type=click.IntRange(1), help="Cores to use.  [default: all]")
@click.option("-q", "--quiet", is_flag=True, help="Print only warnings and errors.")
@settings_options
def command(
    source: Path,
    output: str | None,
    plan: bool,
    takes: int,
    plot: Path | None,
    plot_span: tuple[float, float] | None,
    audio: Path | None,
    compare: bool,
    soundfont: Path | None,
    overwrite: bool,
    jobs: int | None,
    quiet: bool,
    flags: dict[str, object],
) -> None:
    """Perform a MIDI file or a MusicXML score, or a folder of them.

    The output keeps the input's time line. With --latency-ms it is what `serve` would play, less the delay;
    without, agogic looks as far ahead as helps.
    """
    settings = resolve_settings(flags)
    if plan:
        from agogic.cli.render_plan import print_plan

        raise click.exceptions.Exit(print_plan(source, settings, Path(output) if output else None))
    if output is None:
        raise click.UsageError("Missing option '-o' / '--output'.")
    if settings.seed is None:
        settings = replace(settings, seed=int.from_bytes(os.urandom(4)) % _DRAWN_SEEDS)
    if takes > 1 and (settings.bypass or not settings.amount or not settings.temperature):
        raise InputError(
            "the takes would all be the same; raise --temperature and --amount above 0, unbypassed"
        )
    if (plot_span and not plot) or ((soundfont or compare) and not audio):
        raise InputError("--plot-span needs --plot, and --soundfont and --compare need --audio")
    is_folder, writer = os.path.isdir(source), Writer("render", overwrite)
    into_folder = output.endswith(("/", os.sep)) and not is_folder
    target = Path(output, midi_name(source)) if into_folder else Path(output)
    planned = plan_jobs(source, Outputs(target, plot, audio, compare), writer, takes)
    if audio:
        from agogic.files.audio import find_synthesizer

        find_synthesizer(soundfont)
    batch = Batch(settings, writer, "latency_ms" in flags, plot_span, soundfont)
    with reporting(quiet) as report:
        failures = _run(batch, takes_of(planned), jobs, report)
        if is_folder:
            report.say(f"Rendered {len(planned) - len(failures)} of {len(planned)} files")
    if failures:
        raise click.exceptions.Exit(min(failures.values()))


def _run(batch: Batch, takes: list[Take], jobs: int | None, report: Report) -> dict[Path, int]:
    """Returns the exit status of each file that failed."""
    failures: dict[Path, int] = {}
    noticed: set[str] = set()
    done = 0

    def progress(label: str, share: float, lengthy: bool) -> None:
        report.progress(label, (done + share) / len(takes), lengthy)

    with batch.outcomes(takes, jobs, progress) as outcomes:
        for take, outcome in zip(takes, outcomes, strict=True):
            for warning in outcome.warnings:
                report.warn(f"warning: {take.source}: {warning}")
            for line in [*(each for each in outcome.notices if each not in noticed), *outcome.written]:
                report.say(line)
            noticed.update(outcome.notices)
            if outcome.error and take.source not in failures:
                report.warn(str(outcome.error))
                failures[take.source] = outcome.error.exit_status
            progress(take.source.name, 1.0, False)
            done += 1
    return failures

"""agogic evaluate"""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from agogic.cli.model_options import scores_option
from agogic.cli.options import NumberRange, settings_options
from agogic.cli.progress import reporting, track
from agogic.errors import InputError, suggest


@click.command()
@click.argument("name", metavar="MODEL")
@click.argument(
    "corpora", metavar="CORPUS...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@click.option("--split", default="validation", show_default=True, help="Which takes of a Groove corpus.")
@click.option(
    "--gate", type=NumberRange(0.05, 1), default=1.0, help="Hold notes for this share of their length."
)
@click.option(
    "--jitter-ms", type=NumberRange(0, 50), default=0.0, help="Move onsets at random by about this."
)
@click.option("--no-clock", is_flag=True, help="Hide the metre.")
@scores_option
@click.option(
    "--input",
    "form",
    type=click.Choice(["flat", "export", "score"]),
    default="flat",
    show_default=True,
    help="Play match files' pieces flat, as a notation program exports them, or with their marks.",
)
@click.option("--hide", multiple=True, metavar="MARKS", help="Hide a kind of mark of --input score.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@settings_options
def command(
    name: str,
    corpora: tuple[Path, ...],
    split: str,
    gate: float,
    jitter_ms: float,
    no_clock: bool,
    scores: Path | None,
    form: str,
    hide: tuple[str, ...],
    as_json: bool,
    flags: dict[str, object],
) -> None:
    """Measure how like the players of a corpus a model is.

    It plays each score as `render` would, with the same settings. The seed is 0 unless given.
    Likelihood and coverage are of the clean, flat score: the other flags change only the curves.
    """
    from agogic.engine.budget import OFFLINE_BUDGET, Budget
    from agogic.predictive.catalog import load_model
    from agogic.settings.profiles import resolve_settings
    from agogic.training.corpora.reading import read_corpora
    from agogic.training.dataset.augmentation import MARK_KINDS, Augmentation
    from agogic.training.evaluate.likelihood import sample_sizes, score_distribution
    from agogic.training.evaluate.playback import Conditions
    from agogic.training.evaluate.scoring import score_model
    from agogic.training.pipeline import check_instrument

    if "model" in flags:
        raise InputError("evaluate takes its model as the first argument; leave out --model")
    for kind in hide:
        if kind not in MARK_KINDS:
            raise InputError(f"there is no kind of mark called {kind!r}; {suggest(kind, MARK_KINDS)}")
    settings, offline = resolve_settings({"seed": 0, **flags}), "latency_ms" not in flags
    model = load_model(name)
    with reporting() as notices:
        corpus = read_corpora(corpora, split, model.plays_drums, track, notices.warn, scores)
    check_instrument(model, name, corpus)
    pieces, writing = corpus.pieces, Augmentation(gate=gate)
    if form != "flat":
        pieces = [each for each in pieces if each.notation and each.notation.exported_velocity is not None]
        writing = replace(writing, dynamics="exported", lengths="exported")
        if all(piece.variant for piece in pieces):
            raise InputError(f"--input {form} needs match files and their scores; give those with --scores")
    if form == "score":
        marks = tuple(kind for kind in MARK_KINDS if kind not in hide)
        writing = replace(writing, dynamics="marked", lengths="marked", marks=marks)
    found = score_model(model, pieces, Conditions(settings, offline, writing, jitter_ms, not no_clock), track)
    budget = OFFLINE_BUDGET if offline else Budget.of_latency(settings.latency_ms / 1000)
    targets = score_distribution(model, pieces, budget.look_ahead_s, settings.predictive == "gaussian", track)
    report = asdict(found) | {
        "targets": {target: asdict(score) for target, score in targets.items()},
        "mixture": sample_sizes(model),
    }
    click.echo(json.dumps(report) if as_json else _as_text(report))


def _as_text(report: dict[str, Any]) -> str:
    lines = [*_table(report["curves"]), "", *_table(report["targets"]), ""]
    lines.append(f"drift: {report['drift_ms']:.0f} ms")
    if report["timing_error_ms"] is not None:
        lines.append(f"timing error: {report['timing_error_ms']:.2f} ms")
    if mixture := report["mixture"]:
        sizes = ", ".join(f"{size:.1f}" for size in mixture["effective"])
        lines.append(f"effective sample size by mode: {sizes} of {mixture['samples']}")
    return "\n".join(lines)


def _table(rows: dict[str, dict[str, float]]) -> list[str]:
    header = "".join(f"{column:>16}" for column in next(iter(rows.values()), ()))
    return [f"{'':13}{header}"] + [
        f"{name:13}" + "".join(f"{value:16.3f}" for value in row.values()) for name, row in rows.items()
    ]

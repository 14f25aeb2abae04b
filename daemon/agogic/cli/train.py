"""agogic train"""

import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from agogic.cli.model_options import (
    credit_option,
    licence_option,
    output_option,
    overwrite_option,
    scores_option,
)
from agogic.cli.progress import reporting, track
from agogic.errors import InputError

_CORPUS = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("corpora", metavar="CORPUS...", nargs=-1, required=True, type=_CORPUS)
@output_option
@click.option(
    "--kind",
    type=click.Choice(["linear", "feedforward", "recurrent", "harmony"]),
    default="recurrent",
    show_default=True,
    help="harmony is the key-chord-note model.",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--epochs", type=click.IntRange(1), default=20, show_default=True)
@click.option(
    "--width", type=click.IntRange(8, 1024), default=128, show_default=True, help="Units in a layer."
)
@click.option("--without", multiple=True, metavar="FAMILY", help="Leave out a family of basis functions.")
@click.option("--from", "start", metavar="MODEL", help="Begin with this network's weights, kind and width.")
@click.option(
    "--validation", type=_CORPUS, help="A corpus to measure the card's figures on. It is not trained on."
)
@scores_option
@click.option("--description", help="For the model card.")
@credit_option
@licence_option
@overwrite_option
def command(corpora: tuple[Path, ...], output: Path, overwrite: bool, **options: Any) -> None:
    """Train a model on match files, MIDI takes, Groove, POP909 or Weimar solos.

    An interrupted run goes on where it stopped when the same command is given again.
    """
    from agogic.predictive.catalog import find_model, load_model
    from agogic.training import pipeline
    from agogic.training.about import CardText, about_model
    from agogic.training.corpora.reading import read_corpora
    from agogic.training.fit.harmony import fit_folder
    from agogic.training.output import ModelFolder

    recipe = pipeline.Recipe(*(options[name] for name in ("kind", "seed", "epochs", "width", "without")))
    if start := options["start"]:
        recipe = recipe.starting_from(load_model(start), start)
        options["start"] = find_model(start).absolute().name
    folder = ModelFolder(output, _arguments(corpora, output, options, os.path.abspath), overwrite)
    if options["kind"] == "harmony":
        if len(corpora) > 1 or start:
            raise InputError("--kind harmony takes one folder of POP909 songs, and no --from")
        folder.write(*fit_folder(corpora[0]))
        click.echo(f"Wrote {output}")
        return
    with reporting() as report:
        corpus = read_corpora(corpora, progress=track, warn=report.warn, scores=options["scores"])
    if recipe.start:
        pipeline.check_instrument(recipe.start, start, corpus)
    measured, label = corpus, "the training data, which flatters it"
    if validation := options["validation"]:
        measured, label = read_corpora([validation], "validation", progress=track), "the validation data"
        pipeline.check_validation(corpus, measured)
    line = f"agogic {_arguments(corpora, output, options, _corpus_name)}"
    given = CardText(line, *(options[name] for name in ("description", "credit", "licence")))
    about = about_model(corpus, given, recipe.start.manifest.about if recipe.start else None)
    model = pipeline.train(corpus, recipe, about, folder.checkpoint, track)
    folder.publish(pipeline.with_figures(model, measured, label, track))
    report.say(f"Wrote {output}. {folder.how_to_play()}")
    if about.licence_unknown:
        report.warn("the card says that the data's licence is unknown; --licence states it")


def _corpus_name(path: Path) -> str:
    """For the card, which may be published: only as much of a path as names the corpus."""
    path = path.absolute()
    return f"{path.parent.name}/{path.name}" if path.name in ("train", "loose", "validation") else path.name


def _arguments(
    corpora: tuple[Path, ...], output: Path, options: dict[str, Any], spell: Callable[[Path], str]
) -> str:
    words = ["train", *map(spell, corpora), "-o", spell(output)]
    names = ("kind", "seed") if options["kind"] == "linear" else ("kind", "seed", "epochs", "width")
    if options["start"]:
        words, names = [*words, "--from", options["start"]], ("seed", "epochs")
    for name in names:
        words += [f"--{name}", str(options[name])]
    for family in options["without"]:
        words += ["--without", family]
    for name in ("scores", "validation"):
        if options[name]:
            words += [f"--{name}", spell(options[name])]
    return shlex.join(words)

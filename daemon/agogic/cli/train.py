"""agogic train"""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from agogic.cli.model_options import output_option, overwrite_option
from agogic.cli.progress import reporting, track
from agogic.errors import InputError

_CHECKPOINT = "checkpoint.safetensors"
_CORPUS = click.Path(exists=True, path_type=Path)
_CARD_TEXT = ("description", "credit", "licence")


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
@click.option(
    "--validation", type=_CORPUS, help="A corpus to measure the card's figures on. It is not trained on."
)
@click.option("--description", help="For the model card.")
@click.option("--credit", help="For the model card, where the data is not a known corpus.")
@click.option("--licence", help="For the model card, likewise.")
@overwrite_option
def command(corpora: tuple[Path, ...], output: Path, overwrite: bool, **options: Any) -> None:
    """Train a model on match files, MIDI takes, Groove or POP909.

    An interrupted run goes on where it stopped when the same command is given again.
    """
    from agogic.training import card, pipeline
    from agogic.training.corpora.reading import read_corpora
    from agogic.training.fit.harmony import fit_folder

    card.claim_folder(output, overwrite)
    if options["kind"] == "harmony":
        if len(corpora) > 1:
            raise InputError("--kind harmony takes one folder of POP909 songs")
        fit_folder(corpora[0], output)
        click.echo(f"Wrote {output}")
        return
    with reporting() as report:
        corpus = read_corpora(corpora, progress=track, warn=report.warn)
    measured, label = corpus, "the training data, which flatters it"
    if validation := options["validation"]:
        measured, label = read_corpora([validation], "validation", progress=track), "the validation data"
        pipeline.check_validation(corpus, measured)
    recipe = pipeline.Recipe(*(options[name] for name in ("kind", "seed", "epochs", "width", "without")))
    model = pipeline.train(corpus, recipe, output / _CHECKPOINT, track)
    model = pipeline.with_figures(model, measured, label, track)
    given = {name: options[name] for name in _CARD_TEXT if options[name]}
    about = replace(model.manifest.about, command=_command_line(corpora, output, options), **given)
    card.publish(pipeline.with_about(model, about), output)
    (output / _CHECKPOINT).unlink(missing_ok=True)
    report.say(f"Wrote {output}. {card.how_to_play(output)}")


def _command_line(corpora: tuple[Path, ...], output: Path, options: dict[str, Any]) -> str:
    """As it goes on the card, which may be published: of each path, only as much as names the corpus."""

    def short(path: Path) -> str:
        path = path.absolute()
        return (
            f"{path.parent.name}/{path.name}" if path.name in ("train", "loose", "validation") else path.name
        )

    words = ["agogic", "train", *map(short, corpora), "-o", short(output)]
    for name in ("kind", "seed") if options["kind"] == "linear" else ("kind", "seed", "epochs", "width"):
        words += [f"--{name}", str(options[name])]
    for family in options["without"]:
        words += ["--without", family]
    if options["validation"]:
        words += ["--validation", short(options["validation"])]
    return shlex.join(words)

"""agogic adapt"""

import os
import shlex
from pathlib import Path

import click

from agogic.cli.model_options import credit_option, licence_option, output_option, overwrite_option
from agogic.cli.progress import reporting, track


@click.command()
@click.argument("name", metavar="MODEL")
@click.argument("takes", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@output_option
@credit_option
@licence_option
@overwrite_option
def command(
    name: str, takes: tuple[Path, ...], output: Path, credit: str | None, licence: str | None, overwrite: bool
) -> None:
    """Give a model your touch, from a few minutes of your playing.

    TAKES are MIDI files, match files, or folders of either. Drums must be played to a click.
    """
    from agogic.predictive.catalog import find_model, load_model
    from agogic.training import pipeline
    from agogic.training.about import CardText, about_model
    from agogic.training.corpora.reading import read_corpora
    from agogic.training.output import ModelFolder

    model, base = load_model(name), find_model(name).absolute().name
    words = ["agogic", "adapt", base, *(path.name for path in takes), "-o", output.absolute().name]
    given = CardText(shlex.join(words), f"{base}, adapted to one player's touch.", credit, licence)
    folder = ModelFolder(output, shlex.join(["adapt", name, *map(os.path.abspath, takes)]), overwrite)
    with reporting() as report:
        corpus = read_corpora(takes, drums=model.plays_drums, progress=track, warn=report.warn)
    pipeline.check_instrument(model, base, corpus)
    folder.publish(pipeline.adapt(model, corpus, about_model(corpus, given, model.manifest.about)))
    report.say(f"Wrote {output}. {folder.how_to_play()}")

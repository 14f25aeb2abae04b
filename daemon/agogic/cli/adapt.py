"""agogic adapt"""

import shlex
from pathlib import Path

import click

from agogic.cli.model_options import output_option, overwrite_option
from agogic.cli.progress import reporting, track


@click.command()
@click.argument("name", metavar="MODEL")
@click.argument("takes", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@output_option
@overwrite_option
def command(name: str, takes: tuple[Path, ...], output: Path, overwrite: bool) -> None:
    """Give a model your touch, from a few minutes of your playing.

    TAKES are MIDI files played to a click, match files, or folders of either.
    """
    from agogic.predictive.catalog import find_model, load_model
    from agogic.training import card, pipeline
    from agogic.training.corpora.reading import read_corpora

    model = load_model(name)
    with reporting() as report:
        corpus = read_corpora(takes, drums=model.plays_drums, progress=track, warn=report.warn)
    base = find_model(name).absolute().name
    words = ["agogic", "adapt", base, *(path.name for path in takes), "-o", output.absolute().name]
    adapted = pipeline.adapt(model, base, corpus, shlex.join(words))
    card.claim_folder(output, overwrite)
    card.publish(adapted, output)
    report.say(f"Wrote {output}. {card.how_to_play(output)}")

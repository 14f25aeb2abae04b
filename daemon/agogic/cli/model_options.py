"""The flags of the commands that write a model."""

from pathlib import Path

import click

_FOLDER = click.Path(file_okay=False, path_type=Path)
output_option = click.option("-o", "--output", required=True, type=_FOLDER, help="The new model's folder.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace what else is in the folder.")
scores_option = click.option(
    "--scores",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Holds the MusicXML and exported MIDI of match files, in folders named like theirs.",
)
credit_option = click.option("--credit", help="For the model card: whom to credit for your own files.")
licence_option = click.option("--licence", help="For the model card: the licence of your own files.")

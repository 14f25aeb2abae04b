"""`agogic analyze`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from agogic.errors import located
from agogic.settings.values import declared


@click.command("analyze")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the chord of each beat.")
@click.option("--meter", metavar="N/D", help="The time signature, such as 3/4. Unset: the file's, else 4/4.")
def command(file: Path, as_json: bool, meter: str | None) -> None:
    """Print the key of a MIDI file or a score, and its chords by bar."""
    from agogic.files.sources import read_source
    from agogic.midi.song import Song
    from agogic.tonality.chart import chart_song

    given = None if meter is None else declared()["meter"].parse(meter)
    song = Song.of(read_source(file))
    with located(file):
        chart = chart_song(song, given)
    for warning in chart.warnings:
        click.echo(f"agogic: warning: {file}: {warning}", err=True)
    click.echo(json.dumps(asdict(chart)) if as_json else chart)

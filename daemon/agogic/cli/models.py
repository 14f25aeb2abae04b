"""agogic models"""

import json
from dataclasses import asdict

import click

from agogic.errors import InputError
from agogic.system.folders import user_folder
from agogic.system.logs import printable


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
def command(as_json: bool) -> None:
    """List the models, with their data, credit, licence and figures."""
    from agogic.predictive.catalog import list_models
    from agogic.predictive.manifest import read_manifest

    listed = {}
    for name, folder in list_models().items():
        try:
            manifest = read_manifest(folder)
        except InputError as error:
            click.echo(printable(f"agogic: {error}"), err=True)
            continue
        listed[name] = {"kind": manifest.kind, "instrument": manifest.instrument, **asdict(manifest.about)}
    if as_json:
        click.echo(json.dumps(listed))
        return
    for name, facts in listed.items():
        figures = ", ".join(f"{figure} {value:g}" for figure, value in facts["figures"].items())
        lines = [
            f"{name} ({facts['kind']}, {facts['instrument']}): {facts['description']}".removesuffix(": ")
        ]
        lines += [f"  {label + ':':9}{facts[label]}" for label in ("data", "credit", "licence")]
        lines.append(f"  figures: {figures or facts['figures_method']}")
        click.echo("\n".join(map(printable, lines)) + "\n")
    click.echo(f"Models that you put in {user_folder('model')} are found by name too.")

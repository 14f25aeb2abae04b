"""`agogic ports`: what there is to connect to."""

import click

from agogic.cli.port_options import backend_option
from agogic.system.logs import printable


@click.command("ports")
@backend_option
def command(backend: str) -> None:
    """List the MIDI ports that --input and --output can name."""
    from agogic.ports.backends import survey

    for number, (name, listing) in enumerate(survey(backend).items()):
        if number:
            click.echo()
        for heading, peers in (("--input", listing.sources), ("--output", listing.destinations)):
            click.echo(f"--backend {name} {heading}")
            for port, aliases in peers.items():
                click.echo(printable(f"  {port}" + (f"  ({', '.join(aliases)})" if aliases else "")))
            if not peers:
                click.echo("  (none)")

"""`agogic profiles`: list the profiles, or check and show one."""

import click

from agogic.cli.channel_values import channel_lines
from agogic.errors import InputError
from agogic.settings.declarations import Settings
from agogic.settings.profiles import list_profiles, load_profile, resolve_settings
from agogic.settings.values import as_json, declared, spell
from agogic.system.folders import user_folder


@click.command()
@click.argument("profile", required=False, metavar="[NAME|FILE]")
@click.option("--source", is_flag=True, help="Print the profile's own text, to start yours from.")
def command(profile: str | None, source: bool) -> None:
    """List the profiles, or check one and show its settings."""
    if profile is None and source:
        raise InputError("--source needs a profile, as in: agogic profiles daw --source")
    if profile is None:
        _list()
    elif source:
        click.echo(load_profile(profile).path.read_bytes(), nl=False)
    else:
        _show(resolve_settings({"profile": profile}))


def _list() -> None:
    names = list_profiles()
    width = max(map(len, names))
    for name in names:
        try:
            profile = load_profile(name)
            latency = f"{spell(profile.values.get('latency_ms', Settings.latency_ms))} ms"
            click.echo(f"{name:<{width}}  {latency:>7}  {' '.join(profile.description.split())}".rstrip())
        except InputError as error:
            click.echo(f"{name:<{width}}  unusable: {error}")
    click.echo(f"\nYour own go in {user_folder('profile')}")


def _show(settings: Settings) -> None:
    for name, setting in declared().items():
        if setting.is_plain and name != "profile":
            click.echo(f"{name:<20} {spell(getattr(settings, name))}")
    for number, name in settings.controllers.items():
        click.echo(f"{f'controller {number}':<20} {name}")
    for line in channel_lines(as_json(settings)):
        click.echo(line)

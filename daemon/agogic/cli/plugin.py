"""`agogic plugin`: installs the plug-in, says how it is doing, and runs its daemon."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from agogic.cli.options import broker_options
from agogic.mqtt.remote import Broker
from agogic.settings.declarations import Settings
from agogic.system.logs import printable

_FOLDER = click.Path(file_okay=False, path_type=Path)


def _folder_option(help: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option("--to", "folder", type=_FOLDER, metavar="DIR", help=help)


@click.group("plugin")
def command() -> None:
    """Install the plug-in for your DAW, or see how it is doing."""


@command.command("install")
@_folder_option("Put all the formats here, instead of where DAWs look.")
@click.option(
    "--dpf",
    type=_FOLDER,
    envvar="AGOGIC_DPF",
    show_envvar=True,
    help="The toolkit's source, if not Debian's.",
)
def _install(folder: Path | None, dpf: Path | None) -> None:
    """Build the VST3, LV2 and CLAP plug-ins, and the AU on a Mac.

    It needs a C++ compiler and DPF, and says so if either is missing. Run it again after moving agogic.
    """
    from agogic.ports.plugin.build import Toolchain
    from agogic.ports.plugin.install import install

    tools = Toolchain.find(dpf)
    click.echo("Building the plug-in, which takes about a quarter of a minute.", err=True)
    for place in install(tools, folder and folder.absolute()):
        click.echo(f"installed {printable(str(place))}")
    from agogic.engine.performer import warm_up
    from agogic.predictive.catalog import load_models

    click.echo("Preparing the engine, which takes some seconds the first time.", err=True)
    warm_up(load_models(Settings()))  # or the first track would play plain for that long
    click.echo("Have your DAW scan for plug-ins, then put agogic on a MIDI track, before the instrument.")


@command.command("uninstall")
@_folder_option("The folder that `install --to` was given.")
def _uninstall(folder: Path | None) -> None:
    """Remove the plug-ins. Projects keep their settings for them."""
    from agogic.ports.plugin.install import installed_bundles, remove_bundle

    places = installed_bundles(folder)
    for place in places:
        remove_bundle(place)
        click.echo(f"removed {printable(str(place))}")
    if not places:
        click.echo("The plug-in is not installed there." if folder else "The plug-in is not installed.")


@command.command("status")
@_folder_option("The folder that `install --to` was given.")
def _status(folder: Path | None) -> None:
    """Show where the plug-in is installed, and each instance that is running."""
    from agogic.ports.plugin.address import log_file
    from agogic.ports.plugin.census import take_census
    from agogic.ports.plugin.install import installed_bundles, is_current

    stale = " (built by another copy or version of agogic; install it again)"
    lines = [f"installed  {place}{stale * (not is_current(place))}" for place in installed_bundles(folder)]
    for line in lines or ["installed  nowhere; run 'agogic plugin install'"]:
        click.echo(printable(line))
    if log_file().exists():
        click.echo(printable(f"log        {log_file()}"))
    census = take_census()
    if census is None:
        click.echo("daemon     not running; a plug-in starts it when it is needed")
        return
    steered = f"steered through {census.broker}" if census.broker else "without MQTT"
    click.echo(printable(f"daemon     process {census.process_id}, {steered}"))
    for it in census.instances:
        played = f"model {it.model}, {it.notes} notes, {it.shaped_notes} of them shaped"
        played += f"; {it.plain_notes} went out plain" * bool(it.plain_notes)
        click.echo(
            printable(
                f"{it.name:<10} {it.format} in {it.host}: {played}" + f"; {it.problem}" * bool(it.problem)
            )
        )


@command.command("serve")
@click.option("--profile", metavar="NAME|FILE", help="Supplies the settings that are not parameters.")
@broker_options
@click.option("--on-demand", is_flag=True, hidden=True)
def _serve(profile: str | None, broker: Broker | None, on_demand: bool) -> None:
    """Run the plug-ins' daemon yourself, to watch its log or give it a broker.

    Otherwise the first plug-in starts it, and it ends after the last.
    """
    from agogic.cli.plugin_daemon import serve

    serve(profile, broker, on_demand)

"""`agogic doctor`: whether this machine is ready to play live."""

import logging

import click

from agogic.cli.options import broker_options, settings_options
from agogic.cli.port_options import backend_option
from agogic.mqtt.remote import Broker
from agogic.settings.declarations import Settings
from agogic.settings.profiles import resolve_settings
from agogic.system.logs import printable, start_logging

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


@click.command("doctor")
@backend_option
@broker_options
@settings_options
def command(backend: str, broker: Broker | None, flags: dict[str, object]) -> None:
    """Check the MIDI system, priority, broker, models, plug-in and timing.

    Give it the back end, broker and settings that you give `serve`. It exits with status 1 if anything fails.
    """
    from agogic.cli.steered import run

    settings = resolve_settings(flags)
    start_logging(logging.ERROR)
    failed = run(_report(settings, backend, broker))
    click.echo(f"\nWithout the plug-in, the track delay to enter in your DAW: -{settings.latency_ms:g} ms")
    if failed:
        raise click.exceptions.Exit(1)


async def _report(settings: Settings, backend: str, broker: Broker | None) -> bool:
    from agogic.cli.doctor_checks import examine

    failed = False
    async for verdict, subject, text in examine(settings, backend, broker):
        click.echo(f"{click.style(f'{verdict:<5}', _COLOURS.get(verdict))} {subject:<9} {printable(text)}")
        failed |= verdict == "FAIL"
    return failed

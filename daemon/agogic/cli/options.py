"""Flags that several commands share."""

import math
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from agogic.cli.channel_values import read_channel_flags
from agogic.errors import InputError
from agogic.mqtt.remote import DEFAULT_NAME, EVERY_DAEMON, PASSWORD_VARIABLE, Remote, check_name, find_broker
from agogic.settings.values import Setting, declared, spell

Command = Callable[..., Any]

_METAVARS = {
    "profile": "NAME|FILE",
    "model": "NAME|DIR",
    "meter": "N/D",
    "instrument": "auto|FAMILY",
    "player": "NAME",
    "expression": "CC,CC",
    "retake": "BAR-BAR:SEED",
}


class NumberRange(click.FloatRange):
    """click's own range lets NaN through, since no comparison with it is true."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def settings_options(command: Command) -> Command:
    """Adds a flag for each plain setting, and --channel. The command receives those given, as `flags`."""
    plain = [setting for setting in declared().values() if setting.is_plain]

    @wraps(command)
    def with_flags(*args: Any, channel: tuple[str, ...], **options: Any) -> Any:
        given = [(setting, options.pop(setting.name)) for setting in plain]
        flags = {it.name: it.parse(spell(text)) for it, text in given if text not in (None, ())}
        flags |= {"channels": read_channel_flags(channel)} if channel else {}
        return command(*args, flags=flags, **options)

    channel_option = click.option(
        "--channel",
        multiple=True,
        metavar="N:SETTING=VALUE",
        help="A setting for one channel or a range, such as 2:instrument=bass.  [repeatable]",
    )
    return _with_options(with_flags, *map(_setting_option, plain), channel_option)


def broker_options(command: Command) -> Command:
    """Adds the --mqtt flags. The command receives `broker`, which is None without --mqtt."""

    @wraps(command)
    def with_broker(
        *args: Any,
        mqtt: str | None,
        mqtt_user: str | None,
        mqtt_password_file: Path | None,
        mqtt_ca_file: Path | None,
        **options: Any,
    ) -> Any:
        if not mqtt and (mqtt_user or mqtt_password_file or mqtt_ca_file):
            raise InputError("a user, password or certificate needs a broker; add --mqtt URL")
        broker = find_broker(mqtt, mqtt_user, mqtt_password_file, mqtt_ca_file) if mqtt else None
        return command(*args, broker=broker, **options)

    def option(flag: str, help: str, **more: Any) -> Callable[[Command], Command]:
        variable = "AGOGIC_" + flag.removeprefix("--").replace("-", "_").upper()
        return click.option(flag, help=help, envvar=variable, show_envvar=True, **more)

    file = click.Path(exists=True, dir_okay=False, path_type=Path)
    return _with_options(
        with_broker,
        option("--mqtt", "The broker: mqtt://HOST[:PORT], mqtts://HOST[:PORT] or embedded.", metavar="URL"),
        option("--mqtt-user", "The user name at the broker.", metavar="NAME"),
        option("--mqtt-password-file", f"A file with the password; or set {PASSWORD_VARIABLE}.", type=file),
        option("--mqtt-ca-file", "The certificate authority to trust, if not the system's.", type=file),
    )


def remote_options(command: Command) -> Command:
    """Adds --name, the --mqtt flags and Home Assistant's. The command receives them as `remote`."""

    @wraps(command)
    def with_remote(*args: Any, name: str, broker: Any, home_assistant: str | None, **options: Any) -> Any:
        if name == EVERY_DAEMON:
            raise InputError(f"--name {EVERY_DAEMON} is kept for reaching every daemon; choose another")
        if home_assistant is not None:
            if broker is None:
                raise InputError("--home-assistant needs a broker; add --mqtt URL")
            for level in home_assistant.split("/"):
                check_name(level, "--home-assistant")
        if broker:
            import_module("agogic.mqtt.link")  # now, since it would stall the loop once the ports are open
        return command(*args, remote=Remote(check_name(name), broker, home_assistant), **options)

    return _with_options(
        with_remote,
        click.option("--name", default=DEFAULT_NAME, show_default=True, help="Names the ports and topics."),
        broker_options,
        click.option(
            "--home-assistant",
            is_flag=False,
            flag_value="homeassistant",
            metavar="[PREFIX]",
            help="Announce the settings to Home Assistant, under its discovery prefix.",
        ),
    )


def _with_options(command: Command, *options: Callable[[Command], Command]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def _setting_option(setting: Setting) -> Callable[[Command], Command]:
    flag = setting.name.replace("_", "-")
    if setting.kind is bool:
        return click.option(f"--{flag}/--no-{flag}", default=None, help=setting.about.help)
    facts = [] if setting.about.low is None else [f"{setting.about.low} to {setting.about.high}"]
    facts += [] if setting.default in (None, ()) else [f"default: {spell(setting.default)}"]
    if setting.name == "instrument":
        facts.insert(0, ", ".join(setting.choices[1:]))
    facts += ["repeatable"] if setting.is_list else []
    metavar = _METAVARS.get(setting.name) or "|".join(setting.choices) or "N"
    help = f"{setting.about.help}  [{'; '.join(facts)}]" if facts else setting.about.help
    return click.option(f"--{flag}", metavar=metavar, help=help, multiple=setting.is_list)

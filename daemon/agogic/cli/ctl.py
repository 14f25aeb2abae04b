"""`agogic ctl`: steer and watch daemons over MQTT."""

import json
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from agogic.cli.channel_values import channel_lines
from agogic.cli.options import NumberRange, broker_options
from agogic.errors import InputError
from agogic.mqtt.remote import LOOPBACK, Broker, check_name, default_port
from agogic.mqtt.state import channel_state
from agogic.settings.targets import channel_number, find_target
from agogic.settings.values import spell

if TYPE_CHECKING:
    from agogic.mqtt.client import Daemons

# Each action's words, and how many it may be given.
_ACTIONS = {
    "get": ("[SETTING]", (0, 1)),
    "set": ("SETTING VALUE", (2,)),
    "panic": ("", (0,)),
    "list": ("", (0,)),
    "watch": ("", (0,)),
}
_FRAMES_PER_S = 10


# Unknown options are let through so that a value may be negative.
@click.command(context_settings={"ignore_unknown_options": True}, no_args_is_help=True)
@click.argument("action", type=click.Choice(list(_ACTIONS)))
@click.argument("words", nargs=-1, metavar="[SETTING] [VALUE]")
@click.option("--name", help="The daemon, if several are online; `all` for every one.")
@click.option("--channel", metavar="N", help="With get and set: this channel's setting, from 1 to 16.")
@broker_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
@click.option(
    "--timeout",
    "timeout_s",
    type=NumberRange(0, min_open=True),
    default=30,
    metavar="SECONDS",
    help="How long `set` waits for its answer.  [default: 30]",
)
def command(
    action: str,
    words: tuple[str, ...],
    name: str | None,
    channel: str | None,
    broker: Broker | None,
    as_json: bool,
    timeout_s: float,
) -> None:
    """Steer a running daemon over MQTT.

    \b
    get [SETTING]      print one setting, or all
    set SETTING VALUE  change one, and wait for the daemon's answer
    panic              silence everything at once
    list               the daemons on the broker
    watch              a live view of notes, delay and settings

    Without --mqtt it uses the broker on this machine, such as that of `agogic serve --mqtt embedded`.
    """
    from agogic.cli.steered import run
    from agogic.mqtt.client import Daemons

    usage, counts = _ACTIONS[action]
    if unknown := [word for word in words if word.startswith("--")]:
        raise click.NoSuchOption(unknown[0], ctx=click.get_current_context())
    if len(words) not in counts:
        raise InputError(f"write it as: agogic ctl {action} {usage}".strip())
    if channel is not None and action not in ("get", "set"):
        raise InputError(f"--channel goes with get and set; {action} is for all channels")
    number = None if channel is None else channel_number(channel)
    target = find_target(words[0].replace("-", "_"), channel, "add --channel N") if words else None
    if name is not None:
        check_name(name)

    async def act() -> None:
        daemons = Daemons(broker or Broker(LOOPBACK, default_port()))
        async with daemons.connected():
            if action == "list":
                return _list(daemons, as_json)
            names = daemons.choose(name)
            if action == "panic":
                return await daemons.panic(names)
            if action == "watch":
                return await _watch(daemons, names)
            if action == "set" and target:
                await daemons.set(names, target, words[1], timeout_s)
            _get(daemons, names, target.name if target else None, number, as_json)

    if action == "watch":
        with suppress(KeyboardInterrupt):
            run(act())
    else:
        run(act())


def _get(
    daemons: "Daemons", names: list[str], setting: str | None, channel: int | None, as_json: bool
) -> None:
    whole = {name: daemons.by_name[name].state for name in names}
    states = {name: channel_state(state, channel) if channel else state for name, state in whole.items()}
    values = {name: state.get(setting) for name, state in states.items()} if setting else states
    if as_json:
        click.echo(json.dumps(values if len(names) > 1 else values[names[0]], indent=2))
        return
    for name, state in states.items():
        prefix = f"{name}: " if len(names) > 1 else ""
        for key in [setting] if setting else state:
            if setting or key != "channels":
                text = spell(state.get(key))
                click.echo(prefix + (text if setting else f"{key:<20} {text}"))
        for line in () if setting else channel_lines(state):
            click.echo(prefix + line)


def _list(daemons: "Daemons", as_json: bool) -> None:
    from agogic.mqtt.topics import OFFLINE, ONLINE

    rows = [
        {"name": name, "status": ONLINE if daemon.online else OFFLINE}
        | {key: daemon.state.get(key) for key in ("profile", "model", "latency_ms")}
        for name, daemon in sorted(daemons.by_name.items())
    ]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    elif not rows:
        click.echo("No daemon has used this broker.")
    else:
        lines = [list(rows[0]), *([spell(value) for value in row.values()] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


async def _watch(daemons: "Daemons", names: list[str]) -> None:
    from rich.console import Console
    from rich.live import Live

    from agogic.cli.watch import View

    console = Console()
    if len(names) > 1:
        raise InputError(f"watch shows one daemon; add --name with one of {', '.join(names)}")
    if not console.is_terminal:
        raise InputError("watch needs a terminal; in a script use `agogic ctl get --json`")
    view = View(names[0], daemons.by_name[names[0]])
    with Live(view, console=console, screen=True, auto_refresh=False) as live:
        await daemons.follow(names[0], live.refresh, 1 / _FRAMES_PER_S)

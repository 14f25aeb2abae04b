"""The `agogic` command. It imports only the subcommand that runs, which keeps start-up short."""

import gc
import os
import sys
from importlib import import_module

import click

from agogic.errors import AgogicError

COMMANDS = (
    "demo", "serve", "render", "ctl", "ports", "doctor", "models", "profiles",
    "plugin", "train", "adapt", "evaluate", "analyze", "compose",
)  # fmt: skip


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"agogic.cli.{cmd_name}").command
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agogic")
def agogic() -> None:
    """Make quantized MIDI sound played."""


def main() -> None:
    # The matrices are small: a pool of BLAS threads only spins and takes the port process's core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        sys.exit(agogic(prog_name="agogic", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        _fail(error.format_message(), 2, prefix="")
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "agogic"
        message = error.format_message()
        _fail(f"{message}{'' if message.endswith(('.', '?', '?)')) else '.'} See '{command} --help'.", 2)
    except click.Abort:
        _fail("interrupted", 130)
    except AgogicError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        named = f"cannot use {error.filename}: {error.strerror}; check the path and its permissions"
        _fail(named if error.filename else str(error), 1)
    finally:
        gc.freeze()  # or the collector's last walks through numba would be a sixth of a short command


def _fail(message: str, status: int, prefix: str = "agogic: ") -> None:
    click.echo(prefix + message, err=True)
    sys.exit(status)

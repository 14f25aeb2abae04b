import shlex
from dataclasses import replace

import click
import pytest

from agogic.cli.options import settings_options
from agogic.errors import InputError
from agogic.settings.profiles import resolve_settings
from support.serving import run_agogic


@pytest.mark.parametrize(
    "arguments", ["evaluate piano . --gate", "evaluate piano . --jitter-ms", "ctl set amount --timeout"]
)
def test_nan_is_in_no_range(arguments):
    result = run_agogic(*arguments.split(), "nan")
    assert (result.returncode, "nan is not a number" in result.stderr) == (2, True)


def settings_of(line):
    @click.command()
    @settings_options
    def command(flags):
        return resolve_settings(flags)

    return command(shlex.split(line), standalone_mode=False)


def test_directions_take_negative_values_and_lists_repeat():
    settings = settings_of("--legato -0.5 --level=-1 --retake 9-16:7 --retake 20:3 --expression 1,11")
    assert (settings.legato, settings.level, settings.expression) == (-0.5, -1, (1, 11))
    assert settings.retake == ((9, 16, 7), (20, 20, 3))


def test_channel_flags_are_laid_over_the_profile():
    settings = settings_of(
        "--profile sample-library --channel 2:instrument=bass --channel all:level=-.5 --channel 2:level=1 "
        "--channel '3,5: expression=2,11, keep-velocity=on'"
    )
    plain = resolve_settings({"profile": "sample-library"})
    assert settings.channel(2) == replace(plain.channel(2), instrument="bass", level=1)
    assert settings.channel(4) == replace(plain.channel(4), level=-0.5)
    assert settings.channel(5) == replace(
        plain.channel(5), level=-0.5, expression=(2, 11), keep_velocity=True
    )


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("2", "as in 2:instrument=bass"),
        ("instrument=bass", "as in 2:instrument=bass"),
        ("17:legato=1", "from 1 to 16"),
        ("2:instrumnet=bass", "did you mean 'instrument'"),
        ("2:amount=1", "holds for all channels"),
        ("2:drum_map=1", "write it in a profile"),
    ],
)
def test_a_bad_channel_flag_is_quoted_with_its_fault(text, reason):
    with pytest.raises(InputError, match=f"^--channel '{text}': .*{reason}"):
        settings_of(f"--channel {text}")


def test_a_profile_is_shown_with_the_channels_that_are_alike_together(tmp_path):
    (tmp_path / "a.toml").write_text("[controllers]\n20 = '2:swing'\n[channels.2-3]\nexpression = [1, 11]")
    shown = " ".join(run_agogic("profiles", tmp_path / "a.toml").stdout.split())
    assert shown.endswith("controller 20 2:swing channels 2-3 expression 1,11")

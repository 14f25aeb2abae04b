import os

import click
import pytest

from agogic.cli.options import remote_options, settings_options
from agogic.errors import InputError
from agogic.mqtt.remote import PASSWORD_VARIABLE, PORT_VARIABLE, Remote


def parse(*arguments):
    @click.command()
    @remote_options
    @settings_options
    def command(remote, flags):
        return remote, flags

    return command([str(argument) for argument in arguments], standalone_mode=False)


def test_without_flags_mqtt_is_off_and_no_setting_is_given():
    assert parse() == (Remote("agogic", None, None), {})


def test_only_the_flags_that_were_given_are_passed_on():
    _, flags = parse("--no-bypass", "--seed", "none", "--amount", "0", "--clock-offset-ms", "-500")
    assert flags == {"bypass": False, "seed": None, "amount": 0, "clock_offset_ms": -500}


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("mqtt://studio.example:1884/", "mqtt://studio.example:1884"),
        ("studio.example:1884", "mqtt://studio.example:1884"),
        ("mqtts://studio.example", "mqtts://studio.example:8883"),
        ("mqtt://[::1]:1884", "mqtt://[::1]:1884"),
    ],
)
def test_a_broker_is_read_from_its_url(url, shown):
    assert str(parse("--mqtt", url)[0].broker) == shown


def test_the_embedded_broker_is_on_loopback_at_the_default_port(monkeypatch):
    assert str(parse("--mqtt", "embedded")[0].broker) == f"mqtt://127.0.0.1:{os.environ[PORT_VARIABLE]}"
    monkeypatch.delenv(PORT_VARIABLE)
    assert parse("--mqtt", "embedded")[0].broker.port == 1883


def test_a_password_comes_from_a_file_before_the_environment_and_is_never_shown(tmp_path, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, "from the environment")
    assert parse("--mqtt", "mqtt://me@localhost")[0].broker.password == "from the environment"
    (tmp_path / "password").write_bytes(" sésame \r\n".encode("utf-8-sig"))
    remote, _ = parse(
        "--mqtt", "localhost", "--mqtt-user", "me", "--mqtt-password-file", tmp_path / "password"
    )
    assert (remote.broker.username, remote.broker.password) == ("me", " sésame ")
    assert "sésame" not in f"{remote!r} {remote.broker}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *[
            (["--name", name], "cannot be used")
            for name in ("a/b", "+", "#", "", "a:b", "a\n", "$SYS", "x" * 49)
        ],
        (["--name", "all"], "every daemon"),
        *[
            (["--mqtt", url], "must be mqtt://")
            for url in ("http://h", "mqtt://", "mqtt://h:x", "mqtt://h/a", "a..b")
        ],
        (["--mqtt", "mqtt://me:sesame@h"], "process list"),
        (["--mqtt", "mqtt://me:sesame/x@h"], "must be mqtt://"),
        (["--mqtt", "embeded"], "did you mean"),
        (["--mqtt", "embedded", "--mqtt-user", "me"], "takes no user"),
        (["--mqtt-user", "me"], "needs a broker"),
        (["--mqtt", "mqtt://h", "--mqtt-password-file", __file__], "needs a user"),
        (["--mqtt", "mqtt://h", "--mqtt-ca-file", __file__], "mqtts://"),
        (["--mqtt", "mqtts://h", "--mqtt-ca-file", __file__], "PEM"),
        (["--home-assistant"], "needs a broker"),
        (["--mqtt", "embedded", "--home-assistant", "a/#"], "cannot be used"),
        (["--temperature", "3"], "from 0 to 2"),
    ],
)
def test_unusable_flags_are_refused_without_repeating_a_secret(arguments, message):
    with pytest.raises(InputError, match=message) as refusal:
        parse(*arguments)
    assert "sesame" not in str(refusal.value)

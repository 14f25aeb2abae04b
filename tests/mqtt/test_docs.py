"""The manual agrees with the code, and its examples run. Run this file to rewrite the manual's tables."""

import os
import re
import shlex
import signal
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from agogic.live.reports import Metrics, PlayedNote
from agogic.settings.declarations import INHERITED, ChannelSettings
from agogic.settings.profiles import list_profiles, load_profile, resolve_settings
from agogic.settings.values import declared, spell

ROOT = Path(__file__).parents[2]
PAGES = {name: ROOT / "docs" / f"{name}.md" for name in ("settings", "mqtt", "headless", "daws")}


def table(*rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))


def describe(setting):
    values = setting.expected.removeprefix("a number from ") if setting.is_plain else ""
    values = "auto, or a [family](#instruments)" if setting.name == "instrument" else values
    default = f"`{spell(setting.default)}`" if setting.is_plain else ""
    return [f"`{setting.name}`", default, values.removeprefix("a whole number from "), setting.about.help]


def with_tables(text):
    heading = ["Setting", "Default", "Values", "Meaning"]
    live = {(False, False): "", (True, False): "MQTT", (True, True): "MQTT, CC"}

    def row(setting):
        return [*describe(setting), live[setting.about.live, setting.about.knob]]

    profiles = {name: load_profile(name) for name in list_profiles()}
    tables = {
        "settings": table([*heading, "Changes live by"], *map(row, declared().values())),
        "channels": table(
            [*heading, "Changes live by"],
            *(row(it) for it in declared(ChannelSettings).values() if it.name not in INHERITED),
        ),
        "profiles": table(
            ["Profile", "Latency", "For"],
            *(
                [f"`{name}`", f"{resolve_settings({'profile': name}).latency_ms:g} ms", profile.description]
                for name, profile in profiles.items()
            ),
        ),
    }
    pattern = r"(<!-- (\w+) -->\n).*?(<!-- /\2 -->)"
    text, count = re.subn(pattern, lambda match: match[1] + tables[match[2]] + match[3], text, flags=re.S)
    assert count == len(tables)
    return text


def blocks(language):
    texts = [page.read_text(encoding="utf-8") for page in PAGES.values()]
    return [block for text in texts for block in re.findall(rf"```{language}\n(.*?)```", text, re.S)]


def commands(*starts):
    lines = [line for block in blocks("sh") for line in block.splitlines() if line.startswith(starts)]
    assert lines
    return [shlex.split(line, comments=True) for line in lines]


def test_the_tables_are_those_of_the_declared_settings():
    text = PAGES["settings"].read_text(encoding="utf-8")
    assert text == with_tables(text), "run: python tests/mqtt/test_docs.py"


def test_every_field_that_is_published_is_described():
    text = PAGES["mqtt"].read_text(encoding="utf-8")
    for name in (*(field.name for field in fields(Metrics)), *PlayedNote._fields):
        assert f"`{name}`" in text


@pytest.mark.parametrize("text", blocks("toml"), ids=lambda text: text.split()[0])
def test_an_example_profile_is_valid(text, tmp_path):
    (tmp_path / "example.toml").write_text(text)
    assert load_profile(str(tmp_path / "example.toml")).values


def test_every_serve_example_passes_all_checks_before_the_ports_open(tmp_path, monkeypatch):
    from agogic.cli import serve
    from support.broker import make_certificate

    monkeypatch.chdir(tmp_path)
    make_certificate(tmp_path, "ca")
    Path("password.txt").write_text("secret")
    started = []
    monkeypatch.setattr(serve, "run", lambda daemon: started.append(daemon.close()))
    monkeypatch.setattr(serve, "start_logging", lambda: None)
    environment_files = "".join([*blocks("ini"), (ROOT / "packaging" / "agogic.env").read_text()])
    examples = [words[2:] for words in commands("agogic serve")]
    examples += map(shlex.split, re.findall(r"AGOGIC_FLAGS=(.*)", environment_files))
    for flags in examples:
        serve.command(flags, standalone_mode=False)
    assert len(started) == len(examples)


def test_the_steering_examples_run_against_an_embedded_broker(jackd):
    from support.broker import HOST, Observer
    from support.serving import Daemon

    port = os.environ["AGOGIC_MQTT_PORT"]
    environment = {**os.environ, "JACK_DEFAULT_SERVER": jackd.name}
    with (
        Daemon("--backend", "jack", "--mqtt", "embedded", environment=environment),
        Observer(int(port)) as observer,
    ):
        for words in commands("agogic ctl", "agogic profiles", "mosquitto_"):
            if words[-1] == "watch":
                assert b"temperature" in watched(words)
            elif words[0] == "agogic":
                subprocess.run([sys.executable, "-m", *words], check=True)
            else:
                subprocess.run([*words, "-h", HOST, "-p", port], check=True)
        observer.wait_for_state(temperature=0.5, profile="phrase", latency_ms=500, amount=0.8)
        assert not observer.texts("agogic/agogic/error")


def watched(words):
    """The first screen, after which Ctrl-C must end it cleanly."""
    environment = {**os.environ, "TTY_COMPATIBLE": "1", "FORCE_COLOR": "1", "TERM": "xterm", "LINES": "24"}
    with subprocess.Popen([sys.executable, "-m", *words], stdout=subprocess.PIPE, env=environment) as view:
        screen = b"".join(view.stdout.readline() for _ in range(20))
        view.send_signal(signal.SIGINT)
        view.communicate()
    assert view.returncode == 0
    return screen


if __name__ == "__main__":
    os.environ["XDG_DATA_HOME"] = os.devnull  # the shipped profiles alone
    PAGES["settings"].write_text(with_tables(PAGES["settings"].read_text(encoding="utf-8")), encoding="utf-8")

import io
import re

import pytest
from rich.console import Console

from agogic.cli.watch import View
from agogic.live.reports import Metrics, PlayedNote
from agogic.mqtt.client import Daemon
from agogic.settings.declarations import Settings
from agogic.settings.profiles import resolve_settings
from agogic.settings.values import as_json


def draw(daemon, width=80, height=24):
    console = Console(file=io.StringIO(), width=width, height=height)
    console.print(View("studio", daemon))
    return console.file.getvalue()


@pytest.fixture
def daemon():
    daemon = Daemon(True, as_json(Settings(model="[red]mine")), vars(Metrics(notes=100, fallbacks=3)))
    daemon.notes.extend(PlayedNote(1, pitch, 64, 80, -12.5) for pitch in range(61))
    return daemon


def test_it_shows_the_delay_every_setting_and_the_latest_notes(daemon):
    screen = draw(daemon, height=40)
    for text in ("online", "delay 500 ms", "fallbacks 3", "[red]mine", "bypass"):
        assert text in screen
    assert re.search(r"C4 +-12.5 +64 → +80", screen)
    assert "C-1" not in screen


def test_a_short_terminal_shows_every_setting_that_was_changed():
    settings = resolve_settings(
        {"clock_offset_ms": -20, "channels": {"2-3": {"instrument": "electric keys"}}}
    )
    screen = draw(Daemon(True, as_json(settings)))
    for pattern in ("temperature +0.35", "clock_offset_ms +-20", "channels 2-3", "instrument +electric-keys"):
        assert re.search(pattern, screen)


@pytest.mark.parametrize(("width", "height"), [(80, 24), (200, 60), (50, 12), (20, 4)])
def test_it_fills_any_terminal_and_no_more(daemon, width, height):
    lines = draw(daemon, width, height).splitlines()
    assert len(lines) == height
    assert max(map(len, lines)) <= width

import pytest

from agogic.errors import InputError
from agogic.settings.controllers import apply_controller
from agogic.settings.declarations import Settings
from agogic.settings.profiles import resolve_settings
from agogic.settings.values import declared

RANGES = [setting for setting in declared().values() if setting.about.knob and setting.kind is float]


@pytest.mark.parametrize("setting", RANGES, ids=lambda setting: setting.name)
def test_a_controller_spans_the_range_with_its_middle_at_64(setting):
    mapped = Settings(controllers={20: setting.name})
    values = [getattr(apply_controller(mapped, 20, value), setting.name) for value in range(128)]
    low, high = setting.about.low, setting.about.high
    assert (values[0], values[64], values[127]) == (low, (low + high) / 2, high)
    assert values == sorted(set(values))


def test_bypass_switches_at_64_and_nothing_else_moves():
    mapped = Settings(controllers={80: "bypass"}, amount=0.3)
    assert apply_controller(mapped, 80, 63) is mapped
    assert apply_controller(mapped, 80, 64) == Settings(controllers={80: "bypass"}, amount=0.3, bypass=True)


def test_a_controller_steers_only_the_channels_that_it_is_given():
    mapped = resolve_settings(
        {"legato": 0.5, "controllers": {20: "2-3:legato"}, "channels": {2: {"level": 1}}}
    )
    moved = apply_controller(mapped, 20, 0)
    assert [moved.channel(number).legato for number in range(1, 5)] == [0.5, -1, -1, 0.5]
    assert moved.channel(2).level == 1
    assert apply_controller(moved, 20, 0) is moved


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ("2:amount", "for a channel"),
        ("17:legato", "from 1 to 16"),
        ("2:legatto", "'legato'"),
        (2, "2:legato"),
    ],
)
def test_an_entry_that_steers_nothing_is_refused(entry, reason):
    with pytest.raises(InputError, match=f"controllers.20: .*{reason}"):
        resolve_settings({"controllers": {20: entry}})

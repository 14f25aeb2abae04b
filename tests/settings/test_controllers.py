import pytest

from agogic.settings.controllers import apply_controller
from agogic.settings.declarations import Settings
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

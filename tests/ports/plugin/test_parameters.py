import math

import pytest

from agogic.ports.plugin.parameters import NUMBER, PARAMETERS
from agogic.predictive.catalog import list_models
from agogic.settings.declarations import Settings
from agogic.settings.values import declared

BY_SYMBOL = {each.symbol: each for each in PARAMETERS}
# What saved projects hold. Add to the ends of these lines; never change them.
RELEASED = """
bypass:0:1 instrument:0:15 model:0:15 seed:0:9999 temperature:0:2 amount:0:2 velocity_amount:0:2
tempo_amount:0:2 timing_amount:0:2 articulation_amount:0:2 pedal_amount:0:2 timing_spread_ms:0:30 legato:-1:1
melody:-1:1 level:-1:1 swing:0:1 number:0:99
"""
RELEASED_CHOICES = {
    "instrument": "auto piano electric-keys organ mallets guitar bass bowed winds pads leads effects kit",
    "model": "piano piano-open pop line drums piano-linear piano-feedforward user-1 user-2 user-3",
}


def test_saved_projects_find_each_parameter_and_choice_in_its_place():
    assert [f"{each.symbol}:{each.low}:{each.high}" for each in PARAMETERS] == RELEASED.split()
    for symbol, choices in RELEASED_CHOICES.items():
        assert [each for each in BY_SYMBOL[symbol].choices if each != "-"] == choices.split()


def test_every_knob_family_and_shipped_model_can_be_chosen():
    assert {name for name, setting in declared().items() if setting.about.knob} <= BY_SYMBOL.keys()
    assert set(declared()["instrument"].choices) <= set(BY_SYMBOL["instrument"].choices)
    assert list_models().keys() <= set(BY_SYMBOL["model"].choices)


@pytest.mark.parametrize(
    "parameter", [each for each in PARAMETERS if each.symbol != NUMBER], ids=lambda it: it.symbol
)
def test_whatever_a_host_sends_is_a_valid_setting(parameter):
    setting = declared()[parameter.symbol]
    for value in (-math.inf, -1e30, -0.7, 0.49, 0.51, 14.6, 1e30, math.inf):
        setting.parse(parameter.spell(value))
    default = 1 if parameter.symbol == "seed" else getattr(Settings(), parameter.symbol)
    assert [setting.parse(parameter.spell(value)) for value in (parameter.initial, math.nan)] == [default] * 2


def test_single_precision_does_not_move_a_value():
    assert BY_SYMBOL["temperature"].spell(0.3499999940395355) == "0.35"

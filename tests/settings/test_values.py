import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agogic.errors import InputError
from agogic.midi.metre import Meter
from agogic.settings.declarations import ChannelSettings
from agogic.settings.profiles import resolve_settings
from agogic.settings.values import as_json, declared, find_setting, spell

PLAIN = [setting for setting in declared().values() if setting.is_plain]


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("temperature", "0.7", 0.7),
        ("temperature", " 2\r\n", 2.0),
        ("temperature", ".5", 0.5),
        ("temperature", "1e-1", 0.1),
        ("clock_offset_ms", "-500", -500.0),
        ("seed", "4294967295", 2**32 - 1),
        ("seed", "7.0", 7),
        ("seed", "0", 0),
        ("seed", "None", None),
        ("seed", "null", None),
        ("bypass", "ON", True),
        ("bypass", "0", False),
        ("meter", "6/8", Meter(6, 8)),
        ("predictive", "Gaussian", "gaussian"),
        ("model", "none", "none"),
    ],
)
def test_text_becomes_a_value_of_the_declared_type(name, text, value):
    parsed = find_setting(name).parse(text)
    assert (parsed, type(parsed)) == (value, type(value))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *[("temperature", text) for text in ("", "hot", "nan", "inf", "1e999", "-0.1", "2.01", "0,7", "0_1")],
        *[("seed", text) for text in ("1.5", "-1", "4294967296", "true")],
        *[("meter", text) for text in ("3", "3/5", "0/4", "3/0", "3/4/4")],
        ("bypass", "maybe"),
        ("predictive", "gauss"),
        ("model", ""),
        ("model", "pi\nano"),
    ],
)
def test_bad_text_is_refused_in_one_line_that_says_what_would_do(name, text):
    with pytest.raises(InputError, match=f"^{name} must be .*, not .*$"):
        find_setting(name).parse(text)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(PLAIN), st.text() | st.floats().map(str) | st.integers().map(str))
def test_any_text_is_refused_briefly_or_gives_a_value_that_spells_itself(setting, text):
    try:
        value = setting.parse(text)
    except InputError as error:
        assert len(str(error)) < 200  # noqa: PT017
        assert str(error).isprintable()  # noqa: PT017
    else:
        assert setting.parse(spell(value)) == value
        json.dumps(as_json(value), allow_nan=False)


def test_every_default_passes_its_own_check():
    for setting in [*PLAIN, *(it for it in declared(ChannelSettings).values() if it.is_plain)]:
        assert setting.check(setting.default) == setting.default


def test_numpy_numbers_are_taken_but_a_switch_is_no_number():
    assert type(find_setting("seed").check(np.int64(3))) is int
    with pytest.raises(InputError, match="not true"):
        find_setting("amount").check(True)


def test_settings_survive_json():
    original = resolve_settings({"profile": "sample-library", "meter": "7/8", "controllers": {20: "amount"}})
    assert resolve_settings(json.loads(json.dumps(as_json(original)))) == original

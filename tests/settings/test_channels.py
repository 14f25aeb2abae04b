"""Settings that hold for every channel, unless a channel has its own."""

import json
from typing import get_args

import numpy as np
import pytest

from agogic.engine.families import BY_PROGRAM, family_named_in
from agogic.errors import InputError
from agogic.settings.declarations import INHERITED, FamilyName, Retake, Settings
from agogic.settings.profiles import resolve_settings
from agogic.settings.tables import reconfigure
from agogic.settings.targets import Target, read_target
from agogic.settings.values import as_json, find_setting

EVERYWHERE = {"instrument": "bowed", "player": "quartet", "expression": (1, 11)}
EVERYWHERE |= {"legato": 0.5, "melody": -0.25, "level": 1, "swing": 0.6}


@pytest.fixture
def profile(tmp_path):
    def write(text):
        (tmp_path / "mine.toml").write_text(text)
        return tmp_path / "mine.toml"

    return write


def test_a_channel_inherits_all_but_what_it_states_even_if_that_is_the_default():
    own = {"instrument": "auto", "legato": 0, "expression": []}
    settings = resolve_settings({**EVERYWHERE, "channels": {2: own}})
    assert {name: getattr(settings.channel(1), name) for name in INHERITED} == EVERYWHERE
    assert {name: getattr(settings.channel(2), name) for name in INHERITED} == EVERYWHERE | own | {
        "expression": ()
    }
    assert resolve_settings(json.loads(json.dumps(as_json(settings)))) == settings


def test_channels_are_laid_over_a_profiles_one_setting_at_a_time(profile):
    path = profile("legato = -0.5\n[channels.2-3]\nrole = 'fixed'\nlegato = 1\nvelocity_floor = 20")
    settings = resolve_settings({"profile": path, "channels": {2: {"role": "perform", "legato": "none"}}})
    found = [(it.role, it.legato, it.velocity_floor) for it in map(settings.channel, (1, 2, 3))]
    assert found == [("perform", -0.5, 1), ("perform", -0.5, 20), ("fixed", 1, 20)]
    with pytest.raises(InputError, match=r"channels\.3: velocity_floor is above"):
        resolve_settings({"profile": path, "channels": {3: {"velocity_ceiling": 10}}})


def test_none_is_no_swells_and_never_the_pedal_that_it_seems_to_refuse():
    channels = {2: {"expression": "none"}, 3: {"expression": "inherit"}}
    settings = resolve_settings({"expression": 11, "channels": channels})
    assert [settings.channel(number).expression for number in (1, 2, 3)] == [(11,), (), (11,)]
    with pytest.raises(InputError, match="pedal must be auto, on or off"):
        resolve_settings({"channels": {2: {"pedal": "none"}}})


@pytest.mark.parametrize(
    ("family", "names"),
    {
        **{family: family for family in get_args(FamilyName)},
        "bowed": "bowed,strings,String,violins,Double Bass",
        "winds": "winds,voice,brass,woodwinds,wind",
        "organ": "organ,harpsichord",
        "kit": "kit,drums,drum,percussion,Drum-Kit",
        "piano": "piano,keys, PIANO",
        "pads": "pads,pad",
        "leads": "leads,lead,synth,synth leads",
        "bass": "bass,basses",
        "electric-keys": "electric-keys,electric keys,electric_keys,E. Piano",
    }.items(),
)
def test_a_family_has_the_names_that_musicians_use(family, names):
    assert {find_setting("instrument").parse(name) for name in names.split(",")} == {family}


@pytest.mark.parametrize(("name", "program"), [("clavinet", 8), ("accordion", 22), ("harp", 47)])
def test_an_instrument_has_one_family_by_setting_track_name_and_program(name, program):
    family = BY_PROGRAM[program - 1]
    assert family_named_in(name) is family
    assert find_setting("instrument").parse(name) == family.name


@pytest.mark.parametrize(
    "value", ["1,11", "1, 11", "1 11", "CC1, cc 11", [1, 11], (1, 11, 1), ["1", np.int8(11)]]
)
def test_swell_controllers_as_people_write_them(value):
    assert resolve_settings({"expression": value}).expression == (1, 11)


@pytest.mark.parametrize("number", [0, 32, 6, 38, 64, 66, 67, 88, 96, 98, 101, 120, 127])
def test_a_controller_that_cannot_swell_is_refused_with_what_it_does(number):
    with pytest.raises(InputError, match=f"controller {number} .*; swells mostly use 1 or 11"):
        resolve_settings({"channels": {2: {"expression": [1, number]}}})


@pytest.mark.parametrize(
    "value",
    ["9-16:7,3:0", ["9 - 16 : 7", "3:0"], [[9, 16, 7], (3, 3, 0)], ["9\N{EN DASH}16:7", Retake(3, 3, 0)]],
)
def test_retakes_as_people_write_them(value):
    assert resolve_settings({"retake": value}).retake == ((9, 16, 7), (3, 3, 0))


def test_one_retake_or_controller_needs_no_list(profile):
    assert resolve_settings({"retake": (9, 16, 7)}).retake == (Retake(9, 16, 7),)
    settings = resolve_settings({"profile": profile("retake = '9:7'\nexpression = 11")})
    assert (settings.retake, settings.expression) == (((9, 9, 7),), (11,))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("retake", it) for it in ("9-16", "16-9:7", "0:7", "9:4294967296", "", 9, [9, 16], [[9, 16, -1]])],
        *[("expression", it) for it in (128, -1, 1.5, True, "", "mod", [[1]], {1: 11})],
        ("instrument", "kazoo"),
        ("legato", -1.1),
        ("swing", -0.1),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=f"^{name} "):
        resolve_settings({name: value})


def test_a_stream_changes_one_channels_setting_and_keeps_the_rest():
    before = resolve_settings({"channels": {2: {"level": 0.5, "legato": 1}, 3: {"role": "fixed"}}})
    after = reconfigure(before, {"legato": -1, "channels": {2: {"legato": None}}})
    assert (after.channel(2).level, after.channel(2).legato, after.channel(3).role) == (0.5, -1, "fixed")
    for fixed in ({"retake": "1:1"}, {"latency_ms": 20}, {"channels": {1: {"mpe_members": 3}}}):
        with pytest.raises(InputError, match="cannot change in a stream"):
            reconfigure(Settings(), fixed)


@pytest.mark.parametrize("target", [Target("legato"), Target("legato", 16), Target("role", 1)], ids=str)
def test_a_target_reads_back_from_its_text(target):
    assert read_target(str(target)) == target

"""Profiles that were written for commit 161047c give the settings that they gave, and play."""

import json
import tomllib
from dataclasses import replace

import pytest

from agogic.predictive.catalog import load_models
from agogic.settings.profiles import resolve_settings
from agogic.settings.values import as_json
from support.format_1 import FOLDER, frozen
from support.music import groove, turca
from support.playing import play

PROFILES = FOLDER / "profiles"
THEN = frozen("settings")


@pytest.mark.parametrize("name", THEN)
def test_a_stored_profile_gives_what_it_states_and_plays(name):
    path = PROFILES / f"{name}.toml"
    settings, stated, then = resolve_settings({"profile": path}), tomllib.loads(path.read_text()), THEN[name]
    now = json.loads(json.dumps(as_json(settings)).replace(f"{PROFILES}/", ""))
    # Defaults may change and settings may be added, so only the keys that the file uses are compared.
    for key in stated.keys() - {"format", "description", "channels"}:
        assert now[key] == then[key], key
    assert now["channels"].keys() == then["channels"].keys()
    for key in {key for table in stated.get("channels", {}).values() for key in table}:
        for number, channel in then["channels"].items():
            assert now["channels"][number][key] == channel[key], (number, key)

    script = sorted(turca() + groove(8))
    notes = play(script, replace(settings, seed=0, bypass=False), models=load_models(settings)).notes
    assert [note.pitch for note in notes] == [note.pitch for note in play(script).notes]
    assert len({note.velocity - note.written_velocity for note in notes}) > 2


def test_one_profile_uses_every_key_that_the_release_had():
    stated, then = tomllib.loads((PROFILES / "every-key.toml").read_text()), THEN["every-key"]
    assert stated.keys() == then.keys() | {"format", "description"}
    assert {key for table in stated["channels"].values() for key in table} == then["channels"]["1"].keys()

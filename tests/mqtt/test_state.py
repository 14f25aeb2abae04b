import json
import shutil

import pytest

from agogic.errors import InputError
from agogic.mqtt.discovery import discovery_messages
from agogic.mqtt.state import state_of, without_folders
from agogic.predictive.catalog import list_models
from agogic.settings.profiles import load_profile, resolve_settings


@pytest.fixture
def settings(tmp_path):
    folder = tmp_path / "secret album"
    shutil.copytree(list_models()["pop"], folder / "takes" / "mine", copy_function=shutil.copyfile)
    (folder / "trio.toml").write_text("model = 'takes/mine/'\n[channels.2]\nmodel = './takes/mine'")
    return resolve_settings({"profile": folder / "trio.toml"})


def test_what_is_retained_names_no_folder(settings):
    state = state_of(settings)
    assert (state["profile"], state["model"], state["channels"]["2"]["model"]) == (
        "trio.toml",
        "mine",
        "mine",
    )
    assert "secret" not in json.dumps([state, *discovery_messages("homeassistant", "agogic", settings)])


def test_a_refusal_names_the_file_but_not_its_folder(settings, data_folder):
    (data_folder / "profiles" / "broken.toml").write_text("temprature = 1")
    with pytest.raises(InputError) as refusal:
        load_profile("broken")
    assert without_folders(str(refusal.value), settings).startswith("broken.toml: unknown setting")
    assert without_folders(f"{settings.model} is damaged", settings) == "mine is damaged"

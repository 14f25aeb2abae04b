import re

from agogic.mqtt.discovery import discovery_messages
from agogic.settings.declarations import Settings
from agogic.settings.targets import read_target
from agogic.settings.values import declared


def discovered(name="agogic", **settings):
    return dict(discovery_messages("homeassistant", name, Settings(**settings)))


def test_every_live_setting_has_a_control_whose_values_the_daemon_takes():
    controls = {
        config["command_topic"].removeprefix("agogic/agogic/set/"): config
        for config in discovered().values()
        if "/set/" in config.get("command_topic", "")
    }
    shown = {name for name, config in controls.items() if config.get("enabled_by_default", True)}
    assert shown == {name for name, setting in declared().items() if setting.about.live}
    assert controls.keys() >= {"channel/1/instrument", "channel/16/legato"}
    for name, config in controls.items():
        assert f"value_json.{read_target(name).name} " in config["value_template"]
        for value in [*config.get("options", ()), *(config[end] for end in ("min", "max") if end in config)]:
            assert read_target(name).parse(str(value)) == value


def test_ids_use_only_what_home_assistant_allows_and_tell_daemons_apart():
    found = [discovered(name) for name in ("Flügel 1", "Flügel_1", "Flügel-1", "Flügel.1")]
    topics = [topic for messages in found for topic in messages]
    ids = [config["unique_id"] for messages in found for config in messages.values()]
    assert len(set(topics)) == len(set(ids)) == len(topics)
    assert all(re.fullmatch(r"homeassistant/\w+/[\w-]+/[\w-]+/config", topic, re.ASCII) for topic in topics)


def test_a_model_given_by_path_is_among_the_options():
    assert (
        "mine" in discovered(model="takes/mine")["homeassistant/select/agogic_agogic/model/config"]["options"]
    )

import os
from pathlib import Path

import pytest

from agogic.mqtt.remote import PORT_VARIABLE
from support.broker import free_port
from support.clap_host import ClapPlugin
from support.commands import agogic
from support.plugin import private_rendezvous


@pytest.fixture(scope="session")
def bundles(tmp_path_factory):
    """Built as a user builds them, but with warnings as errors. The rigs bring their own."""
    if given := os.environ.get("AGOGIC_TEST_BUNDLES"):
        return Path(given)
    folder = tmp_path_factory.mktemp("Plug-ins ü")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CXXFLAGS", "-Werror")
        agogic("plugin", "install", "--to", folder)
    return folder


@pytest.fixture(scope="module")
def shared_port():
    return free_port()


@pytest.fixture(scope="module")
def rendezvous():
    """A module's tests share a daemon, which takes seconds to start."""
    with private_rendezvous():
        yield


@pytest.fixture(autouse=True)
def _one_broker_a_daemon(private_broker_settings, monkeypatch, shared_port):
    monkeypatch.setenv(PORT_VARIABLE, str(shared_port))
    monkeypatch.setenv("AGOGIC_MQTT", "embedded")


@pytest.fixture
def clap(bundles, rendezvous):
    """An instance in an offline export, which gives the same result however busy the machine is."""
    with ClapPlugin(bundles / "agogic.clap") as plugin:
        plugin.set_offline(True)
        yield plugin

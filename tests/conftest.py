"""Keeps every test, and the commands that it starts, away from the user's own files and broker."""

import os
from contextlib import ExitStack

import pytest

from agogic.mqtt.remote import PORT_VARIABLE
from support.broker import Mosquitto, free_port

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does, before numpy is imported


@pytest.fixture(autouse=True, scope="session")
def private_user_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def private_broker_settings(monkeypatch):
    monkeypatch.setenv(PORT_VARIABLE, str(free_port()))
    for suffix in ("", "_USER", "_PASSWORD", "_PASSWORD_FILE", "_CA_FILE"):
        monkeypatch.delenv(f"AGOGIC_MQTT{suffix}", raising=False)


@pytest.fixture
def data_folder(tmp_path, monkeypatch):
    """The user's data folder, empty, for a test that puts profiles or models in it."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    folder = tmp_path / "data" / "agogic"
    for name in ("profiles", "models"):
        (folder / name).mkdir(parents=True)
    return folder


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture(scope="module")
def jackd():
    from support.jackd import JackServer  # here, since it needs JACK's library

    with JackServer() as server:
        yield server


@pytest.fixture
def studio():
    from support.jackd import JackServer
    from support.studio import Studio

    with ExitStack() as stack:
        yield Studio(stack, stack.enter_context(JackServer()))

"""Keeps every test away from the user's own files and broker, and says which tests are portable."""

import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from agogic.mqtt.remote import PORT_VARIABLE
from support.broker import Mosquitto, free_port

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does, before numpy is imported

# A test is portable unless it is marked or listed, or needs one of these modules or fixtures.
_UNPORTABLE_FILE = re.compile(
    r"^(import|from) (jack|minihost|torch|support\.(jack|studio|steering)|agogic\.training\.(fit|pipeline))"
    r"|^pytestmark = .*unportable",
    re.MULTILINE,
)
_UNPORTABLE_FIXTURES = {"broker", "jackd", "studio"}
# Where platformdirs looks first.
_DATA_VARIABLE = "WIN_PD_OVERRIDE_LOCAL_APPDATA" if sys.platform == "win32" else "XDG_DATA_HOME"


def pytest_addoption(parser):
    parser.addoption(
        "--portable", action="store_true", help="only tests that need no more than agogic itself"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "unportable: needs Linux, torch or another program")


def pytest_ignore_collect(collection_path, config):
    if config.getoption("portable") and collection_path.suffix == ".py":
        return bool(_UNPORTABLE_FILE.search(collection_path.read_text(encoding="utf-8"))) or None
    return None


def pytest_collection_modifyitems(config, items):
    lines = Path(__file__).with_name("unportable.txt").read_text(encoding="utf-8").splitlines()
    listed = tuple(line for line in lines if line.startswith("tests/"))

    def is_portable(item):
        named = item.get_closest_marker("unportable") or item.nodeid.startswith(listed)
        return not named and _UNPORTABLE_FIXTURES.isdisjoint(item.fixturenames)

    if config.getoption("portable"):
        config.hook.pytest_deselected(items=[item for item in items if not is_portable(item)])
        items[:] = filter(is_portable, items)


@pytest.fixture(autouse=True, scope="session")
def private_user_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(_DATA_VARIABLE, str(tmp_path_factory.mktemp("data")))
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
    monkeypatch.setenv(_DATA_VARIABLE, str(tmp_path / "data"))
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

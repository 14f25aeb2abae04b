import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from agogic.live.systemd import notify

PACKAGING = Path(__file__).parents[2] / "packaging"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
@pytest.mark.parametrize("unit", ["agogic.service", "user/agogic.service"])
def test_systemd_finds_nothing_wrong_with_a_unit(unit, tmp_path):
    installed = tmp_path / "agogic.service"
    installed.write_text((PACKAGING / unit).read_text().replace("/opt/agogic/bin/agogic", sys.executable))
    scope = "--user" if unit.startswith("user") else "--system"
    environment = {**os.environ, "XDG_RUNTIME_DIR": str(tmp_path)}
    command = ["systemd-analyze", scope, "verify", installed]
    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    assert result.returncode == 0, result.stderr
    assert "agogic" not in result.stderr  # a misspelt key is only a warning


@pytest.mark.skipif(sys.platform != "linux", reason="abstract sockets are Linux's")
def test_an_abstract_socket_is_reached(monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0agogic-test-{os.getpid()}")
        monkeypatch.setenv("NOTIFY_SOCKET", f"@agogic-test-{os.getpid()}")
        notify("READY=1")
        assert systemd.recv(99, socket.MSG_DONTWAIT) == b"READY=1"


def test_a_socket_that_has_gone_is_only_logged(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "gone"))
    notify("READY=1")
    assert "cannot notify systemd" in caplog.text

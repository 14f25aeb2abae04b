"""Opt-in: the Windows build makes the round trip under Wine, in the rig that tests/live/wine.sh sets up."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from agogic.ports.plugin.build import ShimBuild, Toolchain
from support.waiting import wait_until

HERE = Path(__file__).parent
ROOT = HERE.parents[2]


@pytest.mark.timeout(1800)
def test_the_windows_build_starts_its_daemon_and_performs(tmp_path, monkeypatch, cache):
    rig = Path(os.environ.get("WINE_RIG") or Path.home() / ".cache/agogic-wine")
    python = rig / "windows/python.exe"
    monkeypatch.setenv("CXX", "x86_64-w64-mingw32-g++-posix")
    monkeypatch.setenv("CXXFLAGS", "-Werror")
    build = ShimBuild(Toolchain.find(), tmp_path, f"Z:{python}")
    for format in ("vst3", "clap"):
        build.bundle(format)
    site = cache.mkdir("wine")  # where numba's cache outlasts a run
    for folder, package in {"daemon/agogic": "", "models": "models", "profiles": "profiles"}.items():
        shutil.copytree(
            ROOT / folder, site / "agogic" / package, ignore=lambda *_: ["__pycache__"], dirs_exist_ok=True
        )
    environment = os.environ | {
        "WINEPREFIX": str(rig / "prefix"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase=n,b",
        "WINEPATH": f"Z:{rig}/windows/Library/bin",
        "PYTHONPATH": f"Z:{site}",
    }
    # Wine sets LOCALAPPDATA itself, so it is changed from inside.
    script = "import os, runpy, sys; os.environ['LOCALAPPDATA'] = sys.argv[1]; "
    script += "runpy.run_path(sys.argv[2], run_name='__main__')"
    command = ["wine", python, "-c", script, f"Z:{tmp_path}", f"Z:{HERE}/round_trip.py"]
    run = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    print(run.stdout, run.stderr)
    assert "performed on win32" in run.stdout
    log = tmp_path / "agogic/plugin/log"
    wait_until(lambda: log.read_text().endswith("stopped\n"), "the daemon to end after its last instance")
    print(log.read_text())

"""The wheel, as a user installs it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from support.plugin import private_rendezvous

ROOT = Path(__file__).parents[1]
HOMES = {
    "daemon/agogic": "agogic",
    "models": "agogic/models",
    "profiles": "agogic/profiles",
    "plugin": "agogic/shim",
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a copy, since setuptools would add whatever an earlier build left in the checkout."""
    source = tmp_path_factory.mktemp("source")
    for name in ("daemon", "models", "profiles", "plugin"):
        shutil.copytree(
            ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "."], cwd=source, check=True)
    return next(source.glob("*.whl"))


def test_the_wheel_holds_every_module_model_and_profile_in_one_package(wheel):
    wanted = {
        f"{home}/{path.relative_to(ROOT / folder).as_posix()}"
        for folder, home in HOMES.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    assert {name for name in ZipFile(wheel).namelist() if ".dist-info/" not in name} == wanted


@pytest.fixture(scope="module")
def site(wheel, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, wheel], check=True
    )
    (site / "torch.py").write_text("raise SystemExit('torch was imported')")
    return site


def run_installed(site, folder, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(site)}
    subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True)


def test_the_installed_demo_runs_outside_the_checkout_without_torch(site, tmp_path):
    run_installed(site, tmp_path, site / "bin/agogic", "demo")
    played = tmp_path / "agogic-demo"
    assert (played / "performed.mid").read_bytes() != (played / "flat.mid").read_bytes()
    assert list(site.rglob("*.nbi")), "the installed copy, not the checkout, should have been compiled"


@pytest.mark.unportable
def test_the_installed_package_builds_a_plug_in_that_performs(site, tmp_path):
    run_installed(site, tmp_path, site / "bin/agogic", "plugin", "install", "--to", "built")
    with private_rendezvous():
        run_installed(site, tmp_path, ROOT / "tests/ports/plugin/round_trip.py", tmp_path / "built")

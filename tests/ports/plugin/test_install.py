import os
import shutil
import subprocess
import sys

import pytest

from agogic.cli.doctor_checks import check_plugin
from agogic.errors import AgogicError
from agogic.ports.plugin.build import Toolchain
from agogic.ports.plugin.toolkit import amend_toolkit
from support.commands import agogic

pytestmark = [pytest.mark.unportable, pytest.mark.usefixtures("rendezvous")]


def test_status_and_uninstall_find_what_was_installed_and_nothing_else(bundles, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert "nowhere" in agogic("plugin", "status").output
    assert sorted(path.name for path in bundles.iterdir()) == ["agogic.clap", "agogic.lv2", "agogic.vst3"]
    for bundle in bundles.iterdir():
        (tmp_path / bundle.suffix).mkdir()
        (shutil.copytree if bundle.is_dir() else shutil.copy)(bundle, tmp_path / bundle.suffix / bundle.name)
    (tmp_path / ".lv2/another.lv2").mkdir()
    status = agogic("plugin", "status").output
    assert (status.count("installed "), "not running" in status) == (3, True)
    assert "another copy" not in status
    assert check_plugin().verdict == "ok"
    monkeypatch.setattr(sys, "executable", "/moved/python")
    assert agogic("plugin", "status").output.count("another copy") == 3
    assert check_plugin().verdict == "warn"
    assert agogic("plugin", "uninstall").output.count("removed") == 3
    assert [path.name for path in tmp_path.glob(".*/*")] == ["another.lv2"]
    assert "not installed" in agogic("plugin", "uninstall").output


def test_the_lv2_asks_to_be_told_of_an_export(bundles):
    assert "lv2:designation lv2:freeWheeling" in (bundles / "agogic.lv2/agogic.ttl").read_text()


@pytest.mark.parametrize(
    ("environment", "remedy"),
    [
        ({"CXX": "no-such-compiler"}, "sudo apt-get install g++"),
        ({"PATH": ""}, "first get g++ or clang++"),
        ({"AGOGIC_DPF": "/"}, "git clone"),
        ({"CXXFLAGS": "-fno-such-flag"}, "cannot build the plug-in: c++: error"),
    ],
)
def test_what_stops_a_build_is_said_in_one_line_and_the_old_plug_in_stays(tmp_path, environment, remedy):
    (tmp_path / "agogic.clap").write_text("old")
    command = [sys.executable, "-m", "agogic", "plugin", "install", "--to", tmp_path]
    run = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert (run.returncode, run.stderr.count("agogic: "), remedy in run.stderr.splitlines()[-1]) == (
        1,
        1,
        True,
    )
    assert (tmp_path / "agogic.clap").read_text() == "old"


def test_a_toolkit_that_has_changed_is_refused_rather_than_half_amended(tmp_path):
    shutil.copytree(Toolchain.find().toolkit / "distrho", tmp_path / "distrho")
    source = tmp_path / "distrho/src/DistrhoPluginLV2.cpp"
    source.write_text(source.read_text().replace("fPlugin.run(", "fPlugin.play("))
    with pytest.raises(AgogicError, match="is not one that agogic knows"):
        amend_toolkit(tmp_path, tmp_path / "amended")

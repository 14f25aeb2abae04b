import os
import runpy
import sys

import numba
import pytest

SOURCE = "from agogic.system.compiled import compiled\n@compiled\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Each call gives the function as a new process would have it."""
    (tmp_path / "doubling.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    yield lambda: runpy.run_module("doubling")["double"]
    sys.modules.pop("doubling", None)  # numba imports it to load from the cache


DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "zeros within": lambda data: data[:300] + bytes(len(data[300:-300])) + data[300:][-300:],
}


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_spoilt_cache_file_is_made_again(load, tmp_path, suffix, damage):
    load()(1)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert load()(2) == 4
    again = load()
    assert (again(3), sum(again.stats.cache_hits.values())) == (6, 1)


@pytest.mark.skipif(os.name == "nt", reason="Windows finds its cache folder without the environment")
def test_it_works_where_no_cache_can_be_written(load, tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    double = load()
    assert (double(2), double.stats.cache_path) == (4, None)

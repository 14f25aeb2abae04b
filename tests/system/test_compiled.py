import os
import re
import runpy
import subprocess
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


CALLER = """
import parts
from agogic.system.compiled import compiled
from parts import OFFSET, TABLE, helper
@compiled
def double(x):
    return 2 * helper(x) + OFFSET + TABLE[1] + parts.LAST
"""
PARTS = """
import numpy as np
from agogic.system.compiled import inlined
OFFSET, LAST, UNUSED = 0.0, 0, 0
TABLE, INNER = np.zeros(2000), (0, 0)
@inlined
def innermost(x):
    return x + INNER[1]
@inlined
def helper(x, extra=0):
    return innermost(x) * 1 + extra
"""


@pytest.mark.parametrize(
    ("before", "after", "result", "hits"),
    [
        ("= 0.0, 0, 0", "= 5.0, 0, 0", 7, 0),  # an imported constant
        ("= 0.0, 0, 0", "= 0.0, 5, 0", 7, 0),  # a module's attribute
        ("np.zeros(2000)", "np.ones(2000)", 3, 0),
        ("* 1 +", "* 3 +", 6, 0),  # a helper's constant
        ("* 1 +", "+ 1 +", 4, 0),  # and its code
        ("extra=0", "extra=1", 4, 0),
        ("(0, 0)", "(0, 4)", 10, 0),  # what only a helper's helper uses
        ("= 0.0, 0, 0", "= 0.0, 0, 5", 2, 1),  # what nothing uses
    ],
)
def test_the_cache_follows_what_is_built_in_from_another_file(
    load, tmp_path, monkeypatch, before, after, result, hits
):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python misses an edit within the same second
    (tmp_path / "doubling.py").write_text(CALLER)
    for source, expected in ((PARTS, 2), (PARTS.replace(before, after), result)):
        (tmp_path / "parts.py").write_text(source)
        double = load()
        try:
            assert double(1) == expected
        finally:
            del sys.modules["parts"]
    assert sum(double.stats.cache_hits.values()) == hits


def test_every_loop_of_the_engine_has_the_same_fingerprint_in_each_process():
    code = """
import gc, numba, agogic.engine.performer, agogic.basis.registry, agogic.predictive.network
from agogic.system.compiled import _OPTIONS
from agogic.system.fingerprint import fingerprint
agogic.basis.registry.Basis(agogic.basis.registry.FAMILY_NAMES)
loops = [each for each in gc.get_objects() if isinstance(each, numba.core.registry.CPUDispatcher)]
print(*sorted(fingerprint(each, _OPTIONS).hex() for each in loops))
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed}
        ).split()
        for seed in "12"
    )
    assert len(first) > 20
    assert first == second


def test_even_a_long_helper_is_built_into_its_caller(load, tmp_path):
    steps = "".join(f"    x = math.sin(x) + {step}\n" for step in range(60))
    imports = "import math\nfrom agogic.system.compiled import inlined\n"
    helper = f"{imports}@inlined\ndef helper(x):\n{steps}    return x\n"
    (tmp_path / "doubling.py").write_text(SOURCE.replace("2 * x", "helper(helper(x))") + helper)
    double = load()
    double(1.0)
    assert not re.findall(r"call .*6helper", double.inspect_llvm(double.signatures[0]))

"""Kernels are compiled together, by other processes, and then cost a command little."""

import os
import subprocess
import sys

import psutil
import pytest

from agogic.system.processes import usable_cores
from support.waiting import wait_until

KERNELS = """

from agogic.basis.family import Series
from agogic.system.compiled import inlined, kernel, occasional_kernel
@inlined
def twice(x):
    return 2 * x
@kernel
def double(values: Series, index: int) -> float:
    return twice(values[index])
@kernel
def halve(x: float) -> float:
    return x / 2
@occasional_kernel
def negate(x: float) -> float:
    return -x
"""
CALL = "import numpy as np, sys, loops; print(loops.double(np.arange(6.0)[::2], 2))"
COMPILED_HERE = "; print(sum(loops.double.stats.cache_misses.values()))"


@pytest.fixture
def python(tmp_path):
    """Starts a program that can import `loops`."""
    (tmp_path / "loops.py").write_text(KERNELS)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    return lambda code: subprocess.Popen(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True, stdout=subprocess.PIPE
    )


def printed(process):
    return process.communicate()[0].split()


def test_the_first_call_has_the_usual_kernels_compiled_elsewhere(python, tmp_path):
    assert printed(python(CALL + COMPILED_HERE)) == ["8.0", "0"]
    assert sorted(path.name.split("-")[0] for path in tmp_path.rglob("*.nbc")) == [
        "loops.double",
        "loops.halve",
    ]
    assert printed(python(CALL + "; print('numba.np.linalg' in sys.modules, loops.negate(3))")) == [
        *("8.0", "False", "-3.0")
    ]


def test_all_kernels_can_be_readied_before_any_is_called(python):
    code = "import loops, agogic.system.compiled as c; c.load_kernels()"
    code += "; print(*(len(each.signatures) for each in (loops.double, loops.halve, loops.negate)))"
    assert printed(python(code + COMPILED_HERE)) == ["1", "1", "1", "0"]


def test_a_path_object_among_the_import_paths_does_not_stop_the_compilers(python):
    code = f"import pathlib, sys; sys.path.append(pathlib.Path('more')); {CALL}{COMPILED_HERE}"
    assert printed(python(code)) == ["8.0", "0"]


def test_warming_up_leaves_no_kernel_of_any_model_to_hold_up_a_note():
    code = """
import gc, numba
from agogic.engine.performer import warm_up
from agogic.predictive.catalog import load_models
from agogic.settings.declarations import Settings
warm_up(load_models(Settings()))
kernels = [each for each in gc.get_objects() if isinstance(each, numba.core.registry.CPUDispatcher)]
print(len(kernels), *(each.__name__ for each in kernels if not each.signatures))
"""
    count, *waiting = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert int(count) > 20
    assert waiting == []


def test_it_compiles_by_itself_where_no_other_process_can_start(python):
    assert printed(python(f"import sys; sys.executable = 'python-absent'; {CALL}{COMPILED_HERE}")) == [
        "8.0",
        "1",
    ]


@pytest.mark.skipif(os.name == "nt", reason="it needs a shell script")
@pytest.mark.parametrize(
    ("program", "starts"), [("daw", 0), ("python-with-a-full-disk", min(usable_cores(), 2))]
)
def test_a_host_is_never_started_again_and_a_failing_compiler_only_once(python, tmp_path, program, starts):
    (tmp_path / program).write_text("#!/bin/sh\necho started >>log\n")
    (tmp_path / program).chmod(0o755)
    (tmp_path / "log").touch()
    code = f"import sys; sys.executable = './{program}'; {CALL}; print(loops.halve(3))"
    assert printed(python(code)) == ["8.0", "1.5"]
    assert len((tmp_path / "log").read_text().split()) == starts


def test_an_argument_of_another_type_is_refused_and_never_compiled_for(python):
    code = (
        CALL + "\ntry: loops.double(np.arange(3), 0)\nexcept TypeError: print(len(loops.double.signatures))"
    )
    assert printed(python(code)) == ["8.0", "1"]


def test_compilers_end_soon_after_their_parent_is_killed(python, tmp_path):
    many = "".join(f"@kernel\ndef add{n}(x: float) -> float:\n    return x + {n}\n" for n in range(200))
    (tmp_path / "loops.py").write_text(KERNELS + many)
    with python(CALL) as process:
        wait_until(lambda: list(tmp_path.rglob("*.nbc")), "a compiled kernel")
        compilers = psutil.Process(process.pid).children()
        process.kill()

    def has_ended(compiler):
        try:
            return compiler.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_ended, compilers)), "their end")
    assert compilers
    assert len(list(tmp_path.rglob("*.nbc"))) < 100

"""Opt-in: the plug-in's tests under the sanitizers, and libFuzzer on the shim. See docs/testing.md."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from agogic.ports.plugin.build import ShimBuild, Toolchain, source_folder
from agogic.ports.plugin.frames import DEADLINE, FrameKind, encode_frame

pytestmark = pytest.mark.timeout(1800)

HERE = Path(__file__).parent


def library(name):
    return subprocess.check_output(["g++", f"-print-file-name=lib{name}.so"], text=True).strip()


@pytest.mark.parametrize(("checks", "runtime"), [("address,undefined", "asan"), ("thread", "tsan")])
def test_the_shim_is_clean(checks, runtime, tmp_path, monkeypatch):
    # The VST3's interfaces are C structs that the host fills, which the check of virtual tables misreads.
    monkeypatch.setenv("CXXFLAGS", f"-g -O1 -fsanitize={checks} -fno-sanitize=vptr")
    monkeypatch.setenv("CXX", "g++")
    build = ShimBuild(Toolchain.find(), tmp_path)
    for format in ("clap", "vst3"):
        build.bundle(format)
    # Python leaks by design, and JUCE holds more locks at once than the search for deadlocks can follow.
    options = f"log_path={tmp_path}/report:detect_leaks=0:detect_deadlocks=0:ignore_noninstrumented_modules=1"
    environment = os.environ | {f"{name}_OPTIONS": options for name in ("ASAN", "UBSAN", "TSAN")}
    environment |= {
        "AGOGIC_TEST_BUNDLES": str(tmp_path),
        "LD_PRELOAD": f"{library(runtime)} {library('stdc++')}",
    }
    tests = [HERE / f"test_{name}.py" for name in ("shim", "mock_daemon", "vst3")]
    # The thread sanitizer cannot map its shadow under the address randomization of recent kernels.
    run = subprocess.run(["setarch", "-R", sys.executable, "-m", "pytest", "-q", *tests], env=environment)
    assert ([path.read_text() for path in tmp_path.glob("report*")], run.returncode) == ([], 0)


def test_no_stream_of_bytes_breaks_the_shim(tmp_path):
    flags = [*ShimBuild(Toolchain.find(), tmp_path).flags(), "-g", "-fsanitize=fuzzer,address,undefined"]
    sources = [HERE / "fuzz.cpp", source_folder() / "relay.cpp"]
    subprocess.run(
        ["clang++", *flags, "-fno-sanitize-recover=all", *sources, "-o", tmp_path / "fuzz"], check=True
    )
    conversation = [
        encode_frame(FrameKind.JOINED, 1),
        encode_frame(FrameKind.HORIZON, 0, 900, DEADLINE.pack(2000)),
        encode_frame(FrameKind.ANSWER, 0, 700, b"\x90\x3c\x40"),
        encode_frame(FrameKind.ADDITION, 0, 800, b"\xb0\x40\x7f"),
        encode_frame(FrameKind.RESTORATIONS, body=b"\xb0\x40\x00"),
        encode_frame(FrameKind.PANIC),
    ]
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/seed").write_bytes(b"".join(bytes([len(each) - 1]) + each for each in conversation))
    seconds = os.environ.get("AGOGIC_FUZZ_SECONDS", "120")
    command = [
        "./fuzz",
        "corpus",
        f"-max_total_time={seconds}",
        "-timeout=10",
        "-max_len=600",
        "-verbosity=0",
        "-print_final_stats=1",
    ]
    subprocess.run(["setarch", "-R", *command], cwd=tmp_path, check=True)

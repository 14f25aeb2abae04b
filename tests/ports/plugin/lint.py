"""Runs clang-format and clang-tidy on the shim: python tests/ports/plugin/lint.py"""

import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agogic.ports.plugin.build import ShimBuild, Toolchain, source_folder

FORMATS = ("vst3", "lv2", "clap")


def main():
    folder = source_folder()
    sources = [*folder.glob("[!.]*.[ch]*"), Path(__file__).with_name("fuzz.cpp")]
    subprocess.run(
        ["clang-format", "-n", "-Werror", f"-style=file:{folder}/.clang-format", *sources], check=True
    )
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        build = ShimBuild(Toolchain.find(), Path(scratch))

        def tidy(name):
            flags = build.flags(name if name in FORMATS else None)
            return subprocess.run(["clang-tidy", "--quiet", folder / f"{name}.cpp", "--", *flags]).returncode

        # windows.cpp and au.cpp need their systems' headers.
        raise SystemExit(max(pool.map(tidy, [*FORMATS, "relay", "link", "posix"])))


if __name__ == "__main__":
    main()

"""Puts the plug-in where DAWs look for it, finds it there, and takes it away again."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from agogic.ports.plugin.build import BUNDLES, ShimBuild, Toolchain, fingerprint


def bundle_places(folder: Path | None = None) -> dict[str, Path]:
    """By format: in `folder`, or else where that format's standard puts a user's own plug-ins."""
    home = Path.home()
    if sys.platform == "darwin":
        names = {"vst3": "VST3", "lv2": "LV2", "clap": "CLAP", "au": "Components"}
        folders = {format: home / "Library/Audio/Plug-Ins" / name for format, name in names.items()}
    elif sys.platform == "win32":
        common = Path(os.environ["LOCALAPPDATA"], "Programs", "Common")
        folders = {
            "vst3": common / "VST3",
            "lv2": Path(os.environ["APPDATA"], "LV2"),
            "clap": common / "CLAP",
        }
    else:
        folders = {format: home / f".{format}" for format in ("vst3", "lv2", "clap")}
    return {format: (folder or usual) / BUNDLES[format] for format, usual in folders.items()}


def installed_bundles(folder: Path | None = None) -> list[Path]:
    return [path for path in bundle_places(folder).values() if os.path.lexists(path)]


def is_current(bundle: Path) -> bool:
    """Whether it is what `install` would build now, and starts its daemon with this Python."""
    paths = bundle.rglob("*") if bundle.is_dir() else [bundle]
    mark = fingerprint(sys.executable).encode()
    return any(path.is_file() and mark in path.read_bytes() for path in paths)


def install(tools: Toolchain, folder: Path | None = None) -> Iterator[Path]:
    """Gives each bundle once it is in place. Nothing is replaced unless all have been built."""
    places = {format: place for format, place in bundle_places(folder).items() if format in tools.formats}
    for place in places.values():
        place.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="agogic-") as scratch:
        build = ShimBuild(tools, Path(scratch))
        for place, bundle in [(place, build.bundle(format)) for format, place in places.items()]:
            remove_bundle(place)  # and not overwritten, which would crash a DAW that has it loaded
            shutil.move(bundle, place)
            yield place


def remove_bundle(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)

"""Compiles the shim from its packaged source into a bundle for each format."""

import hashlib
import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from agogic.errors import AgogicError
from agogic.ports.plugin.generated import generated_header
from agogic.ports.plugin.toolkit import SOURCE_URL, amend_toolkit, find_toolkit

BUNDLES = {"vst3": "agogic.vst3", "lv2": "agogic.lv2", "clap": "agogic.clap", "au": "agogic.component"}
_FLAGS = (
    "-std=gnu++17",
    "-O2",
    "-DNDEBUG",
    "-fvisibility=hidden",
    "-pthread",
    "-Wall",
    "-Wextra",
    "-Wshadow",
)
_AU_FRAMEWORKS = ("AudioToolbox", "AudioUnit", "CoreFoundation", "CoreMIDI")
_COMPILER_REMEDIES = {
    "darwin": "Apple's command line tools (xcode-select --install)",
    "win32": "MinGW-w64's g++, as from MSYS2",
}
_WRITE_TURTLE = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).lv2_generate_ttl(b'agogic')"


def source_folder() -> Path:
    return Path(str(files("agogic.shim")))


def fingerprint(python: str) -> str:
    """Of all that goes into a build from our side. Each binary holds its own."""
    sources = [path.read_bytes() for path in sorted(source_folder().glob("[!.]*.[ch]*"))]
    return hashlib.sha256(b"".join([generated_header(python).encode(), *sources])).hexdigest()[:12]


@dataclass(frozen=True)
class Toolchain:
    compiler: tuple[str, ...]  # CXX and CXXFLAGS, as make takes them
    toolkit: Path
    machine: str  # such as x86_64-linux-gnu

    @classmethod
    def find(cls, toolkit: Path | None = None) -> "Toolchain":
        """Raises AgogicError with all that is to be installed first."""
        words = shlex.split(os.environ.get("CXX") or "c++", posix=sys.platform != "win32")
        found, machine = find_toolkit(toolkit), ""
        if toolkit and not found:
            raise AgogicError(
                f"{toolkit} does not hold DPF 1.6 or later; get it with: git clone {SOURCE_URL}"
            )
        if shutil.which(words[0]):  # a Mac has a stand-in that fails
            machine = subprocess.run([*words, "-dumpmachine"], capture_output=True, text=True).stdout.strip()
        if found and machine:
            return cls((*words, *shlex.split(os.environ.get("CXXFLAGS", ""))), found, machine)
        if shutil.which("apt-get"):
            packages = " ".join(["g++"] * (not machine) + ["dpf-source"] * (not found))
            raise AgogicError(f"to build the plug-in, first run: sudo apt-get install {packages}")
        needs = [_COMPILER_REMEDIES.get(sys.platform, "g++ or clang++")] * (not machine)
        needs += [f"DPF (git clone {SOURCE_URL}, then give --dpf DPF)"] * (not found)
        raise AgogicError(f"to build the plug-in, first get {' and '.join(needs)}")

    @property
    def system(self) -> str:
        """The one that it builds for."""
        return "macos" if "apple" in self.machine else "windows" if "mingw" in self.machine else "linux"

    @property
    def formats(self) -> list[str]:
        has_au = self.system == "macos" and (self.toolkit / "distrho/src/DistrhoPluginAU.cpp").exists()
        return [format for format in BUNDLES if format != "au" or has_au]


class ShimBuild:
    """Works in an empty folder, and leaves the bundles there."""

    def __init__(self, tools: Toolchain, folder: Path, python: str = sys.executable) -> None:
        self._tools, self._folder = tools, folder
        amend_toolkit(tools.toolkit, folder / "dpf")
        (folder / "generated.hpp").write_text(generated_header(python), encoding="ascii")
        self._objects: list[str] = []
        self._mark = f'-DAGOGIC_FINGERPRINT="{fingerprint(python)}"'

    def flags(self, format: str | None = None) -> list[str]:
        flags = [*_FLAGS, self._mark, "-I", str(source_folder()), "-isystem", str(self._folder)]
        flags += ["-isystem", str(self._folder / "dpf")] + ["-fPIC"] * (self._tools.system != "windows")
        return flags + ([f"-DDISTRHO_PLUGIN_TARGET_{format.upper()}"] if format else [])

    def bundle(self, format: str) -> Path:
        system, bundle = self._tools.system, self._folder / BUNDLES[format]
        if not self._objects:
            for name in ("relay", "link", "windows" if system == "windows" else "posix"):
                self._compile([*self.flags(), "-c", str(source_folder() / f"{name}.cpp"), "-o", f"{name}.o"])
                self._objects.append(f"{name}.o")
        binary = bundle / self._place_of_binary(format)
        binary.parent.mkdir(parents=True, exist_ok=True)
        source = [str(source_folder() / f"{format}.cpp")]
        source = ["-x", "objective-c++", *source, "-x", "none"] if format == "au" else source
        self._compile(
            [*self.flags(format), *source, *self._objects, *self._linking(format), "-o", str(binary)]
        )
        if format == "lv2":
            _describe_lv2(binary)
        elif system == "macos":
            (bundle / "Contents" / "Info.plist").write_bytes(plistlib.dumps(_mac_facts(format)))
            _run(["codesign", "--force", "--sign", "-", str(bundle)], self._folder)
        return bundle

    def _place_of_binary(self, format: str) -> str:
        system, processor = self._tools.system, self._tools.machine.partition("-")[0]
        if format == "lv2":
            return "agogic" + {"linux": ".so", "macos": ".dylib", "windows": ".dll"}[system]
        if system == "macos":
            return "Contents/MacOS/agogic"
        if format == "clap":
            return ""  # the file is the bundle
        if system == "windows":
            return f"Contents/{processor}-win/agogic.vst3"
        return f"Contents/{'armv7l' if processor == 'arm' else processor}-linux/agogic.so"

    def _linking(self, format: str) -> list[str]:
        if self._tools.system == "windows":
            return ["-shared", "-static", "-lws2_32"]
        if self._tools.system == "macos":
            return ["-bundle", *(word for each in _AU_FRAMEWORKS for word in ("-framework", each))]
        symbols = self._tools.toolkit.absolute() / "utils" / "symbols" / f"{format}.version"
        return ["-shared", "-ldl", "-Xlinker", f"--version-script={symbols}"]

    def _compile(self, arguments: list[str]) -> None:
        compiler, *users = self._tools.compiler
        _run([compiler, *arguments, *users], self._folder)


def _run(command: Sequence[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        lines = done.stderr.splitlines() or [f"status {done.returncode}"]
        error = AgogicError(
            f"cannot build the plug-in: {next((line for line in lines if 'error' in line), lines[-1])}"
        )
        error.add_note(done.stderr)
        raise error


def _describe_lv2(binary: Path) -> None:
    _run([sys.executable, "-c", _WRITE_TURTLE, str(binary)], binary.parent)
    turtle = binary.with_suffix(".ttl")
    # DPF has no way to say that this port tells of an offline export.
    marked = r"\g<0> lv2:designation lv2:freeWheeling ; lv2:portProperty <%s#notOnGUI> ;"
    marked %= "http://lv2plug.in/ns/ext/port-props"
    text = re.sub(r'lv2:symbol "freewheel" ;', marked, turtle.read_text(encoding="utf-8"))
    turtle.write_text(text, encoding="utf-8")


def _mac_facts(format: str) -> dict[str, object]:
    facts: dict[str, object] = {
        "CFBundleExecutable": "agogic",
        "CFBundleIdentifier": f"agogic.performer.{format}",
        "CFBundleName": "agogic",
        "CFBundlePackageType": "BNDL",
    }
    if format == "au":  # with the codes of DistrhoPluginInfo.h
        component = {"type": "aumi", "subtype": "agPf", "manufacturer": "Agog", "version": 1}
        facts["AudioComponents"] = [
            {"name": "agogic: agogic", "factoryFunction": "PluginAUFactory"} | component
        ]
    return facts

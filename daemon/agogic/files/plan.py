"""Decides which files a `render` command reads and writes, before it touches any."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from agogic.errors import InputError
from agogic.files.sources import SUFFIXES, is_score, is_source
from agogic.system.outputs import Writer

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_SOUND_SUFFIXES = (".wav", ".aif", ".aiff", ".flac", ".mp3", ".ogg", ".m4a")


@dataclass(frozen=True)
class Outputs:
    midi: Path
    plot: Path | None = None
    audio: Path | None = None
    compare: bool = False  # whether the input is recorded too

    @property
    def audio_before(self) -> Path | None:
        return self.audio.with_stem(f"{self.audio.stem}-before") if self.audio and self.compare else None

    def paths(self) -> list[Path]:
        return [path for path in (self.midi, self.plot, self.audio, self.audio_before) if path]


@dataclass(frozen=True)
class Job:
    source: Path
    takes: list[Outputs]


def plan_jobs(source: Path, asked: Outputs, writer: Writer, takes: int = 1) -> list[Job]:
    """For a folder, each of `asked` is a folder too."""
    placed = _for_folder(source, asked) if os.path.isdir(source) else [(source, _for_file(source, asked))]
    jobs = [Job(path, _numbered(outputs, takes)) for path, outputs in placed]
    check_nothing_is_lost(jobs, writer)
    return jobs


def check_nothing_is_lost(jobs: list[Job], writer: Writer) -> None:
    sources = {_identity(job.source) for job in jobs} - {None}
    written: set[str] = set()
    for job in jobs:
        for take in job.takes:
            for path in take.paths():
                if (identity := _identity(path)) in sources:
                    if path is not take.midi or identity != _identity(job.source):
                        raise InputError(f"{path} is one of the input files; choose another output")
                    if not writer.overwrite:
                        raise InputError(f"{path} is the input; choose another output, or pass --overwrite")
                if (real := os.path.realpath(path)) in written:
                    raise InputError(f"{path} would be written twice; give each output a name of its own")
                written.add(real)
    writer.check(path for job in jobs for take in job.takes for path in take.paths())


def sources_in(folder: Path, output: Path | None = None) -> list[Path]:
    if not (paths := list(_sources(folder, output))):
        suffixes = ", ".join(sorted(SUFFIXES))
        raise InputError(f"{folder} holds no MIDI files or scores; their names end in {suffixes}")
    return paths


def is_same_file(one: Path, other: Path) -> bool:
    return _identity(one) is not None and _identity(one) == _identity(other)


def midi_name(source: Path) -> str:
    """The name that a file's performance has in a folder."""
    return f"{source.stem}.mid" if is_score(source) else source.name


def check_midi_name(path: Path) -> None:
    """Refuses a name that promises a score, sound or a picture, and may well belong to one."""
    if is_score(path):
        raise InputError(f"{path} would hold MIDI, not a score; end the name in .mid")
    for suffixes, flag in ((_SOUND_SUFFIXES, "--audio"), (_PICTURE_SUFFIXES, "--plot")):
        if path.suffix.lower() in suffixes:
            raise InputError(f"{path} would hold MIDI; end the name in .mid, and see `agogic render {flag}`")


def _for_file(source: Path, asked: Outputs) -> Outputs:
    def within(path: Path, suffix: str) -> Path:
        return path / (midi_name(source) + suffix) if os.path.isdir(path) else path

    plot, audio = asked.plot and within(asked.plot, ".png"), asked.audio and within(asked.audio, ".wav")
    if plot and plot.suffix.lower() not in _PICTURE_SUFFIXES:
        raise InputError(f"--plot {plot}: unknown picture format; end the name in .png, .svg or .pdf")
    if audio and audio.suffix.lower() != ".wav":
        raise InputError(f"--audio {audio}: only WAV is written; end the name in .wav")
    check_midi_name(midi := within(asked.midi, ""))
    return replace(asked, midi=midi, plot=plot, audio=audio)


def _for_folder(source: Path, asked: Outputs) -> list[tuple[Path, Outputs]]:
    for path in asked.paths():
        named_as_file = path.suffix.lower() in {*SUFFIXES, *_PICTURE_SUFFIXES, ".wav"}
        if not os.path.isdir(path) and (os.path.exists(path) or named_as_file):
            raise InputError(f"{source} is a folder, so its outputs go to folders; {path} is not one")
    paths = sources_in(source, asked.midi)
    wanted = Counter(str(path.with_name(midi_name(path))).casefold() for path in paths if path.name)
    placed = []
    for path in paths:
        name = path.relative_to(source)
        if is_score(path):  # which often lies beside its export, whose name it must not take
            is_free = wanted[str(path.with_suffix(".mid")).casefold()] == 1
            name = name.with_name(midi_name(path) if is_free else f"{path.name}.mid")
        plot, audio = asked.plot and asked.plot / f"{name}.png", asked.audio and asked.audio / f"{name}.wav"
        placed.append((path, replace(asked, midi=asked.midi / name, plot=plot, audio=audio)))
    return placed


def _sources(folder: Path, output: Path | None) -> Iterator[Path]:
    """Leaves out earlier output, and hidden files such as the `._song.mid` that macOS leaves on disks."""
    unreadable: list[OSError] = []
    earlier_output = output and _identity(output)
    for parent, folders, names in os.walk(folder, onerror=unreadable.append):
        visible = sorted(name for name in folders if not name.startswith("."))
        folders[:] = [name for name in visible if _identity(Path(parent, name)) != earlier_output]
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            # A pipe would block for ever; a broken link is kept, to be reported.
            if (os.path.isfile(path) or not os.path.exists(path)) and is_source(path):
                yield path
    # Reading these fails in turn, which reports them as any bad file is.
    yield from (Path(error.filename) for error in unreadable)


def _numbered(outputs: Outputs, takes: int) -> list[Outputs]:
    def take(path: Path, number: int) -> Path:
        return path.with_stem(f"{path.stem}-{number:0{len(str(takes))}}")

    if takes == 1:
        return [outputs]
    midi, plot, audio = outputs.midi, outputs.plot, outputs.audio
    return [
        Outputs(
            take(midi, number), plot and take(plot, number), audio and take(audio, number), outputs.compare
        )
        for number in range(1, takes + 1)
    ]


def _identity(path: Path) -> tuple[int, int] | None:
    """What every name and link of one file has in common; None if there is no such file."""
    try:
        status = os.stat(os.path.realpath(path))  # as the writer resolves `missing/../song.mid`
    except OSError:
        return None
    return status.st_dev, status.st_ino

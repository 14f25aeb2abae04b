"""Turns a MIDI file into sound with the FluidSynth program and a SoundFont."""

import math
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from agogic.errors import AgogicError, InputError
from agogic.files.loudness import loudness_lufs, mix
from agogic.midi.messages import ALL_SOUND_OFF, CHANNELS, SYSEX, SYSEX_END, control_change, is_note_on
from agogic.midi.song import Song, write_song
from agogic.system.outputs import Writer
from agogic.system.signals import unwinding_on_termination

LONGEST_AUDIO_S = 2 * 3600  # 1.3 GB of WAV

_SOUNDFONT_FOLDERS = (
    "~/.local/share/soundfonts",
    "~/Library/Audio/Sounds/Banks",
    "/usr/share/sounds/sf2",
    "/usr/share/sounds/sf3",
    "/usr/share/soundfonts",
    "/usr/local/share/soundfonts",
    "/opt/homebrew/share/soundfonts",
    "C:/ProgramData/soundfonts",
)
_TAIL_S = 2.0  # for the last chord and the reverb to die away
_GAIN = 0.6  # FluidSynth's own 0.2 leaves a solo piano very quiet
_POLL_S = 0.1  # a wait without an end cannot be interrupted on Windows, nor by another thread

_Messages = list[tuple[float, bytes]]


def write_audio(writer: Writer, songs: Mapping[Path, Song], soundfont: Path | None = None) -> None:
    """Writes each song to its WAV file, all as loud as the softest. Needs the fluidsynth program."""
    synthesizer = find_synthesizer(soundfont)
    for wav, song in songs.items():
        if song.length_s > LONGEST_AUDIO_S:
            raise InputError(f"{wav}: audio is limited to {LONGEST_AUDIO_S // 3600} hours; split the piece")
    with unwinding_on_termination(), TemporaryDirectory(prefix="agogic-") as folder, ExitStack() as outputs:
        scratches = [outputs.enter_context(writer.writing(wav)) for wav in songs]
        ports = sorted({port for song in songs.values() for port in _ports(song)}) or [0]
        if len(songs) == len(ports) == 1:
            _record(synthesizer, songs, ports[0], scratches, Path(folder))
            return
        # FluidSynth has sixteen channels, so each MIDI port is recorded by itself and added.
        totals, parts = ([Path(folder, f"{name}{index}.wav") for index in range(len(songs))] for name in "tp")
        _record(synthesizer, songs, ports[0], totals, Path(folder))
        for port in ports[1:]:
            _record(synthesizer, songs, port, parts, Path(folder))
            for total, part in zip(totals, parts, strict=True):
                mix([total, part], added := Path(folder, "added.wav"))
                added.replace(total)
        levels = list(map(loudness_lufs, totals))
        for total, scratch, level in zip(totals, scratches, levels, strict=True):
            # Turning down, unlike turning up, cannot clip.
            mix([total], scratch, min(levels) - level if math.isfinite(min(levels)) else 0.0)


def _ports(song: Song) -> set[int]:
    return {event.port for event in song.events() if is_note_on(event.data)}


def _record(
    synthesizer: tuple[str, Path], songs: Mapping[Path, Song], port: int, raws: list[Path], folder: Path
) -> None:
    """One port of each song, all at once."""
    with ExitStack() as running:
        recordings = [
            _Recording(running, synthesizer, _playable(song, port), raw, folder / str(index))
            for index, (song, raw) in enumerate(zip(songs.values(), raws, strict=True))
        ]
        for wav, recording in zip(songs, recordings, strict=True):
            if cause := recording.failure():
                raise AgogicError(f"cannot make {wav} ({cause}); check the disk, or try another --soundfont")


class _Recording:
    """A run of FluidSynth, which ends with `running` at the latest."""

    def __init__(
        self, running: ExitStack, synthesizer: tuple[str, Path], music: _Messages, wav: Path, stem: Path
    ) -> None:
        program, soundfont = synthesizer
        plain, self._log = stem.with_suffix(".mid"), stem.with_suffix(".log")
        write_song(plain, music)
        # Absolute paths, so that no name is taken for an option.
        options = ["-n", "-i", "-q", "-g", str(_GAIN), "-r", "44100", "-T", "wav", "-F", str(wav.absolute())]
        command = [program, *options, str(soundfont.absolute()), str(plain.absolute())]
        with self._log.open("wb") as log:  # its errors go to standard output on Windows
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            running.callback(process.wait)
            running.callback(process.kill)
        self._process = process

    def failure(self) -> str | None:
        """Waits for the end. FluidSynth exits with 0 after most of its errors."""
        while (status := self._process.poll()) is None:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_POLL_S)
        lines = self._log.read_text(errors="replace").splitlines()
        complaints = (line for line in lines if line.startswith("fluidsynth: error"))
        return next(complaints, f"fluidsynth exited with status {status}" if status else None)


def _playable(song: Song, port: int) -> _Messages:
    # FluidSynth refuses many files that we read, so it gets a plain copy. It also renders for as long
    # as any voice sounds, which an unreleased organ note does for ever.
    messages = [
        (event.time_s, event.data)
        for event in song.events()
        if event.port == port and _is_playable(event.data)
    ]
    end_s = song.length_s + _TAIL_S
    return messages + [(end_s, control_change(each, ALL_SOUND_OFF, 0)) for each in range(CHANNELS)]


def find_synthesizer(soundfont: Path | None) -> tuple[str, Path]:
    """The program and the SoundFont. Raises, with the remedy, if either is missing."""
    if soundfont and not _is_soundfont(soundfont):
        raise InputError(f"{soundfont} is not a SoundFont; name an .sf2 or .sf3 file")
    program = shutil.which("fluidsynth")
    if program is None:
        raise AgogicError("audio needs the fluidsynth program; install it (apt or brew install fluidsynth)")
    soundfont = soundfont or _system_soundfont()
    if soundfont is None:
        raise AgogicError("audio needs a SoundFont; pass --soundfont, or apt install timgm6mb-soundfont")
    return program, soundfont


def _system_soundfont() -> Path | None:
    found = [
        path for folder in _SOUNDFONT_FOLDERS for path in sorted(Path(folder).expanduser().glob("*.sf[23]"))
    ]
    # Distributions link their General MIDI set as default.sf2 or default-GM.sf2.
    found.sort(key=lambda path: not path.name.startswith("default"))
    return next(filter(_is_soundfont, found), None)


def _is_soundfont(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            head = file.read(12)
    except OSError:
        return False
    return head[:4] == b"RIFF" and head[8:] == b"sfbk"


def _is_playable(message: bytes) -> bool:
    return message[0] < SYSEX or (message[0] == SYSEX and message[-1] == SYSEX_END)

"""Turns a MIDI file into sound with the FluidSynth program and a SoundFont."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from agogic.errors import AgogicError, InputError
from agogic.midi.messages import ALL_SOUND_OFF, CHANNELS, SYSEX, SYSEX_END, control_change
from agogic.midi.song import read_song, write_song
from agogic.system.atomic import replacing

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


def write_audio(midi: Path, wav: Path, soundfont: Path | None = None) -> None:
    """Without `soundfont`, uses the system's."""
    program, soundfont = find_synthesizer(soundfont)
    song = read_song(midi)
    if song.length_s > LONGEST_AUDIO_S:
        raise InputError(f"{midi}: audio is limited to {LONGEST_AUDIO_S // 3600} hours; split the file")
    # FluidSynth refuses many files that we read, so it gets a plain copy. It also renders for as long
    # as any voice sounds, which an unreleased organ note does for ever.
    messages = [(event.time_s, event.data) for event in song.events() if _is_playable(event.data)]
    messages += [
        (song.length_s + _TAIL_S, control_change(each, ALL_SOUND_OFF, 0)) for each in range(CHANNELS)
    ]
    with TemporaryDirectory(prefix="agogic-") as folder, replacing(wav) as scratch:
        plain = Path(folder, "plain.mid")
        write_song(plain, messages)
        # Absolute paths, so that no name is taken for an option.
        options = ["-n", "-i", "-q", "-g", str(_GAIN), "-r", "44100", "-T", "wav"]
        command = [program, *options, "-F", *(str(path.absolute()) for path in (scratch, soundfont, plain))]
        run = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
        # It exits with 0 after most of its errors.
        complaints = [line for line in run.stderr.splitlines() if line.startswith("fluidsynth: error")]
        if run.returncode or complaints:
            cause = complaints[0] if complaints else f"fluidsynth exited with status {run.returncode}"
            raise AgogicError(f"cannot make {wav} ({cause}); check the disk, or try another --soundfont")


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

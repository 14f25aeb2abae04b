"""Reads the POP909 corpus: one folder a song, with its MIDI file and its beat, chord and key files."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agogic.errors import InputError
from agogic.midi import song as midi_song
from agogic.midi.smf_track import TRACK_NAME

TRACKS = ("MELODY", "BRIDGE", "PIANO")


class Label(NamedTuple):
    start_s: float
    end_s: float
    name: str  # as published: "Bb:min", "G:7/3", or "N" for no chord


@dataclass(frozen=True)
class PopSong:
    """Notes are in order of onset, then pitch. The labels were extracted by the publishers' algorithms."""

    name: str
    onsets_s: NDArray[np.float64]
    ends_s: NDArray[np.float64]
    pitches: NDArray[np.int64]
    velocities: NDArray[np.int64]
    tracks: NDArray[np.int64]  # indices into TRACKS
    sustain_times_s: NDArray[np.float64]
    sustain_values: NDArray[np.int64]
    beats_s: NDArray[np.float64]
    is_strong_beat: NDArray[np.bool_]  # starts a bar or half a bar
    is_downbeat: NDArray[np.bool_]
    chords: tuple[Label, ...]
    keys: tuple[Label, ...]


def song_folders(corpus: Path) -> list[Path]:
    folders = sorted(path.parent for path in corpus.glob("*/beat_midi.txt"))
    if not folders:
        raise InputError(f"{corpus} holds no POP909 songs; give the folder that contains 001/, 002/, ...")
    return folders


def read_song(folder: Path) -> PopSong:
    try:
        notes, sustain = _read_midi(folder / f"{folder.name}.mid")
        beats = np.loadtxt(folder / "beat_midi.txt", ndmin=2)
        return PopSong(
            name=folder.name,
            onsets_s=notes[:, 0],
            pitches=notes[:, 1].astype(np.int64),
            ends_s=notes[:, 2],
            velocities=notes[:, 3].astype(np.int64),
            tracks=notes[:, 4].astype(np.int64),
            sustain_times_s=sustain[:, 0],
            sustain_values=sustain[:, 1].astype(np.int64),
            beats_s=beats[:, 0],
            is_strong_beat=(beats[:, 1] > 0) | (beats[:, 2] > 0),
            is_downbeat=beats[:, 2] > 0,
            chords=_read_labels(folder / "chord_midi.txt"),
            keys=_read_labels(folder / "key_audio.txt"),
        )
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{folder} is not a readable POP909 song ({error}); unpack it again") from error


def _read_labels(path: Path) -> tuple[Label, ...]:
    rows = [line.split() for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
    return tuple(Label(float(start), float(end), name) for start, end, name in rows)


def _read_midi(path: Path) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Rows of (onset, pitch, end, velocity, part), and rows of (time, sustain value)."""
    midi = midi_song.read_song(path)
    names = {TRACK_NAME + name.encode(): part for part, name in enumerate(TRACKS)}
    tracks = zip(midi.tracks.tolist(), midi.messages, strict=True)
    parts = {track: names[message] for track, message in tracks if message in names}
    notes = sorted(
        (note.onset_s, note.pitch, note.end_s, note.velocity, parts.get(note.track, TRACKS.index("PIANO")))
        for note in midi.notes()
    )
    return np.array(notes, dtype=float).reshape(-1, 5), midi.sustain()

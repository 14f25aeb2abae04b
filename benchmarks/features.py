"""Each feature for files, at a usual size and at ten times that: python benchmarks/features.py

It needs fluidsynth with a SoundFont, and the `train` extra. Times are CPU times, less start-up.
"""

import contextlib
import gc
import io
import os
import random
import subprocess
import time
from collections.abc import Callable
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from xml.etree import ElementTree

import matplotlib.figure
import mido
import torch
from threadpoolctl import threadpool_limits

from agogic.cli.main import agogic
from agogic.files.audio import find_synthesizer
from agogic.files.sources import read_source
from agogic.midi.messages import DRUM_CHANNEL, PROGRAM_CHANGE
from agogic.midi.song import Note, note_messages, read_song, write_song
from agogic.system.collector import collector_paused
from figures import Figure, print_figures
from files import alternate, write_piece

_TIMES_LARGER = 10
_ROUNDS = 3
_TAKES = 4
_TAKE_NOTES = 1000  # about two minutes of playing
_BAR_S = 2.0
_PIANO, _BASS, _STRINGS, _SAXOPHONE = 0, 33, 48, 65  # programs
_KICK, _SNARE, _HI_HAT = 36, 38, 42
_MIDO = "mido load and save"

Work = Callable[[], object]


class Feature(NamedTuple):
    what: str
    baseline: str
    notes: int  # the usual size
    prepare: Callable[[Path, int], tuple[Work, Work]]  # writes the input; gives our work and the baseline's
    large_rounds: int = _ROUNDS


def measure() -> list[Figure]:
    features = [
        Feature("`render` of a band song", _MIDO, 3000, _band),
        Feature("`render` of drums", _MIDO, 2000, _drums),
        Feature("Reading MusicXML", "ElementTree's parse, with no collector", 3000, _score),
        Feature("`render --plot`", f"{_MIDO}, and a scatter plot", 2000, _plot),
        Feature("`render --audio`", "FluidSynth alone", 200, _audio),
        Feature(f"`render --takes {_TAKES}`", f"{_MIDO} for each", 2000, _takes, large_rounds=1),
        Feature("`adapt`", _MIDO, 2000, _adapt),
        Feature("`train --epochs 1`", _MIDO, 2000, _train, large_rounds=1),
    ]
    torch.set_num_threads(1)  # the time that a pool spends waiting would count as work
    with TemporaryDirectory() as name, threadpool_limits(1):
        os.environ["XDG_DATA_HOME"] = name  # for the receipts of these outputs
        return [_figure(feature, Path(name, str(index))) for index, feature in enumerate(features)]


def _figure(feature: Feature, folder: Path) -> Figure:
    sizes = feature.notes, _TIMES_LARGER * feature.notes
    usual, large = (feature.prepare(folder / str(count), count) for count in sizes)
    usual[0]()  # imports and compiles
    usual_s, usual_baseline_s = alternate(*usual, _cpu_time, _ROUNDS)
    large_s, large_baseline_s = alternate(*large, _cpu_time, feature.large_rounds)
    return Figure(
        f"{feature.what}: {sizes[0]:,} and {sizes[1]:,} notes",
        f"{usual_s / usual_baseline_s:.1f} and {large_s / large_baseline_s:.1f} times",
        f"{feature.baseline}: {usual_baseline_s:.3f} and {large_baseline_s:.2f} s",
        "none",
        None,
    )


def _cpu_time() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _band(folder: Path, count: int) -> tuple[Work, Work]:
    programs = [
        (0.0, bytes([PROGRAM_CHANGE | channel, program]))
        for channel, program in enumerate((_PIANO, _BASS, _STRINGS, _SAXOPHONE))
    ]
    write_song(path := folder / "band.mid", [*programs, *note_messages(_bars(_band_bar, count))])
    return lambda: _render(path), lambda: _load_and_save(path)


def _drums(folder: Path, count: int) -> tuple[Work, Work]:
    write_song(path := folder / "drums.mid", note_messages(_bars(_drum_bar, count)))
    return lambda: _render(path), lambda: _load_and_save(path)


def _score(folder: Path, count: int) -> tuple[Work, Work]:
    folder.mkdir(parents=True)
    (path := folder / "score.musicxml").write_text(_musicxml(count))
    return lambda: read_source(path), collector_paused()(lambda: ElementTree.parse(path))


def _plot(folder: Path, count: int) -> tuple[Work, Work]:
    write_piece(path := folder / "piece.mid", count, seed=2)
    dots = [[getattr(note, name) for note in read_song(path).notes()] for name in ("onset_s", "pitch")]

    def baseline() -> None:
        _load_and_save(path)
        figure = matplotlib.figure.Figure(figsize=(12, 7.6))
        figure.subplots().plot(*dots, ".")
        figure.savefig(io.BytesIO(), dpi=130)

    return lambda: _render(path, "--plot", folder / "out.png"), baseline


def _audio(folder: Path, count: int) -> tuple[Work, Work]:
    write_piece(path := folder / "piece.mid", count, seed=3)
    program, soundfont = find_synthesizer(None)
    # It plays the performance, which our turn has just written: pedalled notes cost it more than flat ones.
    command = [program, "-niq", "-F", folder / "alone.wav", soundfont, folder / "out.mid"]
    return lambda: _render(path, "--audio", folder / "out.wav"), lambda: subprocess.run(command, check=True)


def _takes(folder: Path, count: int) -> tuple[Work, Work]:
    write_piece(path := folder / "piece.mid", count, seed=4)
    return lambda: _render(path, "--takes", _TAKES, "--jobs", 1), lambda: _load_and_save(*[path] * _TAKES)


def _adapt(folder: Path, count: int) -> tuple[Work, Work]:
    takes = _write_playing(folder, count)
    return lambda: _run("adapt", "piano", *takes, "-o", folder / "model"), lambda: _load_and_save(*takes)


def _train(folder: Path, count: int) -> tuple[Work, Work]:
    takes, options = (
        _write_playing(folder, count),
        ["-o", folder / "model", "--epochs", 1, "--licence", "MIT"],
    )
    return lambda: _run("train", *takes, *options), lambda: _load_and_save(*takes)


def _render(path: Path, *options: object) -> None:
    _run("render", path, "-o", path.with_name("out.mid"), "--seed", 0, *options)


def _run(*words: object) -> None:
    thresholds = gc.get_threshold()
    with contextlib.redirect_stdout(io.StringIO()):
        if agogic.main(list(map(str, words)), standalone_mode=False):
            raise SystemExit(f"agogic {words[0]} failed")
    gc.set_threshold(*thresholds)  # a command may raise it; the baselines get Python's own


def _load_and_save(*paths: Path) -> None:
    for path in paths:
        mido.MidiFile(path).save(file=io.BytesIO())


def _bars(bar: Callable[[random.Random], list[Note]], count: int) -> list[Note]:
    """`bar` gives one bar's notes, with times in bars."""
    chance, notes, start = random.Random(0), [], 0
    while len(notes) < count:
        notes += [
            note._replace(onset_s=(start + note.onset_s) * _BAR_S, end_s=(start + note.end_s) * _BAR_S)
            for note in bar(chance)
        ]
        start += 1
    return notes[:count]


def _drum_bar(chance: random.Random) -> list[Note]:
    sixteenths = {
        _HI_HAT: range(0, 16, chance.choice([1, 2])),
        _SNARE: (4, 12),
        _KICK: (0, chance.randrange(6, 12)),
    }
    return [
        Note(step / 16, (step + 0.5) / 16, drum, 90, DRUM_CHANNEL - 1)
        for drum, steps in sixteenths.items()
        for step in steps
    ]


def _band_bar(chance: random.Random) -> list[Note]:
    root = chance.choice([48, 53, 55])
    triad = [root, root + 4, root + 7]
    piano = [Note(beat / 4, (beat + 0.9) / 4, key + 12, 80, 0) for beat in range(4) for key in triad]
    bass = [Note(beat / 4, (beat + 1) / 4, chance.choice(triad) - 12, 90, 1) for beat in range(4)]
    strings = [Note(0, 1, key, 70, 2) for key in triad]
    tune = [Note(step / 8, (step + 1) / 8, chance.choice(triad) + 24, 90, 3) for step in range(7)]
    return [*piano, *bass, *strings, *tune, *_drum_bar(chance)]


def _write_playing(folder: Path, count: int) -> list[Path]:
    """Piano takes that follow no click, with uneven chords and an uneven touch."""
    paths = [folder / f"{seed}.mid" for seed in range(count // _TAKE_NOTES)]
    for seed, path in enumerate(paths):
        write_piece(path, _TAKE_NOTES, seed)
        chance, played, late_s = random.Random(seed), [], 0.0
        for _, chord in groupby(read_song(path).notes(), attrgetter("onset_s")):
            late_s += chance.uniform(0, 0.03)
            for note in chord:
                onset_s = note.onset_s + late_s + chance.uniform(0, 0.02)
                end_s = onset_s + (note.end_s - note.onset_s) * chance.uniform(0.5, 0.8)
                played.append(Note(onset_s, end_s, note.pitch, note.pitch + chance.randint(-15, 15)))
        write_song(path, note_messages(played))
    return paths


def _musicxml(count: int) -> str:
    """Two staves of slurred eighths, with dynamics and the layout that a notation program adds."""
    chance, measures = random.Random(0), []

    def note(staff: int, step: int) -> str:
        slur = {0: "start", 7: "stop"}.get(step)
        return f"""
      <note default-x="{20 * step}" default-y="{-40 * staff}">
        <pitch>
          <step>{chance.choice("CDEFGAB")}</step>
          <octave>{6 - staff}</octave>
        </pitch>
        <duration>1</duration>
        <voice>{staff}</voice>
        <type>eighth</type>
        <stem>up</stem>
        <staff>{staff}</staff>
        <beam number="1">{("begin", "end")[step % 2]}</beam>
        {f'<notations><slur type="{slur}" number="{staff}"/></notations>' if slur else ""}
      </note>"""

    for _ in range(count // 16):
        dynamic = f"<dynamics><{chance.choice(['p', 'mf', 'f'])}/></dynamics>"
        upper, lower = ("".join(note(staff, step) for step in range(8)) for staff in (1, 2))
        direction = f"<direction><direction-type>{dynamic}</direction-type></direction>"
        measures.append(f"{direction}{upper}<backup><duration>8</duration></backup>{lower}")
    measures[0] = "<attributes><divisions>2</divisions><staves>2</staves></attributes>" + measures[0]
    part = "".join(f"<measure>{each}</measure>" for each in measures)
    return f"<score-partwise><part>{part}</part></score-partwise>"


if __name__ == "__main__":
    print_figures(measure())

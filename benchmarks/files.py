"""`render` beside mido loading and saving the same files: python benchmarks/files.py [FOLDER]

Without a folder of MIDI files it makes flat piano pieces of its own.
"""

import gc
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import mido
from threadpoolctl import threadpool_limits

from agogic.cli.main import agogic
from agogic.midi.song import Note, note_messages, write_song
from agogic.system.processes import usable_cores
from figures import Figure, print_figures

_SCALE = [0, 2, 4, 5, 7, 9, 11]
_ROUNDS, _LONG_ROUNDS = 5, 3
_FOLDER_PIECES, _FOLDER_PIECE_NOTES = 160, 3000  # about a sonata's movement each
_HUGE_BYTES = 9_400_000  # just under the largest file that is read
_FIRST_COMMAND_S = 5.3  # a third of what release 0.1.0 took


def write_piece(path: Path, count: int, seed: int) -> None:
    """A wandering tune in mixed rhythms over chords, with about `count` notes."""
    chance = random.Random(seed)
    quarter_s, notes, degree, quarters = chance.uniform(0.35, 0.9), [], 35, 0

    def add(start: float, length: float, step: int) -> None:
        pitch = 12 * (step // 7 + 1) + _SCALE[step % 7]
        notes.append(Note(start * quarter_s, (start + length) * quarter_s, pitch, 64))

    while len(notes) < count:
        root, parts = chance.randrange(14, 21), chance.choice([1, 2, 2, 3, 4, 4])
        for step in (0, 4, 7)[: chance.randint(1, 3)]:
            add(quarters, 1, root + step)
        for part in range(parts):
            degree = min(max(degree + chance.randint(-2, 2), 28), 45)
            add(quarters + part / parts, 1 / parts, degree)
        quarters += 1
    write_song(path, note_messages(notes[:count]), quarter_s=quarter_s)


def measure(folder: Path | None = None) -> list[Figure]:
    # The command itself keeps to one BLAS thread, by a variable that it is too late to set here.
    with TemporaryDirectory() as name, threadpool_limits(1):
        scratch = Path(name)
        os.environ["XDG_DATA_HOME"] = str(scratch / "data")  # for the receipts of these outputs
        if folder is None:
            folder = scratch / "pieces"
            for seed in range(_FOLDER_PIECES):
                write_piece(folder / f"{seed}.mid", _FOLDER_PIECE_NOTES, seed)
        for count in (2_000, 10_000, 100_000):
            write_piece(scratch / f"{count}.mid", count, seed=0)
        _render(scratch / "2000.mid", scratch / "out.mid")  # start-up is not part of the warm figures
        rows = (_large, _first_command, _cold, _growth, _memory)
        return [_folder(folder, scratch), *(row(scratch) for row in rows)]


def _folder(folder: Path, scratch: Path) -> Figure:
    paths = sorted(folder.rglob("*.mid"))
    ours_s, mido_s = alternate(
        lambda: _command(folder, scratch / "out"),
        lambda: _load_and_save(paths, scratch),
        time.perf_counter,
        _LONG_ROUNDS,
    )
    what = f"`render` of a folder of {len(paths)} files on {usable_cores()} cores, wall time with start-up"
    return _ratio(what, ours_s, mido_s, "mido load and save", 1.3)


def _large(scratch: Path) -> Figure:
    path = scratch / "100000.mid"
    ours_s, mido_s = alternate(
        lambda: _render(path, scratch / "out.mid"), lambda: _load_and_save([path], scratch), time.process_time
    )
    return _ratio(
        "`render` of 100,000 notes, CPU time less start-up", ours_s, mido_s, "mido load and save", 2.2
    )


def _first_command(scratch: Path) -> Figure:
    times_s = []
    for _ in range(2):
        start_s = time.perf_counter()
        _command(scratch / "2000.mid", scratch / "out.mid", NUMBA_CACHE_DIR=str(scratch / "cache"))
        times_s.append(time.perf_counter() - start_s)
    first_s, second_s = times_s
    return Figure(
        "The first `render` after installing, with an empty numba cache",
        f"{first_s:.1f} s",
        f"the second: {second_s:.1f} s",
        f"{_FIRST_COMMAND_S} s",
        first_s <= _FIRST_COMMAND_S,
    )


def _memory(scratch: Path) -> Figure:
    path, sample = scratch / "huge.mid", scratch / "100000.mid"
    write_piece(path, round(100_000 * _HUGE_BYTES / sample.stat().st_size), seed=0)
    ours_mb = _peak_mb("-m", "agogic", "render", "-q", path, "-o", scratch / "out.mid")
    saving = "import mido, sys; mido.MidiFile(sys.argv[1]).save(sys.argv[2])"
    mido_mb = _peak_mb("-c", saving, path, scratch / "mido.mid")
    what = f"Peak memory of `render` for a {path.stat().st_size / 1e6:.1f} MB file"
    return Figure(
        what, f"{ours_mb:.0f} MB", f"mido load and save: {mido_mb:.0f} MB", "400 MB", ours_mb <= 400
    )


def _peak_mb(*arguments: str | Path) -> float:
    """Of Python run with these, from a small parent: a child's peak is never below its parent's size."""
    parent = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    parent += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    peak = int(subprocess.check_output([sys.executable, "-c", parent, sys.executable, *arguments]))
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def _load_and_save(paths: list[Path], scratch: Path) -> None:
    for path in paths:
        mido.MidiFile(path).save(scratch / "mido.mid")


def _command(source: Path, target: Path, **environment: str) -> None:
    command = [sys.executable, "-m", "agogic", "render", "-q", source, "-o", target]
    subprocess.run(command, env=os.environ | environment, check=True)


def _cold(scratch: Path) -> Figure:
    ours_s, import_s = alternate(
        lambda: _command(scratch / "2000.mid", scratch / "out.mid"),
        lambda: subprocess.run([sys.executable, "-c", "import numpy, mido"], check=True),
        time.perf_counter,
    )
    return _ratio("Cold `render` of 2,000 notes", ours_s, import_s, "import numpy, mido", 8)


def _growth(scratch: Path) -> Figure:
    def rendering(count: int, times: int) -> Callable[[], object]:
        return lambda: [_render(scratch / f"{count}.mid", scratch / "out.mid") for _ in range(times)]

    # Ten short runs together meet as much of the machine's noise as one long run does.
    large_s, ten_small_s = alternate(rendering(100_000, 1), rendering(10_000, 10), time.process_time)
    return _ratio("`render` of 100,000 notes, CPU time", large_s, ten_small_s / 10, "10,000 notes", 11)


def _render(source: Path, target: Path) -> None:
    thresholds = gc.get_threshold()
    if agogic.main(["render", "-q", str(source), "-o", str(target)], standalone_mode=False):
        raise SystemExit(f"could not render {source}")
    gc.set_threshold(*thresholds)  # the command raises it; mido and other benchmarks get Python's own


def alternate(
    ours: Callable[[], object],
    baseline: Callable[[], object],
    clock: Callable[[], float],
    rounds: int = _ROUNDS,
) -> tuple[float, float]:
    """The median time of each. They take turns, so that a noisy spell falls on both."""

    def timed(work: Callable[[], object]) -> float:
        gc.collect()
        gc.freeze()  # or the baseline's collector would walk through numba, and flatter us by a twelfth
        start_s = clock()
        work()
        return clock() - start_s

    ours_s, baseline_s = zip(*((timed(ours), timed(baseline)) for _ in range(rounds)), strict=True)
    return median(ours_s), median(baseline_s)


def _ratio(what: str, ours_s: float, baseline_s: float, baseline: str, most: float) -> Figure:
    ratio = ours_s / baseline_s
    return Figure(
        what,
        f"{ours_s:.2f} s ({ratio:.1f} times)",
        f"{baseline}: {baseline_s:.2f} s",
        f"{most} times",
        ratio <= most,
    )


if __name__ == "__main__":
    print_figures(measure(*map(Path, sys.argv[1:2])))

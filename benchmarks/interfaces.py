"""The Python API and `analyze`, on a small and a large piece: python benchmarks/interfaces.py"""

import contextlib
import io
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import mido
from threadpoolctl import threadpool_limits

from agogic.api import Stream, perform, perform_file
from agogic.cli.main import agogic
from figures import Figure, print_figures
from files import alternate, write_piece

_SMALL, _LARGE = 3_000, 30_000
_STREAM_TIMES = 5


def measure() -> list[Figure]:
    interfaces = {
        "`perform_file`": lambda path: perform_file(path, path.with_name("out.mid"), overwrite=True),
        "`perform`, with mido's load and save": lambda path: perform(mido.MidiFile(path)).save(
            file=io.BytesIO()
        ),
        "`Stream`, polled after every message, with mido's load": _stream,
        "Of that, mido's load and merging of tracks": lambda path: list(mido.MidiFile(path)),
        "`analyze`": _analyze,
    }
    with TemporaryDirectory() as name, threadpool_limits(1):
        paths = [Path(name) / f"{count}.mid" for count in (_SMALL, _LARGE)]
        for path, count in zip(paths, (_SMALL, _LARGE), strict=True):
            write_piece(path, count, seed=1)
        return [
            _figure(what, work, paths, _STREAM_TIMES if work is _stream else None)
            for what, work in interfaces.items()
        ]


def _figure(what: str, work: Callable[[Path], object], paths: list[Path], most: float | None) -> Figure:
    def against_mido(path: Path) -> tuple[float, float]:
        return alternate(
            lambda: work(path), lambda: mido.MidiFile(path).save(file=io.BytesIO()), time.process_time
        )

    work(paths[0])
    (small_s, small_mido_s), (large_s, large_mido_s) = map(against_mido, paths)
    ours = f"{small_s / small_mido_s:.1f} and {large_s / large_mido_s:.1f} times"
    baseline = f"mido load and save: {small_mido_s:.3f} and {large_mido_s:.2f} s"
    met = most and max(small_s / small_mido_s, large_s / large_mido_s) <= most
    target = f"{most} times" if most else "none"
    return Figure(f"{what}: {_SMALL:,} and {_LARGE:,} notes", ours, baseline, target, met)


def _stream(path: Path) -> None:
    stream, now_s = Stream(), 0.0
    for message in mido.MidiFile(path):
        now_s += message.time
        stream.feed(message, now_s)
        stream.poll(now_s)
    stream.finish()


def _analyze(path: Path) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        agogic.main(["analyze", str(path)], standalone_mode=False)


if __name__ == "__main__":
    print_figures(measure())

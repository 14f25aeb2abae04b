"""What `agogic adapt` gains from three minutes of a drummer whom the base model never heard.

    python benchmarks/adaptation.py groove --drummers 2 7 9

Trains a base model on the other drummers, which takes minutes and needs torch. Only the training
split of the Groove MIDI Dataset is read.
"""

import argparse
import csv
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from agogic.midi.song import note_messages, read_song, write_song
from agogic.predictive.catalog import load_model
from agogic.settings.declarations import Settings
from agogic.training.corpora.piece import Piece
from agogic.training.corpora.reading import read_corpora
from agogic.training.evaluate.playback import Conditions
from agogic.training.evaluate.scoring import score_model
from figures import Figure, print_figures

PLAYING_S, LONGEST_TAKE_S = 180.0, 45.0
DRAWS = 3  # of which takes to adapt to
LEAST_GAIN, LONGEST_WAIT_S = 0.02, 10.0

Row = dict[str, str]


def measure(
    groove: Path, drummers: Sequence[int] = (2, 7, 9), epochs: int = 8, base: Path | None = None
) -> list[Figure]:
    with (groove / "info.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train"]
    for row in rows:
        row["midi_filename"] = str(groove.absolute() / row["midi_filename"])
    names = [f"drummer{number}" for number in drummers]
    with TemporaryDirectory() as name:
        scratch = Path(name)
        base = base or scratch / "base"
        if not (base / "model.json").exists():
            others = write_corpus(scratch / "others", [row for row in rows if row["drummer"] not in names])
            _agogic("train", others, "-o", base, "--epochs", epochs)
        beats = [row for row in rows if (row["beat_type"], row["time_signature"]) == ("beat", "4-4")]
        return [
            _drummer_figure(base, [row for row in beats if row["drummer"] == each], scratch / each)
            for each in names
        ]


def _drummer_figure(base: Path, rows: list[Row], scratch: Path) -> Figure:
    results = []
    for draw in range(DRAWS):
        takes, adapted = scratch / f"takes{draw}", scratch / f"adapted{draw}"
        others = write_corpus(scratch / f"others{draw}", cut_takes(rows, draw, takes))
        started_s = time.perf_counter()
        _agogic("adapt", base, takes, "-o", adapted)
        wait_s = time.perf_counter() - started_s
        pieces = read_corpora([others]).pieces
        results.append((_accent_r(base, pieces), _accent_r(adapted, pieces), wait_s))
    before, after, waits_s = np.array(results).T
    gains = ", ".join(f"{gain:+.3f}" for gain in after - before)
    return Figure(
        f"Accent r after adapting to {rows[0]['drummer']}",
        f"{after.mean():.3f} ({gains}), in at most {waits_s.max():.1f} s",
        f"{before.mean():.3f}, the base model",
        f"+{LEAST_GAIN}, under {LONGEST_WAIT_S:g} s",
        bool(np.mean(after - before) >= LEAST_GAIN and waits_s.max() < LONGEST_WAIT_S),
    )


def cut_takes(rows: list[Row], seed: int, folder: Path) -> list[Row]:
    """Writes the openings of takes chosen at random, three minutes in all. Returns the untouched takes."""
    waiting = [rows[index] for index in np.random.default_rng(seed).permutation(len(rows))]
    wanted_s = PLAYING_S
    while wanted_s > 1:
        row = waiting.pop()
        song = read_song(Path(row["midi_filename"]))
        length_s = min(song.length_s, LONGEST_TAKE_S, wanted_s)
        messages = note_messages(note for note in song.notes() if note.onset_s < length_s)
        write_song(folder / f"{len(waiting)}.mid", messages, quarter_s=song.grid.quarter_lengths_s[0])
        wanted_s -= length_s
    return waiting


def write_corpus(folder: Path, rows: list[Row]) -> Path:
    folder.mkdir(parents=True)
    with (folder / "info.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)
    return folder


def _accent_r(model: Path, pieces: Sequence[Piece]) -> float:
    conditions = Conditions(Settings(temperature=0.0))
    return score_model(load_model(str(model)), pieces, conditions).curves["accent"].r


def _agogic(*arguments: object) -> None:
    command = [sys.executable, "-m", "agogic", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, argument_default=argparse.SUPPRESS
    )
    parser.add_argument("groove", type=Path, help="the Groove MIDI Dataset's folder")
    parser.add_argument("--drummers", type=int, nargs="+", help="those to hold out and adapt to")
    parser.add_argument("--epochs", type=int, help="of the base model")
    parser.add_argument("--base", type=Path, help="keeps the base model for another run on the same drummers")
    print_figures(measure(**vars(parser.parse_args())))

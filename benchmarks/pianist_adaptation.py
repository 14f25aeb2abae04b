"""What `agogic adapt` gains from three minutes of a pianist's free playing, on their other pieces.

    python benchmarks/pianist_adaptation.py piano/train --model piano-open

The corpus is (n)ASAP's, whose files are named after their pianists. The takes have no score and no click.
As controls, each pianist's pieces are also played by a model that was adapted to another pianist, and by
one that was adapted to their own openings.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from agogic.midi.messages import SUSTAIN, control_change
from agogic.midi.song import Note, note_messages, write_song
from agogic.predictive.catalog import load_model
from agogic.predictive.model import Model
from agogic.settings.declarations import Settings
from agogic.training.corpora.piece import Piece
from agogic.training.corpora.reading import read_corpora
from agogic.training.evaluate.playback import Conditions
from agogic.training.evaluate.scoring import score_model
from agogic.training.pipeline import adapt
from figures import Figure, print_figures

TAKES, TAKE_S = 3, 60.0
SCORED_PIECES, LARGEST_BYTES = 3, 600_000  # longer pieces would only make it slow
LEAST_GAIN = 0.02


def measure(corpus: Path, model: str = "piano-open", pianists: int = 10) -> list[Figure]:
    base, played = load_model(model), defaultdict(dict)
    for path in sorted(corpus.rglob("*.match")):
        if (name := re.match(r"[A-Za-z]{3,}", path.stem)) and path.stat().st_size < LARGEST_BYTES:
            played[name[0]][path.parent] = path
    rng, adapted, rehearsed, others = np.random.default_rng(0), [], [], []
    for paths in sorted(played.values(), key=len, reverse=True)[:pianists]:
        chosen = rng.permutation(list(paths.values()))[: TAKES + SCORED_PIECES]
        pieces = [read_corpora([path]).pieces[0] for path in chosen]
        adapted.append(_adapted(base, pieces[:TAKES]))
        rehearsed.append(_adapted(base, pieces[TAKES:]))
        others.append(pieces[TAKES:])
    before, own, control, same = (
        np.array([_velocity_r(each, pieces) for each, pieces in zip(models, others, strict=True)])
        for models in ([base] * len(others), adapted, adapted[1:] + adapted[:1], rehearsed)
    )
    gains = ", ".join(f"{gain:+.3f}" for gain in own - before)
    return [
        Figure(
            f"Velocity r after adapting {model} to each of {len(others)} pianists",
            f"{own.mean():.3f} ({gains})",
            f"{before.mean():.3f} before; {control.mean():.3f} adapted to another pianist; "
            f"{same.mean():.3f} to the scored pieces' own openings",
            f"+{LEAST_GAIN}",
            bool(np.mean(own - before) >= LEAST_GAIN),
        )
    ]


def _adapted(base: Model, pieces: list[Piece]) -> Model:
    with TemporaryDirectory() as takes:
        for piece in pieces:
            _write_opening(piece, Path(takes))
        return adapt(base, read_corpora([Path(takes)], drums=False), base.manifest.about)


def _write_opening(piece: Piece, folder: Path) -> None:
    played = piece.performances[0]
    until_s = np.nanmin(played.onset_s) + TAKE_S
    columns = zip(played.onset_s, played.length_s, piece.pitch, played.velocity, strict=True)
    notes = [
        Note(on, on + length, int(key), int(velocity))
        for on, length, key, velocity in columns
        if on < until_s
    ]
    pedal = [(at, control_change(0, SUSTAIN, int(depth))) for at, depth in played.sustain if at < until_s]
    write_song(folder / f"{len(list(folder.iterdir()))}.mid", [*note_messages(notes), *pedal])


def _velocity_r(model: Model, pieces: list[Piece]) -> float:
    return score_model(model, pieces, Conditions(Settings(temperature=0.0))).curves["velocity"].r


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, argument_default=argparse.SUPPRESS
    )
    parser.add_argument("corpus", type=Path, help="a folder of (n)ASAP's match files")
    parser.add_argument("--model", help="the one to adapt")
    parser.add_argument("--pianists", type=int, help="how many, from those with the most pieces")
    print_figures(measure(**vars(parser.parse_args())))

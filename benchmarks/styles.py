"""Fits the style profiles: python benchmarks/styles.py PIANO_TRAIN POP909_TRAIN

For each style it finds the settings at which agogic plays some of that style's pieces with the players' own
range of velocity and rubato, mean note length, lead of the top voice and time under pedal.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from agogic.midi.messages import PEDAL_DOWN
from agogic.predictive.catalog import load_model
from agogic.settings.declarations import Settings
from agogic.settings.values import declared
from agogic.training.corpora.piece import Performance, Piece
from agogic.training.corpora.pop_pieces import read_pop_piece
from agogic.training.corpora.reading import read_corpora
from agogic.training.dataset.curves import Curves
from agogic.training.evaluate.playback import Conditions, play_piece

COMPOSERS = {
    "baroque": ("asap/Bach",),
    "classical": ("asap/Haydn", "batik"),
    "romantic": ("asap/Chopin", "asap/Schumann", "asap/Brahms"),
}
PIECES, ROUNDS = 14, 4
POP_SONGS, BALLAD_QUARTER_S = 120, 0.8  # of the first songs, those at 75 beats a minute or slower
# About how far each measure moves for one unit of its setting. It only sets how fast the search closes in.
SLOPES = {"velocity_amount": 14.0, "tempo_amount": 0.2, "legato": 1.2, "melody": 14.0, "pedal_amount": 0.7}


def measures(piece: Piece, played: Performance) -> dict[str, float]:
    curves = Curves(piece, played)
    starts, sizes = np.unique(piece.quarters, return_index=True, return_counts=True)[1:]
    is_top = np.isin(np.arange(len(piece.pitch)), starts + sizes - 1)
    in_chord = np.repeat(sizes > 1, sizes)
    found = {
        "velocity_amount": np.nanstd(curves.velocity),
        "melody": np.nanmean(curves.velocity[is_top & in_chord]) - np.nanmean(curves.velocity[~is_top]),
        "pedal_amount": np.mean(curves.pedal >= PEDAL_DOWN),
    }
    if piece.source == "aligned":  # a pop arrangement has no rubato, and no score to be legato against
        found |= {"tempo_amount": np.nanstd(curves.tempo), "legato": np.nanmean(curves.articulation)}
    return found


def fit(model: str, pieces: list[Piece]) -> dict[str, float]:
    pieces = [piece for piece in pieces if not piece.variant]
    pieces = pieces[:: max(len(pieces) // PIECES, 1)]
    players = [measures(piece, piece.performances[0]) for piece in pieces]
    settings = Settings(seed=0, rubato="free")
    for _ in range(ROUNDS):
        conditions = Conditions(settings, offline=True)
        ours = [measures(piece, play_piece(load_model(model), piece, conditions)) for piece in pieces]
        for name in players[0]:
            lack = np.nanmean([theirs[name] - own[name] for theirs, own in zip(players, ours, strict=True)])
            about = declared()[name].about
            value = np.clip(getattr(settings, name) + lack / SLOPES[name], about.low, about.high)
            settings = replace(settings, **{name: float(value)})
    return {name: round(20 * getattr(settings, name)) / 20 for name in players[0]}


def main() -> None:
    piano, pop = map(Path, sys.argv[1:])
    for style, folders in COMPOSERS.items():
        print(style, fit("piano", read_corpora([piano / folder for folder in folders]).pieces), flush=True)
    songs = [piece for folder in sorted(pop.iterdir())[:POP_SONGS] for piece in read_pop_piece(folder)]
    print("ballad", fit("pop", [song for song in songs if song.quarter_s >= BALLAD_QUARTER_S]))


if __name__ == "__main__":
    main()

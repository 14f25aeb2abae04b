"""How like the human performances a model's performances are."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np

from agogic.engine.performer import warm_up
from agogic.predictive.model import Model
from agogic.system.progress import Progress, silent
from agogic.system.workers import in_workers, worthwhile_workers
from agogic.training.corpora.piece import Piece, Values
from agogic.training.dataset.curves import Curves, correlation
from agogic.training.evaluate.playback import Conditions, play_piece

_CURVES = {
    "aligned": ("velocity", "shaping", "tempo", "timing", "articulation", "pedal"),
    "free": ("velocity", "shaping", "tempo", "timing", "articulation", "pedal"),
    "keys": ("velocity", "shaping", "timing", "pedal"),
    "sequenced": ("velocity", "shaping", "pedal"),
    "line": ("velocity", "shaping"),
    "drums": ("velocity", "accent", "placement"),
}
_NOTES_A_SECOND = 25_000  # that a core plays and compares


@dataclass(frozen=True)
class CurveScore:
    r: float  # with each player, averaged within a piece and then over pieces
    spread: float  # our standard deviation over the players', the median over pieces
    smooth: float  # the correlation of each of our values with the next
    smooth_players: float


@dataclass(frozen=True)
class Scores:
    curves: dict[str, CurveScore]
    drift_ms: float  # the farthest that a note starts from its written place
    timing_error_ms: float | None  # drums: the mean distance from the drummer's stroke


@dataclass(frozen=True)
class _PieceScores:
    curves: dict[str, list[float]]  # the fields of `CurveScore`
    drift_s: float
    errors_s: Values  # of each drum stroke


def score_model(
    model: Model, pieces: Sequence[Piece], conditions: Conditions, progress: Progress = silent
) -> Scores:
    """The pieces are played on every core where that pays, with the result that one core gives."""
    pieces, work = [piece for piece in pieces if not piece.variant], partial(_score_piece, model, conditions)
    count = min(worthwhile_workers(sum(len(piece.pitch) for piece in pieces) / _NOTES_A_SECOND), len(pieces))
    if count > 1:
        warm_up({"scored": model})  # so that no worker compiles
    with in_workers(work, pieces, count) if count > 1 else nullcontext(map(work, pieces)) as results:
        return _combine([each for _, each in zip(progress(pieces, "Playing"), results, strict=True)])


def _score_piece(model: Model, conditions: Conditions, piece: Piece) -> _PieceScores:
    played, curves = play_piece(model, piece, conditions), {}
    ours, players = Curves(piece, played), [Curves(piece, each) for each in piece.performances]
    for name in _CURVES[piece.source]:
        if theirs := [curve for each in players if _spread(curve := getattr(each, name)) > 1e-7]:
            curves[name] = _compare(getattr(ours, name), theirs)
    is_drums = piece.source == "drums"
    errors_s = np.abs(played.onset_s - piece.performances[0].onset_s) if is_drums else np.zeros(0)
    return _PieceScores(curves, float(np.abs(played.onset_s - piece.onset_s).max()), errors_s)


def _combine(pieces: list[_PieceScores]) -> Scores:
    rows: dict[str, list[list[float]]] = {}
    for piece in pieces:
        for name, row in piece.curves.items():
            rows.setdefault(name, []).append(row)
    drift_s = max((piece.drift_s for piece in pieces), default=0.0)
    errors_s = [piece.errors_s for piece in pieces if len(piece.errors_s)]
    curves = {}
    for name, values in rows.items():
        r, spread, smooth, smooth_players = np.array(values).T
        curves[name] = CurveScore(
            *map(float, (r.mean(), np.median(spread), smooth.mean(), smooth_players.mean()))
        )
    return Scores(curves, 1000 * drift_s, 1000 * float(np.concatenate(errors_s).mean()) if errors_s else None)


def _compare(ours: Values, theirs: list[Values]) -> list[float]:
    return [
        float(np.mean([correlation(ours, curve) for curve in theirs])),
        _spread(ours) / float(np.mean([_spread(curve) for curve in theirs])),
        correlation(ours[:-1], ours[1:]),
        float(np.mean([correlation(curve[:-1], curve[1:]) for curve in theirs])),
    ]


def _spread(curve: Values) -> float:
    known = curve[~np.isnan(curve)]
    return float(known.std()) if len(known) else 0.0

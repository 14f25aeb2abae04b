"""How like the human performances a model's performances are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agogic.predictive.model import Model
from agogic.system.progress import Progress, silent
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


def score_model(
    model: Model, pieces: Sequence[Piece], conditions: Conditions, progress: Progress = silent
) -> Scores:
    rows: dict[str, list[list[float]]] = {}
    drift_s, errors_s = 0.0, []
    for piece in progress([piece for piece in pieces if not piece.variant], "Playing"):
        played = play_piece(model, piece, conditions)
        drift_s = max(drift_s, float(np.abs(played.onset_s - piece.onset_s).max()))
        if piece.source == "drums":
            errors_s.append(np.abs(played.onset_s - piece.performances[0].onset_s))
        ours, players = Curves(piece, played), [Curves(piece, each) for each in piece.performances]
        for name in _CURVES[piece.source]:
            if theirs := [curve for each in players if _spread(curve := getattr(each, name)) > 1e-7]:
                rows.setdefault(name, []).append(_compare(getattr(ours, name), theirs))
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

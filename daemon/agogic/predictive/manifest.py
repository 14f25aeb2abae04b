"""model.json: everything about a model but its weights. Reading it needs no numpy."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from agogic.errors import InputError, suggest
from agogic.predictive.targets import TARGETS
from agogic.system.logs import printable

FORMAT_VERSION = 1
MANIFEST = "model.json"
_LARGEST_BYTES = 1 << 20

Kind: TypeAlias = Literal["linear", "feedforward", "recurrent"]
Instrument: TypeAlias = Literal["keyboard", "drums"]


@dataclass(frozen=True)
class TargetFit:
    """In the target's own units. The three noise terms are standard deviations, and independent."""

    centre: float = 0.0
    scale: float = 0.0
    gain: float = 1.0  # widens the timid mean about the centre, to a player's range
    slow_noise: float = 0.0
    slow_s: float = 1.0  # the slow term's correlation time
    chord_noise: float = 0.0
    note_noise: float = 0.0

    @property
    def noise_variance(self) -> float:
        return self.slow_noise**2 + self.chord_noise**2 + self.note_noise**2


_FIT_RANGES = {"centre": (-10.0, 10.0), "scale": (1e-6, 10.0), "slow_s": (0.01, 1000.0)}


@dataclass(frozen=True)
class About:
    """What the model card and `agogic models` say."""

    description: str = ""
    data: str = ""
    credit: str = ""
    licence: str = ""
    command: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    figures_method: str = ""


@dataclass(frozen=True)
class Manifest:
    kind: Kind
    instrument: Instrument
    about: About
    velocity_spread: float  # MIDI velocity steps to one unit of the velocity target
    targets: dict[str, TargetFit]  # outputs, in the order of `TARGETS`
    functions: tuple[str, ...]  # inputs, in order
    # Further gain for velocity's slow trend. The mean is more timid there than between a chord's notes.
    trend_gain: float = 0.0


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise ValueError("it is over 1 MB, which no model's description is")
        return _parse(json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give a folder that `agogic train` wrote") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: it is not valid JSON: {error}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(printable(f"{path}: {error}")) from error


def _parse(document: object) -> Manifest:
    # The version comes first, since a later format may have other keys.
    version = _typed("the top level", document, dict).get("format", FORMAT_VERSION)
    if _number("format", version, 1, 1000) != FORMAT_VERSION:
        raise ValueError(f"format: {version} is unknown; this agogic reads {FORMAT_VERSION}, so upgrade it")
    top = _table("", document, ["format", *_names(Manifest)])
    about = _table("about.", top["about"], _names(About))
    for key, value in about.items():
        _typed(f"about.{key}", value, dict if key == "figures" else str)
    for key, value in about["figures"].items():
        _number(f"about.figures.{key}", value, -1e9, 1e9)
    learned = _table("targets.", top["targets"], TARGETS, partial=True)
    return Manifest(
        kind=_choice("kind", top["kind"], get_args(Kind)),
        instrument=_choice("instrument", top["instrument"], get_args(Instrument)),
        about=About(**about),
        velocity_spread=_number("velocity_spread", top["velocity_spread"], 0, 64),
        trend_gain=_number("trend_gain", top["trend_gain"], 0, 2),
        targets={name: _fit(f"targets.{name}.", learned[name]) for name in TARGETS if name in learned},
        functions=tuple(
            _typed("functions", name, str) for name in _typed("functions", top["functions"], list)
        ),
    )


def _fit(prefix: str, value: object) -> TargetFit:
    table = _table(prefix, value, _names(TargetFit))
    return TargetFit(
        **{key: _number(prefix + key, table[key], *_FIT_RANGES.get(key, (0, 10))) for key in table}
    )


def _names(owner: type) -> list[str]:
    return [each.name for each in fields(owner)]


def _table(prefix: str, value: object, keys: Collection[str], partial: bool = False) -> dict[str, Any]:
    table: dict[str, Any] = _typed(prefix.rstrip(".") or "the top level", value, dict)
    for key in table:
        if key not in keys:
            raise ValueError(f"unknown key {prefix + key!r:.60}; {suggest(key, keys)}")
    for key in () if partial else keys:
        if key not in table:
            raise ValueError(f"the key {prefix + key!r} is missing")
    return table


def _typed(key: str, value: object, wanted: type) -> Any:
    if not isinstance(value, wanted):
        kind = {"dict": "an object", "list": "a list", "str": "text"}[wanted.__name__]
        raise ValueError(f"{key}: must be {kind}, not {value!r:.40}")
    return value


def _number(key: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise ValueError(f"{key}: must be a number from {low:g} to {high:g}, not {value!r:.40}")
    return value


def _choice(key: str, value: object, choices: Collection[str]) -> Any:
    if _typed(key, value, str) not in choices:
        raise ValueError(f"{key}: {value!r:.40} is unknown; {suggest(str(value), choices)}")
    return value

"""model.json: everything about a model but its weights. Reading it needs no numpy."""

import json
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from agogic.errors import InputError
from agogic.predictive.targets import TARGETS
from agogic.system.logs import printable
from agogic.system.validation import between, check, check_document, check_key

FORMAT_VERSION = 1
MANIFEST = "model.json"
UNKNOWN = "unknown"  # the licence of data that is no published corpus
_LARGEST_BYTES = 1 << 20
_NON_COMMERCIAL = re.compile(r"(?<![a-z])(nc(?![a-z])|(non|no|not for)[\W_]*commercial)", re.IGNORECASE)

Kind: TypeAlias = Literal["linear", "feedforward", "recurrent"]
Instrument: TypeAlias = Literal["keyboard", "line", "drums"]
_Size: TypeAlias = Annotated[float, between(0, 10)]


@dataclass(frozen=True)
class TargetFit:
    """In the target's own units. The three noise terms are standard deviations, and independent."""

    centre: Annotated[float, between(-10, 10)] = 0.0
    scale: Annotated[float, between(1e-6, 10)] = 0.0
    gain: _Size = 1.0  # widens the timid mean about the centre, to a player's range
    slow_noise: _Size = 0.0
    slow_s: Annotated[float, between(0.01, 1000)] = 1.0  # the slow term's correlation time
    chord_noise: _Size = 0.0
    note_noise: _Size = 0.0

    @property
    def noise_variance(self) -> float:
        return self.slow_noise**2 + self.chord_noise**2 + self.note_noise**2


@dataclass(frozen=True)
class About:
    """What the model card and `agogic models` say."""

    description: str = ""
    data: str = ""
    credit: str = ""
    licence: str = ""
    command: str = ""
    figures: dict[str, Annotated[float, between(-(10**9), 10**9)]] = field(default_factory=dict)
    figures_method: str = ""

    @property
    def non_commercial(self) -> bool:
        """Whether a licence of the weights forbids commercial use."""
        return bool(_NON_COMMERCIAL.search(self.licence))

    @property
    def licence_unknown(self) -> bool:
        """Whether the licence of some of the data was neither recognised nor given."""
        return not self.licence.strip() or UNKNOWN in self.licence.lower()


@dataclass(frozen=True)
class Manifest:
    """A field that format 1 lacks must be keyword-only and have a default, here and in the classes above."""

    kind: Kind
    instrument: Instrument
    about: About
    velocity_spread: Annotated[float, between(0, 64)]  # MIDI velocity steps to one unit of that target
    targets: dict[str, TargetFit]  # outputs, in the order of `TARGETS`
    functions: tuple[str, ...]  # inputs, in order
    # Further gain for velocity's slow trend. The mean is more timid there than between a chord's notes.
    trend_gain: Annotated[float, between(0, 2)] = 0.0


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise InputError("it is over 1 MB, which no model's description is")
        return _parse(json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give a folder that `agogic train` wrote") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: it is not valid JSON: {error}") from error
    except (InputError, ValueError, RecursionError) as error:
        raise InputError(printable(f"{path}: {error}")) from error


def _parse(document: object) -> Manifest:
    top = check("the top level:", document, dict)
    if "format" not in top:
        raise InputError("the key 'format' is missing")
    # The version comes first, since a later format may have other keys.
    version = check("format:", top.pop("format"), Annotated[float, between(1, 1000)])
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"format: {version:g} is unknown; this agogic reads {FORMAT_VERSION}, so upgrade it")
    manifest: Manifest = check_document(top, Manifest)
    for name in manifest.targets:
        check_key(name, TARGETS, prefix="targets.")
    return replace(manifest, targets={it: manifest.targets[it] for it in TARGETS if it in manifest.targets})

"""A trained model, and its folder: model.json, weights.safetensors and a model card."""

import json
from dataclasses import asdict, astuple, dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from agogic.basis.family import Features, Indices, Table
from agogic.basis.registry import FAMILY_NAMES, Basis
from agogic.errors import InputError
from agogic.predictive.linear import LinearPredictor
from agogic.predictive.manifest import FORMAT_VERSION, MANIFEST, Manifest, TargetFit, read_manifest
from agogic.predictive.network import NetworkPredictor
from agogic.predictive.predictor import Array, Predictor, Tensors, check_shapes
from agogic.predictive.targets import TARGETS
from agogic.system.logs import printable

WEIGHTS = "weights.safetensors"
_LARGEST_BYTES = 200 << 20
_READABLE_NUMBERS = ("F16", "F32", "F64")  # numpy has no bfloat16 or float8
# The columns of `Model.fits`: the fields of `TargetFit`.
CENTRE, SCALE, GAIN, SLOW_NOISE, SLOW_S, CHORD_NOISE, NOTE_NOISE = range(7)


@dataclass(frozen=True, eq=False)
class Model:
    manifest: Manifest
    predictor: Predictor
    # (modes, targets, units, rank): a root of the covariance of players' output layers, for `adapt`
    player_prior: Array

    def __reduce__(self) -> tuple[object, ...]:
        """For a spawned worker, which cannot be sent the compiled code that `basis` holds."""
        return Model, (self.manifest, self.predictor, self.player_prior)

    @cached_property
    def basis(self) -> Basis:
        return Basis.covering(self.manifest.functions)

    @cached_property
    def plays_drums(self) -> bool:
        return self.manifest.instrument == "drums"

    @cached_property
    def reads_written(self) -> bool:
        """Whether it sees written velocities and lengths, and so predicts only what they leave unsaid."""
        return "dynamics" in self.basis.families

    @cached_property
    def target_columns(self) -> Indices:
        """Where each output belongs among `TARGETS`."""
        return np.array([TARGETS.index(name) for name in self.manifest.targets], np.int64)

    @cached_property
    def fits(self) -> Table:
        """A row for each of `TARGETS`. Those that the model did not learn stay at zero."""
        return np.array([astuple(self.manifest.targets.get(name, TargetFit())) for name in TARGETS], float)

    def inputs(self, features: Features) -> Features:
        """The predictor's columns of `basis`, which may have gained functions since training."""
        return features if self._columns is None else features[:, self._columns]

    @cached_property
    def _columns(self) -> list[int] | None:
        known, wanted = self.basis.functions, list(self.manifest.functions)
        return None if wanted == known else [known.index(name) for name in wanted]


def make_predictor(manifest: Manifest, tensors: Tensors) -> Predictor:
    kind = LinearPredictor if manifest.kind == "linear" else NetworkPredictor
    return kind(tensors, len(manifest.functions), len(manifest.targets))


def read_model(folder: Path) -> Model:
    manifest = read_manifest(folder)
    known = set(Basis.covering(manifest.functions).functions)
    for name in manifest.functions:
        if name not in known:
            nearest = get_close_matches(name, Basis(FAMILY_NAMES).functions, n=1)
            remedy = f"did you mean {nearest[0]!r}?" if nearest else "upgrade agogic"
            raise InputError(
                f"{folder / MANIFEST}: functions: {name!r:.60} is unknown to this agogic; {remedy}"
            )
    path = folder / WEIGHTS
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise ValueError("it is over 200 MB")
        tensors = _read_tensors(path)
        for name, value in tensors.items():
            if not np.isfinite(value).all():
                raise ValueError(f"{name} holds values that are not finite")
        prior = tensors.pop("player_prior")
        model = Model(manifest, make_predictor(manifest, tensors), prior)
        _check_fit(model)
    except KeyError as error:
        raise InputError(f"{path}: the tensor {error} is missing; train or copy the model again") from error
    except (OSError, ValueError, TypeError, IndexError, SafetensorError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(printable(f"{path}: {reason}; train or copy the model again")) from error
    return model


def _read_tensors(path: Path) -> dict[str, Array]:
    with safe_open(path, "np") as file:
        names = file.keys()
        for name in names:
            if (kind := file.get_slice(name).get_dtype()) not in _READABLE_NUMBERS:
                raise ValueError(f"{name} holds {kind} numbers, not 16, 32 or 64-bit floating point")
        return {name: np.array(file.get_tensor(name), np.float32) for name in names}


def _check_fit(model: Model) -> None:
    """What the predictor's own check of shapes cannot see."""
    manifest, tensors, prior = model.manifest, model.predictor.tensors, model.player_prior
    modes, inputs = 1, len(manifest.functions)
    if manifest.kind != "linear":
        modes, inputs = tensors["output.weight"].shape[:2]
        if ("recurrent.weight" in tensors) != (manifest.kind == "recurrent"):
            raise ValueError(f"these are not the weights of a {manifest.kind} model")
        weights = tensors["mixture.weights"]
        if weights.min() < 0 or not np.allclose(weights.sum(axis=1), 1, atol=1e-2):
            raise ValueError("mixture.weights are not shares that sum to 1")
    shape = (modes, len(manifest.targets), inputs + 1, prior.shape[-1])
    check_shapes({"player_prior": prior}, {"player_prior": shape})


def model_files(model: Model) -> dict[str, bytes]:
    """The contents of a model's folder by name, but for its card."""
    tensors = {**model.predictor.tensors, "player_prior": model.player_prior}
    document = {"format": FORMAT_VERSION, **asdict(model.manifest)}
    return {
        WEIGHTS: save({name: np.ascontiguousarray(each, np.float32) for name, each in tensors.items()}),
        MANIFEST: json.dumps(document, indent=1).encode() + b"\n",
    }

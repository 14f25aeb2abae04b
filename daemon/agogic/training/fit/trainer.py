"""MAP training of the non-linear models (equations 19-20), re-estimating alpha and beta as it goes."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from agogic.predictive.model import Model
from agogic.predictive.predictor import Tensors
from agogic.system.atomic import write_atomically
from agogic.system.progress import Progress
from agogic.training.corpora.piece import Values
from agogic.training.dataset.dataset import Dataset
from agogic.training.fit.evidence import correlation_length, well_determined
from agogic.training.fit.network import Shape, TorchNetwork

_RUNS, _RUN_NOTES = 8, 512
_PASSES = 2  # over each augmentation of the corpus, which is an epoch
_LEARNING_RATE = 1.2e-3
_WARM_UP_STEPS = 100
_FIRST_DECAY = 2e-4  # alpha over the effective number of notes, before the data have spoken
_LEAST_DECAY = 1e-5
_FEWEST_STEPS_AN_EPOCH = 8


@dataclass(frozen=True)
class Objective:
    # A performance's level over a run (its loudness, its use of the pedal) is mostly beyond knowing, so
    # the likelihood gives each run an offset of its own. This share of the mean residual is put down to it.
    level_share: float = 0.7
    # A piece's say grows with this power of its length, so that a few huge ones do not set the style.
    length_power: float = 0.5
    # Noise on the inputs that stays the same through a run, so that a piece cannot be known by heart.
    run_noise: float = 0.25
    run_dropout: float = 0.1
    # A bound on alpha over the effective number of notes. The evidence asks for more than held-out pieces do.
    most_decay: float = 1.2e-3


# A drummer's lag behind the click is part of the feel, and knowing a groove by heart is the point.
# Most takes are fills of a few strokes, which must not outweigh the beats.
DRUM_OBJECTIVE = Objective(level_share=0.0, length_power=1.0, run_noise=0.0, run_dropout=0.0, most_decay=2e-4)
# For a small network, or a corpus that brings new pieces every epoch: little can be known by heart.
LIGHT_OBJECTIVE = Objective(run_noise=0.15, run_dropout=0.05, most_decay=3e-4)


@dataclass(frozen=True)
class Fitted:
    weights: Tensors
    alphas: Values  # (modes,)
    betas: Values  # (modes, targets): the precision of one unit of an example's weight


@dataclass(frozen=True)
class _Epoch:
    """Every piece, freshly augmented, end to end."""

    features: Tensor
    chords: Tensor
    targets: Tensor
    weights: Tensor
    allowed: Tensor  # (modes, notes): whether the mode may train on the note
    chances: Values  # (modes, notes): cumulative, of a run's being centred there


def fit_network(
    dataset: Dataset,
    shape: Shape,
    objective: Objective,
    epochs: int,
    start: Model | None,
    checkpoint: Path,
    progress: Progress,
) -> Fitted:
    """Saves to `checkpoint` after each epoch, and resumes from it if it is of this very run."""
    trainer = _Trainer(dataset, shape, objective, epochs)
    if start:
        trainer.start_from(start)
    first = trainer.resume(checkpoint)
    with ThreadPoolExecutor(1) as ahead:
        coming = ahead.submit(trainer.prepare, first)
        for number in progress(
            range(first, epochs), f"Training from epoch {first + 1}" if first else "Training"
        ):
            epoch = coming.result()
            if number + 1 < epochs:
                coming = ahead.submit(trainer.prepare, number + 1)
            trainer.train(epoch, number)
            trainer.save(checkpoint, number + 1)
    return trainer.result()


class _Trainer:
    def __init__(self, dataset: Dataset, shape: Shape, objective: Objective, epochs: int) -> None:
        self._dataset, self._objective = dataset, objective
        self._device = device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        torch.set_flush_denormal(True)  # weights that decay towards zero would otherwise slow every product
        # Three times as fast on processors that have it, and slower on those that do not.
        self._half_precision = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        torch.manual_seed(dataset.seed)
        self._network = TorchNetwork(dataset.basis.size, len(dataset.targets), shape).to(device)
        self._weights = [each for name, each in self._network.named_parameters() if name.endswith("weight")]
        self._optimizer = torch.optim.Adam(self._network.parameters(), betas=(0.9, 0.98), fused=True)

        sizes = np.array([len(labelled.piece.pitch) for labelled in dataset.pieces])
        self._epoch_steps = max(_PASSES * int(sizes.sum()) // (_RUNS * _RUN_NOTES), _FEWEST_STEPS_AN_EPOCH)
        self._steps = self._epoch_steps * epochs
        self._allowed_notes = torch.as_tensor(
            (dataset.folds != np.arange(shape.modes)[:, None]) @ sizes, device=device
        )
        self._centre = torch.as_tensor(dataset.feature_centre, device=device)
        self._scale = torch.as_tensor(dataset.feature_scale, device=device)

        # Each mode's own: the noise precisions, how many independent notes the data are worth, and
        # alpha over that number.
        self._hyper = {
            "beta": torch.ones(shape.modes, len(dataset.targets), device=device),
            "notes": self._allowed_notes.float(),
            "decay": torch.full((shape.modes,), min(_FIRST_DECAY, objective.most_decay), device=device),
        }
        data = dataset.basis.functions, (dataset.centre.round(4) + 0.0).tolist(), sizes.tolist()
        self._identity = json.dumps([dataset.seed, epochs, asdict(shape), asdict(objective), *data])

    def start_from(self, model: Model) -> None:
        """Takes over a model's weights. Functions that it lacks start with no effect, and so do targets."""
        dataset, old = self._dataset, model.predictor.tensors
        weights = {name: old[name].copy() for name in self._network.layers.state_dict()}
        modes, _, width = old["first.weight"].shape
        first = np.zeros((modes, dataset.basis.size, width), np.float32)
        for row, name in enumerate(model.manifest.functions):
            if name in dataset.basis.functions:
                first[:, dataset.basis.functions.index(name)] = old["first.weight"][:, row]
        weights["first.bias"] += dataset.feature_centre[None] @ first
        weights["first.weight"] = first * dataset.feature_scale[:, None]
        outputs = np.array([[each == name for name in dataset.targets] for each in model.manifest.targets])
        for name in ("output.weight", "output.bias"):
            weights[name] = old[name] @ outputs
        self._network.layers.load_state_dict({name: torch.as_tensor(each) for name, each in weights.items()})
        self._hyper["decay"].fill_(self._objective.most_decay)
        self._identity += hashlib.sha256(old["first.weight"].tobytes()).hexdigest()

    def prepare(self, number: int) -> _Epoch:
        rng = np.random.default_rng([self._dataset.seed, 4, number])
        pieces, folds = self._dataset.for_epoch(rng)
        # The features are most of training's memory. Joining them afterwards would hold them twice.
        rows, bounds, own_targets, own_weights = bytearray(), [], [], []
        for labelled in pieces:
            example = self._dataset.example(labelled, rng)
            rows += example.features.tobytes()
            bounds.append(example.bounds)
            own_targets.append(example.targets)
            own_weights.append(example.weights)
        chord_sizes = np.concatenate([np.diff(each) for each in bounds])
        sizes = np.array([len(each) for each in own_targets])
        allowed = np.repeat(folds, sizes) != np.arange(self._network.shape.modes)[:, None]
        chances = allowed * np.repeat(sizes ** (self._objective.length_power - 1), sizes)
        features, chords, targets, weights, may_train = (
            torch.as_tensor(array, device=self._device)
            for array in (
                np.frombuffer(rows, np.float32).reshape(sizes.sum(), -1),
                np.repeat(np.arange(len(chord_sizes)), chord_sizes),
                np.concatenate(own_targets, dtype=np.float32),
                np.concatenate(own_weights, dtype=np.float32),
                allowed,
            )
        )
        cumulative = np.cumsum(chances, axis=1) / chances.sum(axis=1, keepdims=True)
        return _Epoch(
            features.sub_(self._centre).div_(self._scale), chords, targets, weights, may_train, cumulative
        )

    def train(self, epoch: _Epoch, number: int) -> None:
        rng = np.random.default_rng([self._dataset.seed, 5, number])
        torch.manual_seed(int(rng.integers(2**62)))
        self._mean_weight = epoch.weights.mean(dim=0)
        squares, counts = torch.zeros(2, *self._hyper["beta"].shape, device=self._device)
        for step in range(number * self._epoch_steps, (number + 1) * self._epoch_steps):
            features, chords, targets, weights = self._batch(epoch, rng)
            with torch.autocast("cpu", torch.bfloat16, enabled=self._half_precision):
                outputs = self._network(self._disguise(features), chords)
            misfit = (weights * self._less_level(outputs - targets, weights) ** 2).mean(dim=(1, 2))
            self._optimizer.zero_grad()
            ((self._hyper["beta"] * misfit).sum() / 2).backward()  # type: ignore[no-untyped-call]
            for weight in self._weights:
                assert weight.grad is not None
                weight.grad += self._hyper["decay"][:, None, None] * weight.detach()
            warmth = min((step + 1) / min(_WARM_UP_STEPS, self._steps / 10), 1)
            self._optimizer.param_groups[0]["lr"] = _LEARNING_RATE * warmth * (1 - step / self._steps)
            self._optimizer.step()
            squares, counts = squares + misfit.detach(), counts + weights.mean(dim=(1, 2))
        self._re_estimate(epoch, rng, counts / squares.clamp(min=1e-9))

    def _less_level(self, residuals: Tensor, weights: Tensor) -> Tensor:
        level = (residuals * weights).sum(dim=2, keepdim=True) / (weights.sum(dim=2, keepdim=True) + 1)
        return residuals - self._objective.level_share * level

    def _disguise(self, features: Tensor) -> Tensor:
        objective, once_a_run = self._objective, features[:, :, :1]
        if not objective.run_noise and not objective.run_dropout:
            return features
        kept = (torch.rand_like(once_a_run) >= objective.run_dropout) / (1 - objective.run_dropout)
        return features.add_(objective.run_noise * torch.randn_like(once_a_run)).mul_(kept)

    def _re_estimate(self, epoch: _Epoch, rng: np.random.Generator, beta: Tensor) -> None:
        """MacKay's updates: beta from the misfit; alpha is well-determined weights over squared norm."""
        hyper = self._hyper
        hyper["beta"] = beta.clamp(0.1, 10)
        features, chords, targets, weights = self._batch(epoch, rng)
        precisions = weights * hyper["beta"][:, None, None]
        with torch.no_grad():
            residuals = self._less_level(self._network(features, chords) - targets, weights) * precisions
        hyper["notes"] = self._allowed_notes / correlation_length(residuals)
        gamma = well_determined(self._network, features, chords, precisions, hyper["decay"])
        norm = torch.cat([weight.detach().flatten(1) for weight in self._weights], dim=1).square().sum(dim=1)
        # One batch gives a noisy estimate, so each epoch goes only part of the way to it.
        wanted = (gamma / norm / hyper["notes"]).clamp(_LEAST_DECAY, self._objective.most_decay)
        hyper["decay"] = hyper["decay"] ** 0.75 * wanted**0.25

    def _batch(self, epoch: _Epoch, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        middles = np.array([np.searchsorted(chances, rng.random(_RUNS)) for chances in epoch.chances])
        run_notes = min(_RUN_NOTES, len(epoch.chords))
        starts = np.clip(middles - run_notes // 2, 0, len(epoch.chords) - run_notes)
        rows = torch.as_tensor(starts[..., None] + np.arange(run_notes), device=self._device)
        allowed = epoch.allowed.gather(1, rows.flatten(1)).view(*rows.shape, 1)
        chords = epoch.chords[rows]
        features = epoch.features.index_select(0, rows.flatten()).view(*rows.shape, -1)
        weights = epoch.weights[rows] * allowed / self._mean_weight
        return features, chords - chords[..., :1], epoch.targets[rows], weights

    def result(self) -> Fitted:
        weights = {
            name.removeprefix("layers."): value.cpu().numpy().copy()
            for name, value in self._network.state_dict().items()
        }
        # Folding the standardisation into the first layer lets the player read the basis as it is.
        weights["first.weight"] /= self._dataset.feature_scale[:, None]
        weights["first.bias"] -= self._dataset.feature_centre[None] @ weights["first.weight"]
        beta, notes, decay = (self._hyper[name].double().cpu().numpy() for name in ("beta", "notes", "decay"))
        total_weight = sum(
            self._dataset.example(labelled).weights.sum(axis=0) for labelled in self._dataset.pieces
        )
        return Fitted(weights, decay * notes, beta * notes[:, None] / total_weight)

    def save(self, path: Path, epochs_done: int) -> None:
        tensors = {f"hyper.{name}": value for name, value in self._hyper.items()}
        for name, parameter in self._network.named_parameters():
            tensors[name] = parameter.detach()
            tensors |= {f"{name}.{key}": value for key, value in self._optimizer.state[parameter].items()}
        write_atomically(path, save(tensors, {"run": self._identity, "epochs": str(epochs_done)}))

    def resume(self, path: Path) -> int:
        """The number of epochs already done."""
        try:
            with safe_open(path, "pt", device=str(self._device)) as file:
                metadata = file.metadata() or {}
                if metadata.get("run") != self._identity:
                    return 0
                self._hyper = {name: file.get_tensor(f"hyper.{name}") for name in self._hyper}
                for name, parameter in self._network.named_parameters():
                    parameter.data.copy_(file.get_tensor(name))
                    keys = ("step", "exp_avg", "exp_avg_sq")
                    self._optimizer.state[parameter] = {
                        key: file.get_tensor(f"{name}.{key}").clone() for key in keys
                    }
                return int(metadata["epochs"])
        except (FileNotFoundError, SafetensorError):
            return 0

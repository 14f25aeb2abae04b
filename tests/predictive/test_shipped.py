"""What must hold for every model that is shipped, whatever its weights."""

from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from agogic.predictive.catalog import load_model
from agogic.predictive.manifest import TargetFit, read_manifest
from agogic.predictive.sampler import Sampler
from agogic.predictive.targets import PEDAL, TEMPO, TIMING, VELOCITY
from agogic.training.evaluate.likelihood import effective_sample_size
from support.describing import describe, random_score

FOLDERS = sorted(path.parent for path in Path(str(files("agogic.models"))).glob("*/model.json"))


def shipped(*kinds):
    folders = [folder for folder in FOLDERS if not kinds or read_manifest(folder).kind in kinds]
    return pytest.mark.parametrize("model", folders, ids=[folder.name for folder in folders], indirect=True)


@pytest.fixture
def model(request):
    return load_model(str(request.param))


def passage(model, chords=80):
    """Basis functions, the chords' bounds and the gaps before them."""
    notes = random_score(0, chords)
    if model.plays_drums:
        notes[:, 1] = np.array([36, 38, 42, 46, 51])[notes[:, 1].astype(int) % 5]
    return *describe(model.basis, notes), np.diff(np.unique(notes[:, 0]), prepend=-1)


def predict(model, features, bounds, draw=None, gaussian=False):
    draws = None if draw is None else np.tile(draw, (len(features), 1))
    return model.predictor.predict(
        model.inputs(features), bounds, model.predictor.new_state(), draws, gaussian
    )[1]


def with_noise(model, **noise):
    fits = {name: TargetFit(fit.centre, fit.scale, **noise) for name, fit in model.manifest.targets.items()}
    return replace(model, manifest=replace(model.manifest, targets=fits))


def sampler(model, seed=0, gaussian=False):
    return Sampler(model, gaussian, np.random.SeedSequence(seed))


def identities(bounds, gaps_s):
    """A place for each chord, and for each note a pitch: its rank in its chord."""
    return np.cumsum(gaps_s), np.arange(bounds[-1], dtype=float) - np.repeat(bounds[:-1], np.diff(bounds))


def sample(sampler, features, bounds, gaps_s, windows):
    return sampler.sample(features, bounds, gaps_s, windows, *identities(bounds, gaps_s))


def test_the_default_model_is_recurrent_and_predicts_every_dimension():
    manifest = read_manifest(next(folder for folder in FOLDERS if folder.name == "piano"))
    assert manifest.kind == "recurrent"
    assert {"velocity", "tempo", "timing", "articulation", "pedal"} <= set(manifest.targets)


@shipped()
def test_with_the_noise_off_each_seed_still_plays_its_own_way(model):
    features, bounds, gaps_s = passage(model)
    windows = np.arange(len(gaps_s)) // 10
    first, again, other = (
        sample(sampler(with_noise(model), seed), features, bounds, gaps_s, windows)[1] for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    # A linear posterior has one narrow mode. A network's modes differ by a good part of a velocity step.
    least = 0.01 if model.manifest.kind == "linear" else 0.3
    assert np.std(first - other, axis=0)[VELOCITY] * model.manifest.velocity_spread > least


@shipped("feedforward", "recurrent")
def test_temperature_zero_is_the_weighted_sum_of_components_that_all_differ(model):
    features, bounds, _ = passage(model, chords=30)
    predictor, weights = model.predictor, model.predictor.tensors["mixture.weights"]
    components = np.array(
        [
            predict(model, features, bounds, predictor.component(mode, point))
            for mode, points in enumerate(predictor.tensors["mixture.points"])
            for point in points
        ]
    )
    assert len(weights) >= 3
    assert len(np.unique(components, axis=0)) == weights.size
    weighted = np.tensordot(weights.ravel() / len(weights), components, 1)
    assert np.abs(weighted - predict(model, features, bounds)).max() < 0.01  # of a target's deviation


@shipped("feedforward", "recurrent")
def test_each_modes_effective_sample_size_is_at_least_half_its_samples(model):
    for weights in model.predictor.tensors["mixture.weights"]:
        assert effective_sample_size(weights) >= len(weights) / 2


@shipped()
def test_the_state_matters_to_a_recurrent_model_and_to_no_other(model):
    features, bounds, _ = passage(model)
    row = bounds[60]
    remembering = predict(model, features, bounds)[row:]
    afresh = predict(model, features[row:], bounds[60:] - row)
    steps = np.abs(remembering - afresh)[:, VELOCITY].mean() * model.manifest.velocity_spread
    assert steps > 0.2 if model.manifest.kind == "recurrent" else steps < 0.001


@shipped()
@pytest.mark.parametrize("gaussian", [False, True])
def test_a_sample_does_not_depend_on_how_the_stream_is_cut(model, gaussian):
    features, bounds, gaps_s = passage(model)
    opens = (np.arange(len(gaps_s)) % 7 == 3).astype(np.int64)
    whole = sample(sampler(model, gaussian=gaussian), features, bounds, gaps_s, np.cumsum(opens))
    cut, parts = sampler(model, gaussian=gaussian), []
    places_s, pitches = identities(bounds, gaps_s)
    for first, last in ((0, 1), (1, 3), (3, 4), (4, 50), (50, 80)):
        rows, own = features[bounds[first] : bounds[last]], bounds[first : last + 1] - bounds[first]
        known = places_s[first:last], pitches[bounds[first] : bounds[last]]
        parts.append(cut.sample(rows, own, gaps_s[first:last], np.cumsum(opens[first:last]), *known))
    assert np.concatenate(parts, axis=1) == pytest.approx(np.array(whole), abs=1e-4)


def noise_alone(model, gaps_s, size):
    """With the same seed the same components are drawn, so the difference is the noise."""
    chords = len(gaps_s)
    features = np.zeros((chords * size, model.basis.size), np.float32)
    arguments = features, np.arange(chords + 1) * size, gaps_s, np.zeros(chords, np.int64)
    noisy, silent = sampler(model), sampler(with_noise(model))
    noisy.set_timing_spread(0.004)
    return (sample(noisy, *arguments)[1] - sample(silent, *arguments)[1]).reshape(chords, size, -1)


def test_the_sampler_produces_the_three_noise_terms():
    model = with_noise(load_model("piano"), slow_noise=0.6, slow_s=1.0, chord_noise=0.3, note_noise=0.4)
    noise = noise_alone(model, np.full(8000, 0.25), 2)
    lower, upper = noise[:, 0].ravel(), noise[:, 1].ravel()
    assert lower.var() == pytest.approx(0.36 + 0.09 + 0.16, abs=0.02)
    assert np.mean(lower * upper) == pytest.approx(0.36 + 0.09, abs=0.02)
    for lag in (1, 4, 12):
        assert np.mean(noise[lag:] * noise[:-lag]) == pytest.approx(0.36 * np.exp(-lag * 0.25), abs=0.02)
    assert abs(np.mean(noise[..., TEMPO] * noise[..., PEDAL])) < 0.03


def test_a_model_that_learned_no_timing_takes_its_spread_from_the_setting():
    noise = noise_alone(load_model("pop"), np.full(16000, 0.25), 2)
    assert noise[..., TIMING].std() == pytest.approx(0.004, rel=0.05)
    assert not noise[..., TEMPO].any()


def test_a_new_component_arrives_without_a_step():
    model = with_noise(load_model("piano"))
    features, _, _ = passage(model, chords=1)
    repeated = np.tile(features[:1], (400, 1)), np.arange(401), np.full(400, 0.03)
    curve = sample(sampler(model), *repeated, np.arange(400) // 40)[1][:, VELOCITY]
    assert np.abs(np.diff(curve[40:])).max() < 0.2 * np.ptp(curve[40:])

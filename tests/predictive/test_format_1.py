"""Model folders that commit 161047c wrote open whole, mean what they meant, and play."""

import json
import shutil
import subprocess
from dataclasses import asdict, replace

import numpy as np
import pytest
from safetensors.numpy import load_file

from agogic.predictive.catalog import load_model
from support.format_1 import FOLDER, answers, frozen
from support.music import groove, turca
from support.playing import SEEDED, play, shipped_models

RELEASE = "161047c"
NAMES = ("linear", "feedforward", "recurrent", "drums", "adapted")


def check_whole(folder):
    model, stored = load_model(str(folder)), json.loads((folder / "model.json").read_bytes())
    assert stored.pop("format") == 1
    loaded = json.loads(json.dumps(asdict(model.manifest)))
    assert only_keys_of(stored, loaded) == stored
    tensors = {**model.predictor.tensors, "player_prior": model.player_prior}
    for name, value in load_file(folder / "weights.safetensors").items():
        np.testing.assert_array_equal(tensors[name], value)


def only_keys_of(stored, loaded):
    """Later formats add keys."""
    return {key: only_keys_of(stored[key], loaded[key]) for key in stored} if type(stored) is dict else loaded


def check_plays(folder):
    model = load_model(str(folder))
    script = groove() if model.plays_drums else turca()
    settings = replace(SEEDED, model="stored", temperature=0.0)
    notes = play(script, settings, models={**shipped_models(), "stored": model}).notes
    assert [note.pitch for note in notes] == [note.pitch for note in play(script).notes]
    assert all(0 < note.length_s < 10 for note in notes)
    assert len({note.velocity - note.written_velocity for note in notes}) > 2


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_model_opens_whole_and_plays(name):
    check_whole(FOLDER / "models" / name)
    check_plays(FOLDER / "models" / name)


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_model_and_its_basis_functions_give_what_they_gave(name):
    model, then = load_model(str(FOLDER / "models" / name)), frozen("answers")
    means, sums = answers(model)
    sums_then = then["sums"][model.manifest.instrument]
    assert sums == pytest.approx({function: sums_then[function] for function in sums}, abs=1e-3)
    assert means == pytest.approx(np.array(then["means"][name]), abs=1e-3)


def test_the_models_that_the_release_shipped_open_whole_and_play(tmp_path):
    archive = tmp_path / "models.tar"
    command = ["git", "archive", "-o", archive, RELEASE, "models"]
    if not shutil.which("git") or subprocess.run(command, cwd=FOLDER.parents[1], check=False).returncode:
        pytest.skip(f"this checkout lacks commit {RELEASE}")
    subprocess.run(["tar", "-xf", archive, "-C", tmp_path], check=True)
    folders = [path.parent for path in tmp_path.glob("models/*/model.json")]
    assert len(folders) == 5
    covered = {function for sums in frozen("answers")["sums"].values() for function in sums}
    for folder in folders:
        check_whole(folder)
        check_plays(folder)
        assert covered >= set(load_model(str(folder)).manifest.functions)

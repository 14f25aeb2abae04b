import json
import math
from dataclasses import replace

import numpy as np
import pytest

from agogic.errors import InputError
from agogic.predictive.catalog import load_model
from agogic.predictive.linear import LinearPredictor
from agogic.predictive.manifest import TargetFit
from agogic.training.corpora.reading import read_corpora
from agogic.training.dataset.dataset import Dataset
from agogic.training.dataset.examples import LabelledPiece
from agogic.training.evaluate.likelihood import score_distribution
from support.commands import agogic
from support.corpora import freely, keyboard_notes, write_aligned, write_groove, write_solos, write_take

torch = pytest.importorskip("torch")

TINY = ("--width", 8, "--epochs", 3)


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    """Threads only wait for each other on tensors this small."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
    torch.set_flush_denormal(False)  # training sets it for the whole process


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    write_aligned(folder / "train", range(3))
    write_aligned(folder / "validation", [7])
    write_groove(folder / "groove")
    return folder


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def report(*arguments):
    return json.loads(agogic("evaluate", *arguments, "--json").stdout)


@pytest.mark.parametrize("kind", ["linear", "feedforward", "recurrent"])
def test_each_kind_learns_the_players_habits_and_can_be_adapted(data, tmp_path, kind):
    model, held_out = tmp_path / "model", data / "validation"
    agogic(
        "train",
        data / "train",
        "-o",
        model,
        "--kind",
        kind,
        "--width",
        16,
        "--epochs",
        12,
        "--validation",
        held_out,
    )
    assert sorted(path.name for path in model.iterdir()) == ["README.md", "model.json", "weights.safetensors"]
    manifest, card = load_model(str(model)).manifest, (model / "README.md").read_text()
    assert manifest.kind == kind
    assert "6 performances of 3 scores" in card
    assert str(data.parent) not in card

    found = report(model, held_out, "--temperature", 0, "--latency-ms", 500)
    assert found["curves"]["velocity"]["r"] == pytest.approx(manifest.about.figures["velocity r"], abs=0.001)
    assert found["curves"]["velocity"]["r"] > 0.8
    assert found["targets"]["velocity"]["coverage"] > 0.7
    assert len(found["mixture"].get("effective", ())) == (0 if kind == "linear" else 3)

    take = write_take(tmp_path / "take.mid", keyboard_notes(5, bars=40, accent=-15))
    agogic("adapt", model, take, "-o", tmp_path / "mine")
    before, after = (report(each, take)["targets"]["velocity"] for each in (model, tmp_path / "mine"))
    assert after["log_likelihood"] > before["log_likelihood"]


def test_a_groove_folder_gives_a_drums_model_with_its_credit(data, tmp_path):
    agogic("train", data / "groove", "-o", tmp_path, "--kind", "linear", "--validation", data / "groove")
    manifest = load_model(str(tmp_path)).manifest
    assert (manifest.instrument, list(manifest.targets)) == ("drums", ["velocity", "timing"])
    assert (manifest.about.licence, manifest.about.data[:12]) == ("CC BY 4.0", "5 recordings")
    assert manifest.about.figures["accent r"] > 0.8


def test_solos_give_a_line_model_that_learns_no_timing(tmp_path):
    agogic("train", write_solos(tmp_path / "solos", range(4)), "-o", tmp_path / "line", "--kind", "linear")
    manifest = load_model(str(tmp_path / "line")).manifest
    assert (manifest.instrument, list(manifest.targets)) == ("line", ["velocity"])
    assert manifest.about.licence == "ODbL 1.0"
    assert manifest.about.figures["velocity r"] > 0.8


def test_training_from_a_model_begins_where_it_ended_and_keeps_its_licence(data, tmp_path):
    """One epoch is far too short to learn from nothing."""
    agogic(
        "train",
        data / "train",
        "-o",
        tmp_path / "base",
        "--without",
        "dynamics",
        "--licence",
        "CC BY-NC",
        "--width",
        16,
        "--epochs",
        12,
    )
    flags = ("--epochs", 1, "--licence", "MIT", "--validation", data / "validation")
    agogic("train", data / "train", "-o", tmp_path / "warm", "--from", tmp_path / "base", *flags)
    agogic("train", data / "train", "-o", tmp_path / "cold", "--width", 16, *flags)
    base, warm, cold = (load_model(str(tmp_path / name)) for name in ("base", "warm", "cold"))
    assert (base.reads_written, warm.reads_written) == (False, True)
    likelihoods = [
        report(tmp_path / name, data / "validation")["targets"]["velocity"] for name in ("warm", "cold")
    ]
    assert likelihoods[0]["log_likelihood"] > likelihoods[1]["log_likelihood"] + 0.3
    assert (warm.manifest.about.licence, cold.manifest.about.licence) == ("CC BY-NC and MIT", "MIT")
    assert warm.manifest.about.command.splitlines()[0] == base.manifest.about.command
    assert "--from base" in warm.manifest.about.command


@pytest.mark.parametrize(
    ("start", "cause"), [("piano-linear", "only with a network"), ("drums", "drums model")]
)
def test_training_cannot_begin_with_a_linear_model_or_another_instrument(data, tmp_path, start, cause):
    with pytest.raises(InputError, match=cause):
        agogic("train", data / "train", "-o", tmp_path / "new" / "model", "--from", start)
    assert not (tmp_path / "new").exists()


def test_takes_alone_can_be_trained_on(tmp_path):
    takes = [write_take(tmp_path / f"{seed}.mid", keyboard_notes(seed)) for seed in range(4)]
    agogic("train", *takes[1:], "-o", tmp_path / "model", "--kind", "linear", "--without", "harmony")
    manifest = load_model(str(tmp_path / "model")).manifest
    assert not {"tempo", "pedal"} & set(manifest.targets)
    assert not any(name.startswith("harmony") for name in manifest.functions)
    assert report(tmp_path / "model", takes[0])["curves"]["velocity"]["r"] > 0.8


def test_free_playing_is_learned_from_in_samples_of_bounded_size(data, tmp_path, monkeypatch):
    for seed in range(20):
        write_take(tmp_path / "free" / f"{seed}.mid", freely(keyboard_notes(seed + 10)))
    (tmp_path / "free" / "9.mid").write_text("damaged, and not in the first sample")
    sampled, prepare = [], Dataset.for_epoch

    def noting(dataset, rng):
        pieces, folds = prepare(dataset, rng)
        sampled.append({labelled.piece.name for labelled in pieces})
        return pieces, folds

    monkeypatch.setattr(Dataset, "for_epoch", noting)
    monkeypatch.setattr("agogic.training.corpora.reading._MOST_TAKE_NOTES", 4 * len(keyboard_notes(0)))
    agogic("train", tmp_path / "free", "-o", tmp_path / "model", "--width", 16, "--epochs", 12)
    assert {len(names) for names in sampled} == {4}
    assert len(set().union(*sampled)) > 12
    model = load_model(str(tmp_path / "model"))
    assert {"velocity", "tempo", "timing"} <= set(model.manifest.targets)
    assert not {"metrical", "markings"} & set(model.basis.families)
    assert "20 recordings" in model.manifest.about.data
    assert report(tmp_path / "model", data / "validation")["curves"]["velocity"]["r"] > 0.6


def test_validation_data_that_was_trained_on_is_refused(data, tmp_path):
    with pytest.raises(InputError, match="piece0 is in both"):
        agogic("train", data / "train", "-o", tmp_path, "--validation", data / "train")


def test_a_seed_repeats_exactly_even_across_an_interruption(data, tmp_path, monkeypatch):
    def train(name, seed, *flags):
        agogic("train", data / "groove", "-o", tmp_path / name, "--seed", seed, *TINY, *flags)
        return weights(tmp_path / name)

    epochs_begun = []

    def until_the_third_epoch(items, description):
        for item in items:
            if description.startswith("Training"):
                epochs_begun.append(item)
                if len(epochs_begun) == 3:
                    raise MemoryError
            yield item

    whole, other = train("whole", 1), train("other", 2)
    monkeypatch.setattr("agogic.cli.train.track", until_the_third_epoch)
    with pytest.raises(MemoryError):
        train("resumed", 1)
    (checkpoint,) = (tmp_path / "resumed").iterdir()
    saved = checkpoint.read_bytes()
    assert train("resumed", 2) == other
    assert checkpoint.read_bytes() == saved  # another run neither uses nor deletes it
    assert train("resumed", 1, "--overwrite") == whole != other
    assert epochs_begun == [0, 1, 2, 0, 1, 2, 2]
    assert not checkpoint.exists()


def test_the_table_shows_the_figures_of_the_json(data):
    found, table = report("drums", data / "groove"), agogic("evaluate", "drums", data / "groove").stdout
    rows = [line.split() for line in table.splitlines()]
    for name, figures in (*found["curves"].items(), *found["targets"].items()):
        assert [name, *(f"{value:.3f}" for value in figures.values())] in rows
    assert f"timing error: {found['timing_error_ms']:.2f} ms" in table
    assert "effective sample size" in table


@pytest.mark.parametrize(
    "flags",
    [["--no-clock"], ["--gate", 0.5], ["--jitter-ms", 3], ["--latency-ms", 10], ["--predictive", "gaussian"]],
    ids=lambda flags: flags[0],
)
def test_each_condition_reaches_the_engine(data, flags):
    assert (
        report("piano", data / "validation", *flags)["curves"]
        != report("piano", data / "validation")["curves"]
    )


def test_a_corpus_of_the_other_instrument_is_refused(data):
    with pytest.raises(InputError, match="keyboard model"):
        agogic("evaluate", "piano", data / "groove")


def test_likelihood_and_coverage_are_those_of_the_stated_gaussian(data):
    """A model that always predicts the centre, with certain weights, is one fixed normal distribution."""
    piano, pieces = load_model("piano"), read_corpora([data / "train"]).pieces
    units = len(piano.manifest.functions) + 1
    nothing = {"mean": np.zeros((units, 1), np.float32), "root": np.zeros((1, units, units), np.float32)}
    fit = TargetFit(centre=0.2, scale=2.0, gain=3.0, chord_noise=0.6, note_noise=0.8)
    model = replace(
        piano,
        manifest=replace(piano.manifest, targets={"velocity": fit}),
        predictor=LinearPredictor(nothing, units - 1, 1),
    )
    distances = np.concatenate([LabelledPiece(piece).observed[:, :, 0].ravel() for piece in pieces]) - 0.2
    score = score_distribution(model, pieces, 0.4, gaussian=False)["velocity"]
    assert score.coverage == pytest.approx(np.mean(np.abs(distances) <= 1.644854))
    assert score.log_likelihood == pytest.approx(
        math.log(2 / math.sqrt(math.tau)) - np.mean(distances**2) / 2
    )

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from agogic.errors import InputError
from agogic.predictive.catalog import find_model, list_models, load_model
from agogic.training.output import ModelFolder
from support.commands import agogic
from support.describing import describe, random_score


@pytest.fixture
def folder(data_folder):
    """A copy of `piano` that is the user's own model `mine`."""
    return shutil.copytree(find_model("piano"), data_folder / "models" / "mine")


def edit(folder, change):
    document = json.loads((folder / "model.json").read_bytes())
    change(document)
    (folder / "model.json").write_text(json.dumps(document))


def refusal(folder, file):
    with pytest.raises(InputError) as caught:
        load_model(str(folder))
    message = str(caught.value)
    assert message.startswith(f"{folder / file}: ")
    assert message.isprintable()
    return message


def rename(table, old, new):
    table[new] = table.pop(old)


def velocity(document):
    return document["targets"]["velocity"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda top: rename(top, "kind", "knid"), ["'knid'", "did you mean 'kind'"]),
        (lambda top: rename(top["about"], "licence", "license"), ["about.license", "'licence'"]),
        (lambda top: rename(top["targets"], "pedal", "pedals"), ["targets.pedals", "mean 'pedal'"]),
        (lambda top: rename(velocity(top), "gain", "gian"), ["targets.velocity.gian", "'gain'"]),
        (lambda top: top.pop("instrument"), ["'instrument' is missing"]),
        (lambda top: velocity(top).pop("scale"), ["'targets.velocity.scale' is missing"]),
        (lambda top: top.update(kind="\ud800"), ["kind: must be linear, "]),
        (lambda top: top.pop("format"), ["'format' is missing"]),
        (lambda top: top.update(kind="recurent"), ["kind", "'recurrent'"]),
        (lambda top: top.update(kind=3), ["kind", "must be text"]),
        (lambda top: top.update(targets=[]), ["targets", "must be an object"]),
        (lambda top: top.update(functions=[1]), ["functions", "must be text"]),
        (lambda top: top.update(velocity_spread="14"), ["velocity_spread", "number from 0 to 64"]),
        (lambda top: velocity(top).update(gain=True), ["targets.velocity.gain", "number"]),
        (lambda top: velocity(top).update(gain=-1), ["targets.velocity.gain", "-1"]),
        (lambda top: velocity(top).update(scale=0), ["targets.velocity.scale"]),
        (lambda top: velocity(top).update(slow_s=float("nan")), ["targets.velocity.slow_s", "nan"]),
        (lambda top: top["about"].update(figures={"r\x1b": 10**400}), ["about.figures.r"]),
        (lambda top: top.update(format=2, layers=[]), ["format: 2", "upgrade"]),
        (lambda top: top.update(format=None), ["format: must be a number"]),
        (lambda top: top.update(format=True), ["format: must be a number"]),
        (lambda top: top["functions"].append("texture.pich"), ["'texture.pich'", "'texture.pitch'"]),
        (lambda top: top["functions"].append("os.system"), ["'os.system'", "upgrade"]),
    ],
)
def test_a_faulty_manifest_is_refused_with_the_key_and_the_remedy(folder, change, words):
    edit(folder, change)
    message = refusal(folder, "model.json")
    assert [word for word in words if word not in message] == []


@pytest.mark.parametrize(
    "content", [b"", b"{", b"[]", b"\xff\xfe\x00", b"[" * 100_000, b" " * 2_000_000], ids=len
)
def test_what_is_no_manifest_is_refused(folder, content):
    (folder / "model.json").write_bytes(content)
    refusal(folder, "model.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_as_windows_saves_it_reads_the_same(folder, encoding):
    path = folder / "model.json"
    path.write_text(path.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n")
    assert load_model("mine").manifest == load_model("piano").manifest


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("first.weight", None, "'first.weight' is missing"),
        ("player_prior", None, "'player_prior' is missing"),
        ("output.bias", lambda value: value * np.nan, "output.bias holds values that are not finite"),
        ("second.weight", lambda value: value[:, 1:], "second.weight has shape"),
        ("player_prior", lambda value: value[:1], "player_prior has shape"),
        ("mixture.points", lambda value: value[:, :0], "mixture.points is empty"),
        ("mixture.weights", lambda value: -value, "mixture.weights are not shares"),
    ],
)
def test_unsound_tensors_are_refused_by_name(folder, name, change, cause):
    tensors = load_file(folder / "weights.safetensors")
    value = tensors.pop(name)
    save_file(tensors | ({name: change(value).copy()} if change else {}), folder / "weights.safetensors")
    assert cause in refusal(folder, "weights.safetensors")


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-1000]),
        lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\n"),
        lambda path: shutil.copy(find_model("drums") / path.name, path),
        lambda path: edit(path.parent, lambda top: top.update(kind="feedforward")),
        lambda path: edit(path.parent, lambda top: top.update(kind="linear")),
        lambda path: edit(path.parent, lambda top: top["targets"].pop("tempo")),
    ],
)
def test_damaged_or_mismatched_weights_are_refused(folder, damage):
    damage(folder / "weights.safetensors")
    assert refusal(folder, "weights.safetensors").endswith("train or copy the model again")


@pytest.mark.parametrize(("kind", "size"), [("F8_E4M3", 1), ("F8_E5M2", 1), ("BF16", 2), ("I8", 1)])
def test_weights_in_a_kind_of_number_that_cannot_be_read_are_refused_by_it(folder, kind, size):
    header = json.dumps({"mean": {"dtype": kind, "shape": [4], "data_offsets": [0, 4 * size]}}).encode()
    (folder / "weights.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + bytes(4 * size))
    assert f"mean holds {kind} numbers" in refusal(folder, "weights.safetensors")


def test_a_model_from_before_some_functions_existed_still_plays_the_same(folder):
    tensors, kept = load_file(folder / "weights.safetensors"), slice(None, None, -2)
    whole = np.zeros_like(tensors["first.weight"])
    whole[:, kept] = tensors["first.weight"][:, kept]
    save_file(tensors | {"first.weight": whole}, folder / "weights.safetensors")
    current = load_model("mine")
    save_file(tensors | {"first.weight": whole[:, kept].copy()}, folder / "weights.safetensors")
    edit(folder, lambda top: top.update(functions=top["functions"][kept]))
    older = load_model("mine")

    def means(model):
        features, bounds = describe(model.basis, random_score(0))
        return model.predictor.predict(
            model.inputs(features), bounds, model.predictor.new_state(), None, False
        )[0]

    assert len(older.manifest.functions) < older.basis.size
    assert means(older) == pytest.approx(means(current), abs=1e-4)


def test_a_written_model_reads_back_the_same(folder, tmp_path):
    model = load_model("mine")
    ModelFolder(tmp_path / "copy", "", overwrite=False).publish(model)
    copy = load_model(str(tmp_path / "copy"))
    assert copy.manifest == model.manifest
    np.testing.assert_equal(
        (copy.predictor.tensors, copy.player_prior), (model.predictor.tensors, model.player_prior)
    )


def test_the_users_models_are_found_by_name_and_hide_shipped_ones(folder):
    assert find_model("mine") == folder
    assert load_model("mine") is load_model(str(folder))
    assert find_model("drums") != folder.rename(folder.with_name("pop")) == find_model("pop")


@pytest.mark.parametrize("name", ["", "~nobody-at-all/model", "x" * 5000, "a\0b", "a\nb"], ids=len)
def test_a_strange_name_is_refused_in_one_line(name):
    with pytest.raises(InputError, match="there is no model or folder") as caught:
        load_model(name)
    assert str(caught.value).isprintable()


def test_a_mistyped_name_gets_the_nearest(folder):
    with pytest.raises(InputError, match="did you mean 'mine'"):
        load_model("mien")


def test_the_advice_for_a_folder_named_like_a_known_model_reaches_that_folder(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    new = shutil.copytree(folder, tmp_path / "pop")
    advice = ModelFolder(new.relative_to(tmp_path), "", overwrite=True).how_to_play()
    assert find_model(advice.split()[-1]).resolve() == new.resolve()


def test_models_lists_each_with_its_data_credit_licence_and_figures(folder):
    (folder / "model.json").write_text("{")
    result = agogic("models", "--json")
    listed = json.loads(result.stdout)
    assert set(listed) == set(list_models()) - {"mine"} >= {"piano", "drums", "pop"}
    assert str(folder / "model.json") in result.stderr
    assert listed["piano"]["licence"] == "CC BY-NC-SA 4.0"
    assert "NC" not in listed["drums"]["licence"] + listed["pop"]["licence"]
    text = agogic("models").stdout
    for facts in listed.values():
        assert all(facts[key] and facts[key] in text for key in ("data", "credit", "licence"))
        assert f"velocity r {facts['figures']['velocity r']:g}" in text


def test_text_from_a_model_stays_text(folder, tmp_path):
    words = "\x1b[2J\ud800\r\n# <script> [a](b) | *c*"
    edit(folder, lambda top: top["about"].update(credit=words, command=f"x\n{words}", figures={words: 1}))
    lines = agogic("models").stdout.split("\n")
    assert all(line.isprintable() and not line.startswith("#") for line in lines)

    model = load_model("mine")
    ModelFolder(tmp_path / "copy", "", overwrite=False).publish(model)
    assert load_model(str(tmp_path / "copy")).manifest.about.credit == words
    lines = (tmp_path / "copy" / "README.md").read_text(encoding="utf-8").split("\n")
    assert all(map(str.isprintable, lines))
    prose = [line for line in lines if "script" in line and not line.startswith("    ")]
    assert [r"\# \<script\> \[a\](b) \| \*c\*" in line for line in prose] == [True, True]

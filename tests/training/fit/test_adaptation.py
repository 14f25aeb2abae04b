import json
import subprocess
import sys

import numpy as np
import pytest

from agogic.errors import InputError
from agogic.predictive.catalog import find_model, load_model
from support.commands import agogic
from support.corpora import drum_notes, freely, keyboard_notes, write_aligned, write_take

PLAYERS = {"piano": keyboard_notes, "drums": drum_notes}


def report(model, corpus):
    return json.loads(agogic("evaluate", model, corpus, "--json", "--temperature", 0).stdout)


@pytest.mark.parametrize("name", PLAYERS)
def test_a_model_moves_towards_a_player_who_accents_off_the_beat(tmp_path, name):
    for seed in range(4):
        write_take(tmp_path / "takes" / f"{seed}.mid", PLAYERS[name](seed, bars=22, accent=-20))
    other = write_take(tmp_path / "other.mid", PLAYERS[name](9, accent=-20))
    agogic("adapt", name, tmp_path / "takes", "-o", tmp_path / "mine")
    before, after = report(name, other), report(tmp_path / "mine", other)
    assert after["curves"]["velocity"]["r"] > before["curves"]["velocity"]["r"] + 0.05
    assert after["targets"]["velocity"]["log_likelihood"] > before["targets"]["velocity"]["log_likelihood"]
    assert load_model(name).manifest.about.licence in (tmp_path / "mine" / "README.md").read_text()


def test_a_drummers_feel_is_learned(tmp_path):
    takes = [
        write_take(tmp_path / f"{seed}.mid", drum_notes(seed, bars=30, late_s=0.02)) for seed in range(3)
    ]
    agogic("adapt", "drums", *takes[1:], "-o", tmp_path / "mine")
    assert (
        report(tmp_path / "mine", takes[0])["timing_error_ms"]
        < 0.6 * report("drums", takes[0])["timing_error_ms"]
    )


def test_only_a_score_can_teach_articulation_and_tempo(tmp_path):
    def moved(corpus):
        agogic("adapt", "piano", corpus, "-o", tmp_path / "mine", "--overwrite")
        base, adapted = load_model("piano"), load_model(str(tmp_path / "mine"))
        shift = adapted.predictor.tensors["output.weight"] - base.predictor.tensors["output.weight"]
        return {name for name, each in zip(base.manifest.targets, shift.T, strict=True) if each.any()}

    assert moved(write_take(tmp_path / "take.mid", keyboard_notes(0, held=0.3))) == {"velocity", "timing"}
    assert moved(write_aligned(tmp_path / "matches", [0])) >= {"velocity", "articulation", "tempo", "pedal"}


def off_the_click(notes):
    return [note._replace(onset_s=note.onset_s * 1.07, end_s=note.end_s * 1.07) for note in notes]


def test_a_pianist_needs_no_click(tmp_path):
    for seed in range(4):
        write_take(tmp_path / "takes" / f"{seed}.mid", freely(upside_down(keyboard_notes(seed, bars=22))))
    other = write_take(tmp_path / "other.mid", upside_down(keyboard_notes(9)))
    assert not agogic("adapt", "piano", tmp_path / "takes", "-o", tmp_path / "mine").stderr
    before, after = (report(each, other)["curves"]["velocity"]["r"] for each in ("piano", tmp_path / "mine"))
    assert after > before + 0.05


def upside_down(notes):
    """As played by someone who brings out the bass."""
    return [note._replace(velocity=note.velocity + 40 * (note.pitch < 60)) for note in notes]


@pytest.mark.parametrize(
    ("name", "notes", "cause"),
    [
        ("drums", off_the_click(drum_notes(0)), "off the grid"),
        ("piano", [note._replace(velocity=64) for note in keyboard_notes(0)], "flat velocity"),
        ("piano", keyboard_notes(0, spread_s=0), "already quantized"),
        ("drums", drum_notes(0, spread_s=0, division=3), "already quantized"),
        ("piano", [], "only 0 notes"),
        ("piano", keyboard_notes(0, bars=1), "only 8 notes or chords"),
        ("piano", drum_notes(0), "use a drums model"),
        ("piano", drum_notes(0, channel=0), "use a drums model"),
        ("drums", keyboard_notes(0), "use a keyboard model"),
    ],
)
def test_an_unusable_take_is_refused_with_its_cause(tmp_path, name, notes, cause):
    with pytest.raises(InputError, match=f"take.mid.* {cause}"):
        agogic("adapt", name, write_take(tmp_path / "take.mid", notes), "-o", tmp_path / "mine")
    assert not (tmp_path / "mine").exists()


def test_match_files_cannot_adapt_drums(tmp_path):
    with pytest.raises(InputError, match="drums is a drums model"):
        agogic("adapt", "drums", write_aligned(tmp_path / "matches", [0]), "-o", tmp_path / "mine")


def test_one_unusable_take_among_others_is_left_out_with_a_warning(tmp_path):
    good = write_take(tmp_path / "takes" / "good.mid", drum_notes(0))
    write_take(tmp_path / "takes" / "free.mid", off_the_click(drum_notes(1)))
    assert "free.mid is off the grid" in agogic("adapt", "drums", good.parent, "-o", tmp_path / "both").stderr
    agogic("adapt", "drums", good, "-o", tmp_path / "one")
    np.testing.assert_equal(*(load_model(str(tmp_path / name)).predictor.tensors for name in ("both", "one")))


def test_a_folders_own_readme_is_not_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        agogic("adapt", "drums", write_take(tmp_path / "take.mid", drum_notes(0)), "-o", tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"


def test_it_needs_no_torch(tmp_path):
    take = write_take(tmp_path / "take.mid", drum_notes(0))
    code = "import sys; sys.modules['torch'] = None; from agogic.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", code, "adapt", "drums", take, "-o", tmp_path / "mine"], check=True)
    assert find_model(str(tmp_path / "mine")).joinpath("weights.safetensors").exists()

"""`train` and `adapt` replace only their own earlier output."""

import pytest

from agogic.errors import AgogicError, InputError
from support.commands import agogic
from support.corpora import drum_notes, write_take

COMMANDS = {"adapt": ("adapt", "drums"), "train": ("train", "--kind", "linear")}


@pytest.fixture(params=COMMANDS)
def write(request, tmp_path):
    def run(*flags, take=0):
        path = write_take(tmp_path / f"{take}" / "take.mid", drum_notes(take))
        agogic(*COMMANDS[request.param], path, "-o", tmp_path / "model", *flags)

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_same_command_may_be_given_twice_but_another_is_refused(write, tmp_path):
    write()
    write()
    before = contents(tmp_path / "model")
    with pytest.raises(InputError, match="--overwrite"):
        write(take=1)
    assert contents(tmp_path / "model") == before
    write("--overwrite", take=1)
    assert contents(tmp_path / "model") != before


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors", "README.md"])
def test_a_file_that_was_edited_since_is_kept(write, tmp_path, name):
    write()
    with (tmp_path / "model" / name).open("ab") as file:
        file.write(b" ")
    before = contents(tmp_path / "model")
    with pytest.raises(InputError, match="--overwrite"):
        write()
    assert contents(tmp_path / "model") == before


def test_other_files_in_the_folder_are_left_alone(write, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "checkpoint.safetensors").write_text("another run's")
    write("--overwrite")
    assert (tmp_path / "model" / "checkpoint.safetensors").read_text() == "another run's"


@pytest.mark.parametrize("command", [*COMMANDS.values(), ("train", "--kind", "harmony")])
def test_a_failure_leaves_no_folder(tmp_path, command):
    with pytest.raises(InputError, match="holds no"):
        agogic(*command, tmp_path, "-o", tmp_path / "new" / "model")
    assert not list(tmp_path.iterdir())


def test_a_folder_that_cannot_be_made_is_refused_before_the_corpus_is_read(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(AgogicError, match="cannot write"):
        agogic("train", tmp_path, "-o", tmp_path / "file" / "model")

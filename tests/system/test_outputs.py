import os
import shutil

import pytest

from agogic.errors import InputError
from agogic.system.outputs import Writer

RENDER = Writer("render")


def test_only_the_command_that_wrote_a_file_there_may_replace_it(tmp_path):
    RENDER.write(take := tmp_path / "take.mid", b"one")
    kept = shutil.copy(take, tmp_path / "kept.mid")
    assert [RENDER.may_replace(take), Writer("compose").may_replace(take), RENDER.may_replace(kept)] == [
        True,
        False,
        False,
    ]


def test_what_is_saved_while_the_output_is_being_made_survives(tmp_path):
    path = tmp_path / "take.mid"
    with pytest.raises(InputError, match="--overwrite"), RENDER.writing(path):
        path.write_bytes(b"mine")
    assert (os.listdir(tmp_path), path.read_bytes()) == (["take.mid"], b"mine")


def test_a_take_that_was_put_back_is_the_users_and_receipts_do_not_pile_up(tmp_path, monkeypatch):
    monkeypatch.setattr("agogic.system.outputs.user_folder", lambda kind: tmp_path / "receipts")
    for data in (b"one", b"two", b"two"):
        RENDER.write(tmp_path / "take.mid", data)
    (tmp_path / "take.mid").write_bytes(b"one")
    assert (RENDER.may_replace(tmp_path / "take.mid"), len(os.listdir(tmp_path / "receipts"))) == (False, 1)


def test_a_user_with_no_home_can_run_a_command_twice(tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    monkeypatch.setattr("agogic.system.outputs.user_folder", lambda kind: tmp_path / "home" / kind)
    for data in (b"one", b"two"):
        RENDER.write(tmp_path / "take.mid", data)
    assert (tmp_path / "take.mid").read_bytes() == b"two"

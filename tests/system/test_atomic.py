import os
import stat

import pytest

from agogic.errors import AgogicError
from agogic.system.atomic import replacing, write_atomically


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "song.mid"
    path.write_bytes(b"old")

    def fail_half_way():
        with replacing(path) as scratch:
            scratch.write_bytes(b"ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_half_way()
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_a_link_stays_a_link_and_permissions_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_atomically(link, b"new")
    assert (link.is_symlink(), real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (True, b"new", 0o600)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, b"through")
        assert reader.read() == b"through"


def test_missing_folders_are_made_and_an_impossible_place_is_named(tmp_path):
    write_atomically(tmp_path / "a" / "b", b"")
    with pytest.raises(AgogicError, match=r"cannot write .*a/b/c: "):
        write_atomically(tmp_path / "a" / "b" / "c", b"")

"""Writes files so that a failure or a reader never finds half of one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agogic.errors import AgogicError
from agogic.system.signals import unwinding_on_termination


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch file that takes the place of `path` if the block succeeds. Makes missing folders."""
    try:
        if path.exists() and not path.is_file():
            yield path  # a device or pipe, such as /dev/null, must not be replaced by a file
            return
        target = Path(os.path.realpath(path))  # so that a symbolic link stays a link
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = target.with_name(f".agogic-{os.urandom(6).hex()}.tmp")
        with unwinding_on_termination():
            try:
                scratch.touch(exist_ok=False)
                yield scratch
                with scratch.open("ab") as written:
                    os.fsync(written.fileno())
                if target.exists():
                    shutil.copymode(target, scratch)
                scratch.replace(target)
            finally:
                scratch.unlink(missing_ok=True)
    except OSError as error:
        reason = error.strerror or error
        raise AgogicError(f"cannot write {path}: {reason}; choose another place for it") from error


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data)

"""A command replaces only what it can tell is its own earlier output.

Each output leaves a receipt: an empty file named by a digest of the command, the path and the content.
So nothing is added to the output, and one that has been edited or moved has no receipt.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from agogic.errors import InputError
from agogic.system.atomic import replacing
from agogic.system.folders import user_folder


@dataclass(frozen=True)
class Writer:
    command: str
    overwrite: bool = False  # whether the user lets it replace anything

    def check(self, paths: Iterable[Path]) -> None:
        """Raises if writing these would lose something."""
        if foreign := [path for path in paths if not (self.overwrite or self.may_replace(path))]:
            more = f" (and {len(foreign) - 1} more)" if len(foreign) > 1 else ""
            raise InputError(
                f"{foreign[0]}{more} exists, and is not as `agogic {self.command}` left it; "
                "choose another output, or pass --overwrite"
            )

    def may_replace(self, path: Path) -> bool:
        real = os.path.realpath(path)
        holds_data = os.path.isfile(real) and os.path.getsize(real) > 0
        return not holds_data or any(map(os.path.exists, self._receipts(path, Path(real))))

    @contextmanager
    def writing(self, path: Path, *, claim: bool = True) -> Iterator[Path]:
        """As `replacing`. Without `claim`, the result counts as the user's own."""
        with replacing(path) as scratch:
            yield scratch
            self.check([path])  # again, since the user may have saved something there meanwhile
            earlier = self._receipts(path, path)
            receipts = self._receipts(path, scratch) if claim else []
            for receipt in receipts:
                with suppress(OSError):
                    receipt.parent.mkdir(parents=True, exist_ok=True)
                    receipt.touch()
                    break
        for receipt in set(earlier) - set(receipts):
            with suppress(OSError):
                receipt.unlink()

    def write(self, path: Path, data: bytes, *, claim: bool = True) -> None:
        with self.writing(path, claim=claim) as scratch:
            scratch.write_bytes(data)

    def _receipts(self, path: Path, content: Path) -> list[Path]:
        """Where the receipt may be: with the user's data or, for a user who has no home, beside `path`."""
        if not (os.path.isfile(content) and os.access(content, os.R_OK)):
            return []
        real = Path(os.path.realpath(path))
        head = hashlib.sha256(b"%s\0%s\0" % (self.command.encode(), os.fsencode(os.path.normcase(real))))
        with content.open("rb") as file:
            name = hashlib.file_digest(file, lambda: head).hexdigest()
        return [user_folder("receipt") / name, real.with_name(".agogic-receipts") / name]

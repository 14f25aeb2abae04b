"""The folder that a model is written to, in which nothing of anyone else's may be lost."""

import hashlib
import shlex
import tempfile
from pathlib import Path

from agogic.basis.key_chord_note import PARAMETERS_FILE
from agogic.errors import AgogicError, InputError
from agogic.predictive.catalog import list_models
from agogic.predictive.manifest import MANIFEST
from agogic.predictive.model import WEIGHTS, Model, write_model
from agogic.system.atomic import write_atomically
from agogic.training.card import CARD, card_text

_FILES = (MANIFEST, WEIGHTS, PARAMETERS_FILE, CARD)


class ModelFolder:
    """A card ends in a digest of the folder's files and of the command that wrote them.

    By it, a command knows its own earlier output, provided that nobody has changed it since.
    """

    def __init__(self, path: Path, run: object, overwrite: bool) -> None:
        """Refuses, before any long work, a folder that cannot be used. `run` identifies the command."""
        self.path, self._run, self._overwrite = path, repr(run).encode(), overwrite
        # Each command has a checkpoint of its own name, so none touches another's.
        self.checkpoint = path / f"checkpoint-{hashlib.sha256(self._run).hexdigest()[:12]}.safetensors"
        try:
            self._check()
            nearest = next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise AgogicError(f"cannot write {path}: {error.strerror}; choose another folder") from error

    def publish(self, model: Model) -> None:
        self._check()  # something may have been put there during training
        write_model(model, self.path)
        self._seal(card_text(self.path.absolute().name, model.manifest))

    def publish_harmony(self, parameters: bytes, card: str) -> None:
        self._check()
        write_atomically(self.path / PARAMETERS_FILE, parameters)
        self._seal(card)

    def how_to_play(self) -> str:
        # As a bare name, a folder called `pop` would give the shipped model.
        hidden = str(self.path) in list_models()
        return f"Play it with --model {shlex.quote(f'./{self.path}' if hidden else str(self.path))}"

    def _check(self) -> None:
        present = [name for name in _FILES if (self.path / name).exists()]
        if present and not self._overwrite and not (CARD in present and self._is_sealed()):
            raise InputError(
                f"{self.path} already holds a {present[0]}; choose another folder, or add --overwrite"
            )

    def _seal(self, card: str) -> None:
        write_atomically(self.path / CARD, card.encode() + self._digest_line(card.encode()))
        self.checkpoint.unlink(missing_ok=True)

    def _is_sealed(self) -> bool:
        whole = (self.path / CARD).read_bytes()
        card = whole.rpartition(b"\n<!--")[0]
        return whole == card + self._digest_line(card)

    def _digest_line(self, card: bytes) -> bytes:
        digest = hashlib.sha256(self._run + card)
        for path in (self.path / name for name in _FILES if name != CARD):
            digest.update(path.read_bytes() if path.exists() else b"")
        return f"\n<!-- Written by agogic: {digest.hexdigest()[:16]} -->\n".encode()

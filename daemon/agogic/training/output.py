"""The folder that a model is written to, in which nothing of anyone else's may be lost."""

import hashlib
import shlex
import tempfile
from pathlib import Path

from agogic.basis.key_chord_note import PARAMETERS_FILE
from agogic.errors import AgogicError
from agogic.predictive.catalog import list_models
from agogic.predictive.manifest import MANIFEST
from agogic.predictive.model import WEIGHTS, Model, model_files
from agogic.system.outputs import Writer
from agogic.training.card import CARD, card_text


class ModelFolder:
    def __init__(self, path: Path, command: str, overwrite: bool) -> None:
        """Refuses, before any long work, a folder that cannot be used. It is not made until it is needed.

        `command` has its arguments, since another command's model may have taken hours to train.
        """
        self.path, self._writer = path, Writer(command, overwrite)
        # Each command has a checkpoint of its own name, so none touches another's.
        run = hashlib.sha256(command.encode(errors="replace")).hexdigest()[:12]
        self.checkpoint = path / f"checkpoint-{run}.safetensors"
        self._writer.check(path / name for name in (MANIFEST, WEIGHTS, PARAMETERS_FILE, CARD))
        try:
            nearest = next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise AgogicError(f"cannot write {path}: {error.strerror}; choose another folder") from error

    def publish(self, model: Model) -> None:
        self.write(model_files(model), card_text(self.path.absolute().name, model.manifest))

    def write(self, files: dict[str, bytes], card: str) -> None:
        files = {**files, CARD: card.encode()}
        self._writer.check(self.path / name for name in files)  # some may have come during training
        for name, data in files.items():
            self._writer.write(self.path / name, data)
        self.checkpoint.unlink(missing_ok=True)

    def how_to_play(self) -> str:
        # As a bare name, a folder called `pop` would give the shipped model.
        hidden = str(self.path) in list_models()
        return f"Play it with --model {shlex.quote(f'./{self.path}' if hidden else str(self.path))}"

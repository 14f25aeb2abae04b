"""Writes a model's folder, with the model card that its manifest describes."""

import shlex
from pathlib import Path

from agogic.errors import InputError
from agogic.predictive.catalog import list_models
from agogic.predictive.manifest import MANIFEST, Manifest
from agogic.predictive.model import WEIGHTS, Model, write_model
from agogic.system.atomic import write_atomically
from agogic.system.logs import printable

CARD = "README.md"
_KINDS = {
    "linear": "Linear Basis Model",
    "feedforward": "Non-linear (feed-forward) Basis Model",
    "recurrent": "Recurrent Non-linear Basis Model",
}
_MARKDOWN = str.maketrans({sign: "\\" + sign for sign in "\\`*_[]<>|#&~"})


def claim_folder(folder: Path, overwrite: bool) -> None:
    """Refuses, before any long work, a folder whose model or README would be lost."""
    for name in (MANIFEST, WEIGHTS, CARD):
        if (folder / name).exists() and not overwrite:
            raise InputError(f"{folder} already holds a {name}; choose another folder, or add --overwrite")
    folder.mkdir(parents=True, exist_ok=True)


def publish(model: Model, folder: Path) -> None:
    write_model(model, folder)
    write_atomically(folder / CARD, _card(folder.absolute().name, model.manifest).encode())


def how_to_play(folder: Path) -> str:
    # As a bare name, a folder called `pop` would give the shipped model.
    hidden = str(folder) in list_models()
    return f"Play it with --model {shlex.quote(f'./{folder}' if hidden else str(folder))}"


def _card(name: str, manifest: Manifest) -> str:
    about = manifest.about
    facts = {
        "Kind": f"{_KINDS[manifest.kind]} on {len(manifest.functions)} basis functions",
        "Predicts": ", ".join(manifest.targets),
        "Data": about.data,
        "Credit": about.credit,
        "Licence of the weights": about.licence,
    }
    lines = [f"# {_text(name)}", "", *([_text(about.description), ""] if about.description else ())]
    lines += [f"- **{label}:** {_text(value)}" for label, value in facts.items()]
    if "timing" not in manifest.targets:
        lines += [
            "",
            "The data has no usable timing. Any spread is the `timing_spread_ms` setting, not learned.",
        ]
    lines += ["", "Made by:", "", *(f"    {printable(line)}" for line in about.command.splitlines())]
    lines += ["", "## Figures", "", _text(about.figures_method)]
    if about.figures:
        lines += ["", "| " + " | ".join(map(_text, about.figures)) + " |", "|---" * len(about.figures) + "|"]
        lines.append("| " + " | ".join(f"{value:g}" for value in about.figures.values()) + " |")
    return "\n".join(lines) + "\n"


def _text(words: str) -> str:
    return printable(" ".join(words.split())).translate(_MARKDOWN)

"""The model card that a manifest describes."""

from agogic.predictive.manifest import Manifest
from agogic.system.logs import printable

CARD = "README.md"
_KINDS = {
    "linear": "Linear Basis Model",
    "feedforward": "Non-linear (feed-forward) Basis Model",
    "recurrent": "Recurrent Non-linear Basis Model",
}
_MARKDOWN = str.maketrans({sign: "\\" + sign for sign in "\\`*_[]<>|#&~"})


def card_text(name: str, manifest: Manifest) -> str:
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

"""The families of basis functions by name. To add one, write its module and list it here.

A model file names the functions that it was trained on. So a released function never changes its
meaning: a new definition takes a new name.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module

from agogic.basis.family import Family

_MELODIC = ("texture", "voice", "rhythm", "metrical", "context")
# What a new model of each instrument reads.
FAMILIES_OF = {
    "keyboard": (*_MELODIC, "repetition", "harmony", "dynamics", "lengths", "markings", "ending"),
    "line": (*_MELODIC, "dynamics"),
    "drums": ("metrical", "kit", "dynamics"),
}
FAMILY_NAMES = (*FAMILIES_OF["keyboard"], "kit")


@cache
def family_named(name: str) -> Family:
    found: Family = getattr(import_module(f"agogic.basis.{name}"), name.upper())
    return found


class Basis:
    """Families side by side: the columns of the report's matrix Phi."""

    def __init__(self, family_names: Iterable[str]) -> None:
        self.layout: list[tuple[Family, slice]] = []
        self.functions: list[str] = []
        for member in map(family_named, family_names):
            start = len(self.functions)
            self.functions += [f"{member.name}.{function}" for function in member.functions]
            self.layout.append((member, slice(start, len(self.functions))))
        self.size = len(self.functions)
        self.families = tuple(member.name for member, _ in self.layout)

    @classmethod
    def covering(cls, functions: Sequence[str]) -> "Basis":
        """The known families that `functions` draw on, in their order."""
        named = dict.fromkeys(function.partition(".")[0] for function in functions)
        return cls(name for name in named if name in FAMILY_NAMES)

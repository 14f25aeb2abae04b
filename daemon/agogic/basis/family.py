"""What a family of basis functions is, and how it names its columns.

A family's kernel is compiled, or hands tables of its own to one that is. It is called as
`kernel(notes, bounds, first, last, state, out)`:

notes   one row a note, in order of onset, with the columns of `notes.py`
bounds  chord c is rows bounds[c] to bounds[c + 1] - 1, in no particular order of pitch
first, last   the chords to describe: first to last - 1. Each is described once, and in order
state   the family's own memory, `state_size` zeros at the start of a passage
out     one zeroed row for each note of those chords, one column for each name

Columns and slots of state are each declared in a `Layout`, and the kernel indexes them by name.
Thresholds in time avoid the values of common grids, where a timestamp's rounding would decide the outcome.

Three rules keep live play and training identical. A kernel sees only what the stream had shown by
its chord's HORIZON (see `chord_is_seen` and `seen_end`). It looks at most `HISTORY_CHORDS` back,
since older rows are dropped. And it treats a chord's rows alike, whatever their order.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Each says how a kernel takes it. `::1` is a contiguous axis, so a column of a table is a Series and no Row.
Table: TypeAlias = Annotated[NDArray[np.float64], "float64[:, ::1]"]
Series: TypeAlias = Annotated[NDArray[np.float64], "float64[:]"]
Row: TypeAlias = Annotated[NDArray[np.float64], "float64[::1]"]
Indices: TypeAlias = Annotated[NDArray[np.int64], "int64[::1]"]
Features: TypeAlias = Annotated[NDArray[np.float32], "float32[:, :]"]
FeatureRow: TypeAlias = NDArray[np.float32]

CHORD_WINDOW_S = 0.005  # a MIDI cable takes about 1 ms a note, so a chord arrives spread out


class Layout(ModuleType):
    """Numbers an array's slots in order. In `Layout("a b", {"c": 3}, "d")`, b is 1, c is 2 and d is 5.

    A dict gives where blocks start: each has a width or, among columns, the names of its functions.
    It is a module because numba compiles a module's attributes as constants.
    """

    def __init__(self, *parts: str | dict[str, int | tuple[str, ...]]) -> None:
        super().__init__("layout")
        self.names: tuple[str, ...] = ()
        self.width = 0
        for part in parts:
            blocks = part.items() if isinstance(part, dict) else [(name, (name,)) for name in part.split()]
            for name, block in blocks:
                if name in vars(self):
                    raise ValueError(f"the name {name} is taken")
                setattr(self, name, self.width)
                self.width += block if isinstance(block, int) else len(block)
                self.names += () if isinstance(block, int) else block

    def repeated(self, prefixes: Iterable[str]) -> tuple[str, ...]:
        """The names of a block that holds this layout once for each prefix."""
        return tuple(f"{prefix}_{name}" for prefix in prefixes for name in self.names)


@dataclass(frozen=True)
class Family:
    name: str
    functions: tuple[str, ...]
    kernel: Callable[[Table, Indices, int, int, Row, Features], None]
    state_size: int = 0
    # It reads nothing else, so it is skipped until a note has marks. A part's notes all have them, or none.
    reads_marks: bool = False


def each(template: str, values: Iterable[object]) -> tuple[str, ...]:
    """The names of a block with one function for each value: `each("a{}", (1, 2))` is a1, a2."""
    return tuple(map(template.format, values))


def neighbours(depth: int) -> tuple[str, ...]:
    """back1, back2 and so on, then ahead1, ahead2 and so on. Kernels call these sides 0 and 1."""
    return each("back{}", range(1, depth + 1)) + each("ahead{}", range(1, depth + 1))

"""How near the end of the piece is, and the next long rest. All zero unless the input is a whole file."""

import math

from agogic.basis.family import Family, Features, Indices, Layout, Row, Table, each
from agogic.basis.notes import TO_END, TO_REST
from agogic.system.compiled import kernel

_END_SPANS_S = (0.3, 2.0, 8.0, 40.0)  # the last chord, bar, phrase and page
_REST_SPANS_S = (0.3, 2.0, 8.0)
_COLUMN = Layout(
    "known", {"ends": each("end_within{:g}s", _END_SPANS_S), "rests": each("rest_within{:g}s", _REST_SPANS_S)}
)


@kernel
def _describe(notes: Table, bounds: Indices, first: int, last: int, state: Row, out: Features) -> None:
    for row in range(bounds[first], bounds[last]):
        if math.isnan(notes[row, TO_END]):
            continue
        own = out[row - bounds[first]]
        own[_COLUMN.known] = 1
        for span in range(len(_END_SPANS_S)):
            own[_COLUMN.ends + span] = math.exp(-notes[row, TO_END] / _END_SPANS_S[span])
        for span in range(len(_REST_SPANS_S)):
            own[_COLUMN.rests + span] = math.exp(-notes[row, TO_REST] / _REST_SPANS_S[span])


ENDING = Family("ending", _COLUMN.names, _describe)

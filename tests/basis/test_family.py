import numba
import pytest

from agogic.basis.family import Layout, each, neighbours

LINK = Layout("found gap")
COLUMN = Layout(
    "pitch length", {"links": LINK.repeated(neighbours(1)), "lags": each("lag{}", (2, 4))}, "peak"
)


def test_one_declaration_gives_names_and_their_columns():
    assert (
        " ".join(COLUMN.names) == "pitch length back1_found back1_gap ahead1_found ahead1_gap lag2 lag4 peak"
    )
    assert (COLUMN.length, COLUMN.links, COLUMN.lags, COLUMN.peak, COLUMN.width) == (1, 2, 6, 8, 9)


def test_a_block_of_state_needs_only_a_width():
    state = Layout("onset", {"counts": 128}, "total")
    assert (state.onset, state.counts, state.total, state.width) == (0, 1, 129, 130)


def test_compiled_code_reads_a_layout():
    column = numba.njit(lambda side: COLUMN.links + side * LINK.width + LINK.gap)
    assert COLUMN.names[column(1)] == "ahead1_gap"


@pytest.mark.parametrize("names", ["pitch pitch", "width"])
def test_a_name_that_is_taken_is_refused(names):
    with pytest.raises(ValueError, match="is taken"):
        Layout(names)

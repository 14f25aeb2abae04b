import numpy as np
import pytest

from agogic.midi import blocks


@pytest.mark.parametrize("rows", [0, 3, 4, 5, 8, 11])
def test_blocks_give_what_whole_columns_would(monkeypatch, rows):
    monkeypatch.setattr(blocks, "_BLOCK_ROWS", 4)
    ticks, lengths_s = np.arange(rows), np.linspace(1, 2, rows)
    assert blocks.blockwise(np.multiply, ticks, lengths_s).tolist() == (ticks * lengths_s).tolist()

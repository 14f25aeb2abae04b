import gc

import pytest

from agogic.errors import InputError


@pytest.mark.parametrize("collects", [True, False])
def test_a_refused_score_leaves_the_collector_as_it_was(play, collects):
    (gc.enable if collects else gc.disable)()
    try:
        with pytest.raises(InputError, match="no bars"):
            play()
        assert gc.isenabled() == collects
    finally:
        gc.enable()

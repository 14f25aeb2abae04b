from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agogic.errors import InputError
from agogic.ports.delay import Delay, check_latency
from agogic.ports.frame_clock import FrameClock


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.floats(0, 2), st.floats(0.002, 10)), max_size=12))
def test_any_changes_of_latency_keep_the_order_and_leave_the_past_alone(changes):
    delay, now_s = Delay(0.5), 1.0
    for pause_s, latency_s in changes:
        now_s += pause_s
        unplayed_s = [now_s - ago / 4 for ago in range(40, 0, -1) if delay.output_s(now_s - ago / 4) >= now_s]
        before_s = [delay.output_s(time_s) for time_s in unplayed_s]
        delay.change(latency_s, now_s)
        assert [delay.output_s(time_s) for time_s in unplayed_s] == pytest.approx(before_s)
        times_s = unplayed_s + [now_s + ahead for ahead in range(60)]
        for earlier_s, later_s in pairwise(times_s):
            assert delay.output_s(later_s) - delay.output_s(earlier_s) >= 0.79 * (later_s - earlier_s)
        assert delay.output_s(now_s + 60) == pytest.approx(now_s + 60 + latency_s)


def test_less_than_two_periods_is_refused_with_a_latency_that_would_do():
    with pytest.raises(InputError, match=r"42\.7 ms.*--latency-ms 43"):
        check_latency(42, 1024 / 48000)
    check_latency(43, 1024 / 48000)
    check_latency(10, 240 / 48000)


def test_frame_time_runs_on_through_a_wrap_an_xrun_and_a_change_of_driver():
    clock = FrameClock(48000, start_s=0.0)
    counters = [2**32 - 512, 2**32 - 256, 0, 512, 512, 768, 5, 261, 2**30]
    frames = [clock.start_cycle(counter, 256) for counter in counters]
    assert [later - earlier for earlier, later in pairwise(frames)] == [256, 256, 512, 0, 256, 256, 256, 256]

from types import SimpleNamespace

import pytest

from agogic.midi.host_transport import HOST_STOP, HostPosition
from agogic.ports.jack_transport import JackTransport

STOPPED, ROLLING, STARTING = 0, 1, 3


def position(bar=1, beat=1, tick=0, meter=(4, 4), **fields):
    usual = {"valid": 0x10, "ticks_per_beat": 1920, "beats_per_minute": 120, "frame_rate": 48_000}
    return SimpleNamespace(
        bar=bar, beat=beat, tick=tick, beats_per_bar=meter[0], beat_type=meter[1], **usual | fields
    )


@pytest.mark.parametrize(
    ("stated", "read"),
    [
        (position(3, 2, 960, (3, 4)), (7.5, 120, 6, (3, 4))),
        (position(2, 4, 0, (6, 8)), (4.5, 60, 3, (6, 8))),  # its beats are eighths
        (position(2, 1, 0, (3.5, 4)), (3.5, 120, 3.5, (7, 8))),
        (position(valid=0x50, bbt_offset=12_000), (0.5, 120, 0, (4, 4))),
    ],
)
def test_bars_and_beats_become_quarters(stated, read):
    assert HostPosition.decode(JackTransport().report(1.0, ROLLING, stated)) == read


def test_a_change_of_meter_is_no_jump():
    transport = JackTransport()
    before = HostPosition.decode(transport.report(1.0, ROLLING, position(5, 4)))
    after = HostPosition.decode(transport.report(1.5, ROLLING, position(6, 1, meter=(3, 4))))
    assert (after.bar_start, after.meter, before.jumps_to(after, 0.5)) == (20, (3, 4), False)


@pytest.mark.parametrize(
    ("state", "stated"),
    [
        (STOPPED, position()),
        (STARTING, position()),
        (ROLLING, position(valid=0)),
        (ROLLING, position(meter=(4, 0))),
    ],
)
def test_a_transport_that_does_not_roll_through_bars_is_not_followed(state, stated):
    transport = JackTransport()
    assert transport.report(1.0, state, stated) is None
    transport.report(2.0, ROLLING, position())
    assert transport.report(9.0, state, stated) == HOST_STOP

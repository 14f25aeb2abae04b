"""Any stream, under any changes of settings. AGOGIC_STREAMS=1000 tries that many in each test."""

import os
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agogic.midi.events import CLOCK_PORT
from agogic.midi.messages import is_note_on
from agogic.settings.declarations import ChannelSettings, Settings
from support import promises
from support.music import (
    CONTINUE,
    START,
    STOP,
    TICK,
    control,
    groove,
    line,
    off,
    on,
    position,
    ticks,
    turca,
    waltz,
)
from support.playing import play

STREAMS = int(os.environ.get("AGOGIC_STREAMS", "25"))
pytestmark = [
    pytest.mark.parametrize("latency_ms", [10, 60, 500, 2000, None], ids=lambda ms: f"{ms or 'offline'}"),
    pytest.mark.timeout(180 + STREAMS),
]
seeded = settings(
    max_examples=STREAMS,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

CHANNELS, PITCHES = [0, 0, 0, 0, 1, 2, 9, 15], [60, 60, 64, 67, 36, 48, 0, 12, 127]
KNOBS = {20: "temperature", 21: "amount", 22: "bypass"}
INSTRUMENTS = [
    {},
    {2: ChannelSettings(role="follow"), 3: ChannelSettings(role="fixed"), 16: ChannelSettings(model="pop")},
    dict.fromkeys(range(1, 17), ChannelSettings(keep_overlaps=True, key_switches=((0, 20),))),
    {1: ChannelSettings(key_switches=((0, 20),), restrike_gap_ms=200, velocity_floor=30, pedal="on")},
    {
        1: ChannelSettings(player="one"),
        2: ChannelSettings(player="one"),
        3: ChannelSettings(instrument="kit"),
    },
    dict.fromkeys((1, 2), ChannelSettings(instrument="bowed", expression=(1, 11))),
    {1: ChannelSettings(mpe_members=2), 10: ChannelSettings(role="fixed")},
]
CONTROLS = [
    *((64, depth) for depth in (0, 0, 40, 127)),
    *((number, value) for number in (1, 66, *KNOBS) for value in (0, 127)),
    *((number, 0) for number in (111, 120, 121, 123, 123, 126)),
]
BACKGROUNDS = [[], waltz(2), [(at_s / 2, data) for at_s, data in waltz(4)], turca()[:80] + groove(4)]
BACKGROUNDS += [[(0, START), *ticks(4), *line([60, 62, 64, 67] * 4), *waltz(2, 1)]]
TRANSPORT = [START, CONTINUE, STOP, TICK, TICK, TICK, position(0), position(37)]

channels = st.sampled_from(CHANNELS)
keys = st.tuples(st.sampled_from(PITCHES), st.sampled_from([1, 64, 64, 127]), channels)
# No sum of these is a look-ahead, where the rounding of a time would decide what has been seen.
gaps_s = st.sampled_from([0, 0, 0, 0.00113, 0.00379, 0.00617, 0.0211, 0.0577, 0.1259, 0.2503, 0.701, 11.03])
lengths_s = st.sampled_from([0, 0.00379, 0.0577, 0.1259, 0.2503, 0.2503, 0.701, 2.3])


def at_once(*messages, port=0):
    return [(0, data, port) for data in messages]


notes = st.builds(
    lambda key, length_s, port: [(0, on(*key), port), (length_s, off(key[0], 7, key[2]), port)],
    keys,
    lengths_s,
    st.sampled_from([0, 0, 0, 0, 1]),
)
mess = st.one_of(
    keys.map(lambda key: at_once(on(*key))),
    keys.map(lambda key: at_once(on(key[0], 0, key[2]))),
    st.builds(lambda pair, channel: at_once(control(*pair, channel)), st.sampled_from(CONTROLS), channels),
    st.builds(
        lambda data, channel: at_once(bytes((data[0] | channel, *data[1:]))),
        st.sampled_from(
            [b"\xe0\x00\x50", b"\xd0\x30", b"\xa0\x3c\x30", b"\xc0\x00", b"\xc0\x30", b"\xc0\x21"]
        ),
        channels,
    ),
    st.builds(
        lambda data, port: at_once(data, port=port), st.sampled_from(TRANSPORT), st.sampled_from([0, -1])
    ),
    st.builds(
        lambda size, master: at_once(
            control(101, 0, master), control(100, 6, master), control(6, size, master)
        ),
        st.sampled_from([0, 2, 15]),
        st.sampled_from([0, 15]),
    ),
    st.builds(
        lambda data, port: at_once(data, port=port),
        st.sampled_from([b"\xf0\x7e\x7f\x09\x01\xf7", b"\xff", b"\x90\x3c", b"\x90\x3c\xff"])
        | st.binary(max_size=4),
        st.sampled_from([0, 1, CLOCK_PORT]),
    ),
)
# The engine knows the time only from its input, so each change comes with an Active Sensing.
changes = st.sampled_from(
    [
        *({"model": name} for name in ("piano", "pop", "line", "drums")),
        *({"bypass": bypass} for bypass in (True, False, False)),
        *({"latency_ms": latency_ms} for latency_ms in (10, 500, 2000)),
        *({"channels": channels} for channels in INSTRUMENTS),
        *({"clock_offset_ms": offset_ms} for offset_ms in (-703, 0, 503)),
        *({"legato": 1, "melody": 1, "swing": 1}, {"legato": -1, "level": -1, "melody": -1}),
        *({"temperature": 2, "amount": 2}, {"temperature": 0}, {"seed": 5}, {"predictive": "gaussian"}),
    ]
).map(lambda change: at_once(b"\xfe", change))


@st.composite
def scripts(draw, extras=(mess, changes)):
    # Choosing the kind first keeps notes common; `one_of` would weigh every branch alike.
    kinds = st.sampled_from([notes, notes, notes, *extras]).flatmap(lambda kind: kind)
    script, now_s = [], 0.0
    for gap_s, lines in draw(st.lists(st.tuples(gaps_s, kinds), min_size=12, max_size=50)):
        now_s += gap_s
        script += [(round(now_s + after_s, 9), *rest) for after_s, *rest in lines]
    # Real music underneath gets the pedal and the warp moving.
    script += [(1.0003 * at_s, data, 0) for at_s, data in draw(st.sampled_from(BACKGROUNDS))]
    return sorted(script, key=lambda line: line[0])


beginnings = st.builds(
    Settings,
    seed=st.integers(0, 3),
    amount=st.sampled_from([2, 1]),
    temperature=st.sampled_from([2, 0.4]),
    channels=st.sampled_from(INSTRUMENTS),
    controllers=st.sampled_from([{}, KNOBS]),
)


def perform(script, beginning, latency_ms, **options):
    return play(script, replace(beginning, latency_ms=latency_ms or 500), offline=not latency_ms, **options)


def tidied(script):
    """With a release for every strike, and every pedal lifted."""
    end_s, ending = script[-1][0] + 0.0313, []
    for _, data, port in script:
        if isinstance(data, bytes) and promises.is_well_formed(data):
            if is_note_on(data):
                ending.append((end_s, off(data[1], 0, data[0] & 15), port))
            elif data[0] & 0xF0 == 0xB0 and data[1] in (64, 66, 67):
                ending.append((end_s, control(data[1], 0, data[0] & 15), port))
    return script + ending


def same(ours, theirs):
    """Up to the rounding of float32, which may tip a velocity."""
    assert [(each.source, each.data[:2]) for each in ours] == [
        (each.source, each.data[:2]) for each in theirs
    ]
    assert [each.time_s for each in ours] == pytest.approx([each.time_s for each in theirs], abs=1e-4)
    assert [each.data[-1:] and each.data[-1] for each in ours] == pytest.approx(
        [each.data[-1:] and each.data[-1] for each in theirs], abs=1
    )


def same_however_often_advanced(script, beginning, latency_ms):
    takes = (perform(script, beginning, latency_ms, eager=eager) for eager in (True, False))
    same(*(sorted(take.heard, key=lambda each: (each.source, each.data[:2], each.serial)) for take in takes))


@seeded
@given(scripts(), beginnings)
def test_any_stream_plays_whole_in_order_and_drains_by_itself(latency_ms, script, beginning):
    take = perform(tidied(script), beginning, latency_ms, finish=False)
    promises.keeps_its_promises(take, offline=not latency_ms)
    assert take.performer.finish() == []


@seeded
@given(scripts(extras=(mess,)), beginnings)
def test_finishing_releases_whatever_the_input_left_down(latency_ms, script, beginning):
    take = perform(script, replace(beginning, controllers={}), latency_ms)
    promises.keeps_its_promises(take, offline=not latency_ms)


@seeded
@given(scripts(), beginnings)
def test_the_result_does_not_depend_on_how_often_it_is_advanced(latency_ms, script, beginning):
    same_however_often_advanced(script, beginning, latency_ms)


LOST_OFF = [(0.959, on(60)), (2.271, on(60)), (2.972, off(60)), (12.527, on(60)), (12.823, off(60))]
RARE = {
    "Stop ends a note and a pedal": [(1.047, control(66, 127, 9)), (6.708, on(60, 64, 9)), (8.341, STOP)],
    "a note is given up before the next": [*LOST_OFF, (13.262, on(36)), (113.486, off(67))],
    "a note is given up behind bypassed ones": [
        *((0, b"\xfe"), (0, {"bypass": True}), (1.011, on(60)), (2.015, on(60))),
        *((2.1, b"\xfe"), (2.1, {"bypass": False}), (2.151, on(60)), (2.161, off(60)), (98.658, off(60))),
    ],
}


@pytest.mark.parametrize("case", RARE)
@pytest.mark.parametrize("seed", range(3))
def test_nor_does_that_of_a_note_with_no_note_off(latency_ms, case, seed):
    same_however_often_advanced(RARE[case], Settings(seed=seed, temperature=2, melody=1), latency_ms)


@seeded
@given(scripts(), scripts(), beginnings)
def test_later_input_changes_nothing_that_was_emitted_before_it(latency_ms, past, future, beginning):
    cut_s = past[len(past) // 2][0] + 0.00007
    other = [line for line in past if line[0] < cut_s] + [(cut_s + at_s, *rest) for at_s, *rest in future]
    first, second = (
        [each for each in perform(script, beginning, latency_ms, finish=False).said if each.given_s < cut_s]
        for script in (past, other)
    )
    assert first == second


@seeded
@given(scripts(extras=(mess,)), beginnings, st.sampled_from([{"bypass": True}, {"amount": 0}]))
def test_bypass_and_amount_zero_return_any_input_exactly(latency_ms, script, beginning, neutral):
    take = perform(script, replace(beginning, controllers={}, **neutral), latency_ms)
    assert [(each.time_s, each.data) for each in take.heard] == [
        (time_s, data) for time_s, data, port in script if data and port != CLOCK_PORT
    ]

"""What the engine promises of any stream, as checks on a `Take`."""

import math
from collections import Counter, defaultdict

from agogic.engine.budget import OFFLINE_BUDGET
from agogic.midi.events import CLOCK_PORT
from agogic.midi.messages import CURVES, controller_of, is_note, is_note_off, is_note_on, key_of

_ROUNDING_S = 1e-6
_TIMEKEEPING = (0xF1, 0xF8, 0xFE)


def is_well_formed(data):
    """Whether this is one whole channel message."""
    if not data or not 0x80 <= data[0] < 0xF0:
        return False
    return len(data) == (2 if 0xC0 <= data[0] < 0xE0 else 3) and max(data[1:]) < 0x80


def _is_strike(data):
    return is_well_formed(data) and is_note_on(data)


def _is_key(data):
    return is_well_formed(data) and is_note(data)


def _lane(take, said):
    return take.events[said.source].port, said.data[0] & 0x0F


def _is_verbatim(settings):
    return settings.bypass or settings.amount == 0


def each_input_is_answered_once(take):
    answers = {each.serial: each for each in take.said if not each.generated}.values()
    owed = [event.id for event in take.events if event.port != CLOCK_PORT]
    assert sorted(each.source for each in answers) == owed
    for each in answers:
        written = take.events[each.source].data
        if _is_strike(written):
            assert each.data[:2] == written[:2]
            assert 1 <= each.data[2] <= 127
        elif is_well_formed(written) and controller_of(written) in take.settings[each.source].controllers:
            assert not each.data
        else:
            assert each.data == written or (_is_key(written) and not each.data)
    assert not any(each.generated and is_note_on(each.data) for each in take.said)


def answers_come_in_time(take, offline=False):
    """For an eager take: by the input's deadline, and never for a time that has been played."""
    before = {}
    for each in take.said:
        assert math.isfinite(each.time_s)
        assert each.time_s >= each.played_s - _ROUNDING_S, each
        if former := before.get(each.serial):
            assert former.time_s >= each.played_s - _ROUNDING_S, each
            assert each.data == former.data
            assert not is_note_on(each.data)
        elif not each.generated:
            allowed_s = (
                OFFLINE_BUDGET.look_ahead_s
                if offline
                else take.settings[each.source].latency_ms / 1000 - 0.001
            )
            assert each.given_s <= take.events[each.source].time_s + allowed_s + _ROUNDING_S, each
        before[each.serial] = each


def notes_stay_near_their_places(take):
    for each in take.heard:
        if _is_strike(each.data):
            assert abs(each.time_s - take.events[each.source].time_s) <= 0.1, each


def keys_keep_their_order(take):
    """A key's strikes are in order, and it is up before each, unless its input is only being delayed."""
    last, down = {}, set()
    for each in take.heard:
        if _is_key(each.data):
            key, settings = (take.events[each.source].port, key_of(each.data)), take.settings[each.source]
            if not is_note_on(each.data):
                down.discard(key)
                continue
            assert each.source > last.get(key, -1), each
            may_be_plain = _is_verbatim(settings) or any(
                instrument.role == "fixed" for instrument in settings.channels.values()
            )
            assert may_be_plain or key not in down, each
            last[key] = each.source
            down.add(key)


def chords_never_swap(take):
    """A note that is only delayed keeps its time, so it may pass another channel's that could not see it."""
    strikes = {each.source: each for each in take.heard if _is_strike(each.data)}
    latencies_ms = {settings.latency_ms for settings in take.settings}
    blind = len(latencies_ms) > 1 or min(latencies_ms, default=0) < 150
    # A change of latency closes the open chord, after which only notes 5 ms apart are surely in two.
    earlier, chord = [], []
    for source, each in sorted(strikes.items()):
        written_s, switches = take.events[source].time_s, _switches(take.settings[source])
        if each.data[1] in switches:
            continue
        while chord and written_s - take.events[chord[0].source].time_s >= 0.005:
            moved = 1 if len(latencies_ms) > 1 else len(chord)
            earlier, chord = earlier[-200:] + chord[:moved], chord[moved:]
        chord.append(each)
        for other in earlier:
            excused = blind and each.time_s <= written_s + 0.1 and _lane(take, other) != _lane(take, each)
            assert other < each or (excused and _may_be_plain(take.settings[source])), (other, each)


def _may_be_plain(settings):
    return _is_verbatim(settings) or any(each.role == "fixed" for each in settings.channels.values())


def _switches(settings):
    ranges = [span for instrument in settings.channels.values() for span in instrument.key_switches]
    return {key for low, high in ranges for key in range(low, high + 1)}


def controllers_stay_on_their_side(take):
    """Of their channel's notes and of each other, except that a note-off may pass a drawn curve.

    System messages do so on all channels.
    """
    newest, newest_control = defaultdict(lambda: -1), defaultdict(lambda: -1)
    newest_but_offs, newest_but_curves = defaultdict(lambda: -1), defaultdict(lambda: -1)
    newest_barrier = newest_system = -1
    for each in take.heard:
        if each.generated:
            continue
        if is_well_formed(each.data):
            lane = _lane(take, each)
            is_off, is_curve = is_note_off(each.data), controller_of(each.data) in CURVES
            passed = newest_but_curves if is_off else newest_control
            assert each.source > max(passed[lane], newest_barrier), each
            if not is_note(each.data):
                assert each.source > (newest_but_offs if is_curve else newest)[lane], each
                newest_control[lane] = each.source
                if not is_curve:
                    newest_but_curves[lane] = each.source
            if not is_off:
                newest_but_offs[lane] = max(newest_but_offs[lane], each.source)
            newest[lane] = max(newest[lane], each.source)
        else:
            assert each.source > newest_system, each
            newest_system = each.source
            if each.data[0] not in _TIMEKEEPING:
                assert each.source > max(newest.values(), default=-1), each
                newest_barrier = each.source


def nothing_is_left_down(take):
    """Even on an instrument that wants a release for each strike, and ignores All Notes Off."""
    keys, pedals = Counter(), {}
    for each in take.heard:
        if is_well_formed(each.data) and len(each.data) == 3:
            name = take.events[each.source].port, key_of(each.data)
            if is_note(each.data):
                keys[name] = keys[name] + 1 if is_note_on(each.data) else max(keys[name] - 1, 0)
            elif controller_of(each.data) in (64, 66, 67):
                pedals[name] = each.data[2]
    assert not +keys
    assert not any(pedals.values())


def added_pedal_changes_damp(take):
    lifted_s, depths = {}, defaultdict(int)
    for each in take.added_pedal:
        lane, depth, cause = _lane(take, each), each.data[2], take.events[each.source].data
        is_copy = cause[1:] == each.data[1:]
        if depth < 64 <= depths[lane]:
            lifted_s[lane] = each.time_s
        elif depths[lane] < 64 <= depth and not is_copy:  # the input's own pedal, given to the other hand
            assert each.time_s - lifted_s.get(lane, -math.inf) >= 0.05, each
        depths[lane] = depth


def keeps_its_promises(take, offline=False):
    """All of the above, for an eager take of a stream that has ended."""
    each_input_is_answered_once(take)
    answers_come_in_time(take, offline)
    notes_stay_near_their_places(take)
    keys_keep_their_order(take)
    chords_never_swap(take)
    controllers_stay_on_their_side(take)
    nothing_is_left_down(take)
    added_pedal_changes_damp(take)
    return take

from agogic.ports.connections import ConnectionWatch
from support.serving import left_down


def test_a_note_played_before_its_source_was_seen_leaves_with_that_source(bench):
    rig, first, second = bench(bypass=True), ("in", "first"), ("in", "second")
    watch = ConnectionWatch(rig.relay, recovering=False, polled=True)
    rig.play([(0.1, bytes.fromhex("903040")), (0.9, bytes.fromhex("903140"))])
    for time_s, connections in [(0, [first]), (0.5, [first]), (1, [first, second]), (1.5, [first])]:
        rig.run_until(time_s)
        watch.update(connections)
    assert left_down(rig.run_until(1.9)) == {(0, 48), (0, 49)}
    assert left_down(rig.run_until(3)) == {(0, 48)}

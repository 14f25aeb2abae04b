"""The VST3 under minihost, which is built on JUCE as many DAWs are."""

import random
from collections import defaultdict
from contextlib import contextmanager

import numpy as np
import pytest

from agogic.midi.messages import DATA_LENGTH_OF
from agogic.midi.metre import Meter
from agogic.midi.song import read_song, write_song
from agogic.ports.plugin.census import take_census
from agogic.ports.plugin.parameters import PARAMETERS
from support.commands import agogic
from support.music import control, later, line, off, on, turca, waltz
from support.plugin import LATENCY_S, blocks, daemon, in_samples, keys_struck, note_ons
from support.serving import left_down
from support.waiting import wait_until

pytestmark = [pytest.mark.unportable, pytest.mark.usefixtures("rendezvous")]

TEMPO = 100
SCORE = later(waltz(8) + later(turca(), 14.4), 1.8)


@contextmanager
def vst3(bundles, rate=48_000, size=512, **values):
    import minihost  # here, since it is installed only on Linux

    with minihost.Plugin(str(bundles / "agogic.vst3"), rate, size, 0, 2) as plugin:
        plugin.non_realtime = True
        for name, text in values.items():
            index = plugin.find_param(name.replace("_", " "))
            plugin.set_param(index, plugin.param_from_text(index, str(text)))
        yield plugin


def export(plugin, script, size=512, at=None):
    rate, heard, due = round(plugin.sample_rate), [], sorted((at or {}).items())
    silence, sound = np.zeros((2, size), np.float32), np.ones((2, size), np.float32)
    for start, messages in blocks(script, rate, size):
        while due and due[0][0] <= start / rate:
            due.pop(0)[1]()
        plugin.set_transport(TEMPO, 3, 4, start, start / rate * TEMPO / 60)
        sent = [(offset, *data.ljust(3, b"\0")) for offset, data in messages]
        for offset, *data in plugin.process_midi(silence, sound, sent):
            heard.append(
                (start + offset - plugin.latency_samples, bytes(data[: 1 + DATA_LENGTH_OF[data[0]]]))
            )
    assert not sound.any()
    return heard


def text_of(plugin, name):
    index = plugin.find_param(name)
    return plugin.param_to_text(index, plugin.get_param(index))


def by_key(timed):
    keys = defaultdict(list)
    for time_s, data in timed:
        if data[0] < 0xA0:
            keys[data[:2]].append((time_s, data[2]))
    return keys


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rendered")
    write_song(folder / "in.mid", SCORE, quarter_s=60 / TEMPO, meter=Meter(3, 4))
    agogic("render", folder / "in.mid", "-o", folder / "out.mid", "--latency-ms", 500, "--seed", 7)
    return [
        [(each.time_s, each.data) for each in read_song(folder / name).events()]
        for name in ("in.mid", "out.mid")
    ]


@pytest.mark.parametrize("size", [64, 2048])
@pytest.mark.parametrize("rate", [44_100, 96_000])
def test_an_export_equals_the_rendered_file(bundles, rendered, rate, size):
    written, performed = rendered
    with vst3(bundles, rate, size, take=7) as plugin:
        assert plugin.latency_samples == round(LATENCY_S * rate)
        heard = export(plugin, written, size)
    ours, theirs = by_key((sample / rate, data) for sample, data in heard), by_key(performed)
    assert ours.keys() == theirs.keys()
    pairs = [pair for key in theirs for pair in zip(ours[key], theirs[key], strict=True)]
    agreeing = [abs(one[0] - other[0]) <= 0.001 and abs(one[1] - other[1]) <= 1 for one, other in pairs]
    print(f"{sum(agreeing)} of {len(pairs)} note-ons and note-offs agree")
    assert np.mean(agreeing) >= 0.99
    assert len({data[2] for _, data in note_ons(heard)}) > 10


def test_a_reopened_project_has_its_values_and_plays_the_same_take(bundles):
    values = {
        "take": 4321,
        "temperature": 1.25,
        "model": "pop",
        "instrument": "electric-keys",
        "legato": -0.5,
    }
    with vst3(bundles, **values) as plugin:
        first, state = export(plugin, waltz(4)), plugin.get_state()
        texts = [text_of(plugin, each.name) for each in PARAMETERS]
    with vst3(bundles) as plugin:
        plugin.set_state(state)
        assert export(plugin, waltz(4)) == first
        assert [text_of(plugin, each.name) for each in PARAMETERS] == texts
        assert [text_of(plugin, name) for name in ("Take", "Model")] == ["4321", "pop"]
    with vst3(bundles, **values | {"take": 4322}) as plugin:
        assert export(plugin, waltz(4)) != first


def test_the_host_sees_the_status_and_the_daemon_sees_the_instance_leave(bundles):
    with vst3(bundles) as plugin:
        export(plugin, line([60]))
        assert text_of(plugin, "Status") == "Performing"
        assert [each.format for each in take_census().instances] == ["VST3"]
    wait_until(lambda: not take_census().instances, "it to leave")


def test_a_new_instance_has_a_fixed_take(bundles):
    with vst3(bundles) as one, vst3(bundles) as other:
        assert export(one, waltz(4)) == export(other, waltz(4)) != in_samples(waltz(4))


def test_bypassed_every_message_keeps_its_sample_its_value_and_its_order(bundles):
    script = [
        (step / 100, data)
        for step in range(1, 128)
        for data in (on(step, step, step % 16), off(step, step, step % 16))
    ]
    script += [(2 + step / 50, control(step % 120, step, step % 16)) for step in range(128)]
    for step, value in enumerate([0, 1, 63, 64, 65, 126, 127]):
        others = [(0xE3, value, value), (0xE3, 0, value), (0xD4, value), (0xC6, value), (0xA5, 60, value)]
        script += [(5 + step / 5 + index / 30, bytes(data)) for index, data in enumerate(others)]
    # Controllers among notes in one block, which DPF by itself puts out of order.
    script += [(7 + step / 2000, control(step, 9) if step % 2 else off(step)) for step in range(20)]
    with vst3(bundles, bypass=1) as plugin:
        assert export(plugin, script) == in_samples(script)


@pytest.mark.parametrize("blow", ["kill", "suspend"])
def test_killing_or_freezing_the_daemon_loses_no_note_and_leaves_nothing_sounding(bundles, blow):
    script = waltz(6) + line(random.Random(1).choices(range(80, 90), k=100), 0.1)
    with vst3(bundles) as plugin:
        export(plugin, line([60]))
        victim = daemon()

        def strike():
            plugin.non_realtime = False
            getattr(victim, blow)()

        try:
            heard = export(plugin, script, at={5.0: strike})
        finally:
            victim.kill()
    assert control(64, 127)[:2] in [data[:2] for _, data in heard]
    assert (keys_struck(heard), left_down(heard)) == (keys_struck(script), set())
    late = [[each for each in timed if each[0] > 5 * 48_000] for timed in (heard, in_samples(script))]
    assert late[0] == late[1]

"""`serve` among other JACK clients: connections made by hand, latency and transport."""

import asyncio
import re
import subprocess
from dataclasses import replace

import jack
import pytest

from agogic.engine.performer import Performer
from agogic.live.service import Service
from agogic.ports.wire import PortOptions
from agogic.settings.declarations import Settings
from support.jack_deck import Player, Recorder
from support.serving import left_down, scale
from support.waiting import wait_until

FLAGS = ("--bypass", "--latency-ms", 50)


def play(player, *messages):
    """Returns when the messages have been through the daemon."""
    player.wait_for(player.play([(0, bytes.fromhex(data)) for data in messages], lead_s=0.3) + 0.2)


@pytest.mark.parametrize("how", ["quits", "is disconnected"])
def test_an_output_connected_by_hand_is_silenced_when_it_returns(studio, how):
    studio.serve(*FLAGS, "--input", "player:out", patched=False)
    with Recorder(studio.server, "synth") as synth:
        synth.port.connect("agogic:out")
        play(studio.player, "902440", "b1407f")
        assert left_down(synth.heard) == {(0, 36), (1, "pedal")}
        if how == "is disconnected":
            synth.port.disconnect("agogic:out")
            play(studio.player, "802400", "b14000")
            synth.port.connect("agogic:out")
            wait_until(lambda: not left_down(synth.heard), "the reset", 10)
            return
    play(studio.player, "802400", "b14000")
    returned = studio.enter(Recorder(studio.server, "synth"))
    returned.port.connect("agogic:out")
    wait_until(lambda: not left_down(synth.heard + returned.heard), "the reset", 10)


def test_an_output_that_returns_costs_another_none_of_its_notes(studio):
    studio.serve(*FLAGS)
    synth = studio.enter(Recorder(studio.server, "synth"))
    synth.port.connect("agogic:out")
    play(studio.player, "902440", "b1407f")
    synth.port.disconnect("agogic:out")
    play(studio.player, "802400", "b14000", "903040", "b0407f")
    synth.port.connect("agogic:out")
    wait_until(lambda: not left_down(synth.heard), "the reset", 10)
    play(studio.player)
    assert left_down(studio.recorder.heard) == {(0, 48), (0, "pedal")}
    assert not any(data[:2] in (b"\xb0\x78", b"\xb0\x7b") for _, data in studio.recorder.heard)


@pytest.mark.parametrize("leaver", [0, 1])
def test_of_two_sources_the_one_that_leaves_releases_only_its_own(studio, leaver):
    studio.serve(*FLAGS, "--output", "recorder", patched=False)
    players, heard = [studio.player, studio.enter(Player(studio.server, "second"))], studio.recorder.heard
    for number, player in enumerate(players):
        player.ports["out"].connect("agogic:in")
        play(player, f"903{number}40", "b0407f", f"b{number + 1}407f")
    if leaver:
        players[1].client.close()
    else:
        players[0].ports["out"].disconnect()
    stayer = 1 - leaver
    wait_until(lambda: (leaver + 1, "pedal") not in left_down(heard), "the releases", 10)
    play(players[stayer])
    assert left_down(heard) == {(0, 48 + stayer), (0, "pedal"), (stayer + 1, "pedal")}
    players[stayer].ports["out"].disconnect()
    wait_until(lambda: not left_down(heard), "the other's releases", 10)
    assert [port.shortname for port in players[stayer].client.get_ports("agogic:")] == ["in", "clock", "out"]


def in_service(studio, monkeypatch, scenario, **settings):
    """Runs `scenario(change)` in a thread, beside a service in this process."""
    monkeypatch.setenv("JACK_DEFAULT_SERVER", studio.server.name)

    async def run():
        options, loop = PortOptions("jack", input="player:out", output="recorder"), asyncio.get_running_loop()
        async with Service(Settings(**settings), options) as service:

            def change(**values):
                loop.call_soon_threadsafe(service.change, replace(service.settings, **values))

            await asyncio.to_thread(scenario, change)

    asyncio.run(run())


def test_the_latency_is_declared_in_both_directions_and_again_when_it_changes(studio, monkeypatch):
    def declared(port, direction):
        listed = subprocess.check_output(["jack_lsp", "-l", port], env=studio.server.environment, text=True)
        return tuple(map(int, re.search(rf"{direction} latency = \[ (\d+) (\d+) \]", listed).groups()))

    def both_ways():
        return {declared("recorder:in", "capture"), declared("player:out", "playback")}

    def scenario(change):
        wait_until(lambda: both_ways() == {(24_000, 24_000)}, "the latency", 10)
        change(latency_ms=100)
        wait_until(lambda: both_ways() == {(4800, 4800)}, "the new latency", 10)

    in_service(studio, monkeypatch, scenario)


def test_the_engine_hears_each_note_at_its_place_in_the_transports_bar(studio, monkeypatch):
    master = studio.enter(studio.server.client("master"))
    frames_a_beat = 19_200  # 150 a minute

    @master.set_timebase_callback
    def count_bars(state, period, position, moved):
        beats, frames = divmod(position.frame, frames_a_beat)
        position.valid, position.beats_per_bar, position.beat_type = jack.POSITION_BBT, 3, 4
        position.beats_per_minute, position.ticks_per_beat = 150, 1920
        position.bar, position.beat, position.tick = beats // 3 + 1, beats % 3 + 1, frames // 10

    places, feed = [], Performer.feed

    def noting_places(performer, event):
        feed(performer, event)
        if event.data[0] == 0x90:
            places.append(performer._clock.place(event.time_s, event.time_s))

    def assert_follows():
        wait_until(lambda: master.transport_state == jack.ROLLING, "the transport")
        while True:  # until two readings agree, since a cycle may begin in the middle of one
            cycle, frame = master.last_frame_time, master.transport_query()[1]["frame"]
            studio.player.wait_for(studio.player.now_s + 0.05)
            later_cycle, later_frame = master.last_frame_time, master.transport_query()[1]["frame"]
            if cycle - frame == later_cycle - later_frame:
                break
        places.clear()
        zero_s = studio.player.play(scale(4, 0.3))
        wait_until(lambda: len(places) == 4, "the notes")
        first = (zero_s * master.samplerate - cycle + frame) / frames_a_beat
        assert [place.quarters for place in places] == pytest.approx(
            [first + 0.75 * n for n in range(4)], abs=0.01
        )
        assert {(place.bar_quarters, round(place.quarters - place.bar_phase, 6) % 3) for place in places} == {
            (3, 0)
        }

    def scenario(_):
        monkeypatch.setattr(Performer, "feed", noting_places)
        master.transport_start()
        assert_follows()
        master.transport_frame = 100 * frames_a_beat
        wait_until(lambda: master.transport_frame > 100 * frames_a_beat, "the jump")
        assert_follows()
        master.transport_stop()
        studio.player.play(scale(1, 0.1), lead_s=0.5)
        wait_until(lambda: len(places) == 5, "the last note")
        assert places[-1] is None

    in_service(studio, monkeypatch, scenario)

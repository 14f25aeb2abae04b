"""Opt-in: the LV2 and the VST3 in headless Ardour 7, which starts the daemon. See docs/testing.md.

Each format has a track, a bypassed twin, and one more track has no plug-in, to show the grid. A last one
has an instrument after the plug-in. A note's pitch says which quarter of the song it stands on.
"""

import json
import os
import shutil
import subprocess
import time
import wave
from contextlib import ExitStack
from xml.etree import ElementTree

import numpy as np
import pytest

from agogic.midi.metre import Meter
from agogic.midi.song import Note, note_messages, write_song
from agogic.ports.plugin.census import take_census
from support.jack_deck import Recorder
from support.jackd import RATE, JackServer
from support.plugin import daemon, has_ended, private_rendezvous
from support.serving import left_down, strikes
from support.waiting import wait_until

ARDOUR = "/usr/lib/ardour7"
TRACKS = ("grid", "LV2", "VST3", "LV2-bypassed", "VST3-bypassed")
LOWEST, QUARTERS, TICKS = 48, 24, 1920
OTHERS = [
    b"\xc0\x00",
    b"\xe0\x01\x41",
    b"\xb0\x15\x33",
    b"\xd0\x20",
    b"\xa0\x32\x21",
    b"\xf0\x7d\x01\x02\xf7",
]
CREATE = """
s = create_session("s", "s", 48000)
local one = ARDOUR.ChanCount(ARDOUR.DataType("midi"), 1)
for _, name in ipairs({"grid", "LV2", "VST3", "LV2-bypassed", "VST3-bypassed", "LV2-sounding"}) do
    s:new_midi_track(one, one, true, ARDOUR.PluginInfo(), nil, nil, 1, name,
        ARDOUR.PresentationInfo.max_order, ARDOUR.TrackMode.Normal, false)
end
for track in s:get_tracks():iter() do
    local name = track:name()
    if name ~= "grid" then
        local plugin = ARDOUR.LuaAPI.new_plugin(s, "agogic", ARDOUR.PluginType[name:match("%w+")], "")
        assert(not plugin:isnil() and track:add_processor_by_index(plugin, 0, nil, true) == 0)
        sleep(1)  -- JACK has been seen to drop Ardour when ports change right after a latency has
    end
end
local synth = ARDOUR.LuaAPI.new_plugin(s, "https://community.ardour.org/node/7596", ARDOUR.PluginType.LV2, "")
assert(s:route_by_name("LV2-sounding"):add_processor_by_index(synth, 1, nil, true) == 0)
sleep(1) assert(AudioEngine:running())
s:save_state("", false, false, false, false, false) close_session()
"""
PLAY = """
s = load_session("s", "s")
local UI = ARDOUR.TransportRequestSource.TRS_UI
function scene(name, action)
    io.open("before-" .. name, "w"):close()
    while not io.open("go-" .. name) do
        if io.open("abandoned") then return end
        sleep(0.05)
    end
    action() sleep(2.5)
end
function play(seconds) s:request_roll(UI) sleep(seconds) s:request_stop(false, false, UI) end
function locate(quarters, how)
    s:request_locate(math.floor(quarters * 24000), false, ARDOUR.LocateTransportDisposition[how], UI)
end
s:route_by_name("LV2-bypassed"):nth_plugin(0):to_insert():enable(false)
s:route_by_name("VST3-bypassed"):nth_plugin(0):to_insert():enable(false)
scene("play", function() play(5.3) end)
scene("resume", function() play(3.3) end)
scene("locate", function()
    for _, quarters in ipairs({7, 16, 2, 0}) do locate(quarters, "MustRoll") sleep(2.8) end
    s:request_stop(false, false, UI)
end)
scene("early", function() locate(0.5, "MustStop") sleep(0.5) play(3.3) end)
scene("loop", function() s:request_play_loop(true, true) sleep(7.8) s:request_stop(false, false, UI) end)
scene("export", function()
    local export = s:simple_export()
    export:set_name("mix") export:set_folder(".") export:set_range(0, 24 * 24000 + 48000)
    assert(export:set_preset("75969a1c-3133-4694-864b-a1fa50e43348"))  -- WAV
    assert(export:check_outputs() and export:run_export())
end)
scene("end", function() end)
close_session()
"""
SCENES = ("play", "resume", "locate", "early", "loop", "export")
# Loaded by the daemon that the plug-in starts, to note where its engines think each note stands.
SPY = """
import json, sys
if "--on-demand" in sys.orig_argv:
    from agogic.engine.performer import Performer
    from agogic.midi.transport import ClockFollower
    pitches, feed, place = {{}}, Performer.feed, ClockFollower.place

    def spy_feed(self, event):
        if event.data[0] == 0x90:
            pitches[id(self._clock), event.time_s] = event.data[1]
        elif event.data[0] & 0xF0 == 0xB0 and event.data[1] == 7:  # the clip sets no volume
            with open({log!r} + ".stray", "a") as log:
                print(event.data.hex(), file=log)
        feed(self, event)

    def spy_place(self, time_s, seen_s):
        found = place(self, time_s, seen_s)
        if (id(self), time_s) in pitches:
            with open({log!r}, "a") as log:
                print(json.dumps([pitches[id(self), time_s], found]), file=log)
        return found

    Performer.feed, ClockFollower.place = spy_feed, spy_place
"""


def start_ardour(script, folder, server):
    (folder / "script.lua").write_text('AudioEngine:set_backend("JACK", "ardour", "")' + script)
    private = {name: str(folder) for name in ("HOME", "XDG_CONFIG_HOME", "PYTHONPATH")}
    command = ["timeout", "400", "ardour7-lua", "script.lua"]
    environment = server.environment | private | {"JACK_NO_START_SERVER": "1"}
    return subprocess.Popen(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL)


def add_waltz(session):
    """Importing needs the GUI, so the clips, the meter and a loop go into the session's XML."""
    clips = session / "interchange/s/midifiles"
    clips.mkdir(parents=True, exist_ok=True)
    notes = [Note(step / 2, step / 2 + 0.45, LOWEST + step, 80) for step in range(QUARTERS)]
    others = [(1.1 + index / 10, data) for index, data in enumerate(OTHERS)]
    tree = ElementTree.parse(session / "s.ardour")
    tree.getroot().set("id-counter", "9000")
    tree.find("TempoMap/Meters/Meter").set("divisions-per-bar", "3")
    for number, playlist in enumerate(tree.findall("Playlists/Playlist")):
        write_song(clips / f"{number}.mid", note_messages(notes) + others, meter=Meter(3, 4))
        source = str(8000 + number)
        ElementTree.SubElement(
            tree.find("Sources"), "Source", name=f"{number}.mid", type="midi", flags="", id=source, origin=""
        )
        region = {
            "name": f"clip{number}",
            "id": str(8100 + number),
            "type": "midi",
            "start": "b0",
            "opaque": "1",
        }
        region |= {"length": f"b{QUARTERS * TICKS}@b0", "source-0": source, "master-source-0": source}
        ElementTree.SubElement(playlist, "Region", region)
    for id, start, end, flags in (("8200", 3, 9, "IsAutoLoop"), ("8201", 0, 30, "IsSessionRange")):
        span = {"start": f"b{start * TICKS}", "end": f"b{end * TICKS}"}
        ElementTree.SubElement(
            tree.find("Locations"), "Location", span, id=id, name=id, flags=flags, locked="0"
        )
    tree.write(session / "s.ardour")


@pytest.fixture(scope="module")
def takes(bundles, tmp_path_factory):
    """By scene: what each track played, and the (pitch, place) of each note that an engine decided."""
    folder, takes = tmp_path_factory.mktemp("ardour"), {}
    places = folder / "places"
    places.touch()
    (folder / "sitecustomize.py").write_text(SPY.format(log=str(places)))
    for format in ("lv2", "vst3"):
        shutil.copytree(bundles / f"agogic.{format}", folder / f".{format}" / f"agogic.{format}")
    time.sleep(2)  # Ardour ignores a VST3 in the second that it was copied
    scan = [f"{ARDOUR}/ardour-vst3-scanner", "-q", folder / ".vst3/agogic.vst3"]  # as its window would
    subprocess.run(scan, env=os.environ | {"LD_LIBRARY_PATH": ARDOUR}, check=True)
    with ExitStack() as stack:
        stack.enter_context(private_rendezvous())
        server = stack.enter_context(JackServer(period=1024))
        assert start_ardour(CREATE, folder, server).wait() == 0
        add_waltz(folder / "s")
        wait_until(lambda: not take_census(), "the first daemon to end by itself", 300)
        recorders = {name: stack.enter_context(Recorder(server, name)) for name in TRACKS}
        ardour = stack.enter_context(start_ardour(PLAY, folder, server))
        stack.callback((folder / "abandoned").touch)
        wait_until((folder / "before-play").exists, "Ardour", 90)
        wait_until(lambda: (census := take_census()) and len(census.instances) == 5, "the engines", 300)
        started = daemon()
        time.sleep(1)  # an instance joins in a moment after its engine is ready
        places.write_text("")  # of the notes that warmed the engine
        for name, recorder in recorders.items():
            recorder.port.connect(f"ardour:{name}/midi_out 1")
        for scene, following in zip(SCENES, [*SCENES[1:], "end"], strict=True):
            (folder / f"go-{scene}").touch()
            wait_until(lambda: (folder / f"before-{following}").exists() or ardour.poll(), scene, 60)  # noqa: B023
            takes[scene] = {name: list(recorder.heard) for name, recorder in recorders.items()}
            takes[scene]["places"] = [json.loads(line) for line in places.read_text().splitlines()]
            places.write_text("")
            for recorder in recorders.values():
                recorder.heard.clear()
        takes["mix"] = folder / "mix.wav"
        (folder / "go-end").touch()
        assert ardour.wait() == 0
        takes["stray"] = [path.read_text() for path in folder.glob("*.stray")]
        wait_until(lambda: has_ended(started), "the daemon to end after its last instance")
    return takes


def frames(heard):
    return [(round(time_s * RATE), data) for time_s, data in strikes(heard)]


@pytest.mark.parametrize("format", ["LV2", "VST3"])
@pytest.mark.parametrize("scene", SCENES)
def test_bypassed_it_is_on_the_grid(takes, scene, format):
    """After a stop or a locate it plays out what Ardour had sent ahead, unlike the plain track."""
    grid, heard = frames(takes[scene]["grid"]), frames(takes[scene][f"{format}-bypassed"])
    assert len(grid) > 3
    assert [each for each in heard if each in grid] == grid
    assert len(heard) - len(grid) <= 2 * (4 if scene == "locate" else 1)


@pytest.mark.parametrize("format", ["LV2", "VST3"])
@pytest.mark.parametrize("scene", SCENES)
def test_no_note_is_lost_or_left_on_and_all_are_performed(takes, scene, format):
    sent, heard = frames(takes[scene][f"{format}-bypassed"]), frames(takes[scene][format])
    print(scene, format, [(data[1] - LOWEST, data[2]) for _, data in heard])
    assert [data[1] for _, data in heard] == [data[1] for _, data in sent]
    assert left_down(takes[scene][format]) == set()
    assert set(sent[1:]).isdisjoint(heard)  # a passage's first note is on the beat, and may keep its velocity


@pytest.mark.parametrize("scene", SCENES)
def test_the_engines_downbeats_are_ardours(takes, scene):
    places = takes[scene]["places"]
    assert len(places) >= 2 * len(set(strikes(takes[scene]["grid"])))
    assert [pitch for pitch, place in places if not place] == []
    for pitch, (_, _, *in_bar) in places:
        assert in_bar == pytest.approx([(pitch - LOWEST) % 3, 3, 1], abs=0.002)
    misplaced = [
        (pitch - LOWEST, place) for pitch, place in places if abs(place[0] - (pitch - LOWEST)) > 0.002
    ]
    print(scene, "misplaced:", misplaced)
    # LV2 tells of a loop only by turning, and by then the first notes of the second pass have come.
    assert len(misplaced) <= (4 if scene == "loop" else 0)


def test_both_formats_play_one_take_and_export_what_was_heard(takes):
    played = [takes[scene][format] for scene in ("play", "export") for format in ("LV2", "VST3")]
    openings = [list(dict.fromkeys(data for _, data in strikes(heard)))[:8] for heard in played]
    assert openings == 4 * openings[:1]


def test_opening_the_session_sends_no_controller_that_is_not_in_the_clip(takes):
    assert takes["stray"] == []


@pytest.mark.parametrize("track", TRACKS)
def test_every_kind_of_message_in_the_clip_passes(takes, track):
    lost = set(OTHERS) - {data for _, data in takes["play"][track]}
    # Ardour 7 loses programs and channel pressure on the way through a VST3.
    assert {data[0] for data in lost} <= ({0xC0, 0xD0} if "VST3" in track else set())


def test_an_instrument_after_it_sounds_from_the_exports_start(takes):
    with wave.open(str(takes["mix"])) as mix:
        left = np.abs(np.frombuffer(mix.readframes(QUARTERS * RATE // 2), np.int16)[::2])
    assert np.argmax(left > 50) < 0.005 * RATE
    assert left.reshape(QUARTERS, -1).max(axis=1).min() > 500

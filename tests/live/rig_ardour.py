"""Opt-in: headless Ardour 7 plays, stops, locates and loops through `serve`. See docs/testing.md."""

import subprocess
from xml.etree import ElementTree

from agogic.midi.song import Note, note_messages, write_song
from support.jack_deck import Recorder
from support.jackd import JackServer
from support.serving import Daemon, left_down, strikes, struck_keys
from support.waiting import wait_until

TRACK = "ardour:piano/midi_out 1"
CREATE = """
s = create_session("s", "s", 48000)
local one = ARDOUR.ChanCount(ARDOUR.DataType("midi"), 1)
s:new_midi_track(one, one, false, ARDOUR.PluginInfo(), nil, nil, 1, "piano",
    ARDOUR.PresentationInfo.max_order, ARDOUR.TrackMode.Normal, false)
s:save_state("", false, false, false, false, false) close_session()
"""
PLAY = """
s = load_session("s", "s")
ARDOUR.config():set_send_midi_clock(true)
io.open("loaded", "w"):close()
while not io.open("connected") do sleep(0.1) end
local UI = ARDOUR.TransportRequestSource.TRS_UI
s:request_roll(UI) sleep(1.2) s:request_stop(false, false, UI) sleep(1)  -- stop in mid-note
s:request_roll(UI) sleep(0.7) s:request_stop(false, false, UI) sleep(1)
s:goto_start(false) sleep(1)
s:request_play_loop(true, true) sleep(6.7) s:request_stop(false, false, UI) sleep(2)
io.open("played", "w"):close()
while not io.open("judged") do sleep(0.1) end
close_session()
"""


def start_ardour(script, folder, server):
    (folder / "script.lua").write_text('AudioEngine:set_backend("JACK", "ardour", "")' + script)
    private = {name: str(folder) for name in ("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")}
    environment = server.environment | private | {"JACK_NO_START_SERVER": "1"}
    command = ["timeout", "120", "ardour7-lua", "script.lua"]
    return subprocess.Popen(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL)


def add_clip_and_loop(session):
    """Importing needs the GUI, so they go into the session's XML, which counts 1920 ticks to a beat."""
    clips = session / "interchange/s/midifiles"
    clips.mkdir(parents=True, exist_ok=True)
    melody = [Note(step / 4, step / 4 + 0.22, 60 + step * 5 % 12, 80) for step in range(12)]
    write_song(clips / "clip.mid", note_messages([*melody, Note(0.5, 3.1, 48, 80)]))
    tree = ElementTree.parse(session / "s.ardour")
    tree.getroot().set("id-counter", "2000")

    def add(parent, tag, attributes):
        ElementTree.SubElement(tree.find(parent), tag, attributes)

    add("Sources", "Source", {"name": "clip.mid", "type": "midi", "flags": "", "id": "1001", "origin": ""})
    region = {
        "name": "clip",
        "id": "1002",
        "type": "midi",
        "start": "b0",
        "length": "b15360@b0",
        "opaque": "1",
    }
    add("Playlists/Playlist", "Region", region | {"source-0": "1001", "master-source-0": "1001"})
    for id, end, flags in (("1003", "b7680", "IsAutoLoop"), ("1004", "b153600", "IsSessionRange")):
        add(
            "Locations",
            "Location",
            {"id": id, "name": id, "start": "b0", "end": end, "flags": flags, "locked": "0"},
        )
    tree.write(session / "s.ardour")


def test_no_note_is_lost_or_left_on(tmp_path):
    flags = (
        "--backend",
        "jack",
        "--input",
        "piano/midi_out",
        "--clock-input",
        "MIDI Clock out",
        "--output",
        "synth",
    )
    with JackServer(period=1024) as server:
        assert start_ardour(CREATE, tmp_path, server).wait() == 0
        add_clip_and_loop(tmp_path / "s")
        with (
            Recorder(server, "tap") as tap,
            Recorder(server, "synth") as synth,
            Daemon(*flags, environment=server.environment) as daemon,
            start_ardour(PLAY, tmp_path, server),
        ):
            wait_until((tmp_path / "loaded").exists, "Ardour", 90)
            daemon.wait_for_log(f"connected to the input {TRACK}")
            daemon.wait_for_log("connected to the clock input")
            tap.port.connect(TRACK)
            (tmp_path / "connected").touch()
            wait_until((tmp_path / "played").exists, "Ardour", 90)
            sent, heard = list(tap.heard), list(synth.heard)  # before Ardour's leaving releases anything
            (tmp_path / "judged").touch()
    print(f"{len(strikes(sent))} notes sent, {len(strikes(heard))} heard", "".join(daemon.lines), sep="\n")
    assert len(strikes(sent)) > 30
    assert (struck_keys(heard), left_down(heard)) == (struck_keys(sent), set())
    assert len({data[2] for _, data in strikes(heard)}) > 5

import subprocess
import sys
from types import SimpleNamespace

import pytest

from agogic.errors import AgogicError
from agogic.ports import backends
from agogic.ports.alsa_links import read_links
from agogic.ports.wire import Cable, Decoder, Panic, PortOptions, encode
from agogic.ports.wiring import find_port, without_indices

PEERS = {
    "system:midi_playback_10": [],
    "system:midi_playback_1": ["alsa_pcm:Disklavier/midi_playback_1"],
    "FLUID Synth (812):Synth input port (812:0) 129:0": [],
    "Keys:MIDI 1 24:0": [],
    "Keys:MIDI 1 28:0": [],
}
# As Linux 6.1 writes /proc/asound/seq/clients.
ALSA_TABLE = """Client 128 : "agogic" [User]
  Port   0 : "out (patched)" (R-e-)
    Connecting To: 130:0[r:0], 24:1
Client 129 : "other" [User]
  Port   0 : "out" (R-e-)
    Connecting To: 131:0
Client 130 : "Synth" [User]
  Port   0 : "in" (-We-)
    Connected From: 128:0[r:0]
"""


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ("fluid synth (8", "FLUID Synth (812):Synth input port (812:0) 129:0"),
        ("playback_1", "system:midi_playback_1"),
        ("disklavier", "system:midi_playback_1"),
        ("Keys:MIDI 1 28:0", "Keys:MIDI 1 28:0"),
        ("Keys:MIDI 1 20:0", "Keys:MIDI 1 24:0"),  # plugged in again, under another number
        ("129:0", "FLUID Synth (812):Synth input port (812:0) 129:0"),
        (".*", None),
    ],
)
def test_a_port_is_found_by_part_of_its_name(wanted, found):
    assert find_port(wanted, PEERS) == found


def test_alsas_table_tells_our_connections_from_other_programs(tmp_path):
    table = tmp_path / "clients"
    table.write_text(ALSA_TABLE)
    assert read_links("agogic", table) == {"out (patched)": ["Synth:in 130:0", "24:1"]}
    assert read_links("Synth", table) == {"in": ["agogic:out (patched) 128:0"]}
    assert read_links("absent", table) is read_links("agogic", tmp_path / "hidden") is None


def test_on_windows_a_name_does_not_depend_on_the_other_ports():
    listed = ["loopMIDI Port 0", "loopMIDI Port 1 1", "Keys 2", "Keys 3"]
    assert without_indices(listed) == ["loopMIDI Port", "loopMIDI Port 1", "Keys", "Keys #2"]


@pytest.mark.parametrize(
    ("platform", "backend", "remedy"),
    [
        ("linux", "alsa", "libasound2-dev"),
        ("darwin", "coremidi", "xcode-select"),
        ("win32", "winmm", "Build Tools"),
    ],
)
def test_without_python_rtmidi_its_back_ends_name_the_remedy_for_the_system(
    monkeypatch, platform, backend, remedy
):
    monkeypatch.setitem(sys.modules, "rtmidi", None)
    monkeypatch.setattr(backends, "sys", SimpleNamespace(platform=platform, executable="python"))
    with pytest.raises(AgogicError, match=f"{remedy}.*python -m pip install python-rtmidi.*Python 3.12"):
        backends.open_backend(PortOptions(backend))


def test_messages_survive_being_cut_anywhere():
    messages = [Cable([(0.25, b"\xf0" + bytes(300) + b"\xf7", -1)]), Panic(), Cable([])]
    decoder = Decoder()
    decoded = [each for byte in b"".join(map(encode, messages)) for each in decoder.feed(bytes([byte]))]
    assert [(type(each), each) for each in decoded] == [(type(each), each) for each in messages]


def test_the_port_process_imports_nothing_heavy():
    program = (
        "import sys, agogic.ports.process, agogic.ports.jack_backend, importlib.util as util;"
        "util.find_spec('rtmidi') and __import__('agogic.ports.rtmidi_backend');"
        "print(*{'numpy', 'numba', 'asyncio', 'mido'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""

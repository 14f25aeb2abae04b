"""A stand-in for Windows's MIDI driver, under the real RtMidi, in any Python with this folder on its path.

FAKE_WINMM names a folder of files to which JSON lines are appended: `devices` (the last line lists those that
are plugged in, each with a serial number), `played` (a device and hexadecimal bytes) and `heard` (the same).
"""

import ctypes
import json
import os
import threading
import time
from ctypes import c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path

from rtmidi import _rtmidi

FOLDER = Path(os.environ["FAKE_WINMM"])
MIM_DATA, MIM_LONGDATA, MMSYSERR_NODRIVER = 0x3C3, 0x3C4, 6
NAME_OFFSET = 8  # of szPname, in both kinds of device's capabilities
CABLE_BYTES_A_SECOND = 3125
PAGE_READWRITE = 4
InputCallback = ctypes.WINFUNCTYPE(None, c_void_p, c_uint, c_size_t, c_size_t, c_size_t)


class Header(ctypes.Structure):
    _pack_ = 1
    _layout_ = "ms"
    _fields_ = (("data", c_void_p), ("size", c_uint), ("recorded", c_uint))


class Handle:
    def __init__(self, index, callback, instance):
        self.device = devices()[index]
        self.callback, self.instance = callback and InputCallback(callback), instance
        self.buffers, self.started_s = [], None

    def deliver(self, data):
        ms = round(1000 * (time.perf_counter() - self.started_s))
        if data[0] != 0xF0:
            self.callback(None, MIM_DATA, self.instance, int.from_bytes(data, "little"), ms)
            return
        while data:  # each buffer is handed over when it is full
            address = self.buffers.pop(0)
            header = Header.from_address(address)
            piece, data = data[: header.size], data[header.size :]
            ctypes.memmove(header.data, piece, len(piece))
            header.recorded = len(piece)
            self.callback(None, MIM_LONGDATA, self.instance, address, ms)


handles = [None]


def devices():
    return json.loads((FOLDER / "devices").read_text().split("\n")[-2])


def describe(index, capabilities, size, encoding):
    name = (devices()[index][0] + "\0").encode(encoding)
    ctypes.memmove(capabilities + NAME_OFFSET, name, len(name))


def open_device(pointer, index, callback, instance, flags):
    c_void_p.from_address(pointer).value = len(handles)
    handles.append(Handle(index, callback, instance))


def send(handle, data):
    device = handles[handle].device
    if device not in devices():
        return MMSYSERR_NODRIVER
    with (FOLDER / "heard").open("a") as heard:
        print(json.dumps([device[0], data.hex()]), file=heard)
    return 0


def send_short(handle, word):
    status = word & 0xFF
    return send(
        handle, word.to_bytes(4, "little")[: 1 if status > 0xF3 else 2 if 0xC0 <= status < 0xE0 else 3]
    )


def send_long(handle, address, size):
    header = Header.from_address(address)
    time.sleep(header.size / CABLE_BYTES_A_SECOND)
    return send(handle, ctypes.string_at(header.data, header.size))


BUFFER = (c_size_t, c_void_p, c_uint)
FUNCTIONS = {
    "midiInStart": ((c_size_t,), lambda handle: setattr(handles[handle], "started_s", time.perf_counter())),
    "midiInStop": ((c_size_t,), lambda handle: setattr(handles[handle], "started_s", None)),
    "midiInAddBuffer": (BUFFER, lambda handle, address, size: handles[handle].buffers.append(address)),
    "midiOutShortMsg": ((c_size_t, c_uint), send_short),
    "midiOutLongMsg": (BUFFER, send_long),
}
for side in ("midiIn", "midiOut"):
    FUNCTIONS |= {
        f"{side}GetNumDevs": ((), lambda: len(devices())),
        f"{side}GetDevCapsA": ((c_uint, c_void_p, c_uint), lambda *given: describe(*given, "mbcs")),
        f"{side}GetDevCapsW": ((c_uint, c_void_p, c_uint), lambda *given: describe(*given, "utf-16-le")),
        f"{side}Open": ((c_void_p, c_uint, c_size_t, c_size_t, c_uint), open_device),
        f"{side}Reset": ((c_size_t,), lambda handle: 0),
        f"{side}Close": ((c_size_t,), lambda handle: 0),
        f"{side}PrepareHeader": (BUFFER, lambda *given: 0),
        f"{side}UnprepareHeader": (BUFFER, lambda *given: 0),
    }


def imports_of(base):
    """The name of each function that a loaded 64-bit library imports, and where it keeps the address."""

    def word(offset):
        return c_uint.from_address(base + offset).value

    descriptor = word(word(0x3C) + 144)  # from the PE header to the import directory
    while word(descriptor + 12):
        names, addresses = base + word(descriptor), base + word(descriptor + 16)
        while entry := c_uint64.from_address(names).value:
            if not entry >> 63:  # else it is imported by number
                yield ctypes.string_at(base + entry + 2).decode(), addresses
            names, addresses = names + 8, addresses + 8
        descriptor += 20


def stand_in(name, address):
    arguments, function = FUNCTIONS[name]
    callback = ctypes.WINFUNCTYPE(c_uint, *arguments)(lambda *given: function(*given) or 0)
    ctypes.windll.kernel32.VirtualProtect(c_void_p(address), c_size_t(8), PAGE_READWRITE, (c_uint * 1)())
    c_void_p.from_address(address).value = ctypes.cast(callback, c_void_p).value
    return callback


def deliver_input(played):
    line = ""
    while True:
        line += played.readline()
        if not line.endswith("\n"):
            time.sleep(0.005)
            continue
        (name, data), line = json.loads(line), ""
        for handle in handles[1:]:
            if handle.started_s and handle.device[0] == name and handle.device in devices():
                handle.deliver(bytes.fromhex(data))


library = ctypes.CDLL(_rtmidi.__file__)
callbacks = [stand_in(name, address) for name, address in imports_of(library._handle) if name in FUNCTIONS]
threading.Thread(target=deliver_input, args=[(FOLDER / "played").open()], daemon=True).start()

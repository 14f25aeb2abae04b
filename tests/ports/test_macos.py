"""What is particular to macOS, against stand-ins for its libraries."""

import socket
from types import SimpleNamespace

import pytest

from agogic.ports import timers
from agogic.ports.relay import Relay
from agogic.ports.wire import Link, PortOptions, Start


@pytest.mark.parametrize(("output", "sent_to"), [(None, "agogic out"), ("flügel", "IAC Flügel")])
def test_each_message_leaves_by_one_port_since_logic_listens_to_all(monkeypatch, output, sent_to):
    rtmidi = pytest.importorskip("rtmidi")
    from agogic.ports import rtmidi_backend

    sent = []

    class Client:
        def __init__(self, api, name):
            self.ignore_types = self.set_callback = lambda *_, **__: None

        def get_ports(self, encoding="mac-roman"):
            return ["IAC Flügel".encode().decode(encoding)]

        def open_virtual_port(self, name):
            self.name = name

        def open_port(self, index, name):
            self.name = self.get_ports("utf-8")[index]

        def send_message(self, data):
            sent.append((self.name, data))

    for name in ("MidiIn", "MidiOut"):
        monkeypatch.setattr(rtmidi, name, Client)
    monkeypatch.setattr(rtmidi, "get_compiled_api", lambda: [rtmidi.API_MACOSX_CORE])
    monkeypatch.setattr(rtmidi_backend.priority, "ask_for_real_time", lambda *_: False)
    backend = rtmidi_backend.RtMidiBackend(PortOptions("coremidi", output=output))
    monkeypatch.setattr(backend, "_play", lambda relay: backend._send(relay, b"\xf8"))
    with socket.socket() as end:
        backend.run(Relay(Link(end), Start(0.5, None, []), backend.period_s), recovering=False)
    assert sent == [(sent_to, b"\xf8")]


@pytest.mark.parametrize(("refusal", "slip_ms"), [(0, 0.4), (5, 2.0)])
def test_the_sender_becomes_a_real_time_thread_or_else_wakes_earlier(monkeypatch, refusal, slip_ms):
    policies = []

    def mach_timebase_info(timebase):
        timebase[:] = 125, 3  # Apple silicon counts 24 million a second

    def thread_policy_set(thread, flavor, policy, count):
        policies.append((thread, flavor, policy[:count]))
        return refusal

    system = SimpleNamespace(
        mach_timebase_info=mach_timebase_info, thread_policy_set=thread_policy_set, mach_thread_self=lambda: 7
    )
    monkeypatch.setattr(timers, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(timers.ctypes, "CDLL", lambda name: system)
    assert 1000 * timers.sharpen_timers() == pytest.approx(slip_ms)
    assert policies == [(7, 2, [0, 24_000, 48_000, 1])]

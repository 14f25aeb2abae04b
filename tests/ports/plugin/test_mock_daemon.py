"""The shim against a daemon of the test's own, which answers wrongly or not at all."""

import os
import random
import threading
from contextlib import contextmanager, suppress

import pytest

from agogic.ports.plugin.address import listen, rendezvous_folder
from agogic.ports.plugin.frames import DEADLINE, MAGIC, PROTOCOL_VERSION, FrameKind, FrameParser, encode_frame
from agogic.ports.plugin.parameters import ShimStatus
from support.clap_host import ClapPlugin
from support.music import waltz
from support.plugin import in_samples, play, private_rendezvous
from support.waiting import wait_until

pytestmark = pytest.mark.unportable

WELCOME = encode_frame(FrameKind.WELCOME, PROTOCOL_VERSION, MAGIC)


@contextmanager
def mock_daemon(reply):
    """Sends whatever `reply` makes of each frame. Gives the list of the frames that came."""
    came = []

    def serve():
        with suppress(OSError):
            while True:
                end, parser = listener.accept()[0], FrameParser()
                with end, suppress(OSError):
                    while chunk := end.recv(1 << 16):
                        for frame in parser.feed(chunk):
                            came.append(frame)
                            end.sendall(reply(frame))

    with private_rendezvous(), listen().socket as listener:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield came
        finally:
            (rendezvous_folder() / "socket").unlink()


@pytest.mark.parametrize(
    "greeting",
    [
        encode_frame(FrameKind.REFUSAL, PROTOCOL_VERSION + 1, MAGIC, b"too old"),
        encode_frame(FrameKind.WELCOME, PROTOCOL_VERSION + 1, MAGIC),
        encode_frame(FrameKind.WELCOME, PROTOCOL_VERSION, MAGIC, b"a wrong countersign"),
        b"HTTP/1.1 400 Bad Request\r\n\r\n",
        WELCOME + encode_frame(FrameKind.HORIZON, body=b"short"),
    ],
    ids=["refusal", "version", "countersign", "another protocol", "malformed"],
)
def test_with_a_daemon_that_it_cannot_use_even_an_export_passes_plain_and_says_why(bundles, greeting):
    with mock_daemon(lambda frame: greeting), ClapPlugin(bundles / "agogic.clap") as plugin:
        plugin.set_offline(True)
        assert play(plugin, waltz(2)) == in_samples(waltz(2))
        assert plugin.status == ShimStatus.REFUSED


@pytest.mark.parametrize("answer", ["for the far future", "to no input"])
def test_a_senseless_answer_holds_up_no_note(bundles, answer):
    def reply(frame):
        if frame.kind == FrameKind.MESSAGE:
            far = answer == "for the far future"
            return encode_frame(FrameKind.ANSWER, 0 if far else 10**9, 2**62 if far else -(2**62))
        return {FrameKind.HELLO: WELCOME, FrameKind.JOIN: encode_frame(FrameKind.JOINED, frame.id)}.get(
            frame.kind, b""
        )

    with mock_daemon(reply), ClapPlugin(bundles / "agogic.clap") as plugin:
        wait_until(lambda: plugin.process(64) or plugin.status == ShimStatus.PERFORMING, "the mock")
        script = waltz(1)[:4]
        assert play(plugin, script, real_time=True) == in_samples(script)


def test_random_replies_neither_crash_nor_hang_the_host(bundles):
    chance = random.Random(0)
    kinds = [kind for kind in FrameKind if FrameKind.JOINED < kind <= FrameKind.RESTORATIONS]

    def reply(frame):
        if frame.kind in (FrameKind.HELLO, FrameKind.JOIN):
            return WELCOME if frame.kind == FrameKind.HELLO else encode_frame(FrameKind.JOINED, frame.id)
        kind, sample = chance.choice(kinds), frame.sample + chance.randint(-50_000, 50_000)
        size = {FrameKind.HORIZON: 8, FrameKind.RESTORATIONS: 6}.get(kind, 3 * (kind <= FrameKind.ADDITION))
        settled = encode_frame(FrameKind.HORIZON, 0, frame.sample, DEADLINE.pack(frame.sample))
        return encode_frame(kind, chance.randrange(8), sample, chance.randbytes(size)) + settled

    with mock_daemon(reply) as came, ClapPlugin(bundles / "agogic.clap") as plugin:
        plugin.set_offline(True)
        samples = [sample for sample, _ in play(plugin, waltz(4))]
    assert samples == sorted(samples)
    assert sum(frame.kind == FrameKind.JOIN for frame in came) > 10


def test_it_does_not_talk_through_a_folder_that_others_can_enter(bundles):
    with mock_daemon(lambda frame: WELCOME) as came:
        os.chmod(rendezvous_folder(), 0o755)
        with ClapPlugin(bundles / "agogic.clap") as plugin:
            assert play(plugin, waltz(1)[:2], real_time=True) == in_samples(waltz(1)[:2])
            assert came == []
            os.chmod(rendezvous_folder(), 0o700)
            wait_until(lambda: came, "it to connect")

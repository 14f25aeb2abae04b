"""The plug-ins' daemon, spoken to frame by frame. Set AGOGIC_FUZZ_ROUNDS to fuzz it for longer."""

import asyncio
import contextlib
import functools
import logging
import math
import os
import random
import struct

import pytest

from agogic.engine.performer import Performer
from agogic.errors import AgogicError
from agogic.live.plugin_server import PluginServer
from agogic.ports.plugin import frames
from agogic.ports.plugin.address import Meeting, claim, connect, listen, private_folder
from agogic.ports.plugin.census import take_census
from agogic.ports.plugin.frames import MAGIC, PROTOCOL_VERSION, FrameKind, FrameParser, encode_frame
from agogic.ports.plugin.parameters import NUMBER, PARAMETERS
from agogic.settings.declarations import Settings
from support.music import control, waltz
from support.plugin import in_samples, private_rendezvous

pytestmark = pytest.mark.unportable

RATE = 48_000
HELLO = encode_frame(FrameKind.HELLO, PROTOCOL_VERSION, MAGIC, b"\nCLAP\n/usr/bin/some\x1b[2J-daw")


def join(rate=RATE, **values):
    numbers = [values.get(each.symbol, each.initial) for each in PARAMETERS]
    return encode_frame(FrameKind.JOIN, 1, 0, struct.pack(f"<d{len(numbers)}f", rate, *numbers))


def clock(time_s):
    return encode_frame(FrameKind.CLOCK, 0, round(time_s * RATE), bytes(4))


def music(script):
    return [encode_frame(FrameKind.MESSAGE, 0, *each) for each in in_samples(script)]


class Shim:
    def __init__(self, reader, writer):
        self.reader, self.writer, self.parser = reader, writer, FrameParser()

    async def ask(self, *sent):
        """The frames that come up to the next horizon, or until the daemon hangs up."""
        self.writer.write(b"".join(sent))
        came = []
        while not (came and came[-1].kind in (FrameKind.HORIZON, FrameKind.FORGOT)):
            if not (chunk := await self.reader.read(1 << 16)):
                break
            came += [frame for frame in self.parser.feed(chunk) if frame.kind != FrameKind.BUSY]
        return came


@contextlib.asynccontextmanager
async def serving(password=b""):
    """Gives a way to connect."""
    shims = []

    async def new_shim():
        shims.append(Shim(*await asyncio.open_connection(sock=connect(5).socket)))
        return shims[-1]

    server = asyncio.create_task(PluginServer(Meeting(listen().socket, password), Settings()).run())
    try:
        yield new_shim
    finally:
        for shim in shims:
            shim.writer.close()
        server.cancel()
        await asyncio.wait([server])


def in_a_loop(test):
    @functools.wraps(test)
    def run(**arguments):
        with private_rendezvous():
            asyncio.run(test(**arguments))

    return run


def answered(came):
    return sorted(frame.id for frame in came if frame.kind == FrameKind.ANSWER)


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        (encode_frame(FrameKind.HELLO, PROTOCOL_VERSION + 1, MAGIC), "agogic plugin install"),
        (b"GET / HTTP/1.1\r\n\r\n", "no frame of kind"),
        (join(), "greeting"),
        (HELLO + HELLO, "did not expect"),
        (HELLO + join(rate=math.nan), "samples a second"),
        (HELLO + join() + encode_frame(FrameKind.POSITION, body=b"short"), "5 bytes instead of"),
        (HELLO + join() + encode_frame(FrameKind.CLOCK, 0, -1), "at sample -1"),
    ],
    ids=["version", "another protocol", "no greeting", "two greetings", "rate", "size", "time"],
)
@in_a_loop
async def test_what_breaks_the_protocol_is_refused_and_harms_no_other_instance(sent, reason):
    async with serving() as new_shim:
        good, notes = await new_shim(), music(waltz(2))
        first = await good.ask(HELLO, join(), *notes[:12], clock(1))
        *_, refusal = await (await new_shim()).ask(sent)
        assert (refusal.kind, reason in refusal.body.decode()) == (FrameKind.REFUSAL, True)
        assert answered(first + await good.ask(*notes[12:], clock(9))) == list(range(len(notes)))


@in_a_loop
async def test_where_there_is_a_secret_only_who_knows_it_is_served():
    async with serving(b"secret") as new_shim:
        assert [frame.kind for frame in await (await new_shim()).ask(HELLO)] == [FrameKind.REFUSAL]
        hello = encode_frame(FrameKind.HELLO, PROTOCOL_VERSION, MAGIC, b"secret\nCLAP\ndaw")
        assert (await (await new_shim()).ask(hello, join(), clock(0)))[0].kind == FrameKind.WELCOME


def test_only_its_user_can_reach_the_socket_and_only_one_daemon_listens():
    with private_rendezvous():
        with claim():
            assert (private_folder().stat().st_mode & 0o777, claim()) == (0o700, None)
        folder = private_folder()
        folder.chmod(0o755)
        with pytest.raises(AgogicError, match="other users can reach"):
            listen()
        folder.chmod(0o700)


@in_a_loop
async def test_a_number_goes_to_the_first_who_asks_for_it_and_the_rest_take_what_is_free():
    async with serving() as new_shim:
        for model, number in enumerate([0, 1, 1, 0]):
            await (await new_shim()).ask(
                HELLO, join(**{NUMBER: number, "model": [0, 2, 4, 5][model]}), clock(0)
            )
        instances = (await asyncio.to_thread(take_census)).instances
    assert [(it.name[-1], it.model) for it in instances] == [
        ("1", "pop"),
        ("2", "piano"),
        ("3", "drums"),
        ("4", "piano-linear"),
    ]
    assert instances[0].host == "some[2J-daw"


@in_a_loop
async def test_an_engine_that_fails_hands_its_notes_back_and_plays_the_next_stint(monkeypatch):
    async with serving() as new_shim:
        shim, notes = await new_shim(), music(waltz(1))
        await shim.ask(HELLO, join(), clock(0))
        with monkeypatch.context() as patch:
            patch.setattr(Performer, "feed", lambda *_: 1 / 0)
            assert [frame.kind for frame in await shim.ask(*notes, clock(5))] == [FrameKind.FORGOT]
        assert answered(await shim.ask(join(), *notes, clock(5))) == list(range(len(notes)))


def mutant(chance):
    """A sound conversation, with wild fields and now and then wild bytes."""
    wild = [0, 1, -1, 3, 4, 7, 0.3, 120, 1e-9, 1e6, 1e300, math.inf, -math.inf, math.nan]
    sent, sample = (
        [encode_frame(FrameKind.HELLO, PROTOCOL_VERSION, MAGIC, chance.choice([b"", b"\n\nardour"])), join()],
        0,
    )
    for frame in music([*waltz(2), (0.5, control(123, 0))]):
        sample += chance.choice([0, 64, 9000, 9000, -500, 2**40 * (chance.random() < 0.02)])
        position = [
            sample / 24_000 % 6,
            120,
            0,
            3,
            4,
            chance.random() < 0.9,
            *chance.choice([(0, 0), (1, 6)]),
        ]
        position[chance.randrange(8)] = chance.choice(wild)
        extras = [
            (FrameKind.MESSAGE, 0, chance.randbytes(chance.randrange(5))),
            (FrameKind.POSITION, 0, frames.POSITION.pack(*position)),
            (FrameKind.VALUE, chance.randrange(20), frames.VALUE.pack(chance.choice(wild[:10] + wild[11:]))),
            (FrameKind.CLOCK, chance.randrange(2), chance.randbytes(4)),
        ]
        kind, id, body = chance.choice(extras)
        sent += [frame, encode_frame(kind, id, max(sample, 0), body), *[join()] * (chance.random() < 0.03)]
    stream = bytearray(b"".join(sent))
    for _ in range(chance.choice([0, 0, 1, 5])):
        stream[chance.randrange(len(stream))] = chance.randrange(256)
    return bytes(stream)


@pytest.mark.timeout(0)
@in_a_loop
async def test_no_stream_of_bytes_fails_the_daemon_or_changes_what_another_instance_plays(caplog):
    async with serving() as new_shim:
        good, notes = await new_shim(), music(waltz(2))
        take = (await good.ask(HELLO, join(), *notes, clock(9)))[1:]
        for seed in range(int(os.environ.get("AGOGIC_FUZZ_ROUNDS", "60"))):
            shim = await new_shim()
            shim.writer.write(mutant(random.Random(seed)))
            shim.writer.write_eof()
            async with asyncio.timeout(60):
                with contextlib.suppress(ConnectionError):
                    await shim.reader.read()
            shim.writer.close()
            assert [each.exc_info for each in caplog.records if each.levelno >= logging.ERROR] == [], seed
            caplog.clear()
        assert await good.ask(join(), *notes, clock(9)) == take

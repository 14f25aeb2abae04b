"""Just enough of a CLAP host, on ctypes alone, so that it runs under Wine and the sanitizers."""

import ctypes as c
import struct

_BEAT = 1 << 31
_NOTE_ON, _NOTE_OFF, _VALUE, _TRANSPORT, _MIDI, _SYSEX = 0, 1, 5, 9, 10, 11
_HAS_TEMPO_BEATS_AND_METER, _PLAYING = 0b1011, 0b10000
_HEADER = struct.Struct("IIHHI")
_P = c.c_void_p


def _call(table, index, result, *arguments):
    """The function that is that many pointers into a table."""
    return c.CFUNCTYPE(result, *arguments)(c.cast(table, c.POINTER(_P))[index])


def _table(*members):
    table = (_P * len(members))(*(c.cast(each, _P) for each in members))
    table.members = members  # which keeps them alive
    return table


def _event(kind, offset, layout, *fields):
    body = struct.pack(layout, *fields)
    return c.create_string_buffer(_HEADER.pack(_HEADER.size + len(body), offset, 0, kind, 0) + body)


class _Process(c.Structure):
    _fields_ = [
        *(("time", c.c_int64), ("samples", c.c_uint32), ("transport", _P), ("inputs", _P), ("outputs", _P)),
        *(("input_count", c.c_uint32), ("output_count", c.c_uint32), ("events_in", _P), ("events_out", _P)),
    ]


class _Buffer(c.Structure):
    _fields_ = [("data", _P), ("doubles", _P), ("channels", c.c_uint32), ("rest", c.c_uint32 * 3)]


class ClapPlugin:
    """One active instance. `heard` gathers (sample, bytes), with the latency taken off."""

    def __init__(self, path, rate=48_000, largest_block=8192):
        self.rate, self.now, self.heard, self.room = rate, 0, [], 1 << 30
        self._library = c.CDLL(str(path))
        entry = c.addressof(c.c_char.in_dll(self._library, "clap_entry"))
        assert _call(entry, 2, c.c_bool, c.c_char_p)(str(path).encode())
        factory = _call(entry, 4, _P, c.c_char_p)(b"clap.plugin-factory")
        nothing = c.CFUNCTYPE(None, _P)(lambda host: None)
        latency = _table(nothing)
        offer = c.CFUNCTYPE(_P, _P, c.c_char_p)(lambda _, id: c.addressof(latency) * (id == b"clap.latency"))
        self._host = _table(1 | 1 << 32, 0, 0, b"test", b"", b"", b"1", offer, nothing, nothing, nothing)
        create = _call(factory, 2, _P, _P, _P, c.c_char_p)
        self._plugin = create(factory, self._host, b"agogic.performer")
        assert self._own(2, c.c_bool)
        self._parameters = self._extension("params")
        self._ids = {self._info(index): index for index in range(self._ask(self._parameters, 0, c.c_uint32))}
        self._arrivals, self._pending, self._written = [], [], 0
        self._in = _table(
            0,
            c.CFUNCTYPE(c.c_uint32, _P)(lambda _: len(self._arrivals)),
            c.CFUNCTYPE(_P, _P, c.c_uint32)(lambda _, index: c.addressof(self._arrivals[index])),
        )
        self._out = _table(0, c.CFUNCTYPE(c.c_bool, _P, _P)(self._hear))
        self._audio = _table(*[(c.c_float * largest_block)() for _ in range(2)])
        self._buffer = _Buffer(c.addressof(self._audio), None, 2)
        self._process = _call(self._plugin, 9, c.c_int32, _P, _P)
        assert self._own(4, c.c_bool, c.c_double(rate), c.c_uint32(1), c.c_uint32(largest_block))
        self.latency = self._ask(self._extension("latency"), 0, c.c_uint32)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._own(5, None)
        self._own(3, None)

    @property
    def status(self):
        value = c.c_double()
        self._ask(self._parameters, 2, c.c_bool, c.c_uint32(self._ids["status"]), c.pointer(value))
        return round(value.value)

    def set(self, **values):
        """From the next block on."""
        for name, value in values.items():
            self._pending.append(_event(_VALUE, 0, "IPihhhd", self._ids[name], 0, -1, -1, -1, -1, value))

    def set_offline(self, offline):
        assert self._ask(self._extension("render"), 1, c.c_bool, c.c_int32(offline))

    def reset(self):
        self._own(8, None)

    def process(self, samples, messages=(), position=None):
        """`messages` are (offset, bytes); `position` is (quarters, tempo, bar start, *meter)."""
        self._arrivals, self._pending, self._written = self._pending, [], 0
        for offset, data in messages:
            if isinstance(data, tuple):  # CLAP's own note: whether on, channel, key and velocity
                kind = _NOTE_ON if data[0] else _NOTE_OFF
                self._arrivals.append(_event(kind, offset, "ihhhd", -1, 0, *data[1:]))
            elif data[0] == 0xF0:
                self._arrivals.append(_event(_SYSEX, offset, "HPI", 0, c.cast(data, _P).value, len(data)))
            else:
                self._arrivals.append(_event(_MIDI, offset, "H3s3x", 0, data))
        quarters, tempo, bar_start, *meter = position or (0, 120, 0, 4, 4)
        flags = _HAS_TEMPO_BEATS_AND_METER | _PLAYING * bool(position)
        fields = flags, round(quarters * _BEAT), 0, tempo, 0, 0, 0, 0, 0, round(bar_start * _BEAT), 0, *meter
        transport = _event(_TRANSPORT, 0, "IqqddqqqqqiHH", *fields)
        pointers = map(c.addressof, (self._in, self._out))
        block = _Process(
            self.now, samples, c.addressof(transport), 0, c.addressof(self._buffer), 0, 1, *pointers
        )
        self._run(c.addressof(block))
        self.now += samples

    def _run(self, block):
        self._process(self._plugin, block)

    def _hear(self, _, event):
        size, offset, _, kind, _ = _HEADER.unpack(c.string_at(event, _HEADER.size))
        if kind in (_MIDI, _SYSEX):
            if self._written >= self.room:
                return False
            body = c.string_at(event + _HEADER.size, size - _HEADER.size)
            data = body[2:5] if kind == _MIDI else c.string_at(*struct.unpack_from("HPI", body)[1:])
            self.heard.append((self.now + offset - self.latency, data))
            self._written += 1
        return True

    def _ask(self, table, index, result, *arguments):
        return _call(table, index, result, _P, *map(type, arguments))(self._plugin, *arguments)

    def _own(self, index, result, *arguments):
        return self._ask(self._plugin, index, result, *arguments)

    def _extension(self, name):
        return self._own(10, _P, c.c_char_p(f"clap.{name}".encode()))

    def _info(self, index):
        """A parameter's symbol, which DPF gives as its module."""
        info = c.create_string_buffer(2048)
        self._ask(self._parameters, 1, c.c_bool, c.c_uint32(index), c.cast(info, _P))
        return c.string_at(c.addressof(info) + 16 + 256).decode().removeprefix("dpf_")

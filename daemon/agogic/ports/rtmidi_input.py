"""Makes whole, timed messages of what RtMidi delivers."""

import math
from time import perf_counter

from agogic.midi.messages import CLOCK, NOTE_OFF, SYSEX, SYSEX_END
from agogic.ports.relay import MOST_BYTES_A_SECOND

_CLOCK_DRIFT = 0.001  # the most by which the driver's clock may be slower than ours


class Receiver:
    """For one open input. Only that input's thread calls it."""

    def __init__(self, port: int | None, source: str) -> None:
        self.port = port  # None: it only tells who sent what arrives by another way
        self.source = source
        self._last_s = math.inf
        self._sysex = bytearray()

    def stamp(self, gap_s: float) -> float:
        """Turns the driver's gaps, which no busy thread disturbs, into times on our clock."""
        self._last_s = min(perf_counter(), self._last_s + gap_s * (1 + _CLOCK_DRIFT))
        return self._last_s

    def assemble(self, piece: bytes) -> list[bytes]:
        """WinMM delivers SysEx a buffer at a time, perhaps with clock in between."""
        if not piece:
            return []
        status, sysex = piece[0], self._sysex
        if status >= CLOCK:
            return [piece]
        whole = []
        if status < NOTE_OFF or status == SYSEX_END:
            # One that is longer than the relay takes need only stay too long.
            if sysex and len(sysex) <= MOST_BYTES_A_SECOND:
                sysex += piece
            ends = piece[-1] == SYSEX_END
        else:
            if sysex:  # any other status byte ends it too
                whole.append(bytes((*sysex, SYSEX_END)))
            sysex[:] = piece
            ends = status != SYSEX or piece[-1] == SYSEX_END
        if sysex and ends:
            whole.append(bytes(sysex))
            sysex.clear()
        return whole

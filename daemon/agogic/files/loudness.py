"""The loudness of 16-bit WAV files, after ITU-R BS.1770, and mixes of them."""

import math
import wave
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_BLOCK_S = 0.4
_SILENCE_LUFS = -70.0
_QUIET_SHARE = 0.1  # blocks 10 dB below the mean are rests, which do not count
_OFFSET_DB = -0.691  # the weighting's gain at 1 kHz
# The standard's two filters, a shelf for the head and a high pass: numerator and denominator at 48 kHz.
_FILTERS = (
    ((1.53512485958697, -2.69169618940638, 1.19839281085285), (1.0, -1.69065929318241, 0.73248077421585)),
    ((1.0, -2.0, 1.0), (1.0, -1.99004745483398, 0.99007225036621)),
)
_FILTER_RATE = 48_000
_FULL_SCALE = 2**15


def loudness_lufs(wav: Path) -> float:
    """Minus infinity for silence. Blocks are weighted by their spectra, and do not overlap."""
    with wave.open(str(wav)) as file:
        size = round(_BLOCK_S * file.getframerate())
        delay = np.exp(-2j * np.pi * np.fft.rfftfreq(size, 1 / file.getframerate()) / _FILTER_RATE)
        gains = [np.polyval(above[::-1], delay) / np.polyval(below[::-1], delay) for above, below in _FILTERS]
        weights = 2 * np.abs(gains[0] * gains[1]) ** 2 / (size * _FULL_SCALE) ** 2
        spectra = (np.fft.rfft(block, size, axis=0) for block in _blocks(file))
        powers = np.array([(weights @ np.abs(spectrum) ** 2).sum() for spectrum in spectra])
    heard = powers[powers > 10 ** ((_SILENCE_LUFS - _OFFSET_DB) / 10)]
    if not len(heard):
        return -math.inf
    return _OFFSET_DB + 10 * math.log10(heard[heard > _QUIET_SHARE * heard.mean()].mean())


def mix(sources: list[Path], target: Path, gain_db: float = 0.0) -> None:
    """The sources have one format, and the result the length of the shortest."""
    with ExitStack() as files:
        opened = [files.enter_context(wave.open(str(source))) for source in sources]
        mixed = files.enter_context(wave.open(str(target), "wb"))
        mixed.setparams(opened[0].getparams())
        for blocks in zip(*map(_blocks, opened), strict=False):
            frames = min(map(len, blocks))
            total = np.sum([block[:frames] for block in blocks], axis=0) * 10 ** (gain_db / 20)
            mixed.writeframesraw(
                np.rint(total).clip(-_FULL_SCALE, _FULL_SCALE - 1).astype(np.int16).tobytes()
            )


def _blocks(file: wave.Wave_read) -> Iterator[NDArray[np.int16]]:
    while frames := file.readframes(round(_BLOCK_S * file.getframerate())):
        yield np.frombuffer(frames, np.int16).reshape(-1, file.getnchannels())

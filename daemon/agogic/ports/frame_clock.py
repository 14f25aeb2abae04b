"""JACK's time line."""

_LONGEST_GAP_S = 10.0


class FrameClock:
    """Seconds from a frame counter that wraps, skips on an xrun, and starts anew with each server."""

    def __init__(self, rate: int, start_s: float) -> None:
        self.rate = rate
        self.skipped = False  # whether frames are missing before this cycle
        self._frames = round(start_s * rate) + 1
        self._counter: int | None = None
        self._period = 0

    def start_cycle(self, counter: int, period: int) -> int:
        """The cycle's first frame on our own count, which never falls."""
        if self._counter is not None:
            step = (counter - self._counter) % 2**32
            # A late callback reads the next cycle's counter, and the next then reads it again. Counting that
            # as a cycle would shift all that is in the delay. Only a wild jump is not believed: PipeWire
            # has moved us to another driver's clock.
            step = step if step <= _LONGEST_GAP_S * self.rate else self._period
            self.skipped = step > max(self._period, period)
            self._frames += step
        self._counter, self._period = counter, period
        return self._frames

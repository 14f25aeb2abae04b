from heapq import heappop, heappush

import pytest

from agogic.ports.relay import Relay
from agogic.ports.wire import Link, Start, socket_pair
from agogic.settings.declarations import Settings

PERIOD_S = 0.005


class Bench:
    """The real relay and the real engine, on a simulated clock and cables."""

    def __init__(self, settings, engine_ready):
        from agogic.live.driver import Driver
        from agogic.predictive.catalog import load_models

        self.driver = Driver(settings, load_models(settings), PERIOD_S)
        self.service, port = map(Link, socket_pair())
        self.relay = Relay(port, Start(settings.latency_ms / 1000, None, [], None, engine_ready), PERIOD_S)
        self.now_s = 0.0
        self.engine_runs = lambda now_s: True
        self.echo = None  # what a loop from output to input makes of a message
        self.heard, self.ticks = [], []
        self._upcoming, self._count = [], 0

    def play(self, messages, port=0):
        for time_s, data in messages:
            self._count += 1
            heappush(self._upcoming, (time_s, self._count, data, port))

    def run_until(self, end_s):
        while self.now_s < end_s and not self.relay.finished:
            self.now_s += PERIOD_S
            arrivals = []
            while self._upcoming and self._upcoming[0][0] <= self.now_s:
                time_s, _, data, port = heappop(self._upcoming)
                arrivals.append((time_s, data, port))
            self.relay.cycle(arrivals, self.now_s, self.now_s)
            self._send()
            if self.engine_runs(self.now_s) and (ticks := self.service.receive()):
                self.ticks += ticks
                self.service.send(self.driver.step(ticks))
        return self.heard

    def logged(self, text):
        return [notice for tick in self.ticks for _, notice in tick.notices if text in notice]

    def close(self):
        self.service.socket.close()
        self.relay.link.socket.close()

    def _send(self):
        while self.relay.outbox:
            due_s, data = self.relay.outbox.popleft()
            sent_s = max(due_s, self.now_s - PERIOD_S, self.heard[-1][0] if self.heard else 0)
            self.relay.sent(due_s, sent_s, data)
            self.heard.append((sent_s, data))
            if self.echo:
                self.play([(sent_s + PERIOD_S + 1e-6, self.echo(data))])


@pytest.fixture(scope="module")
def bench():
    benches = []

    def make(engine_ready=True, **settings):
        while benches:
            benches.pop().close()
        benches.append(Bench(Settings(**{"seed": 1, **settings}), engine_ready))
        return benches[-1]

    yield make
    for each in benches:
        each.close()

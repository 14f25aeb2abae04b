"""A huge payload costs the daemon neither its timing nor its memory."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager

import psutil
import pytest

from agogic.mqtt.remote import PORT_VARIABLE
from support.broker import HOST, Observer
from support.serving import Daemon
from support.steering import music

PAYLOAD_BYTES = 100_000_000


@contextmanager
def watched_memory(pid):
    """Gathers by how many bytes a process and its children have grown."""
    processes = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    growth, enough = [], threading.Event()

    def resident():
        return sum(process.memory_info().rss for process in processes)

    def watch(before):
        while not enough.wait(0.005):
            growth.append(resident() - before)

    thread = threading.Thread(target=watch, args=[resident()])
    thread.start()
    try:
        yield growth
    finally:
        enough.set()
        thread.join()


@pytest.mark.parametrize("embedded", [False, True], ids=["mosquitto", "embedded"])
def test_a_100_mb_payload_sends_no_note_plain_and_is_not_held(embedded, broker, jackd, tmp_path):
    url, port = ("embedded", int(os.environ[PORT_VARIABLE])) if embedded else (broker.url, broker.port)
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(PAYLOAD_BYTES)
    send = ["mosquitto_pub", "-h", HOST, "-p", str(port), "-t", "agogic/agogic/set/amount", "-f", file.name]
    environment = {**os.environ, "JACK_DEFAULT_SERVER": jackd.name}
    leaves = [f"agogic/agogic/{leaf}" for leaf in ("state", "error", "metrics")]
    with (
        Daemon("--backend", "jack", "--mqtt", url, environment=environment) as daemon,
        Observer(port, *leaves) as observer,
    ):
        with music(jackd), watched_memory(daemon.process.pid) as growth:
            subprocess.run(send, check=not embedded, capture_output=True)  # the embedded one hangs up
            if not embedded:
                assert "at most 256 bytes" in observer.wait_for("agogic/agogic/error").text
            observer.publish("agogic/agogic/set/seed", "5")
            observer.wait_for_state(seed=5, amount=1)
        metrics = json.loads(observer.wait_for("agogic/agogic/metrics", since=len(observer.heard)).text)
    assert metrics["fallbacks"] == 0 < metrics["notes"]
    assert max(growth) < PAYLOAD_BYTES / 10
    assert not daemon.logged("lost the broker")

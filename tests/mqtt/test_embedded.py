import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from paho.mqtt import publish

from agogic.mqtt.embedded import EmbeddedBroker
from support.broker import HOST, Observer, free_port, listens
from support.waiting import wait_until


@pytest.fixture(scope="module")
def port():
    port = free_port()
    broker = EmbeddedBroker(port)
    assert broker.start() is None
    yield port
    broker.stop()
    assert not listens(port)


def test_it_listens_on_loopback_alone(port):
    sockets = [it for child in psutil.Process().children() for it in child.net_connections()]
    assert [it.laddr for it in sockets if it.status == "LISTEN"] == [(HOST, port)]


def test_a_retained_message_reaches_later_subscribers_and_nobody_else(port):
    with Observer(port, "kept/#") as first:
        first.publish("kept/a", "1", retain=True)
        assert not first.wait_for("kept/a").retained
        with Observer(port, "kept/+") as later, Observer(port, "other") as other:
            assert later.wait_for("kept/a").retained
            other.publish("other")
            other.wait_for("other")
            assert [message.topic for message in other.heard] == ["other"]


def test_the_will_of_a_killed_client_is_sent_and_retained(port):
    will = ["--will-topic", "will", "--will-payload", "offline", "--will-retain"]
    with Observer(port, "will") as watching:
        watching.publish("hello", "there", retain=True)
        command = ["mosquitto_sub", "-h", HOST, "-p", str(port), "-t", "hello", *will]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as client:
            client.stdout.readline()
            client.kill()
        assert watching.wait_for("will").text == "offline"
    with Observer(port, "will") as later:
        assert later.wait_for("will").retained


def test_a_burst_from_a_client_that_leaves_at_once_arrives_whole_and_in_order(port):
    values = [str(value) for value in range(500)]
    with Observer(port, "burst") as watching:
        # Without a keep-alive amqtt reads without a pause, as it always does from Python 3.12 on.
        publish.multiple([("burst", value) for value in values], HOST, port, keepalive=0)
        watching.wait_for("burst", lambda text: text == values[-1])
        assert watching.texts("burst") == values


def test_it_ends_when_its_daemon_is_killed():
    port = free_port()
    script = f"from agogic.mqtt.embedded import *; b = EmbeddedBroker({port}); print(b.start()); input()"
    with subprocess.Popen(
        [sys.executable, "-uc", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as owner:
        assert owner.stdout.readline() == b"None\n"
        assert listens(port)
        owner.kill()
        wait_until(lambda: not listens(port), "the broker to end")


def test_ctrl_c_does_not_end_it(port):
    [child] = [it for it in psutil.Process().children() if it.cmdline()[-1:] == [str(port)]]
    child.send_signal(signal.SIGINT)
    with pytest.raises(psutil.TimeoutExpired):
        child.wait(0.3)
    with Observer(port, "alive") as watching:
        watching.publish("alive")
        watching.wait_for("alive")


def test_several_who_start_it_together_get_one_process():
    broker = EmbeddedBroker(port := free_port())
    try:
        with ThreadPoolExecutor() as pool:
            starts = [pool.submit(broker.start) for _ in range(4)]
        assert [start.result() for start in starts] == [None] * 4
        assert [it.cmdline()[-1:] for it in psutil.Process().children()].count([str(port)]) == 1
    finally:
        broker.stop()


def test_a_port_that_is_taken_is_reported():
    with socket.create_server((HOST, 0)) as taken:
        broker = EmbeddedBroker(taken.getsockname()[1])
        assert "address already in use" in broker.start()
        assert not broker.running

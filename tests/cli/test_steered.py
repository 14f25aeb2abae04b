"""Daemons that start and end: status, absent and embedded brokers, and systemd's socket."""

import os
import signal
import socket
import time

import pytest

from agogic.mqtt.remote import PASSWORD_VARIABLE, PORT_VARIABLE
from support.broker import Mosquitto, Observer, listens, make_certificate
from support.serving import Daemon
from support.steering import ctl, music
from support.waiting import wait_until


@pytest.fixture
def serve(jackd):
    def serve(*flags, **variables):
        environment = {**os.environ, "JACK_DEFAULT_SERVER": jackd.name, **variables}
        return Daemon("--backend", "jack", "--latency-ms", 100, *flags, environment=environment)

    return serve


def retained_status(broker):
    with broker.observer() as observer:
        return observer.wait_for("agogic/agogic/status").text


def test_it_plays_without_its_broker_joins_it_later_and_leaves_a_will(serve, broker, jackd):
    broker.stop()
    with serve("--mqtt", broker.url) as daemon:
        with music(jackd):
            broker.start()
            assert retained_status(broker) == "online"
        assert len(daemon.logged("nothing listens there")) == 1
        daemon.process.kill()
        wait_until(lambda: retained_status(broker) == "offline", "the will")


def test_retained_values_start_it_a_retained_panic_does_not_and_it_says_goodbye(serve, broker):
    with broker.observer() as observer:
        for topic, payload in {"all/set/amount": 0.1, "all/set/seed": 5, "agogic/set/amount": 0.2}.items():
            observer.publish(f"agogic/{topic}", payload, retain=True)
        observer.publish("agogic/other/set/temperature", 1.9, retain=True)
        observer.publish("agogic/agogic/panic", "now", retain=True)
        with serve("--mqtt", broker.url, "--temperature", 0.3) as daemon:
            observer.wait_for_state(amount=0.2, seed=5, temperature=0.3)
    assert daemon.process.returncode == 0
    assert retained_status(broker) == "offline"
    assert not daemon.logged("panic")
    assert not daemon.logged("warning")
    assert "no daemon is online" in ctl("get", "--mqtt", broker.url, status=1)


def test_the_embedded_broker_needs_no_set_up_is_shared_and_ends_with_the_last_daemon(serve):
    port = int(os.environ[PORT_VARIABLE])
    with serve("--mqtt", "embedded", "--name", "left") as left:
        assert ctl("set", "temperature", "0.5") == "0.5"
        assert "from 0 to 2" in ctl("set", "temperature", "5", status=2)
        for table in ("channels", "controllers"):
            assert ctl("set", table, "1", status=2).endswith("it comes from a profile")
        with serve("--mqtt", "embedded", "--name", "right") as right:
            assert "add --name with one of left, right" in ctl("get", status=2)
            assert ctl("set", "amount", "0.25", "--name", "all").splitlines() == ["left: 0.25", "right: 0.25"]
            left.process.kill()
            right.wait_for_log("through the embedded broker")
            with Observer(port) as observer:
                observer.wait_for_state("right", amount=0.25)
    assert not listens(port)


def test_a_wrong_password_or_an_untrusted_certificate_is_named(tmp_path, monkeypatch):
    certificate = make_certificate(tmp_path, "broker")
    elsewhere = make_certificate(tmp_path, "elsewhere", "DNS:elsewhere.example")
    monkeypatch.setenv(PASSWORD_VARIABLE, "wrong horse")
    with Mosquitto(tmp_path, ("me", "right horse"), certificate) as broker:
        flags = ["list", "--mqtt", broker.url, "--mqtt-user", "me"]
        assert "certificate is not trusted" in ctl(*flags, status=1)
        refusal = ctl(*flags, "--mqtt-ca-file", certificate[0], status=1)
        assert "refused the login" in refusal
        assert "horse" not in refusal
        monkeypatch.setenv(PASSWORD_VARIABLE, "right horse")
        assert "No daemon" in ctl(*flags, "--mqtt-ca-file", certificate[0])
    with Mosquitto(tmp_path, tls=elsewhere) as broker:
        flags = ["list", "--mqtt", broker.url, "--mqtt-user", "me", "--mqtt-ca-file", elsewhere[0]]
        assert "mismatch" in ctl(*flags, status=1)


def test_without_mqtt_it_imports_none_and_tells_systemd_of_readiness_progress_and_its_end(serve, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(30)
        variables = {"NOTIFY_SOCKET": systemd.getsockname(), "WATCHDOG_USEC": "400000"}
        with serve(**variables, PYTHONPROFILEIMPORTTIME="1") as daemon:
            assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
            assert daemon.logged("agogic.live.systemd")
            assert not daemon.logged("aiomqtt")

            # The loop still turns, but no note could play.
            port_process = daemon.port_process
            port_process.send_signal(signal.SIGSTOP)
            systemd.settimeout(1.5)
            deadline_s = time.monotonic() + 3
            with pytest.raises(TimeoutError):  # noqa: PT012
                while time.monotonic() < deadline_s:
                    systemd.recv(99)
            port_process.send_signal(signal.SIGCONT)
            systemd.settimeout(30)
            assert systemd.recv(99) == b"WATCHDOG=1"

            daemon.process.terminate()
            wait_until(lambda: systemd.recv(99) == b"STOPPING=1", "the notice of stopping")

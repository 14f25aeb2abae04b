"""One real daemon on JACK, steered through a real mosquitto with a password and TLS while music plays."""

import json
import shutil
import time
from types import SimpleNamespace

import pytest

from agogic.predictive.catalog import list_models
from agogic.settings.values import declared, spell
from support.broker import Mosquitto, make_certificate
from support.jack_deck import Player, Recorder
from support.serving import Daemon, left_down, scale, strikes
from support.steering import ctl, music
from support.waiting import wait_until

LOGIN = ("composer", "open sesame")
NEW_VALUES = {
    "profile": "knobs",
    "model": "mine",
    "latency_ms": 120,
    "temperature": 1.25,
    "seed": 7,
    "amount": 0.5,
    "velocity_amount": 0.1,
    "tempo_amount": 0.2,
    "timing_amount": 0.3,
    "articulation_amount": 0.4,
    "pedal_amount": 1.5,
    "timing_spread_ms": 9,
    "instrument": "mallets",
    "player": "left hand",
    "expression": [1, 11],
    "legato": -0.5,
    "melody": 0.5,
    "level": -1,
    "swing": 0.6,
    "predictive": "gaussian",
    "meter": "3/4",
    "clock_offset_ms": -20,
    "bypass": True,
}


@pytest.fixture(scope="module")
def studio(jackd, tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    data = folder / "agogic"
    for name in ("mine", "damaged"):
        shutil.copytree(list_models()["piano"], data / "models" / name)
    for weights in (data / "models" / "damaged").glob("*.safetensors"):
        weights.write_bytes(weights.read_bytes()[:100])
    (data / "profiles").mkdir()
    (data / "profiles" / "knobs.toml").write_text("latency_ms = 900\n[controllers]\n20 = 'amount'")
    (data / "profiles" / "broken.toml").write_text("temprature = 1")
    (data / "profiles" / "free.toml").write_text("rubato = 'free'\namount = 0.123")
    (folder / "password").write_text(LOGIN[1] + "\n")
    with Mosquitto(folder, LOGIN, make_certificate(folder, "broker")) as broker:
        flags = ["--mqtt", broker.url, "--mqtt-user", LOGIN[0], "--mqtt-ca-file", broker.tls[0]]
        flags += ["--mqtt-password-file", folder / "password"]
        environment = {**jackd.environment, "XDG_DATA_HOME": str(folder)}
        with Daemon("--backend", "jack", "--home-assistant", *flags, environment=environment) as daemon:
            yield SimpleNamespace(broker=broker, daemon=daemon, flags=flags, data=data)
    assert not daemon.logged("Traceback")
    assert not daemon.logged(LOGIN[1])


@pytest.fixture
def remote(studio):
    """A client of the broker, with the daemon in a known state."""
    with studio.broker.observer("#") as observer:
        observer.wait_for("agogic/agogic/status", lambda text: text == "online")
        for name, value in {"latency_ms": 150, "amount": 1, "bypass": False}.items():
            change(observer, name, value)
        yield observer


def change(remote, name, value, daemon="agogic"):
    since = len(remote.heard)
    remote.publish(f"agogic/{daemon}/set/{name}", spell(value))
    return remote.wait_for_state(since=since, **{name: value})


def test_each_setting_changes_alone(remote, jackd):
    assert NEW_VALUES.keys() == {name for name, setting in declared().items() if setting.about.live}
    state = change(remote, "profile", "knobs")
    assert state.keys() == declared().keys()
    assert (state["latency_ms"], state["controllers"]) == (150, {"20": "amount"})
    with music(jackd):
        for name, value in NEW_VALUES.items():
            state[name] = value
            assert change(remote, name, value) == state
            time.sleep(0.1)
    assert not any(LOGIN[1] in message.text for message in remote.heard)


def test_each_bad_payload_is_answered_and_changes_nothing(remote, studio, jackd):
    bad = [
        ("temperature", "hot", "a number from 0 to 2"),
        ("temperature", "NaN", "a number from 0 to 2"),
        ("temperature", "inf", "a number from 0 to 2"),
        ("temperature", "2.5", "a number from 0 to 2"),
        ("temperature", "", "a number from 0 to 2"),
        ("temperature", b"\xff\xfe\x00", "a number from 0 to 2"),
        ("temperature", '{"value": 1}', "a number from 0 to 2"),
        ("temperature", "0." + "1" * 1_000_000, "at most 256 bytes"),
        ("seed", "1.5", "a whole number"),
        ("bypass", "maybe", "true or false"),
        ("meter", "3/5", "a time signature"),
        ("latency_ms", "5", "two JACK periods"),
        ("model", "pinao", "did you mean 'piano'"),
        ("model", str(studio.data / "models" / "mine"), "not a path"),
        ("model", "../models/mine", "not a path"),
        ("model", "damaged", "damaged"),
        ("profile", str(studio.data / "profiles" / "knobs.toml"), "not a path"),
        ("profile", "broken", "did you mean 'temperature'"),
        ("profile", "free", "rubato"),
        ("rubato", "free", "cannot be set over MQTT"),
        ("channels", "1", "cannot be set over MQTT"),
        ("temprature", "1", "did you mean 'temperature'"),
        ("channel/17/legato", "1", "from 1 to 16"),
        ("channel/2/model", "damaged", "damaged"),
        ("amount/more", "1", "unknown setting"),
    ]
    before = change(remote, "seed", 1)
    with music(jackd):
        for name, payload, reason in bad:
            since = len(remote.heard)
            remote.publish(f"agogic/agogic/set/{name}", payload)
            answer = json.loads(remote.wait_for("agogic/agogic/error", since=since).text)
            assert answer["setting"] == name
            assert reason in answer["error"]
            assert str(studio.data) not in answer["error"]
    assert change(remote, "seed", 2) == before | {"seed": 2}


def test_a_thousand_changes_a_second_end_on_the_last_values(remote, jackd):
    names, last = ("temperature", "amount", "tempo_amount", "pedal_amount"), {}
    with music(jackd):
        start_s = time.monotonic()
        for index in range(3000):
            time.sleep(max(start_s + index / 1000 - time.monotonic(), 0))
            name, value = names[index % 4], index / 2000
            if index % 50 == 0:
                name, value = "model", ("piano", "mine")[index // 50 % 2]
            elif index % 250 == 1:
                name, value = "latency_ms", 100 + index % 1000 // 5
            last[name] = value
            remote.publish(f"agogic/agogic/set/{name}", str(value))
        remote.wait_for_state(**last)
    assert last.items() <= change(remote, "seed", 3).items()
    assert not remote.texts("agogic/agogic/error")


def test_a_change_is_heard_and_reported_in_notes_and_metrics(remote, jackd):
    change(remote, "velocity_amount", 1)
    with music(jackd) as recorder:
        wait_until(lambda: len({data[2] for _, data in strikes(list(recorder.heard))}) > 3, "shaped notes")
    notes = [note for text in remote.texts("agogic/agogic/notes") for note in json.loads(text)]
    assert any(note["velocity_in"] == 64 != note["velocity_out"] for note in notes)
    metrics = json.loads(remote.wait_for("agogic/agogic/metrics", since=len(remote.heard)).text)
    assert metrics["notes"] >= len(strikes(recorder.heard))
    assert metrics["compute_p99_ms"] > 0
    assert metrics.keys() >= {"fallbacks", "late_events", "worst_lateness_ms"}

    change(remote, "bypass", True, daemon="all")
    with music(jackd) as recorder:
        pass
    assert {data[2] for _, data in strikes(recorder.heard)} == {64}


def test_a_controller_moves_the_state_and_panic_releases_a_held_note(remote, studio, jackd):
    change(remote, "profile", "knobs")
    with Player(jackd) as player, Recorder(jackd) as recorder:
        player.client.connect(player.ports["out"], "agogic:in")
        recorder.client.connect("agogic:out", recorder.port)
        player.play([(0, bytes([0xB0, 20, 127])), scale(1, 1)[0]])
        remote.wait_for_state(since=len(remote.heard), amount=2)
        wait_until(lambda: strikes(list(recorder.heard)), "the note")
        assert left_down(recorder.heard)
        ctl("panic", *studio.flags)
        wait_until(lambda: not left_down(list(recorder.heard)), "its release")


def test_the_will_of_an_earlier_connection_is_corrected(remote):
    since = len(remote.heard)
    remote.publish("agogic/agogic/status", "offline", retain=True)
    remote.wait_for("agogic/agogic/status", lambda text: text == "online", since)


def test_home_assistant_can_use_what_it_discovers(remote):
    since = len(remote.heard)
    remote.publish("homeassistant/status", "online")
    config = json.loads(remote.wait_for("homeassistant/select/agogic_agogic/model/config", since=since).text)
    assert {"piano", "mine"} <= set(config["options"])
    remote.publish(config["command_topic"], "piano")
    remote.wait_for(config["state_topic"], lambda text: json.loads(text)["model"] == "piano", since)
    assert remote.texts(config["availability_topic"])[-1] == "online"


def test_ctl_sets_gets_lists_and_reports_a_refusal(remote, studio):
    assert ctl("set", "clock-offset-ms", "-500", *studio.flags) == "-500"
    assert ctl(*studio.flags, "get", "clock_offset_ms") == "-500"
    assert json.loads(ctl("get", "--json", *studio.flags)) == remote.wait_for_state(clock_offset_ms=-500)
    assert ctl("list", *studio.flags).splitlines()[1].split()[:2] == ["agogic", "online"]
    assert "the daemon refused: a latency of 5 ms" in ctl("set", "latency_ms", 5, *studio.flags, status=2)
    assert "did you mean 'agogic'" in ctl("get", "--name", "agojic", *studio.flags, status=1)


def test_ctl_steers_one_channel_while_it_plays(remote, studio, jackd):
    second = ["--channel", 2, *studio.flags]
    assert ctl("set", "legato", "-0.25", *studio.flags) == "-0.25"
    assert ctl("set", "legato", "-1", *second) == "-1"
    with music(jackd):
        assert ctl("set", "model", "pop", "--channel", 1, *studio.flags) == "pop"
        assert ctl("set", "model", "none", "--channel", 1, *studio.flags) == "none"
    assert ctl("set", "expression", "2, 11", *second) == "2,11"
    assert ctl("set", "instrument", "strings", *second) == "bowed"
    shown = json.loads(ctl("get", "--json", *second))
    assert (shown["legato"], shown["instrument"], shown["role"]) == (-1, "bowed", "perform")
    assert ctl("set", "legato", "none", *second) == "-0.25"
    assert "the daemon refused: swing must be" in ctl("set", "swing", "-1", *second, status=2)
    assert "add --channel" in ctl("set", "role", "fixed", *studio.flags, status=2)


def test_a_broker_restart_loses_no_note_and_no_setting(remote, studio, jackd):
    before = change(remote, "temperature", 0.77)
    with music(jackd):
        studio.broker.stop()
        studio.daemon.wait_for_log("lost the broker")
        time.sleep(1)  # through two retries
        studio.broker.start()
        with studio.broker.observer() as again:
            again.wait_for("agogic/agogic/status", lambda text: text == "online")
            assert again.wait_for_state() == before
            change(again, "temperature", 0.78)
    assert len(studio.daemon.logged("retrying")) == 1

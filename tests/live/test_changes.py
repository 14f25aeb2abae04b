"""The order in which requests land, with loads that end only when the test lets them."""

import asyncio
import shutil

import pytest

from agogic.errors import InputError
from agogic.live.changes import Client
from agogic.live.reports import Metrics, PlayedNote
from agogic.live.steering import Steerable
from agogic.predictive.catalog import list_models
from agogic.settings.profiles import resolve_settings


class HeldLoads(Steerable):
    """An engine with no ports."""

    settings = None

    def __init__(self, settings):
        super().__init__(settings)
        self.settings = settings
        self.models = dict.fromkeys(settings.model_names())
        self.loads, self.refusals = [], []
        self.may_finish = asyncio.Event()
        self.client = Client("the desk", lambda *refusal: self.refusals.append(refusal))

    async def load(self, settings):
        self.loads.append(settings.model)
        await self.may_finish.wait()
        if settings.model == "damaged":
            raise InputError("the weights are damaged")
        if settings.model == "faulty":
            raise MemoryError
        return dict.fromkeys(settings.model_names())

    def change(self, settings, models=None):
        self.models = self.models if models is None else models
        assert settings.model_names() <= self.models.keys()
        self.settings = settings
        self._report([], settings_changed=True)

    def panic(self):
        pass

    def metrics(self):
        return Metrics()

    def play(self, notes):
        self._report(notes, settings_changed=False)

    def request(self, *pairs, initial=False, client=None):
        for pair in pairs:
            name, value = pair.split("=")
            self.changes.request(client or self.client, name, value, initial=initial)

    async def until(self, condition):
        async with asyncio.timeout(30):
            while not condition():
                await asyncio.sleep(0.001)

    async def settle(self):
        """Lets every load end. Loads keep their order, so a refusal marks the end of them."""
        refusals = len(self.refusals)
        self.may_finish.set()
        self.request("profile=marker")
        await self.until(lambda: self.refusals[refusals:] and self.refusals[-1][0] == "profile")
        self.refusals.pop()


@pytest.fixture
def steer(data_folder):
    for name in ("a", "b", "damaged", "faulty"):
        shutil.copytree(list_models()["piano"], data_folder / "models" / name, copy_function=shutil.copyfile)
    profiles = {
        "wild": "model = 'a'\ntemperature = 1.5\namount = 2\nlatency_ms = 50\n[channels.2]\nrole = 'fixed'",
        "marker": "unreadable",
    }
    for name, text in profiles.items():
        (data_folder / "profiles" / f"{name}.toml").write_text(text)

    def steer(script, **flags):
        async def main():
            service = HeldLoads(resolve_settings(flags))
            await script(service)
            await service.settle()
            return service

        return asyncio.run(main())

    return steer


def requests(*pairs, initial=False):
    async def script(service):
        service.request(*pairs, initial=initial)

    return script


def test_a_slow_load_neither_holds_up_nor_undoes_other_settings(steer):
    async def script(service):
        service.request("amount=0.5", "profile=wild")
        await service.until(lambda: service.loads)
        service.request("temperature=0.1")
        assert (service.settings.temperature, service.settings.profile) == (0.1, "daw")

    settings = steer(script).settings
    assert (settings.profile, settings.model, settings.temperature, settings.amount) == ("wild", "a", 0.1, 2)


@pytest.mark.parametrize(
    ("pairs", "model"), [(["profile=wild", "model=b"], "b"), (["model=b", "profile=wild"], "a")]
)
def test_of_a_model_and_a_profile_the_later_wins(steer, pairs, model):
    assert steer(requests(*pairs)).settings.model == model


def test_a_flood_of_models_ends_on_the_last_without_loading_each(steer):
    service = steer(requests(*["model=a", "model=b"] * 100, "model=a"))
    assert (service.settings.model, service.loads) == ("a", ["b", "a"])


@pytest.mark.parametrize("bad", ["damaged", "faulty"])
def test_a_model_that_fails_to_load_leaves_the_last_good_one(steer, bad):
    service = steer(requests("model=b", f"model={bad}"))
    assert service.settings.model == "b"
    assert [name for name, _ in service.refusals] == ["model"]


def test_a_profile_keeps_the_latency_and_what_it_does_not_name(steer):
    settings = steer(requests("bypass=on", "profile=wild"), profile="phrase", meter="3/4").settings
    assert (settings.latency_ms, settings.bypass, str(settings.meter)) == (2000, True, "3/4")
    assert settings.channel(2).role == "fixed"


def test_leaving_a_profile_takes_back_what_it_set_but_not_what_the_user_did(steer):
    settings = steer(requests("amount=0.3", "profile=daw"), profile="wild").settings
    assert settings == resolve_settings({"amount": 0.3, "latency_ms": 50})


def test_an_initial_value_starts_a_setting_but_never_undoes_a_request(steer):
    async def script(service):
        service.request("temperature=0.2", "seed=1", "model=b", "profile=wild", initial=True)
        service.request("seed=2")
        service.request("seed=1", initial=True)

    settings = steer(script).settings
    assert (settings.temperature, settings.seed, settings.model, settings.amount) == (0.2, 2, "b", 2)


def test_a_refusal_goes_once_to_each_client_that_asked_and_to_no_other(steer):
    refusals = []
    host = Client("the host", lambda *refusal: refusals.append(refusal))

    async def script(service):
        service.request("amount=9", "model=damaged")
        service.request("rubato=free", "model=faulty", "model=damaged", "model=damaged", client=host)

    assert [name for name, _ in steer(script).refusals] == ["amount", "model"]
    assert [name for name, _ in refusals] == ["rubato", "model", "model"]
    assert "cannot be set over the host" in refusals[0][1]


def test_two_engines_in_one_loop_share_neither_settings_nor_news(steer):
    async def script(service):
        other = HeldLoads(service.settings)
        with service.subscribe() as ours, other.subscribe() as theirs:
            other.request("model=a")  # a load that never ends
            service.request("amount=0.5", "model=b")
            await service.settle()
            assert (service.settings.model, service.settings.amount) == ("b", 0.5)
            assert (other.settings.model, other.settings.amount) == ("piano", 1)
            assert (ours.settings_changed.is_set(), theirs.settings_changed.is_set()) == (True, False)
        other.changes.close()

    steer(script)


def test_a_subscriber_that_lags_keeps_the_latest_notes_and_one_that_left_gets_none(steer):
    async def script(service):
        notes = [PlayedNote(1, 60, 64, 70, index) for index in range(2000)]
        with service.subscribe() as gone:
            pass
        with service.subscribe() as slow, service.subscribe() as quick:
            for note in notes:
                service.play([note])
                assert quick.take_notes() == [note]
            assert slow.take_notes() == notes[-512:]
        assert gone.take_notes() == []

    steer(script)


def test_a_client_can_wait_for_the_loads_and_give_up_waiting(steer):
    async def script(service):
        await service.changes.loaded()
        service.request("model=a", "channel/2/model=b")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(service.changes.loaded(), 0.01)
        service.may_finish.set()
        await service.changes.loaded()
        assert (service.settings.model, service.settings.channel(2).model) == ("a", "b")

    steer(script)


def test_closing_abandons_a_load(steer):
    async def script(service):
        closed = HeldLoads(service.settings)
        closed.request("model=a")
        await closed.until(lambda: closed.loads)
        closed.changes.close()
        closed.may_finish.set()
        await service.settle()
        assert closed.settings.model == "piano"

    steer(script)


def test_a_channel_takes_its_own_value_and_inherits_again(steer):
    pairs = ["legato=0.5", "channel/2/legato=-1", "channel/3/legato=1", "channel/3/legato=none"]
    pairs += ["channel/3/velocity_floor=30", "channel/3/velocity_floor=none"]
    settings = steer(requests(*pairs)).settings
    assert [settings.channel(number).legato for number in (1, 2, 3)] == [0.5, -1, 0.5]
    assert settings.channel(3) == settings.channel(1)


def test_a_channels_model_is_loaded_and_can_be_given_up(steer):
    pairs = ["channel/2/model=a", "channel/3/model=b", "channel/3/model=none"]
    assert [steer(requests(*pairs)).settings.channel(number).model for number in (2, 3)] == ["a", None]


@pytest.mark.parametrize(("roles", "last"), [(["perform"], "perform"), (["perform", "follow"], "follow")])
def test_a_role_that_calls_for_a_model_waits_for_it_and_undoes_no_later_role(steer, roles, last):
    async def script(service):
        service.request(*(f"channel/2/role={role}" for role in roles))
        assert service.settings.channel(2).role != "perform"

    assert steer(script, channels={2: {"role": "fixed", "model": "a"}}).settings.channel(2).role == last


def test_a_channel_that_starts_to_perform_during_a_load_has_its_model(steer):
    async def script(service):
        service.request("model=b")
        await service.until(lambda: service.loads)
        service.request("channel/2/role=perform")

    channels = {2: {"role": "fixed", "model": "piano"}}
    assert steer(script, channels=channels).settings.model_names() >= {"piano", "b"}


def test_a_profile_leaves_the_channel_settings_that_it_does_not_name(steer):
    pairs = ["channel/2/level=1", "profile=wild", "channel/4/swing=1"]
    settings = steer(requests(*pairs)).settings
    assert (settings.channel(2).level, settings.channel(2).role, settings.channel(4).swing) == (1, "fixed", 1)
    settings = steer(requests("channel/2/level=1", "profile=daw"), profile="wild").settings
    assert (settings.channel(2).level, settings.channel(2).role) == (1, "perform")


def test_an_initial_value_for_a_channel_beats_the_profile_and_undoes_no_request(steer):
    async def script(service):
        service.request("channel/2/role=follow", "profile=wild", "channel/2/level=1", initial=True)
        service.request("channel/2/level=-1")
        service.request("channel/2/level=1", "channel/3/level=1", initial=True)

    settings = steer(script).settings
    assert (settings.channel(2).role, settings.channel(2).level, settings.channel(3).level) == (
        "follow",
        -1,
        1,
    )


@pytest.mark.parametrize(
    ("pair", "reason"),
    [
        ("channel/0/legato=1", "from 1 to 16"),
        ("channel/2=1", "as in channel/2/legato"),
        ("channel/2/amount=1", "holds for all channels"),
        ("role=fixed", "channel/1/role"),
        ("channel/1/mpe_members=3", "cannot be set"),
        ("channel/2/model=../a", "not a path"),
        ("channel/2/velocity_ceiling=10", "velocity_floor is above"),
        ("retake=1:1", "cannot be set"),
    ],
)
def test_a_bad_request_for_a_channel_is_refused_under_its_own_name(steer, pair, reason):
    flags = {"channels": {2: {"velocity_floor": 20}}}
    service = steer(requests(pair), **flags)
    [(name, told)] = service.refusals
    assert (name, reason in told, service.settings) == (pair.split("=")[0], True, resolve_settings(flags))

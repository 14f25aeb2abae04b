import re

import pytest
from click.testing import CliRunner

from agogic.cli.profiles import command
from agogic.errors import InputError
from agogic.midi.metre import Meter
from agogic.predictive.catalog import load_models
from agogic.settings.declarations import ChannelSettings, Settings
from agogic.settings.profiles import LARGEST_PROFILE_BYTES, list_profiles, load_profile, resolve_settings

TEXT = """\
# Für den Flügel
format = 1
temperature = 0.25
meter = "3/4"

[channels.2]
key_switches = [[24, 35]]
drum_map = { 60 = 36 }

[controllers]
20 = "amount"
"""


@pytest.fixture
def read(tmp_path):
    def read(content, **flags):
        path = tmp_path / "mine.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return resolve_settings({"profile": path, **flags})

    return read


def test_the_shipped_profiles_have_their_latencies():
    latencies = {name: resolve_settings({"profile": name}).latency_ms for name in list_profiles()}
    others = dict.fromkeys(("daw", "band", "commercial", "drums", "player-piano", "sample-library"), 500)
    others |= dict.fromkeys(("baroque", "classical", "romantic", "ballad"), 500)
    assert latencies == {"live": 10, "phrase": 2000, **others}
    assert resolve_settings({}) == Settings()


def test_band_and_drums_call_for_no_non_commercial_model():
    assert resolve_settings({"profile": "band"}).model_names() == {"pop", "line", "drums"}
    assert resolve_settings({"profile": "drums"}).model == "drums"


def test_every_model_that_the_commercial_profile_can_call_for_allows_paid_work():
    abouts = [
        model.manifest.about for model in load_models(resolve_settings({"profile": "commercial"})).values()
    ]
    assert len(abouts) == 4
    assert not any(about.non_commercial or about.licence_unknown for about in abouts)


def test_flags_beat_the_profile_which_beats_the_defaults(read):
    settings = read(TEXT, meter=None, amount=0)
    assert (settings.meter, settings.amount, settings.temperature, settings.model) == (None, 0, 0.25, "piano")
    assert settings.channels == {2: ChannelSettings(key_switches=((24, 35),), drum_map={60: 36})}
    assert settings.controllers == {20: "amount"}


def test_a_narrower_span_of_channels_wins_wherever_it_stands(read):
    settings = read(
        "[channels.3]\nvelocity_floor = 3\n[channels.all]\nvelocity_floor = 16\nkeep_velocity = true\n"
        "[channels.2-4]\nvelocity_floor = 2"
    )
    assert [settings.channel(number).velocity_floor for number in range(1, 6)] == [16, 2, 3, 2, 16]
    assert all(channel.keep_velocity for channel in settings.channels.values())
    assert settings.channel(10).model is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_profile_as_windows_editors_save_it_reads_the_same(read, encoding):
    saved = read(TEXT.rstrip().replace("\n", "\r\n").encode(encoding))
    assert saved == read(TEXT)
    assert saved.meter == Meter(3, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("temprature = 1", "unknown setting 'temprature'; did you mean 'temperature'?"),
        ("latency-ms = 100", "did you mean 'latency_ms'?"),
        ("fromat = 1", "did you mean 'format'?"),
        ("[channel.1]\nrole = 'fixed'", "did you mean 'channels'?"),
        ('temperature = "0.5"', "temperature must be a number from 0 to 2, not '0.5'"),
        ("amount = 3", "amount must be a number from 0 to 2, not 3"),
        ("amount = nan", "amount must be a number from 0 to 2, not nan"),
        ("seed = 1.5", "seed must be a whole number"),
        ("bypass = 1", "bypass must be true or false, not 1"),
        ("meter = [3, 4]", "meter must be a time signature"),
        ("[channels.2]\nmodel = 'pinao'", "channels.2.model: .*did you mean 'piano'?"),
        ("format = 2", "format 2 is unknown"),
        ('format = "1"', "format '1' is unknown"),
        ("description = 3", "description must be text"),
        ("profile = 'live'", "cannot name another profile"),
        ("role = 'fixed'", "role is a channel's setting"),
        ("channels = 3", "channels must be a table"),
        ("[channels]\nrole = 'fixed'", "channels.role: name a channel"),
        ("[channels.0]", "channels.0: a channel must be a whole number from 1 to 16, not 0"),
        ("[channels.1]\nrol = 'fixed'", "channels.1: unknown setting 'rol'; did you mean 'role'?"),
        ("[channels.1]\nrole = 'folow'", "did you mean 'follow'?"),
        ("[channels.1]\ntemperature = 1", "channels.1: temperature holds for all channels"),
        ("[channels.1]\nkey_switches = [24, 35]", "key_switches must be a list of ranges"),
        ("[channels.1]\nkey_switches = [['C0', 'B0']]", "a note in key_switches must be a whole number"),
        ("[channels.1]\ndrum_map = { 60 = 128 }", "a note in drum_map must be a whole number from 0 to 127"),
        ("[channels.1]\nvelocity_floor = 90\nvelocity_ceiling = 80", "channels.1: velocity_floor is above"),
        ("[channels.2]\nmpe_members = 3", "channels.2: mpe_members belongs on channel 1 or 16"),
        ("[controllers]\n20 = 'latency_ms'", "controllers.20: a controller cannot drive 'latency_ms'"),
        ("[controllers]\n20 = 'amont'", "did you mean 'amount'?"),
        ("[controllers]\n123 = 'amount'", "from 0 to 119, not 123"),
        ("[controllers]\namount = 20", "write the number first"),
        ("\ntemperature = 0,5", "not valid TOML: .*line 2"),
        ("amount =\xa01", r"in 'amount =\\xa01'"),
        ('model = "C:\\Users\\me"', "not valid TOML: .*line 1"),
        ('model = "C:\\touch"', "model must be a name"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
        pytest.param("#" * (LARGEST_PROFILE_BYTES + 1), "at most 256 KiB", id="large"),
    ],
)
def test_a_bad_profile_is_refused_with_its_file_key_and_remedy(read, tmp_path, text, message):
    with pytest.raises(InputError) as refusal:
        read(text)
    said = str(refusal.value)
    assert said.startswith(f"{tmp_path / 'mine.toml'}: ")
    assert said.isprintable()
    assert re.search(message.replace("?", r"\?"), said)


@pytest.mark.parametrize(
    ("name", "message"),
    [("phrse", "did you mean 'phrase'"), ("gone.toml", "no such profile file"), (".", "cannot read it")],
)
def test_a_profile_that_is_not_there_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        load_profile(name)


def test_a_users_profile_is_found_by_name_and_hides_a_shipped_one(data_folder):
    (data_folder / "profiles" / "live.toml").write_text("latency_ms = 25")
    assert resolve_settings({"profile": "live"}).latency_ms == 25


def test_a_models_path_counts_from_the_profile(read, tmp_path):
    for folder in ("touch", "kits/mine"):
        (tmp_path / folder).mkdir(parents=True)
    settings = read('model = "./touch"\n[channels.2]\nmodel = "kits/mine"\n[channels.3]\nmodel = "piano"')
    assert settings.model_names() == {
        str(tmp_path / "touch"),
        str(tmp_path / "kits/mine"),
        "piano",
        "pop",
        "line",
        "drums",
    }


def test_the_listing_names_every_profile_and_survives_a_broken_one(data_folder):
    (data_folder / "profiles" / "broken.toml").write_text("amont = 1")
    lines = {line.split()[0]: line for line in CliRunner().invoke(command).output.splitlines() if line}
    assert lines.keys() >= list_profiles().keys()
    assert "did you mean 'amount'" in lines["broken"]
    assert "2000 ms" in lines["phrase"]


def test_one_profile_is_shown_resolved_or_as_its_source():
    assert re.search(
        r"channels 1-9,11-16\n +velocity_floor +25", CliRunner().invoke(command, ["player-piano"]).output
    )
    assert CliRunner().invoke(command, ["band", "--source"]).output == list_profiles()["band"].read_text()

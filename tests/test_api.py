import io
import math
import re
from pathlib import Path

import mido
import pytest

from agogic.api import AgogicWarning, InputError, Stream, perform, perform_file
from support.scores import bars, score
from support.smf_bytes import SLIPS, heard_by_mido, two_hands

MANUAL = Path(__file__).parents[1] / "docs" / "python-api.md"
FILE_EXAMPLE, STREAM_EXAMPLE = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
PIECE = heard_by_mido(two_hands())


def strikes(messages):
    return [message for message in messages if message.type == "note_on" and message.velocity]


def streamed(stream, eagerly=False):
    played = []
    for time_s, message in PIECE:
        while eagerly and (due_s := stream.next_poll_s) < time_s:
            due = stream.poll(due_s)
            assert all(each.time == pytest.approx(due_s, abs=1e-6) for each in due)
            played += due
        stream.feed(message, time_s)
    return played + stream.finish()


def test_the_manuals_file_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(FILE_EXAMPLE, names := {})
    for performed in (names["performed"], mido.MidiFile("performed.mid")):
        assert [each.note for each in strikes(performed)] == [each.note for each in strikes(names["flat"])]
        assert len({each.velocity for each in strikes(performed)}) > 1


def test_the_manuals_stream_example_runs():
    exec(STREAM_EXAMPLE, names := {})
    assert [each.time for each in strikes(names["played"])] == pytest.approx([0.5, 0.75, 1, 1.25], abs=0.1)


def test_a_file_in_memory_and_one_on_disk_get_the_same_performance(tmp_path):
    (tmp_path / "in.mid").write_bytes(two_hands())
    perform_file(tmp_path / "in.mid", str(tmp_path / "out.mid"), seed=3)
    in_memory = perform(mido.MidiFile(file=io.BytesIO(two_hands())), seed=3)
    assert in_memory.tracks == mido.MidiFile(tmp_path / "out.mid").tracks


def test_a_slip_is_a_warning_and_the_input_is_replaced_only_when_asked(tmp_path):
    (path := tmp_path / "in.mid").write_bytes(SLIPS["velocity 128"][0])
    with pytest.raises(InputError, match="overwrite"):
        perform_file(path, path)
    with pytest.warns(AgogicWarning, match="over 127"):
        perform_file(path, path, overwrite=True)
    assert len(strikes(mido.MidiFile(path))) == 1


def test_a_score_is_performed_twice_but_not_over_a_users_file(tmp_path):
    (source := tmp_path / "in.musicxml").write_text(score(bars("C4 D4 E4 F4")))
    for _ in range(2):
        perform_file(source, target := tmp_path / "out.mid")
    assert [each.note for each in strikes(mido.MidiFile(target))] == [60, 62, 64, 65]
    target.write_bytes(two_hands())
    with pytest.raises(InputError, match="overwrite"):
        perform_file(source, target)


def test_a_stream_changes_only_the_channel_that_is_named():
    stream = Stream()
    stream.configure(channels={2: {"legato": 0.4}})
    assert (stream.settings.channel(2).legato, stream.settings.channel(1).legato) == (0.4, 0)


def test_a_bypassed_stream_is_the_input_delayed_by_the_latency():
    expected = [message.copy(time=time_s + 0.25) for time_s, message in PIECE if not message.is_meta]
    assert streamed(Stream(bypass=True, latency_ms=250), eagerly=True) == expected


def test_polling_when_asked_gives_each_message_on_time_and_the_same_performance():
    eager, lazy = streamed(Stream(seed=2), eagerly=True), streamed(Stream(seed=2))
    assert [each.bytes() for each in eager] == [each.bytes() for each in lazy]
    assert [each.time for each in eager] == pytest.approx([each.time for each in lazy], abs=1e-4)
    assert len(strikes(eager)) == len(strikes(message for _, message in PIECE))


def test_finishing_releases_what_is_held():
    stream = Stream()
    stream.feed(mido.Message("note_on", note=60), 1000.0)
    on, off = (message for message in stream.finish() if message.type.startswith("note"))
    assert (strikes([on, off]), off.note, stream.next_poll_s) == ([on], 60, math.inf)


def test_a_setting_changes_in_a_stream():
    stream = Stream()
    stream.configure(bypass=True)
    assert {message.velocity for message in strikes(streamed(stream))} == {64}


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda: Stream(temprature=1), "did you mean 'temperature'"),
        (lambda: Stream(rubato="free"), "files only"),
        (lambda: Stream(retake="9-16:7"), "files only"),
        (lambda: Stream().configure(latency_ms=100), "new Stream"),
        (lambda: Stream().poll(math.nan), "not a moment"),
    ],
)
def test_misuse_is_named(misuse, cause):
    with pytest.raises(InputError, match=cause):
        misuse()


def test_a_recording_is_not_replaced_by_midi(tmp_path):
    recording = tmp_path / "song.wav"
    recording.write_bytes(b"RIFF")
    with pytest.raises(InputError, match="would hold MIDI"):
        perform_file(tmp_path / "song.mid", recording)
    assert recording.read_bytes() == b"RIFF"

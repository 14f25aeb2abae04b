import wave
from pathlib import Path

import numpy as np
import pytest

from agogic.errors import AgogicError, InputError
from agogic.files.audio import write_audio
from support.audio import why_no_audio
from support.smf_bytes import NOTE, riff, smf

needs_fluidsynth = pytest.mark.skipif(why_no_audio() is not None, reason=str(why_no_audio()))


def sound(tmp_path, data, wav=None, soundfont=None):
    (tmp_path / "in.mid").write_bytes(data)
    wav = wav or tmp_path / "out.wav"
    write_audio(tmp_path / "in.mid", wav, soundfont)
    with wave.open(str(wav)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2")[::2] / 2**15, file.getframerate()


@needs_fluidsynth
def test_a_note_sounds_at_its_time_and_pitch_from_a_file_that_fluidsynth_cannot_read(tmp_path):
    samples, rate = sound(tmp_path, riff(smf("87 68 90 45 64  83 74 80 45 00", division=0xE728)))  # A4 at 1 s
    assert np.argmax(np.abs(samples) > 0.005) / rate == pytest.approx(1.0, abs=0.02)
    assert np.argmax(np.abs(np.fft.rfft(samples))) * rate / len(samples) == pytest.approx(440, abs=4)


@needs_fluidsynth
def test_an_organ_note_that_is_never_released_does_not_play_for_ever(tmp_path):
    samples, rate = sound(tmp_path, smf("00 C0 13  00 90 3C 40"))
    assert 2 <= len(samples) / rate < 6


@needs_fluidsynth
def test_a_name_is_never_an_option_or_a_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples, _ = sound(tmp_path, smf(NOTE), wav=Path("--help; $(touch x).wav"))
    assert samples.any()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["--help; $(touch x).wav", "in.mid"]


@needs_fluidsynth
def test_a_damaged_soundfont_is_a_failure_and_leaves_no_file(tmp_path):
    (tmp_path / "cut.sf2").write_bytes(b"RIFF\xff\0\0\0sfbkLIST")
    with pytest.raises(AgogicError, match="--soundfont"):
        sound(tmp_path, smf(NOTE), soundfont=tmp_path / "cut.sf2")
    assert not (tmp_path / "out.wav").exists()


@needs_fluidsynth
def test_days_of_silence_are_refused(tmp_path):
    with pytest.raises(InputError, match="limited to 2 hours"):
        sound(tmp_path, smf(f"{NOTE} FF FF FF 7F C0 00"))


def test_what_is_missing_is_named(tmp_path, monkeypatch):
    assert "is not a SoundFont" in why_no_audio(tmp_path / "absent.sf2")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "install" in why_no_audio()

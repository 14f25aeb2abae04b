import os
import wave
from pathlib import Path

import numpy as np
import pytest

from agogic.errors import AgogicError, InputError
from agogic.files.audio import write_audio
from agogic.files.loudness import loudness_lufs
from agogic.midi.smf import decode
from agogic.midi.song import Song
from agogic.system.outputs import Writer
from support.audio import why_no_audio
from support.smf_bytes import NOTE, riff, smf

needs_fluidsynth = pytest.mark.skipif(why_no_audio() is not None, reason=str(why_no_audio()))


def sound(tmp_path, data, wav=None, soundfont=None):
    wav = wav or tmp_path / "out.wav"
    write_audio(Writer("render"), {wav: Song.of(decode(data))}, soundfont)
    with wave.open(str(wav)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2")[::2] / 2**15, file.getframerate()


@needs_fluidsynth
def test_a_note_sounds_at_its_time_and_pitch_from_a_file_that_fluidsynth_cannot_read(tmp_path):
    samples, rate = sound(tmp_path, riff(smf("87 68 90 45 64  83 74 80 45 00", division=0xE728)))  # A4 at 1 s
    assert np.argmax(np.abs(samples) > 0.005) / rate == pytest.approx(1.0, abs=0.02)
    assert np.argmax(np.abs(np.fft.rfft(samples))) * rate / len(samples) == pytest.approx(440, abs=4)


@needs_fluidsynth
def test_each_midi_port_has_channels_of_its_own(tmp_path):
    held, muted = "00 C0 13  00 90 45 64  83 60 80 45 00", "01 B0 07 00  00 90 45 64"
    alone, _ = sound(tmp_path, smf(held))
    together, rate = sound(tmp_path, smf(muted, f"00 FF 21 01 01 {held}"))
    assert together[:rate].std() == pytest.approx(alone[:rate].std(), rel=0.02)


@needs_fluidsynth
def test_an_organ_note_that_is_never_released_does_not_play_for_ever(tmp_path):
    samples, rate = sound(tmp_path, smf("00 C0 13  00 90 3C 40"))
    assert 2 <= len(samples) / rate < 6


@needs_fluidsynth
def test_a_name_is_never_an_option_or_a_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples, _ = sound(tmp_path, smf(NOTE), wav=Path("--help; $(touch x).wav"))
    assert samples.any()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["--help; $(touch x).wav"]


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


@needs_fluidsynth
def test_songs_written_together_are_as_loud_as_the_softest(tmp_path):
    soft, loud = (Song.of(decode(smf(f"00 90 3C {velocity}  83 60 80 3C 00"))) for velocity in ("30", "7F"))
    for songs in ({"alone": soft}, {"loud alone": loud}, {"soft": soft, "loud": loud}):
        write_audio(Writer("render"), {tmp_path / name: song for name, song in songs.items()})
    levels = {path.name: loudness_lufs(path) for path in tmp_path.iterdir()}
    assert levels.pop("loud alone") > levels["alone"] + 6
    assert list(levels.values()) == pytest.approx([levels["alone"]] * 3, abs=0.1)


def test_a_sine_has_the_loudness_that_the_standard_gives_it_whatever_silence_follows(tmp_path):
    sine = 0.1 * np.sin(2 * np.pi * 997 * np.arange(88_200) / 44_100)  # -20 dB, in both channels
    with wave.open(str(tmp_path / "sine.wav"), "wb") as file:
        file.setparams((2, 2, 44_100, 0, "NONE", ""))
        file.writeframes(np.repeat(np.append(sine, 0 * sine) * 2**15, 2).astype(np.int16).tobytes())
    assert loudness_lufs(tmp_path / "sine.wav") == pytest.approx(-20, abs=0.05)


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")
def test_an_error_on_standard_output_is_a_failure_as_it_is_on_windows(tmp_path, monkeypatch):
    (program := tmp_path / "fluidsynth").write_text("#!/bin/sh\necho 'fluidsynth: error: no luck'")
    program.chmod(0o755)
    (tmp_path / "a.sf2").write_bytes(b"RIFF\0\0\0\0sfbk")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(AgogicError, match="no luck"):
        sound(tmp_path, smf(NOTE), soundfont=tmp_path / "a.sf2")


def test_what_is_missing_is_named(tmp_path, monkeypatch):
    assert "is not a SoundFont" in why_no_audio(tmp_path / "absent.sf2")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "install" in why_no_audio()

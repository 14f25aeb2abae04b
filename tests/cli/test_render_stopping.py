"""However `render` is stopped, it leaves no process and no partial file."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from agogic.midi.song import Note, note_messages, write_song
from support.audio import why_no_audio

pytestmark = [
    pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals"),
    pytest.mark.skipif(why_no_audio() is not None, reason=str(why_no_audio())),
]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    ("jobs", "how", "status"),
    [(1, "SIGTERM", -15), (1, "Ctrl-C", 130), (2, "SIGTERM", -15), (2, "Ctrl-C", 130), (2, "SIGKILL", -9)],
)
def test_stopping_in_the_middle_of_a_recording(tmp_path, jobs, how, status):
    an_hour = note_messages(Note(60.0 * minute, 60.0 * minute + 59, 60, 64) for minute in range(60))
    for name in "ab":
        write_song(tmp_path / "in" / f"{name}.mid", an_hour)
    (tmp_path / "temp").mkdir()
    run = psutil.Popen(
        [sys.executable, "-m", "agogic", "render", "in", "-o", "out", "--audio", "wav", f"-qj{jobs}"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path / "temp")},
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while sum(path.stat().st_size > 0 for path in tmp_path.glob("wav/.agogic-*")) < jobs:
        assert run.poll() is None
        time.sleep(0.02)
    started = run.children(recursive=True)
    if how == "Ctrl-C":  # which a terminal sends to the whole group
        os.killpg(run.pid, signal.SIGINT)
    else:
        run.send_signal(getattr(signal, how))
    _, errors = run.communicate(timeout=20)  # which workers hold open until they end
    assert (run.returncode, errors.strip()) == (status, b"agogic: interrupted" if how == "Ctrl-C" else b"")
    _, left = psutil.wait_procs(started, timeout=1 if how == "SIGKILL" else 0)
    assert (len(started), list(filter(is_alive, left))) == (1 if jobs == 1 else 4, [])
    assert os.listdir(tmp_path / "wav") == os.listdir(tmp_path / "temp") == []

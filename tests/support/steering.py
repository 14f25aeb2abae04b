"""Music that plays through a daemon for as long as it is being steered, and `agogic ctl` as a process."""

import subprocess
import sys
import threading
from contextlib import contextmanager

from support.jack_deck import Player, Recorder
from support.serving import left_down, scale, strikes, struck_keys
from support.waiting import wait_until

_NOTES_A_BAR, _STEP_S = 9, 0.05


@contextmanager
def music(jackd, name="agogic"):
    """Plays from before the block until after it. Fails unless each note comes out once and is released."""
    with Player(jackd) as player, Recorder(jackd) as recorder:
        player.client.connect(player.ports["out"], f"{name}:in")
        recorder.client.connect(f"{name}:out", recorder.port)
        enough = threading.Event()
        ends_s = [0.0]

        def keep_playing():
            while not enough.wait(0.02):
                if player.now_s > ends_s[0] - 0.2:
                    lead_s = max(ends_s[0] - player.now_s, 0.05)
                    ends_s[0] = (
                        player.play(scale(_NOTES_A_BAR, _STEP_S), lead_s=lead_s) + _NOTES_A_BAR * _STEP_S
                    )

        thread = threading.Thread(target=keep_playing)
        thread.start()
        try:
            wait_until(lambda: strikes(list(recorder.heard)), "the first note")
            yield recorder
        finally:
            enough.set()
            thread.join()
        player.wait_for(ends_s[0] + 0.05)
        wanted = struck_keys(player.sent)
        wait_until(lambda: struck_keys(list(recorder.heard)) >= wanted, "every note")
        wait_until(lambda: not left_down(list(recorder.heard)), "every release")
        assert struck_keys(recorder.heard) == wanted


def ctl(*arguments, status=0):
    """What `agogic ctl` prints: its output on success, else its complaint."""
    command = [sys.executable, "-m", "agogic", "ctl", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stderr
    if status:
        assert result.stderr.count("\n") == 1, result.stderr
    return (result.stderr if status else result.stdout).strip()

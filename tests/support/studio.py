import psutil

from support.jack_deck import Player, Recorder
from support.serving import Daemon


class Studio:
    """A private JACK server with a player and a recorder, between which `serve` puts a daemon."""

    def __init__(self, stack, server):
        self.enter = stack.enter_context
        self.server = server
        self.player = self.enter(Player(server))
        self.recorder = self.enter(Recorder(server))

    def serve(self, *flags, patched=True, until="playing on", **environment):
        patches = ("--input", "player:out", "--clock-input", "player:clock", "--output", "RECORDER")
        flags = ("--backend", "jack", *(patches if patched else ()), *flags)
        self.daemon = self.enter(
            Daemon(*flags, environment=self.server.environment | environment, until=until)
        )
        self.recorder.waits_for = psutil.Process(self.daemon.process.pid)
        return self.daemon

    def hear(self, until_s):
        """All that was played up to that time and, if anything still rings, for a few seconds more."""
        self.recorder.wait_for_silence(until_s)
        return self.recorder.heard

"""Work for worker processes, which must be able to import it."""

import os
import time

from agogic.system.atomic import replacing


def nap(seconds):
    time.sleep(seconds)
    return seconds, os.getpid()


def write_for_ever(path):
    if path:
        with replacing(path):
            while True:
                time.sleep(0.01)

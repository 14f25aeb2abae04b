import os
import re
import subprocess
import sys

PROGRAM = """
import logging
from agogic.system.logs import start_logging
start_logging()
logging.getLogger("agogic.x").warning("port %s", "a\\n<0>b\\x1b[2J")
"""


def logged(path, journal_stream):
    with path.open("w") as stream:
        environment = os.environ | {"JOURNAL_STREAM": journal_stream(path.stat())}
        subprocess.run([sys.executable, "-c", PROGRAM], stderr=stream, env=environment, check=True)
    return path.read_text()


def test_a_journal_gets_the_level_and_no_time_and_a_name_stays_text(tmp_path):
    text = logged(tmp_path / "log", lambda file: f"{file.st_dev}:{file.st_ino}")
    assert text == "<4>port a\\n<0>b\\x1b[2J\n"


def test_any_other_stream_gets_the_time_even_under_a_service(tmp_path):
    assert re.fullmatch(r"\d\d:\d\d:\d\d warning: port .*\n", logged(tmp_path / "log", lambda file: "1:2"))

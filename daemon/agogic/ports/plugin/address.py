"""Where a user's plug-ins and their daemon meet, so that no other user can.

That is a socket in a folder that only they can enter. Python has no such sockets on Windows, so there it is a
port on loopback, and the folder holds its number and a secret for each side to show the other.
"""

import os
import secrets
import socket
import stat
import sys
from pathlib import Path
from typing import IO, NamedTuple

from agogic.errors import AgogicError

LONGEST_PARENT_FOLDER = 78  # bytes: macOS allows a socket's whole path 103
_LOOPBACK = "127.0.0.1"
_BACKLOG = 256


class Meeting(NamedTuple):
    socket: socket.socket
    password: bytes = b""  # what a plug-in must say
    countersign: bytes = b""  # and the daemon


def rendezvous_folder() -> Path:
    """The shim has the same rule."""
    if sys.platform == "win32":
        return Path(os.environ["LOCALAPPDATA"], "agogic", "plugin")
    parents = (os.environ.get(variable, "") for variable in ("XDG_RUNTIME_DIR", "TMPDIR"))
    usable = (it for it in parents if it.startswith("/") and len(os.fsencode(it)) <= LONGEST_PARENT_FOLDER)
    return Path(next(usable, "/tmp"), f"agogic-{os.geteuid()}")


def log_file() -> Path:
    """Of a daemon that a plug-in started."""
    return rendezvous_folder() / "log"


def private_folder() -> Path:
    folder = rendezvous_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if sys.platform != "win32":
        facts = folder.lstat()
        if not stat.S_ISDIR(facts.st_mode) or facts.st_uid != os.geteuid() or facts.st_mode & 0o077:
            raise AgogicError(
                f"other users can reach {folder}; remove it, or set XDG_RUNTIME_DIR to your own"
            )
    return folder


def claim() -> IO[bytes] | None:
    """The right to be this user's daemon, for as long as the file is open. None if another has it."""
    file = (private_folder() / "lock").open("ab")
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        file.close()
        return None
    return file


def listen() -> Meeting:
    """Call it while holding the claim."""
    folder = private_folder()
    if sys.platform == "win32":
        listener = socket.create_server((_LOOPBACK, 0), backlog=_BACKLOG)
        password, countersign = secrets.token_hex(), secrets.token_hex()
        (folder / "address").write_text(f"{listener.getsockname()[1]} {password} {countersign}\n")
        return Meeting(listener, password.encode(), countersign.encode())
    (folder / "socket").unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(folder / "socket"))
    listener.listen(_BACKLOG)
    return Meeting(listener)


def connect(timeout_s: float) -> Meeting | None:
    """None if no daemon listens."""
    folder = private_folder()
    try:
        if sys.platform == "win32":
            port, password, countersign = (folder / "address").read_bytes().split()
            return Meeting(socket.create_connection((_LOOPBACK, int(port)), timeout_s), password, countersign)
        with socket.socket(socket.AF_UNIX) as end:
            end.settimeout(timeout_s)
            end.connect(str(folder / "socket"))
            return Meeting(end.dup())
    except (OSError, ValueError):
        return None

"""Which daemon this is, and how to reach its broker. Imports no MQTT library."""

import os
import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from agogic.errors import InputError, quote

if TYPE_CHECKING:
    from ssl import SSLContext

DEFAULT_NAME = "agogic"
EVERY_DAEMON = "all"
EMBEDDED = "embedded"
LOOPBACK = "127.0.0.1"
PORT_VARIABLE = "AGOGIC_MQTT_PORT"
PASSWORD_VARIABLE = "AGOGIC_MQTT_PASSWORD"
_PLAIN_PORT, _TLS_PORT = 1883, 8883
_LONGEST_NAME_BYTES = 48  # JACK and ALSA both cut a client's name at 63
_LONGEST_PASSWORD_BYTES = 65_535  # MQTT's own limit
_URL_FORMS = f"mqtt://HOST[:PORT], mqtts://HOST[:PORT] or {EMBEDDED}"


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    embedded: bool = False
    tls: "SSLContext | None" = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"


@dataclass(frozen=True)
class Remote:
    name: str = DEFAULT_NAME
    broker: Broker | None = None  # unset: no MQTT
    discovery_prefix: str | None = None  # Home Assistant's; unset: no discovery


def check_name(name: str, role: str = "--name") -> str:
    """`name`, if it can be one level of a topic and a MIDI client's name."""
    if not re.fullmatch(r"\w([\w .-]*\w)?", name) or len(name.encode()) > _LONGEST_NAME_BYTES:
        raise InputError(
            f"{role} {quote(name)} cannot be used; take up to {_LONGEST_NAME_BYTES} letters and digits, "
            "with spaces, '.', '_' or '-' between them"
        )
    return name


def default_port() -> int:
    text = os.environ.get(PORT_VARIABLE) or str(_PLAIN_PORT)
    if not re.fullmatch(r"[0-9]{1,5}", text) or not 0 < int(text) < 2**16:
        raise InputError(f"{PORT_VARIABLE} must be a port from 1 to 65535, not {quote(text)}")
    return int(text)


def find_broker(
    url: str, username: str | None = None, password_file: Path | None = None, ca_file: Path | None = None
) -> Broker:
    """The broker that the --mqtt flags describe. No message repeats the URL, which may hold a secret."""
    if url == EMBEDDED:
        if username or password_file or ca_file:
            raise InputError("the embedded broker takes no user, password or certificate; give --mqtt a URL")
        return Broker(LOOPBACK, default_port(), embedded=True)
    if get_close_matches(url, [EMBEDDED], cutoff=0.85):
        raise InputError(f"--mqtt: did you mean {EMBEDDED!r}? Write a host of such a name as mqtt://HOST")
    try:
        parts = urlsplit(url if "://" in url else f"mqtt://{url}")
        host, port = parts.hostname or "", parts.port
        host.encode("idna")
    except ValueError:
        raise InputError(f"--mqtt must be {_URL_FORMS}") from None
    if parts.password is not None:
        raise InputError(
            f"a password in --mqtt shows in the process list; use {PASSWORD_VARIABLE} or --mqtt-password-file"
        )
    extras = parts.path.strip("/") or parts.query or parts.fragment
    if parts.scheme not in ("mqtt", "mqtts") or not host or port == 0 or extras:
        raise InputError(f"--mqtt must be {_URL_FORMS}")
    tls = parts.scheme == "mqtts"
    if ca_file and not tls:
        raise InputError("--mqtt-ca-file has no effect without TLS; start the URL with mqtts://")
    username = username or unquote(parts.username or "") or None
    password = _read_password(password_file) if password_file else os.environ.get(PASSWORD_VARIABLE)
    if password and not username:
        raise InputError("an MQTT password needs a user; add --mqtt-user NAME")
    port = port or (_TLS_PORT if tls else default_port())
    context = _verifying_context(ca_file) if tls else None
    return Broker(host, port, tls=context, username=username, password=password or None)


def _verifying_context(ca_file: Path | None) -> "SSLContext":
    import ssl

    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError:
        raise InputError(f"{ca_file}: cannot read a certificate from it; give one in PEM form") from None


def _read_password(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.readline(_LONGEST_PASSWORD_BYTES // 4).rstrip("\n")
    except OSError as error:
        raise InputError(f"{path}: cannot read the password ({error.strerror}); check the path") from None
    except UnicodeError:
        raise InputError(f"{path}: the password is not UTF-8 text; save it as UTF-8") from None

"""Asks Linux who is connected to whom, which python-rtmidi cannot tell.

A program that restarts between two looks at the ports gets its old name and number, but not its connections.
"""

import re
from collections import defaultdict
from pathlib import Path

_CLIENTS = Path("/proc/asound/seq/clients")
_HEADING = re.compile(r'(Client|  Port) +(\d+) : "(.*)"')
_LINKS = ("    Connecting To:", "    Connected From:")


def read_links(client: str, table: Path = _CLIENTS) -> dict[str, list[str]] | None:
    """The peers of each port of the clients of that name, as RtMidi names them. None if that is hidden."""
    try:
        lines = table.read_text(encoding="utf-8", errors="ignore").splitlines()
    except OSError:  # as in some containers
        return None
    names, addresses = {}, defaultdict[str, list[str]](list)
    number = owner = port = ""
    for line in lines:
        if heading := _HEADING.match(line):
            if heading[1] == "Client":
                number, owner = heading[2], heading[3]
            else:
                port, address = heading[3], f"{number}:{heading[2]}"
                names[address] = f"{owner}:{port} {address}"
        elif owner == client and line.startswith(_LINKS):
            addresses[port] += re.findall(r"[:,] (\d+:\d+)", line)
    if not any(name.startswith(f"{client}:") for name in names.values()):
        return None
    return {port: [names.get(each, each) for each in peers] for port, peers in addresses.items()}

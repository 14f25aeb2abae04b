"""The MQTT topics: agogic/<name>/<leaf>."""

ROOT = "agogic"

SET = "set"  # followed by /<setting> or /channel/<n>/<setting>
PANIC = "panic"
STATE = "state"
STATUS = "status"
ERROR = "error"
METRICS = "metrics"
NOTES = "notes"

ONLINE = "online"
OFFLINE = "offline"


def topic(name: str, *leaf: str) -> str:
    return "/".join((ROOT, name, *leaf))


def split_topic(text: str) -> tuple[str, str, str]:
    """The daemon's name, the leaf and what follows it. Each is empty where the topic has none."""
    root, name, leaf, rest = [*text.split("/", 3), "", "", ""][:4]
    return (name, leaf, rest) if root == ROOT else ("", "", "")

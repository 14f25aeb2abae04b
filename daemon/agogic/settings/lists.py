"""Reads the two settings that are lists and yet fit in a flag: swell controllers and retakes."""

import re
from numbers import Integral

from agogic.errors import InputError, quote
from agogic.settings.declarations import LARGEST_SEED, Retake

SWELLS_WANTED = "controller numbers such as 1,11, or none"
RETAKES_WANTED = "bars and a seed such as 9-16:7, or none"

_NOTHING = ("none", "off")
_LAST_CONTROLLER = 127
# A curve on one of these would switch sounds, hold notes or silence them.
_NO_SWELLS = {
    "selects a bank": (0, 32),
    "is data entry": (6, 38, 96, 97),
    "is a pedal or switch": range(64, 70),
    "names the note that a portamento starts from": (84,),
    "refines the next note's velocity": (88,),
    "selects a parameter (RPN or NRPN)": range(98, 102),
    "is a channel mode message": range(120, 128),
}
_CONTROLLER = re.compile(r"(?:cc)?([0-9]{1,3})")
_RETAKE = re.compile(r"([0-9]{1,5})(?:[-\N{EN DASH}]([0-9]{1,5}))?:([0-9]{1,10})")


def read_swells(value: object) -> tuple[int, ...]:
    numbers = []
    for item in _items(value):
        match = _CONTROLLER.fullmatch(str(item))
        if not match or int(match[1]) > _LAST_CONTROLLER:
            raise InputError(f"expression must be {SWELLS_WANTED}, not {quote(value)}")
        numbers.append(int(match[1]))
        for reason, barred in _NO_SWELLS.items():
            if numbers[-1] in barred:
                raise InputError(f"expression: controller {numbers[-1]} {reason}; swells mostly use 1 or 11")
    return tuple(dict.fromkeys(numbers))


def read_retakes(value: object) -> tuple[Retake, ...]:
    retakes = []
    for item in [value] if _is_triple(value) else _items(value):
        match = _RETAKE.fullmatch(str(Retake(*item) if _is_triple(item) else item))  # type: ignore[misc]
        if not match:
            raise InputError(f"retake must be {RETAKES_WANTED}, not {quote(value)}")
        retake = Retake(int(match[1]), int(match[2] or match[1]), int(match[3]))
        if not 1 <= retake.first_bar <= retake.last_bar:
            raise InputError(f"retake {retake}: bars count from 1, and the first comes before the last")
        if retake.seed > LARGEST_SEED:
            raise InputError(f"retake {retake}: a seed is at most {LARGEST_SEED}")
        retakes.append(retake)
    return tuple(retakes)


def _is_triple(value: object) -> bool:
    is_row = isinstance(value, list | tuple) and len(value) == len(Retake._fields)
    return is_row and all(isinstance(number, Integral) for number in value)  # type: ignore[attr-defined]


def _items(value: object) -> list[object]:
    """The members of a list, or the words of a text, which commas or spaces part."""
    if isinstance(value, list | tuple):
        return [word for item in value for word in (_items(item) if isinstance(item, str) else [item])]
    if value is None or not isinstance(value, str):
        return [] if value is None else [value]
    # Spaces inside "9 - 16 : 7" or "CC 11" part nothing.
    text = re.sub(r" ?([-:\N{EN DASH}]) ?", r"\1", " ".join(value.lower().split())).replace("cc ", "cc")
    return [] if text in _NOTHING else [*(text.strip("[]").replace(",", " ").split() or [value])]

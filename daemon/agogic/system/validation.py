"""Checks what users wrote against a declared type. msgspec judges it, and this words the refusal."""

from collections.abc import Collection
from dataclasses import fields, is_dataclass
from typing import Annotated, Any, Literal, get_args, get_origin

from agogic.errors import InputError, quote, suggest

_TYPE_NAMES = {bool: "true or false", str: "text", dict: "an object", list: "a list"}


def rule(description: str, pattern: str | None = None, **bounds: Any) -> Any:
    """msgspec's limits for an `Annotated` type, with the words for them."""
    from msgspec import Meta  # here, to spare 10 ms in commands that check nothing

    return Meta(description=description, pattern=pattern, **bounds)


def between(low: float, high: float, noun: str = "a number") -> Any:
    """The ends are included. NaN is outside any bounds."""
    return rule(f"{noun} from {low} to {high}", ge=low, le=high)


def expected(kind: Any) -> str:
    """What a value of `kind` is, to follow "must be"."""
    if get_origin(kind) is Literal:
        *others, last = get_args(kind)
        return f"{', '.join(others)} or {last}" if others else str(last)
    return (
        get_args(kind)[1].description if get_origin(kind) is Annotated else _TYPE_NAMES.get(kind, str(kind))
    )


def check(subject: str, value: object, kind: Any, wanted: str = "") -> Any:
    """`value` as a `kind`. `wanted` replaces the usual words for that type."""
    import msgspec

    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError):
        problem = f"{subject} must be {wanted or expected(kind)}, not {quote(value)}"
    hint = suggest(value, get_args(kind)) if get_origin(kind) is Literal and isinstance(value, str) else ""
    raise InputError(f"{problem}; {hint}" if hint.endswith("?") else problem)


def check_key(key: str, valid: Collection[str], noun: str = "key", prefix: str = "") -> None:
    if key not in valid:
        raise InputError(f"unknown {noun} {quote(prefix + key)}; {suggest(key, valid)}")


def check_document(value: object, kind: Any, key: str = "") -> Any:
    """Parsed JSON as the dataclass `kind`. Only the keys of keyword-only fields may be left out.

    It goes a level at a time, since msgspec does not say which key of a dict is at fault, and lets a
    dataclass's unknown keys pass.
    """
    origin, prefix = get_origin(kind), key and f"{key}."
    if origin is tuple:
        return tuple(check_document(item, get_args(kind)[0], key) for item in check(f"{key}:", value, list))
    if origin is not dict and not is_dataclass(kind):
        return check(f"{key}:", check(f"{key}:", value, str) if origin is Literal else value, kind)
    table = check(f"{key}:", value, dict)
    if origin is dict:
        return {name: check_document(item, get_args(kind)[1], prefix + name) for name, item in table.items()}
    kinds = {field.name: field.type for field in fields(kind)}
    for name in table:
        check_key(name, kinds, prefix=prefix)
    if missing := [field.name for field in fields(kind) if field.name not in table and not field.kw_only]:
        raise InputError(f"the key {prefix + missing[0]!r} is missing")
    return kind(**{name: check_document(item, kinds[name], prefix + name) for name, item in table.items()})

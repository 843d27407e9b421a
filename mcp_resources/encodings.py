"""Python values as JSON that every client parses to the same thing."""

import base64
import dataclasses
import datetime
import math
from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, Sequence, ValuesView
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from typing import Any
from uuid import UUID

import msgspec
from django.db import models
from django.db.models.query import RawQuerySet
from django.utils.duration import duration_iso_string

from mcp_resources.statements import is_stock

Encoder = Callable[[Any], Any]

MAX_SAFE_INTEGER = 2**53 - 1

_LISTS = (Sequence, Iterator, KeysView, ValuesView, ItemsView, models.QuerySet, RawQuerySet)
_registered: dict[type, Encoder] = {}
# msgspec writes what these hold as it should be read.
_NATIVE_FIELDS = (
    models.CharField,
    models.TextField,
    models.BooleanField,
    models.DateField,
    models.TimeField,
    models.UUIDField,
)


def register_encoding(field_class: type["models.Field[Any, Any]"], encode: Encoder) -> None:
    """Have ``encode(value)`` turn this field class's values, never None, into JSON data."""
    _registered[field_class] = encode


def encoder_for(field: "models.Field[Any, Any]") -> Encoder | None:
    """The function that makes this field's values JSON data, or None if they already are."""
    for base in type(field).__mro__:
        if encode := _registered.get(base):
            return lambda value: None if value is None else to_json(encode(value))
    if isinstance(field, _NATIVE_FIELDS) and is_stock(field, "from_db_value"):
        return None if field.descriptor_class.__module__.startswith("django.") else to_json
    return to_json


def to_json(value: Any, row: Encoder | None = None) -> Any:
    """``row`` encodes model instances, whose ``__str__`` may hold hidden fields."""
    kind = type(value)
    if value is None or kind is bool:
        return value
    if kind is str:  # JSON can hold a lone surrogate, which UTF-8 cannot.
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if kind is int:
        return value if -MAX_SAFE_INTEGER <= value <= MAX_SAFE_INTEGER else str(value)
    if kind is list or kind is dict:  # Early, since a large JSON value is mostly these.
        return _items(value, row)
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, Enum):
        return to_json(value.value)
    if isinstance(value, int):
        return to_json(int(value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(Decimal(value))
    if isinstance(value, datetime.date | datetime.time | UUID):
        return msgspec.to_builtins(value, enc_hook=str)
    if isinstance(value, datetime.timedelta):
        return duration_iso_string(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(value).decode()
    return _structure(value, row)


def column_to_json(values: Sequence[Any], kinds: set[type]) -> Sequence[Any]:
    """``to_json`` of each value, given their types. The two commonest are spared the call."""
    if kinds == {int} and max(max(values), -min(values)) <= MAX_SAFE_INTEGER:
        return values
    if kinds == {Decimal} and "E" not in "".join(texts := list(map(str, values))):
        return texts
    return list(map(to_json, values))


def _items(value: dict[Any, Any] | list[Any], row: Encoder | None) -> Any:
    if isinstance(value, dict):
        return {str(to_json(key)): to_json(item, row) for key, item in value.items()}
    return [to_json(item, row) for item in value]


def _structure(value: Any, row: Encoder | None) -> Any:
    if isinstance(value, models.Model):
        return row(value) if row else None
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, models.Manager):
        value = value.all()
    elif isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    elif hasattr(value, "isempty") and hasattr(value, "upper_inc"):  # A PostgreSQL range.
        bounds = ("[" if value.lower_inc else "(") + ("]" if value.upper_inc else ")")
        parts = {"lower": value.lower, "upper": value.upper, "bounds": bounds}
        value = {"empty": True} if value.isempty else parts
    if isinstance(value, Mapping):
        return _items(dict(value.items()), row)
    if isinstance(value, _LISTS) and not isinstance(value, str):
        return _items(list(value), row)
    kind: Any = type(value)
    if kind.__str__ is object.__str__ and kind.__repr__ is object.__repr__:
        return kind.__name__  # The default text holds an address that changes every read.
    return to_json("".join(str(value)))  # A plain str, also from a subclass.


def html_to_markdown(html: Any) -> str | None:
    return None if html is None else _markdown(str(html))


@lru_cache(maxsize=8)  # Each part of a long text would convert all of it again.
def _markdown(html: str) -> str:
    from markdownify import markdownify  # Slow to import, and most sites never need it.

    return markdownify(html, heading_style="ATX").strip()

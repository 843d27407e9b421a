"""Shortcuts for timestamps and decimals, which cost Django more to convert than to fetch.

Each gives the values that Django would, and a test holds them to that.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Context, Decimal
from itertools import repeat
from operator import attrgetter
from typing import Any

_SQLITE_DIGITS = Context(prec=15)
_TIMESTAMPTZ = 1184  # PostgreSQL's OID.


def load_in_c(cursor: Any, connection: Any) -> None:
    """Give this one cursor psycopg's own loader. Django's subclasses the one written in Python."""
    if connection.vendor == "postgresql" and hasattr(connection.Database, "adapters"):
        driver = connection.Database
        if connection.timezone is UTC and connection.connection.info.timezone is UTC:
            loader = driver.adapters.get_loader(_TIMESTAMPTZ, driver.pq.Format.TEXT)
            cursor.adapters.register_loader(_TIMESTAMPTZ, loader)


def converted(
    values: Sequence[Any], convert: Any, expression: Any, connection: Any
) -> tuple[Any, ...]:
    """A column after one of Django's converters."""
    source = getattr(convert, "__module__", ""), getattr(convert, "__qualname__", "")
    if len(values) > 1 and (shortcut := _SHORTCUTS.get(source)):
        with suppress(AttributeError, TypeError):  # A null, or text: the converter knows best.
            if column := shortcut(values, expression, connection):
                return tuple(column)
    return tuple(map(convert, values, repeat(expression), repeat(connection)))


def _aware(values: Sequence[Any], expression: Any, connection: Any) -> Iterator[Any] | None:
    if not connection.timezone or any(map(attrgetter("tzinfo"), values)):
        return None
    days, clocks = map(datetime.date, values), map(datetime.time, values)
    return map(datetime.combine, days, clocks, repeat(connection.timezone))


def _decimals(values: Sequence[Any], expression: Any, connection: Any) -> Iterator[Any] | None:
    if max(map(abs, values)) >= 10**_SQLITE_DIGITS.prec:
        return None
    field = expression.target
    step = Decimal(1).scaleb(-field.decimal_places)
    numbers = map(_SQLITE_DIGITS.create_decimal_from_float, values)
    return map(field.context.quantize, numbers, repeat(step))


_SQLITE, _MYSQL = (f"django.db.backends.{name}.operations" for name in ("sqlite3", "mysql"))
_SHORTCUTS = {
    (_SQLITE, "DatabaseOperations.convert_datetimefield_value"): _aware,
    (_MYSQL, "DatabaseOperations.convert_datetimefield_value"): _aware,
    (_SQLITE, "DatabaseOperations.get_decimalfield_converter.<locals>.converter"): _decimals,
}

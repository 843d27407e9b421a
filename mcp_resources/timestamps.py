"""Two shortcuts for timestamps, which Django converts at several times the cost of fetching them.

Each gives the values that Django would, and a test holds them to that.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import repeat
from operator import attrgetter
from typing import Any

_NAIVE_BACKENDS = {f"django.db.backends.{name}.operations" for name in ("sqlite3", "mysql")}
_TIMESTAMPTZ = 1184  # PostgreSQL's OID.


def load_in_c(cursor: Any, connection: Any) -> None:
    """Give this one cursor psycopg's own loader. Django's subclasses the one written in Python."""
    if connection.vendor == "postgresql" and hasattr(connection.Database, "adapters"):
        driver = connection.Database
        if connection.timezone is UTC and connection.connection.info.timezone is UTC:
            loader = driver.adapters.get_loader(_TIMESTAMPTZ, driver.pq.Format.TEXT)
            cursor.adapters.register_loader(_TIMESTAMPTZ, loader)


def made_aware(values: Sequence[Any], convert: Any, connection: Any) -> list[datetime] | None:
    """The whole column at once, if ``convert`` is the one that only attaches the zone."""
    if getattr(convert, "__name__", "") != "convert_datetimefield_value":
        return None
    with suppress(AttributeError):  # A null, or text: the converter knows what to do.
        naive = not any(map(attrgetter("tzinfo"), values))
        if naive and connection.timezone and convert.__module__ in _NAIVE_BACKENDS:
            days, clocks = map(datetime.date, values), map(datetime.time, values)
            return list(map(datetime.combine, days, clocks, repeat(connection.timezone)))
    return None

"""Sums and calendar periods that come out the same on every database."""

import datetime
import decimal
from bisect import bisect_left
from typing import Any

from django.conf import settings
from django.db import connections, models
from django.db.models import Aggregate, Case, F, Max, Min, QuerySet, When
from django.db.models.functions import Trunc
from django.utils import timezone

from mcp_resources.protocol.errors import InvalidParams

EXACT = decimal.Context(prec=1100)  # PostgreSQL's decimals have up to 1,000 digits.

_MAX_YEARS = 200
_DAY = 86_400


class ExactSum(Aggregate):
    """The driver's own value. SQLite would add decimals as floats, and overflow on integers."""

    function = "SUM"
    output_field: Any = models.Field()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        connection.ensure_connection()
        if getattr(connection, "mcp_sums_on", None) is not connection.connection:
            connection.connection.create_aggregate("MCP_SUM", 1, _Adder)
            connection.mcp_sums_on = connection.connection
        return self.as_sql(compiler, connection, function="MCP_SUM", **extra)


class _Adder:
    def __init__(self) -> None:
        self.whole, self.rest = 0, decimal.Decimal()

    def step(self, value: float | None) -> None:
        if isinstance(value, int):
            self.whole += value
        elif value is not None:
            self.rest = EXACT.add(self.rest, decimal.Decimal(str(value)))

    def finalize(self) -> str:
        return str(EXACT.add(self.rest, self.whole))


def period_of(rows: QuerySet[Any], column: str, period: str, *, has_time: bool) -> Any:
    """The first day of each row's day, month or year, in the active time zone."""
    connection: Any = connections[rows.db]
    if not (has_time and settings.USE_TZ) or connection.features.has_zoneinfo_database:
        return Trunc(column, period, output_field=models.DateField())
    local = _wall_clock(rows, column, connection.timezone)
    return Trunc(local, period, output_field=models.DateField(), tzinfo=connection.timezone)


def _wall_clock(rows: QuerySet[Any], column: str, stored_in: datetime.tzinfo) -> Any:
    """For MariaDB and MySQL without time zone tables, where CONVERT_TZ gives null."""
    zone = timezone.get_current_timezone()
    if str(zone) == str(stored_in):
        return F(column)
    first, last = rows.aggregate(mcp_first=Min(column), mcp_last=Max(column)).values()
    if first is None:
        return F(column)
    if last.year - first.year > _MAX_YEARS or not 1 < first.year <= last.year < 9999:
        raise InvalidParams(f"The dates span over {_MAX_YEARS} years. Add a range filter on them.")

    def moment(second: int) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(second, stored_in)

    def offset(second: int) -> datetime.timedelta:
        stored = moment(second)
        return stored.astimezone(zone).replace(tzinfo=None) - stored.replace(tzinfo=None)

    start = int(first.timestamp()) - 1
    current, changes = offset(start), []
    for day in range(start, int(last.timestamp()) + 1, _DAY):
        if (following := offset(day + _DAY)) != current:
            change = day + bisect_left(
                range(day, day + _DAY), True, key=lambda s: offset(s) == following
            )
            changes.append(
                When((models.Q((f"{column}__lt", moment(change)))), then=F(column) + current)
            )
            current = following
    return Case(*changes, default=F(column) + current, output_field=models.DateTimeField())

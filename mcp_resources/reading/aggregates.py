"""Counts and totals over visible rows. Never over a part of them."""

import datetime
from collections.abc import Sequence
from decimal import Decimal, localcontext
from typing import Any

from django.db import models
from django.db.models import Count, F, Max, Min, QuerySet, Sum
from django.utils import timezone

from mcp_resources import conditions, typed
from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.encodings import MAX_SAFE_INTEGER, to_json
from mcp_resources.policies.rules import among
from mcp_resources.protocol.errors import InvalidParams
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading import coverage, links, measures
from mcp_resources.reading.access import Access
from mcp_resources.reading.contents import MAX_CHARACTERS, size
from mcp_resources.reading.filters import selected
from mcp_resources.reading.names import KEY, choose, is_sortable, named_family, operators, queryable
from mcp_resources.reading.queries import column_of
from mcp_resources.reading.reader import Reader

MAX_GROUPS = 1000

_NUMBERS = (models.IntegerField, models.DecimalField, models.FloatField, models.DurationField)
_PERIOD_LENGTHS = {"day": 10, "month": 7, "year": 4}
_AVERAGE_PLACES = 4  # More than the field's own.


def _holds(field: Exposed, kinds: Any) -> bool:
    return field.kind is Kind.VALUE and isinstance(typed.stored_as(field.field), kinds)


def _is_number(field: Exposed) -> bool:
    return field.name != KEY and _holds(field, _NUMBERS)


def _is_single(field: Exposed) -> bool:
    return is_sortable(field) and len(field.columns) == 1


def _has_extremes(field: Exposed) -> bool:
    return _is_single(field) and not field.long and "lt" in operators(field)


def _is_date(field: Exposed) -> bool:
    return _holds(field, models.DateField)


def aggregate(
    reader: Reader,
    *,
    family: str,
    function: str,
    field: str,
    filters: Sequence[Any],
    search: str,
    group_by: str,
    period: str | None,
) -> JSON:
    access = named_family(reader, family)
    selection = selected(reader, access, filters, search)
    result: JSON = {"family": access.family.name, "function": function}
    measured = grouped = None
    if field.strip() not in ("", "*") or function != "count":
        suits = {"count": _is_single, "sum": _is_number, "average": _is_number}
        allowed = queryable(reader, access, suits.get(function, _has_extremes))
        measured = choose(field, allowed, f'take the {function} with "field" set to')
        result["field"] = measured.name
    if group_by.strip() or period:
        allowed = queryable(reader, access, _is_date if period else _is_single)
        use = f'group by {period} with "group_by" set to' if period else "group by"
        grouped = choose(group_by, allowed, use)

    selection.used |= {one.name for one in (measured, grouped) if one} - {KEY}
    rows = coverage.whole(access, selection).order_by()
    if not access.family.is_plain and not access.rule.judge:
        # Free of the site's own joins and annotations, which would inflate a sum.
        rows = access.question.table().filter(among(rows, by_key=False)).order_by()
    parts = _parts(function, measured, measured and column_of(reader, access, measured))
    if not grouped:
        return result | _figures(function, measured, [rows.aggregate(**parts)])

    result["group_by"] = grouped.name
    if period:
        result["period"] = period
        if _holds(grouped, models.DateTimeField):
            result["time_zone"] = timezone.get_current_timezone_name()
    groups = _groups(reader, access, rows, grouped, period, parts)
    names = _names(reader, grouped, period, list(groups))
    result["groups"] = [
        name | _figures(function, measured, found)
        for name, found in zip(names, groups.values(), strict=True)
    ]
    if size(result) > MAX_CHARACTERS:
        raise _too_many(period)
    return result


def _too_many(period: str | None) -> InvalidParams:
    other = "a longer period" if period else "another field, or a date with a period"
    return InvalidParams(f"There are too many groups to show. Add filters, or group by {other}.")


def _parts(function: str, field: Exposed | None, column: Any) -> dict[str, Any]:
    """What the database works out. Averages are divided here, where the digits are ours."""
    parts: dict[str, Any] = {"mcp_rows": Count("*")}
    if field:
        total = Sum if _holds(field, models.FloatField) else measures.ExactSum
        parts["mcp_known"] = Count(column)
        if function != "count":
            parts["mcp_value"] = {"minimum": Min, "maximum": Max}.get(function, total)(column)
    return parts


def _groups(
    reader: Reader,
    access: Access,
    rows: QuerySet[Any],
    field: Exposed,
    period: str | None,
    parts: dict[str, Any],
) -> dict[Any, list[JSON]]:
    if period:
        has_time = _holds(field, models.DateTimeField)
        key = measures.period_of(rows, field.columns[0], period, has_time=has_time)
    else:
        key = column_of(reader, access, field)
    by_group = rows.annotate(mcp_group=key).values("mcp_group").annotate(**parts)
    found = list(by_group.order_by(F("mcp_group").asc(nulls_last=True))[: MAX_GROUPS + 1])
    if len(found) > MAX_GROUPS:
        raise _too_many(period)
    is_exact = field.name == KEY or field.kind is Kind.LINK or field.field.choices
    if is_exact or not conditions.is_plain_text(field.field):
        return {one["mcp_group"]: [one] for one in found}
    # Texts that "eq" does not tell apart are one group, named by their commonest spelling.
    alike: dict[Any, list[JSON]] = {}
    for one in found:
        text = one["mcp_group"]
        alike.setdefault(text and text.strip(" ").lower(), []).append(one)
    named = {
        max(same, key=lambda one: one["mcp_rows"])["mcp_group"]: same for same in alike.values()
    }
    return {text and text.strip(" "): same for text, same in named.items()}


def _figures(function: str, field: Exposed | None, found: list[JSON]) -> JSON:
    rows = sum(one["mcp_rows"] for one in found)
    if field is None:
        return {"value": rows}
    known = sum(one["mcp_known"] for one in found)
    values = [one["mcp_value"] for one in found if one.get("mcp_value") is not None]
    kind = typed.stored_as(field.field)
    if function == "count":
        value = known
    elif not known and function != "sum":
        value = None
    elif function in ("minimum", "maximum"):
        value = (min if function == "minimum" else max)(values)
        value = _digits(value, kind) if _holds(field, models.DecimalField) else value
        value = (field.encode or to_json)(value)
    else:
        with localcontext(measures.EXACT):
            value = to_json(_total(kind, values, known if function == "average" else None))
    return {"value": value, "rows": rows} | ({"nulls": rows - known} if known < rows else {})


def _total(kind: Any, sums: list[Any], divisor: int | None) -> Any:
    if isinstance(kind, models.FloatField):
        return sum(sums) / (divisor or 1)
    tick = datetime.timedelta(microseconds=1)
    total = sum(Decimal(one // tick if isinstance(one, type(tick)) else one) for one in sums)
    figure = Decimal(total) / (divisor or 1)
    if isinstance(kind, models.DurationField):
        return round(figure) * tick
    if isinstance(kind, models.DecimalField) or (divisor and abs(figure) > MAX_SAFE_INTEGER):
        return _digits(figure, kind, _AVERAGE_PLACES if divisor else 0)
    return float(figure) if divisor else int(figure)


def _digits(value: Decimal, kind: Any, more: int = 0) -> Decimal:
    places = getattr(kind, "decimal_places", 0)
    return value if places is None else Decimal(f"{value:.{places + more}f}")


def _names(reader: Reader, field: Exposed, period: str | None, keys: list[Any]) -> list[JSON]:
    if period:
        return [{"group": key and key.isoformat()[: _PERIOD_LENGTHS[period]]} for key in keys]
    if field.kind is Kind.LINK:
        found = links.links(reader, field.target, keys, links.target_column(field.field))
        return [{"group": found.get(key)} for key in keys]
    if _holds(field, models.DecimalField):
        keys = [key if key is None else _digits(key, typed.stored_as(field.field)) for key in keys]
    labels, encode = dict(field.field.flatchoices), field.encode or to_json
    return [
        {"group": encode(key)} | ({"label": str(labels[key])} if key in labels else {})
        for key in keys
    ]

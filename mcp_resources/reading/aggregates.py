"""Counts and totals over visible rows. Never over a part of them."""

import datetime
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django.db import models
from django.db.models import Avg, Count, F, Max, Min, Sum
from django.db.models.functions import Trunc

from mcp_resources import typed
from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.encodings import to_json
from mcp_resources.policies.rules import among
from mcp_resources.protocol.errors import InvalidParams
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading import links
from mcp_resources.reading.contents import MAX_CHARACTERS, dumps
from mcp_resources.reading.queries import (
    choose,
    column_of,
    is_sortable,
    named_family,
    operators,
    queryable,
    selected,
)
from mcp_resources.reading.reader import Reader

MAX_GROUPS = 1000

_FUNCTIONS = {"count": Count, "sum": Sum, "average": Avg, "minimum": Min, "maximum": Max}
_NUMBERS = (models.IntegerField, models.DecimalField, models.FloatField, models.DurationField)
_PERIOD_LENGTHS = {"day": 10, "month": 7, "year": 4}


def is_number(field: Exposed) -> bool:
    return field.kind is Kind.VALUE and isinstance(typed.stored_as(field.field), _NUMBERS)


def _has_extremes(field: Exposed) -> bool:
    return is_sortable(field) and "lt" in operators(field)


def _is_date(field: Exposed) -> bool:
    return field.kind is Kind.VALUE and isinstance(typed.stored_as(field.field), models.DateField)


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
    measured = grouped = None
    if field.strip() or function != "count":
        suits = {"count": is_sortable, "sum": is_number, "average": is_number}
        allowed = queryable(reader, access, suits.get(function, _has_extremes))
        measured = choose(field, allowed, f'take the {function} of "field":')
    if group_by.strip() or period:
        allowed = queryable(reader, access, _is_date if period else is_sortable)
        grouped = choose(
            group_by, allowed, f'group by {period} with "group_by":' if period else "group by"
        )

    used = selection.used.union(one.name for one in (measured, grouped) if one)
    rows = access.settled(selection.condition, used).order_by()
    if not access.family.is_plain and not access.rule.judge:
        # Free of the site's own joins and annotations, which would inflate a sum.
        rows = access.question.table().filter(among(rows, by_key=False))
    measures: dict[str, Any] = {"mcp_count": Count("*")}
    if measured:
        measures["mcp_value"] = _FUNCTIONS[function](column_of(reader, access, measured))

    def figures(found: JSON) -> JSON:
        value = found.get("mcp_value", found["mcp_count"])
        return {"value": _figure(function, measured, value), "rows": found["mcp_count"]}

    result: JSON = {"family": access.family.name, "function": function}
    if measured:
        result["field"] = measured.name
    if not grouped:
        return result | figures(rows.aggregate(**measures))

    key = Trunc(grouped.columns[0], period) if period else column_of(reader, access, grouped)
    by_group = rows.annotate(mcp_group=key).values("mcp_group").annotate(**measures)
    groups = list(by_group.order_by(F("mcp_group").asc(nulls_last=True))[: MAX_GROUPS + 1])
    names = _group_names(reader, grouped, period, [group["mcp_group"] for group in groups])
    result["group_by"] = grouped.name
    result["groups"] = [name | figures(group) for name, group in zip(names, groups, strict=True)]
    if len(groups) > MAX_GROUPS or len(dumps(result)) > MAX_CHARACTERS:
        raise InvalidParams(
            "There are too many groups to show. Add filters, or group by a longer period."
        )
    return result


def _figure(function: str, field: Exposed | None, value: Any) -> Any:
    """The same digits from every database."""
    if field is None or function == "count":
        return value
    kind = typed.stored_as(field.field)
    if value is None and function == "sum":
        value = datetime.timedelta() if isinstance(kind, models.DurationField) else 0
    if value is not None and isinstance(kind, models.DecimalField):
        places = (kind.decimal_places or 0) + (4 if function == "average" else 0)
        return f"{Decimal(value):.{places}f}"
    return to_json(value)


def _group_names(reader: Reader, field: Exposed, period: str | None, keys: list[Any]) -> list[JSON]:
    if period:
        return [{"group": key and key.isoformat()[: _PERIOD_LENGTHS[period]]} for key in keys]
    if field.kind is Kind.LINK:
        found = links.links(reader, field.target, keys, links.target_column(field.field))
        return [{"group": found.get(key)} for key in keys]
    labels, encode = dict(field.field.flatchoices), field.encode or to_json
    return [
        {"group": encode(key)} | ({"label": str(labels[key])} if key in labels else {})
        for key in keys
    ]

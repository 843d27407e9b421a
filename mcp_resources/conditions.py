"""``{"field", "op", "value"}`` as SQL, for the query tools and for the admin's row conditions."""

import datetime
from functools import reduce
from operator import or_
from typing import Any

from django.db import models
from django.db.models import Q

from mcp_resources import typed
from mcp_resources.protocol.errors import InvalidParams, shown

EQUALITY = ("eq", "ne", "in", "is_null")
ORDER = ("lt", "lte", "gt", "gte", "range")
TEXT = ("contains", "starts_with")
OPERATORS = (*EQUALITY, *ORDER, *TEXT)

MAX_VALUES = 200

_SPELLINGS = {
    "=": "eq",
    "==": "eq",
    "exact": "eq",
    "!=": "ne",
    "<": "lt",
    "<=": "lte",
    ">": "gt",
    ">=": "gte",
    "between": "range",
    "isnull": "is_null",
    "icontains": "contains",
    "startswith": "starts_with",
}
_ORDERED = (
    models.IntegerField,
    models.DecimalField,
    models.FloatField,
    models.DateField,
    models.TimeField,
    models.DurationField,
)


def operators_for(field: "models.Field[Any, Any]") -> tuple[str, ...]:
    kind = typed.stored_as(field)
    if field.is_relation:
        return EQUALITY
    if isinstance(kind, models.CharField | models.TextField):
        return OPERATORS
    if isinstance(kind, _ORDERED):
        return (*EQUALITY, *ORDER)
    if isinstance(kind, models.BooleanField | models.UUIDField | models.GenericIPAddressField):
        return EQUALITY
    return ("is_null",)


def operator(written: Any, name: str, allowed: tuple[str, ...]) -> str:
    op = str(written).strip().lower()
    op = _SPELLINGS.get(op, op)
    if op not in allowed:
        raise InvalidParams(
            f'{shown(written)} is not an operator for "{name}". Use: {", ".join(allowed)}.'
        )
    return op


def wants_null(name: str, value: Any) -> bool:
    return value is None or bool(typed.parse(models.BooleanField(), name, value))


def values_of(name: str, op: str, value: Any) -> list[Any]:
    if op != "in":
        return [value]
    values = value if isinstance(value, list) else [value]
    if len(values) > MAX_VALUES:
        raise InvalidParams(f'"in" takes at most {MAX_VALUES} values for "{name}".')
    return values


def condition(field: "models.Field[Any, Any]", name: str, written: Any, value: Any) -> Q:
    """Raises InvalidParams with the way to correct it."""
    op = operator(written, name, operators_for(field))
    column = field.attname
    null = Q(**{f"{column}__isnull": True})
    if op == "is_null":
        return null if wants_null(name, value) else ~null
    if op in TEXT:
        text = typed.parse(models.TextField(), name, value)
        return Q(**{f"{column}__{'icontains' if op == 'contains' else 'istartswith'}": text})
    if op == "range":
        if not isinstance(value, list) or len(value) != 2:
            raise InvalidParams(f'"range" needs [lowest, highest] for "{name}", both included.')
        return condition(field, name, "gte", value[0]) & condition(field, name, "lte", value[1])
    if op in ORDER:
        return _compared(field, op, typed.parse(field, name, value))
    options = [
        null if item is None else _compared(field, "exact", typed.parse(field, name, item))
        for item in values_of(name, op, value)
    ]
    matches = reduce(or_, options) if options else Q(pk__in=[])
    return ~matches if op == "ne" else matches


def _compared(field: "models.Field[Any, Any]", lookup: str, value: Any) -> Q:
    column, kind = field.attname, typed.stored_as(field)
    if isinstance(kind, models.DateTimeField) and not isinstance(value, datetime.datetime):
        # A bare date means that whole day.
        start, end = (
            typed.localised(datetime.datetime.combine(day, datetime.time()))
            for day in (value, value + datetime.timedelta(days=1))
        )
        bounds = {
            "exact": {"gte": start, "lt": end},
            "lt": {"lt": start},
            "lte": {"lt": end},
            "gt": {"gte": end},
            "gte": {"gte": start},
        }[lookup]
        return Q(**{f"{column}__{name}": bound for name, bound in bounds.items()})
    is_text = isinstance(kind, models.CharField | models.TextField)
    if lookup == "exact" and is_text and not (field.choices or field.is_relation):
        lookup = "iexact"
    return Q(**{f"{column}__{lookup}": value})

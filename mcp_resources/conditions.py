"""``{"field", "op", "value"}`` as SQL, for the query tools and for the admin's row conditions."""

import re
import unicodedata
from functools import reduce
from operator import or_
from typing import Any

from django.db import models
from django.db.models import F, Func, Q, lookups
from django.db.models.functions import Trim

from mcp_resources import typed
from mcp_resources.protocol.errors import InvalidParams, shown

EQUALITY = ("eq", "ne", "in", "is_null")
ORDER = ("lt", "lte", "gt", "gte", "range")
TEXT = ("contains", "starts_with")
OPERATORS = (*EQUALITY, *ORDER, *TEXT)

MAX_VALUES = 200

SPELLINGS = {
    spelling: op
    for op, spellings in {
        "eq": "= == exact iexact equals equal is",
        "ne": "!= <> neq not_equal not_equals is_not not_in",
        "lt": "< less_than before",
        "lte": "<= le",
        "gt": "> greater_than after",
        "gte": ">= ge",
        "range": "between",
        "is_null": "isnull",
        "contains": "icontains",
        "starts_with": "startswith istartswith",
    }.items()
    for spelling in spellings.split()
}
_ORDERED = (
    models.IntegerField,
    models.DecimalField,
    models.FloatField,
    models.DateField,
    models.TimeField,
    models.DurationField,
)


class _AnyCase(lookups.Lookup):
    """SQLite's LIKE ignores case only in ASCII, while its REGEXP is Python's."""

    pattern = "{}"

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        if self.rhs.isascii():
            return self.as_sql(compiler, connection)
        return compiler.compile(lookups.IRegex(self.lhs, self.pattern.format(re.escape(self.rhs))))


class _Contains(_AnyCase, lookups.IContains):
    pass


class _StartsWith(_AnyCase, lookups.IStartsWith):
    pattern = "^{}"


class _Equals(_AnyCase, lookups.IExact):
    pattern = r"^{}\Z"


class _AsRead(Func):
    """SQLite keeps decimals as floats, so after arithmetic 0.30 may be 0.30000000000000004."""

    template = "%(expressions)s"

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        rounded = "ROUND(%(expressions)s, %(places)d)"
        # As text it has the 15 digits that Django reads.
        template = f"CAST(CAST({rounded} AS TEXT) AS NUMERIC)"
        return self.as_sql(compiler, connection, template=template, **extra)


def as_read(field: "models.Field[Any, Any]", column: str) -> Any:
    """The column, such that the database compares the values that a caller reads."""
    kind = typed.stored_as(field)
    if isinstance(kind, models.DecimalField) and kind.decimal_places is not None:
        return _AsRead(column, output_field=kind, places=kind.decimal_places)
    return F(column)


def is_plain_text(field: "models.Field[Any, Any]") -> bool:
    """Text that is stored as it is read, unlike a phone number or an encrypted value."""
    kind = typed.stored_as(field)
    is_text = isinstance(kind, models.CharField | models.TextField)
    return is_text and not hasattr(kind, "from_db_value")


def matches_text(field: "models.Field[Any, Any]", column: str, lookup: str, text: str) -> Q:
    """``iexact``, ``istartswith`` or ``icontains``, in any script and despite stray spaces."""
    if not is_plain_text(field):
        return Q((f"{column}__{lookup}", text))
    kind = {"icontains": _Contains, "istartswith": _StartsWith, "iexact": _Equals}[lookup]
    stored = F(column) if kind is _Contains else Trim(column)
    spellings = dict.fromkeys((text, unicodedata.normalize("NFC", text)))
    return reduce(or_, (Q(kind(stored, spelling)) for spelling in spellings))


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
    op = typed.folded(written).replace(" ", "_")
    op = SPELLINGS.get(op, op)
    if op not in allowed:
        raise InvalidParams(
            f'{shown(written)} is not an operator for "{name}". Use: {", ".join(allowed)}.'
        )
    return op


def wants_null(name: str, value: Any) -> bool:
    return value is None or bool(typed.parse(models.BooleanField(), name, value))


def _as_list(value: Any) -> Any:
    is_text = isinstance(value, str) and value.lstrip().startswith("[")
    return typed.from_json(value, "value") if is_text else value


def values_of(name: str, op: str, value: Any) -> list[Any]:
    """What "eq", "ne" or "in" compares with."""
    value = _as_list(value) if op == "in" else value
    if not isinstance(value, list):
        if op == "in" and isinstance(value, str) and "," in value:
            raise InvalidParams(f'"in" needs a list for "{name}", such as ["a", "b"].')
        return [value]
    if op == "eq" and len(value) != 1:
        raise InvalidParams(f'"eq" takes one value for "{name}". For any of several, use "in".')
    if len(value) > MAX_VALUES:
        raise InvalidParams(f'"{op}" takes at most {MAX_VALUES} values for "{name}".')
    return value


def condition(
    field: "models.Field[Any, Any]", name: str, written: Any, value: Any, column: str = ""
) -> Q:
    """Raises InvalidParams with the way to correct it."""
    op = operator(written, name, operators_for(field))
    column = column or field.attname
    null = Q((f"{column}__isnull", True))
    if op == "is_null":
        return null if wants_null(name, value) else ~null
    if op in TEXT:
        text = typed.parse(models.TextField(), name, value)
        return matches_text(field, column, "icontains" if op == "contains" else "istartswith", text)
    if op == "range":
        return _between(field, name, column, _as_list(value))
    if op in ORDER:
        return _compared(field, column, op, typed.parse(field, name, value, bound=True))
    values = values_of(name, op, value)
    parsed = [typed.parse(field, name, item) for item in values if item is not None]
    matches = reduce(or_, (_compared(field, column, "exact", one) for one in parsed), Q(pk__in=[]))
    if op == "ne":  # Null differs from every value, though SQL will not say so.
        return ~matches & ~null if None in values else ~matches | null
    return matches | null if None in values else matches


def _between(field: "models.Field[Any, Any]", name: str, column: str, ends: Any) -> Q:
    how = f'"range" needs [lowest, highest] for "{name}", both included.'
    if not isinstance(ends, list) or len(ends) != 2 or ends == [None, None]:
        raise InvalidParams(how)
    low, high = (None if end is None else typed.parse(field, name, end, bound=True) for end in ends)
    if _is_backwards(low, high):
        raise InvalidParams(f"{how} Swap them.")
    bounds = (("gte", low), ("lte", high))
    return Q(*(_compared(field, column, op, end) for op, end in bounds if end is not None))


def _is_backwards(low: Any, high: Any) -> bool:
    if type(low) is not type(high) or isinstance(low, str):  # Text sorts as the database says.
        return False
    return bool(low.first >= high.following if isinstance(low, typed.Days) else low > high)


def _compared(field: "models.Field[Any, Any]", column: str, lookup: str, value: Any) -> Q:
    kind = typed.stored_as(field)
    if isinstance(value, typed.Days):
        start, end = map(typed.midnight, value) if isinstance(kind, models.DateTimeField) else value
        bounds = {
            "exact": {"gte": start, "lt": end},
            "lt": {"lt": start},
            "lte": {"lt": end},
            "gt": {"gte": end},
            "gte": {"gte": start},
        }[lookup]
        return Q(**{f"{column}__{name}": bound for name, bound in bounds.items()})
    if lookup == "exact" and is_plain_text(field) and not (field.choices or field.is_relation):
        return matches_text(field, column, "iexact", value)
    if isinstance(stored := as_read(field, column), _AsRead):
        return Q(kind.get_lookup(lookup)(stored, value))  # type: ignore[misc]
    return Q((f"{column}__{lookup}", value))

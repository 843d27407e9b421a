"""Reading around a stored value that cannot be converted, so that it fails alone."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django.db import DataError
from django.db.models import QuerySet

from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.policies.rules import logger, reraise_if_database
from mcp_resources.reading.faults import Absent


def salvage(
    error: Exception,
    rows: QuerySet[Any],
    columns: Sequence[str],
    fields: Sequence[Exposed],
    instances: bool,
) -> tuple[dict[str, Any], list[Any] | None]:
    """The columns and objects of a query that raised ``error`` while converting its values.

    A value that cannot be converted becomes FAILED in a plain field's column, and None in another.
    """
    _reraise_unless_a_value(error)
    rows = rows.prefetch_related(None)
    keys = list(rows.values_list("pk", flat=True))
    logger.error("A stored value of %s cannot be read.", rows.model._meta.label, exc_info=error)
    rows.query.clear_limits()
    stored = [field.attname for field in rows.model._meta.concrete_fields] if instances else []
    found = {column: _column(rows, keys, column) for column in {*columns, *stored}}

    objects = None
    if instances:
        by_damage = defaultdict(list)
        for key in keys:
            by_damage[tuple(name for name in stored if key not in found[name])].append(key)
        loaded = {
            obj.pk: obj
            for damaged, group in by_damage.items()
            for obj in rows.select_related(None).filter(pk__in=group).defer(*damaged)
        }
        keys = [key for key in keys if key in loaded]
        objects = [loaded[key] for key in keys]
        for field in fields:
            if field.kind is Kind.VALUE and field.needs_instance:
                [column] = field.columns
                found[column] = _attribute(loaded, column)

    plain = {field.columns[0] for field in fields if field.kind is Kind.VALUE}
    return {
        column: [found[column].get(key, Absent.FAILED if column in plain else None) for key in keys]
        for column in columns
    }, objects


def _reraise_unless_a_value(error: Exception) -> None:
    # SQLite reports text that is not UTF-8 as an operational error.
    if not isinstance(error, DataError) and "Could not decode" not in str(error):
        reraise_if_database(error)


def _column(rows: QuerySet[Any], keys: list[Any], column: str) -> dict[Any, Any]:
    """The values that can be converted, by key, found by halving."""
    try:
        return dict(rows.filter(pk__in=keys).values_list("pk", column))
    except Exception as error:
        _reraise_unless_a_value(error)
    half = len(keys) // 2
    return _column(rows, keys[:half], column) | _column(rows, keys[half:], column) if half else {}


def _attribute(objects: dict[Any, Any], name: str) -> dict[Any, Any]:
    found = {}
    for key, obj in objects.items():
        with suppress(Exception):  # Logged already.
            found[key] = getattr(obj, name)
    return found

"""Keeping a fault where it is: in one value, one field or one family."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from enum import Enum
from typing import Any, Literal, TypeVar

from django.db import DatabaseError, DataError, InterfaceError, connections, transaction
from django.db.models import QuerySet

from mcp_resources import degraded
from mcp_resources.catalog.family import Family
from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.policies.rules import logger, reraise_if_database

T = TypeVar("T")


class Absent(Enum):
    """Stands where a row has no value to show."""

    HIDDEN = "hidden"
    FAILED = "failed"


def contained(family: Family, work: Callable[..., T], *args: Any) -> T | Literal[Absent.FAILED]:
    """``work(*args)``, or FAILED if it raises. Only a database that is down still raises."""
    opened = connections.all(initialized_only=True)
    try:
        with ExitStack() as stack:
            for connection in opened:
                # There, a failed statement would fail every later one in the transaction.
                if connection.in_atomic_block and connection.vendor == "postgresql":
                    stack.enter_context(transaction.atomic(connection.alias))
            return work(*args)
    except Exception as error:
        if isinstance(error, DatabaseError | InterfaceError) and _is_outage():
            raise
        logger.exception("Part of %s could not be read.", family.name)
        degraded.note()
        return Absent.FAILED


def _is_outage() -> bool:
    return any(
        connection.errors_occurred and not (connection.connection and connection.is_usable())
        for connection in connections.all(initialized_only=True)
    )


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

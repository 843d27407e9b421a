"""Keeping a fault where it is: in one value, one field or one family."""

from collections.abc import Callable
from contextlib import ExitStack
from enum import Enum
from typing import Any, Literal, TypeVar

from django.db import DatabaseError, InterfaceError, connections, transaction

from mcp_resources import degraded
from mcp_resources.catalog.family import Family
from mcp_resources.policies.rules import logger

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

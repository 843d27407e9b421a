"""Telling apart tenants that have the same tables in databases or schemas of their own."""

from typing import Any

from django.db import connections, router
from django.db.models import Model


def scope_of(connection: Any) -> str:
    return f"{connection.alias}/{getattr(connection, 'schema_name', '')}"


def write_scope(model: type[Model]) -> str:
    """Where the model's rows are for the current request, whichever replica serves a read."""
    return scope_of(connections[router.db_for_write(model)])

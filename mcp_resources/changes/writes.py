"""Noticing writes, with no query and no wait, and never failing the site's own.

Signals miss ``update()``, bulk operations and raw SQL, and a ``post_delete`` receiver turns fast
deletes off, so statements are watched on the connection. ``on_commit`` is not used either: a
site's tests can count its callbacks, and it fails under manual transaction management.
"""

import logging
from collections.abc import Callable
from typing import Any

from django.db import connections
from django.db.backends.signals import connection_created
from django.db.models.signals import post_save

from mcp_resources.catalog import current as catalog
from mcp_resources.changes import publisher
from mcp_resources.changes.hints import Commit
from mcp_resources.changes.sql import Write, written_by
from mcp_resources.reading import trace

logger = logging.getLogger("mcp_resources")

_CATALOG_TABLES = catalog.TABLES | {trace.ADDED + table for table in catalog.TABLES}


class Watcher:
    """One connection's execute wrapper, which holds hints until the transaction commits."""

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.pending: Commit | None = None
        self.touched_catalog = False
        # First, because a site's own "with connection.execute_wrapper()" pops the last.
        connection.execute_wrappers.insert(0, self)
        connection.mcp_watcher = self
        connection.commit = self._ending(connection.commit, publish=True)
        connection.rollback = self._ending(connection.rollback, publish=False)

    def __call__(self, execute: Any, sql: Any, params: Any, many: bool, context: Any) -> Any:
        result = execute(sql, params, many, context)
        try:
            if (tracing := trace.active.get()) is not None:
                tracing.observe(str(sql))  # A recheck raises no hints of its own.
            elif isinstance(sql, str) and sql[:7] != "SELECT ":
                if write := written_by(sql):
                    self.record(write, None if many else params)
                elif self.touched_catalog:  # It may be a rollback to a savepoint.
                    catalog.invalidate()
        except Exception:
            logger.exception("A write was not noticed. Subscribers will see it at the next sweep.")
        return result

    def record(self, write: Write, params: Any = None) -> None:
        connection = self.connection
        in_transaction = connection.connection is not None and not connection.autocommit
        if not _CATALOG_TABLES.isdisjoint(write.tables):
            self.touched_catalog = in_transaction
            catalog.invalidate()
        if in_transaction:
            self.pending = self.pending or Commit(trace.scope_of(connection))
            self.pending.add(write, params)
        elif publisher.has_audience():
            commit = Commit(trace.scope_of(connection))
            commit.add(write, params)
            # SQLite commits such a statement only once its rows have been fetched.
            commit.unsettled = write.returns and connection.vendor == "sqlite"
            publisher.publish(commit)

    def _ending(self, end: Callable[[], None], *, publish: bool) -> Callable[[], None]:
        def wrapped() -> None:
            end()
            pending, self.pending = self.pending, None
            if self.touched_catalog:
                self.touched_catalog = False
                catalog.invalidate()
            if pending and publish and publisher.has_audience():
                publisher.publish(pending)

        return wrapped


def watcher_of(connection: Any, **kwargs: Any) -> Watcher:
    return getattr(connection, "mcp_watcher", None) or Watcher(connection)


def record_rows(model: Any, keys: list[Any], alias: str) -> None:
    watcher = watcher_of(connections[alias])
    for table, key in trace.stored_keys(model, keys, alias):
        watcher.record(Write(frozenset({table}), slice(0, 1)), [key])


def _saved(sender: Any, instance: Any, created: bool, using: str = "", **kwargs: Any) -> None:
    # An INSERT's SQL does not tell the new row's key. This is the first moment that does.
    try:
        if created and using and publisher.has_audience() and trace.active.get() is None:
            record_rows(sender, [instance.pk], using)
    except Exception:
        logger.exception("A save was not noticed. Subscribers will see it at the next sweep.")


def install() -> None:
    connection_created.connect(watcher_of)
    post_save.connect(_saved)
    for connection in connections.all(initialized_only=True):
        watcher_of(connection)

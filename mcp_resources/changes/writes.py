"""Noticing writes, with no query and no wait, and never failing the site's own.

Signals miss ``update()``, bulk operations and raw SQL, and a ``post_delete`` receiver turns fast
deletes off, so statements are watched on the connection. ``on_commit`` is not used either: a
site's tests can count its callbacks, and it fails under manual transaction management.
"""

import logging
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from django.apps import apps
from django.db import InterfaceError, OperationalError, connections
from django.db.backends.signals import connection_created
from django.db.models.signals import post_save

from mcp_resources.catalog import current as catalog
from mcp_resources.changes import publisher
from mcp_resources.changes.hints import Commit
from mcp_resources.changes.sql import CREATED, Column, Write, written_by
from mcp_resources.reading import trace
from mcp_resources.scopes import scope_of

logger = logging.getLogger("mcp_resources")

_CATALOG_TABLES = catalog.TABLES | {trace.ADDED + table for table in catalog.TABLES}
_CONTROL = re.compile(
    r"\s*(?:(?P<begin>BEGIN|START\s+TRANSACTION)|(?P<commit>COMMIT|END)"
    r"|(?P<savepoint>ROLLBACK\s+TO)|ROLLBACK)\b[^;]*;?\s*",
    re.IGNORECASE,
)


class Watcher:
    """One connection's execute wrapper, which holds hints until the transaction commits."""

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.pending: Commit | None = None
        self.touched_catalog = False
        self.begun = False  # By a statement, which Django's autocommit flag does not follow.
        self.unheard = False  # It wrote while nobody listened, and kept no hints of that.
        # First, because a site's own "with connection.execute_wrapper()" pops the last.
        connection.execute_wrappers.insert(0, self)
        connection.mcp_watcher = self
        connection.commit = self._ending(connection.commit, publish=True)
        connection.rollback = self._ending(connection.rollback, publish=False)

    def __call__(self, execute: Any, sql: Any, params: Any, many: bool, context: Any) -> Any:
        if tracing := trace.active.get():  # A recheck raises no hints of its own.
            return self._trace(tracing, execute, sql, params, many, context)
        result = execute(sql, params, many, context)
        try:
            if type(sql) is not str:
                sql = _text(sql, context)
            if sql[:7] == "SELECT " and ";" not in sql:
                return result
            if not (publisher.has_audience() or self.touched_catalog or "mcp_resources_" in sql):
                self.unheard = not self.connection.autocommit
            elif write := written_by(sql):
                self.record(write, None if many else params)
                if write.chosen_key_in:
                    _follow_new_rows(write.chosen_key_in)
            elif control := _CONTROL.fullmatch(sql):
                self._control(control.lastgroup)
        except Exception:
            logger.exception("A write was not noticed. Subscribers will see it at the next sweep.")
        return result

    def _trace(self, tracing: trace.Trace, execute: Any, *statement: Any) -> Any:
        try:
            result = execute(*statement)
        except (OperationalError, InterfaceError):
            if not (self.connection.connection and self.connection.is_usable()):
                tracing.cut_off = True
            raise
        tracing.observe(_text(statement[0], statement[-1]))
        return result

    def _control(self, kind: str | None) -> None:
        if kind == "begin":
            self.begun = True
        elif kind != "savepoint":
            self.end(publish=kind == "commit")
        else:
            if self.pending:
                self.pending.undone = True
            if self.touched_catalog:
                catalog.invalidate()

    def record(self, write: Write, params: Any = None) -> None:
        connection = self.connection
        in_transaction = (
            self.begun or not connection.autocommit
        ) and connection.connection is not None
        if not _CATALOG_TABLES.isdisjoint(write.tables):
            self.touched_catalog = in_transaction
            catalog.invalidate()
        if in_transaction:
            self.pending = self.pending or Commit(scope_of(connection))
            self.pending.add(write, params)
        elif publisher.has_audience():
            commit = Commit(scope_of(connection))
            commit.add(write, params)
            # SQLite commits such a statement only once its rows have been fetched.
            commit.unsettled = write.returns and connection.vendor == "sqlite"
            publisher.publish(commit)

    def end(self, *, publish: bool) -> None:
        pending, self.pending, self.begun = self.pending, None, False
        if self.touched_catalog:
            self.touched_catalog = False
            catalog.invalidate()
        unheard, self.unheard = self.unheard, False
        if publish and (pending or unheard) and publisher.has_audience():
            publisher.publish(None if unheard else pending)

    def _ending(self, end: Callable[[], None], *, publish: bool) -> Callable[[], None]:
        def wrapped() -> None:
            end()
            self.end(publish=publish)

        return wrapped


def _text(sql: Any, context: Any) -> str:
    """psycopg also takes bytes and composed statements."""
    if hasattr(sql, "as_string"):
        sql = sql.as_string(context["cursor"].cursor)
    return sql.decode(errors="replace") if isinstance(sql, bytes) else str(sql)


def watcher_of(connection: Any) -> Watcher:
    return getattr(connection, "mcp_watcher", None) or Watcher(connection)


def _connected(connection: Any, **kwargs: Any) -> None:
    watcher_of(connection).end(publish=False)  # A transaction dies with its connection.


def record_rows(model: Any, keys: list[Any], alias: str, *columns: Column) -> None:
    watcher = watcher_of(connections[alias])
    for table, key in trace.stored_keys(model, keys, alias):
        watcher.record(Write(frozenset({table}), slice(0, 1), columns), [key])


def _saved(sender: Any, instance: Any, created: bool, using: str = "", **kwargs: Any) -> None:
    # The row may take the place of a deleted one, whose subscribers are waiting.
    try:
        if created and using and publisher.has_audience() and trace.active.get() is None:
            record_rows(sender, [instance.pk], using, CREATED)
    except Exception:
        logger.exception("A save was not noticed. Subscribers will see it at the next sweep.")


@cache
def _follow_new_rows(table: str) -> None:
    """Only where keys are chosen: a receiver slows every save, and nobody awaits a new key."""
    for model in apps.get_models():
        if trace.table_name(model._meta.db_table) == table:
            post_save.connect(_saved, sender=model)


def install() -> None:
    connection_created.connect(_connected)
    for connection in connections.all(initialized_only=True):
        watcher_of(connection)

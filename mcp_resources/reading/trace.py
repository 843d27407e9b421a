"""What a read stood on, noted while it runs, so that a subscription knows which writes matter.

Watching the SQL covers any policy, manager or method, with nothing for a site to declare.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from django.db import connections

from mcp_resources import scopes, typed, uris
from mcp_resources.catalog.catalog import key_chain

_PART = r"""(?:"[^"]{1,200}+"|`[^`]{1,200}+`|\w++)"""
NAME = rf"(?:{_PART}\.){{0,2}}({_PART})"
ADDED = "+"  # Before a table's name: only the rows that are inserted into it.

_READ = re.compile(rf"\b(?:FROM|JOIN)\s+{NAME}", re.IGNORECASE)

active: ContextVar["Trace | None"] = ContextVar("mcp_resources_trace", default=None)


def table_name(written: str) -> str:
    """A table's name without its schema, quotes or case."""
    return written.rpartition(".")[2].strip('"`').lower()


@lru_cache(maxsize=512)
def _tables_in(sql: str) -> tuple[str, ...]:
    return tuple(map(table_name, _READ.findall(sql)))


def stored_keys(model: Any, keys: Iterable[Any], alias: str) -> list[tuple[str, str]]:
    """Each row as (table, key), in the form that statements carry it, for each of its tables."""
    if model._meta.is_composite_pk:
        return []
    field, connection = typed.stored_as(model._meta.pk), connections[alias]
    texts = [str(field.get_db_prep_value(key, connection)) for key in keys]
    return [(table_name(m._meta.db_table), text) for m in key_chain(model) for text in texts]


def uri_table(uri: str) -> str:
    """The stand-in for a table by which ``notify_changed(uri)`` finds its subscribers."""
    scheme, _, path = uri.strip().lower().partition("://")
    family = path.partition("?")[0].split("/")[:2] if scheme == uris.SCHEME else []
    return ":".join(["uri", scheme, *family])


class Trace:
    def __init__(self) -> None:
        self.tables: set[str] = set()
        """Any write to these may matter."""
        self.rows: dict[tuple[str, str], set[tuple[str, str]]] = {}
        """Only writes to these rows matter. With each, the (scope, column) pairs shown."""
        self.beyond: list[Any] = []
        """Visible values that the document had to cut."""
        self.cut_off = False
        """A connection broke meanwhile, so the answer proves nothing, whoever caught the error."""
        self.degraded = False
        """Some part of the answer failed, and was contained."""
        self._pinned: set[str] = set()

    @contextmanager
    def running(self) -> Iterator["Trace"]:
        token = active.set(self)
        try:
            yield self
        finally:
            active.reset(token)

    def observe(self, sql: str) -> None:
        for table in _tables_in(sql) if len(sql) < 5000 else _tables_in.__wrapped__(sql):
            if table in self._pinned:
                self._pinned.remove(table)  # A second mention is a subquery over other rows.
            else:
                self.tables.add(table)
        self._pinned.clear()

    def pin(self, model: Any, keys: Iterable[Any], alias: str) -> None:
        """The next statement reads only these rows of the model."""
        for table, key in stored_keys(model, keys, alias):
            self._pinned.add(table)
            self.rows.setdefault((table, key), set())

    def missed(self, model: Any) -> None:
        self.tables.add(ADDED + table_name(model._meta.db_table))

    def shown(self, model: Any, keys: Iterable[Any], columns: Iterable[str], alias: str) -> None:
        scope = scopes.scope_of(connections[alias])
        pairs = [(scope, column) for column in columns]
        for row in stored_keys(model, keys, alias):
            self.rows.setdefault(row, set()).update(pairs)

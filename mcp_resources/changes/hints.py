"""Hints: which tables and rows were written. Keys and values leave only as keyed hashes."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from hashlib import blake2b
from typing import Any

from django.utils.crypto import salted_hmac

from mcp_resources.changes.sql import Column, Write

MAX_ROWS = 256  # Of one table in one message. Past it, the hint is for the whole table.
_MAX_STATEMENTS = 1000
_NONE = slice(0)


@cache
def _keyed() -> blake2b:
    key = salted_hmac("mcp_resources.hints", "", algorithm="sha256").digest()
    return blake2b(key=key, digest_size=8)


def _hash(text: str) -> str:
    hasher = _keyed().copy()
    hasher.update(text.encode(errors="surrogatepass"))
    return hasher.hexdigest()


def row_id(table: str, key: str) -> str:
    # Folded, because a database may match keys that way.
    return _hash(f"{table}\0{key.strip().lower()}")


class Commit:
    """What one transaction wrote. Cheap to fill, and bounded however long the transaction is."""

    __slots__ = ("scope", "statements", "tables", "undone", "unsettled")

    def __init__(self, scope: str) -> None:
        self.scope = scope
        self.tables: set[str] = set()
        self.statements: list[tuple[Write, Sequence[Any]]] = []
        self.undone = False  # Part of it was rolled back, so its values may never have been stored.
        self.unsettled = False  # The write may become visible a moment after it is reported.

    def add(self, write: Write, params: Any) -> None:
        if write.cascades:
            self.tables |= write.cascades
        keys = write.keys
        if keys is None or not isinstance(params, (list, tuple)) or len(params) != keys.stop:
            self.tables |= write.tables
        elif not write.tables <= self.tables:
            self.statements.append((write, tuple(params)))  # The caller may reuse its list.
            if len(self.statements) > _MAX_STATEMENTS:
                self.tables.update(*(write.tables for write, _ in self.statements))
                self.statements.clear()


@dataclass
class Hints:
    everything: bool = False
    tables: list[str] = field(default_factory=list)
    rows: list[Any] = field(default_factory=list)
    """Each is a table, a row's id, a scope, and a hash of each column that one commit wrote."""


def summarise(commits: Sequence[Commit]) -> Hints:
    whole: set[str] = set()
    counts: dict[frozenset[str], int] = defaultdict(int)
    for commit in commits:
        whole |= commit.tables
        for write, params in commit.statements:
            counts[write.tables] += len(params[write.keys or _NONE])
    crowded = {tables for tables, count in counts.items() if count > MAX_ROWS}
    rows = []
    for commit in commits if len(crowded) < len(counts) else ():
        # Only a row's last values in a transaction were ever visible.
        latest: dict[tuple[str, str], dict[str, str]] = {}
        for write, params in commit.statements:
            [table] = write.tables
            for key in () if write.tables in crowded else params[write.keys or _NONE]:
                row = row_id(table, str(key))
                prints = latest.setdefault((table, row), {})
                for column in () if commit.undone else write.columns:
                    prints[column.name] = _hash(f"{row}\0{_written(column, key, params)}")
        rows += [[table, row, commit.scope, prints] for (table, row), prints in latest.items()]
    return Hints(tables=sorted(whole.union(*crowded)), rows=rows)


def _written(column: Column, key: Any, params: Sequence[Any]) -> str:
    """The same for two writes of the same value, by save(), update() or bulk_update()."""
    where, expression = column.params, column.expression
    for at, value in column.cases:
        if params[at] == key:
            where, expression = value, ""
            break
    values = params[where] or [None]
    return repr([expression, *map(_plain, values)] if expression else _plain(values[0]))


def _plain(value: Any) -> Any:
    """The same for equal values, however they are spelled and the driver wraps them."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, int):  # psycopg's own kinds, and choices.
        return int(value)
    if isinstance(value, Decimal):
        return str(value.normalize())
    if isinstance(value, datetime) and value.tzinfo:
        return str(value.astimezone(UTC))
    if isinstance(value, memoryview):
        return str(bytes(value))
    if isinstance(value, dict | list):
        return json.dumps(value, sort_keys=True, default=str)
    for wrapped in ("obj", "adapted"):  # psycopg 3 and 2.
        if hasattr(value, wrapped):
            return _plain(getattr(value, wrapped))
    return str(value)

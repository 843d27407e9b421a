"""Hints: which tables and rows were written. Keys and values leave only as keyed hashes."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from django.conf import settings
from django.utils.crypto import salted_hmac

from mcp_resources.changes.sql import Write

MAX_ROWS = 256  # Of one table in one message. Past it, the hint is for the whole table.
_MAX_STATEMENTS = 1000


@lru_cache(maxsize=4)
def _key(secret: str) -> bytes:
    return salted_hmac("mcp_resources.hints", "", secret, algorithm="sha256").digest()


def _hash(text: str) -> str:
    data = text.encode(errors="surrogatepass")
    return blake2b(data, key=_key(settings.SECRET_KEY), digest_size=8).hexdigest()


def row_id(table: str, key: str) -> str:
    # Folded, because a database may match keys that way.
    return _hash(f"{table}\0{key.strip().lower()}")


class Commit:
    """What one transaction wrote. Cheap to fill, and bounded however long the transaction is."""

    __slots__ = ("scope", "statements", "tables", "unsettled")

    def __init__(self, scope: str) -> None:
        self.scope = scope
        self.tables: set[str] = set()
        self.statements: list[tuple[Write, Sequence[Any]]] = []
        self.unsettled = False  # The write may become visible a moment after it is reported.

    def add(self, write: Write, params: Any) -> None:
        if write.keys is None or not isinstance(params, list | tuple):
            self.tables |= write.tables
        elif not write.tables <= self.tables:
            self.statements.append((write, params))
            if len(self.statements) > _MAX_STATEMENTS:
                self.tables.update(*(write.tables for write, _ in self.statements))
                self.statements.clear()


@dataclass
class Hints:
    everything: bool = False
    tables: list[str] = field(default_factory=list)
    rows: list[Any] = field(default_factory=list)
    """Each is a table, a row's id, a scope, and a hash of each column that one commit wrote."""


def summarise(commits: Iterable[Commit]) -> Hints:
    listed = list(commits)
    whole = set().union(*(commit.tables for commit in listed))
    counts: Counter[str] = Counter()
    for commit in listed:
        for write, _ in commit.statements:
            assert write.keys is not None
            counts[min(write.tables)] += write.keys.stop - write.keys.start
    crowded = {table for table, count in counts.items() if count > MAX_ROWS}
    rows = []
    for commit in listed:
        # Only a row's last values in a transaction were ever visible.
        latest: dict[tuple[str, str], dict[str, str]] = {}
        for write, params in commit.statements:
            if (table := min(write.tables)) not in crowded and write.keys:
                for key in params[write.keys]:
                    row = row_id(table, str(key))
                    latest.setdefault((table, row), {}).update(_prints(row, write, params))
        rows += [[table, row, commit.scope, prints] for (table, row), prints in latest.items()]
    return Hints(tables=sorted(whole | crowded), rows=rows)


def _prints(row: str, write: Write, params: Sequence[Any]) -> dict[str, str]:
    return {
        column.name: os.urandom(8).hex()
        if column.computed
        else _hash(f"{row}\0{[_plain(value) for value in params[column.params]] or [None]}")
        for column in write.columns
    }


def _plain(value: Any) -> Any:
    """The same for equal values, however the driver wraps them."""
    if isinstance(value, Decimal):
        return str(value.normalize())
    if isinstance(value, memoryview):
        return bytes(value)
    for wrapped in ("obj", "adapted"):  # psycopg 3 and 2.
        if hasattr(value, wrapped):
            return _plain(getattr(value, wrapped))
    return None if value is None else str(value)

"""What a statement writes, read from its SQL. Whatever is not understood counts as table-wide."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from django.apps import apps

from mcp_resources.reading.trace import ADDED, NAME, table_name

_WRITTEN = re.compile(
    r"\b(INSERT(?:\s+OR\s+\w+|\s+IGNORE)?\s+INTO|REPLACE\s+INTO|MERGE\s+INTO|COPY"
    r"|UPDATE(?:\s+OR\s+\w+|\s+IGNORE|\s+ONLY)?|DELETE(?:\s+\S+)?\s+FROM(?:\s+ONLY)?"
    rf"|TRUNCATE(?:\s+TABLE)?)\s+{NAME}",
    re.IGNORECASE,
)
_QUOTED = r"""(?:"[^"]+"|`[^`]+`)"""
_TABLE = rf"(?:{_QUOTED}\.)?{_QUOTED}"
_BY_KEY = re.compile(
    rf"(?:UPDATE {_TABLE} SET (?P<set>.+)|DELETE FROM {_TABLE}) WHERE {_TABLE}\.(?P<column>{_QUOTED})"
    r" (?P<keys>= %s|IN \(%s(?:, %s)*\))(?: RETURNING [^%]+)?"
)
_ASSIGNMENT = re.compile(rf"(?:^|, )({_QUOTED}) = ")
_UPSERT = re.compile(r"\b(DO UPDATE|ON DUPLICATE KEY|OR REPLACE)\b", re.IGNORECASE)
_LONG = 2000  # Longer statements are bulk ones, seldom repeated: not worth keeping or parsing.


class Column(NamedTuple):
    name: str
    params: slice
    computed: bool  # By the database, so that the parameters do not tell its value.


class Write(NamedTuple):
    tables: frozenset[str]
    keys: slice | None = None  # The parameters that are keys, if only those rows are written.
    columns: tuple[Column, ...] = ()
    returns: bool = False


@cache
def _key_columns() -> dict[str, str | None]:
    models = apps.get_models(include_auto_created=True)
    return {table_name(model._meta.db_table): model._meta.pk.column for model in models}


def written_by(sql: str) -> Write | None:
    return _parse(sql) if len(sql) < _LONG else _parse.__wrapped__(sql)


@lru_cache(maxsize=1024)
def _parse(sql: str) -> Write | None:
    # A long statement that opens with its table has no other.
    first = _WRITTEN.match(sql) if len(sql) >= _LONG and ";" not in sql else None
    found = [first.groups()] if first else _WRITTEN.findall(sql)
    if not found:
        return None
    only_adds = not _UPSERT.search(sql if not first else sql[:100] + sql[-_LONG:])
    tables = set()
    for verb, name in found:
        adds = only_adds and verb[:6].upper() == "INSERT"
        tables.add((ADDED if adds else "") + table_name(name))
        if verb[:8].upper() == "TRUNCATE":
            tables.update(table_name(other) for other in re.findall(rf",\s*{NAME}", sql))
    write = Write(frozenset(tables), returns=" RETURNING " in sql)

    keyed = _BY_KEY.fullmatch(sql) if len(tables) == 1 and not first else None
    if not keyed or _key_columns().get(tables.pop()) != (key := keyed["column"][1:-1]):
        return write
    parts = _ASSIGNMENT.split(keyed["set"] or "")
    columns, at = [], 0
    for name, value in zip(parts[1::2], parts[2::2], strict=True):
        count = value.count("%s")
        columns.append(Column(name[1:-1], slice(at, at + count), value not in ("%s", "NULL")))
        at += count
    if any(column.name == key for column in columns):
        return write
    return write._replace(keys=slice(at, at + keyed["keys"].count("%s")), columns=tuple(columns))

"""What a statement writes, read from its SQL. Whatever is not understood counts as table-wide."""

import re
from collections import defaultdict
from functools import cache, lru_cache
from typing import NamedTuple

from django.apps import apps
from django.db.models import DO_NOTHING

from mcp_resources.reading.trace import ADDED, NAME, table_name

EXISTS = ""  # Stands for a column whose value is whether the row is there.

_COMMENT = re.compile(r"'[^']*+'|(/\*.*?(?:\*/|\Z)|--[^\n]*+)", re.DOTALL)
_MODIFIERS = r"(?:\s++(?:OR\s++\w++|IGNORE|LOW_PRIORITY|QUICK|ONLY|TABLE)\b){0,3}+"
_WRITTEN = re.compile(
    rf"\b(INSERT|REPLACE|MERGE|COPY|UPDATE|TRUNCATE|(DELETE)){_MODIFIERS}"
    rf"(?(2)(?:\s++\S{{1,200}}+)??\s++FROM\b{_MODIFIERS}|(?:\s++INTO\b)?)\s++{NAME}",
    re.IGNORECASE,
)
_MORE_TABLES = re.compile(rf"(?:,|\bJOIN\b)\s*+{NAME}", re.IGNORECASE)
_END_OF_TABLES = re.compile(r";|\b(?:SET|WHERE|VALUES|SELECT)\b|\Z", re.IGNORECASE)
_BULK = re.compile(r'(?:INSERT INTO|UPDATE|DELETE FROM) (?:"\w+"|`\w+`) (?=\(|SET |WHERE )')
_UPSERT = re.compile(r"\b(?:DO\s++UPDATE|ON\s++DUPLICATE|OR\s++REPLACE)\b", re.IGNORECASE)

# These match only what the ORM writes.
_QUOTED = r"""(?:"[^"]++"|`[^`]++`)"""
_TABLE = rf"(?:{_QUOTED}\.)?{_QUOTED}"
_HEAD = re.compile(rf"UPDATE {_TABLE} SET (?P<set>.++)|DELETE FROM {_TABLE}")
_KEYS = re.compile(
    rf"{_TABLE}\.(?P<column>{_QUOTED}) (?P<keys>= %s|IN \(%s(?:, %s)*+\))(?: RETURNING [^%;]++)?"
)
_INSERT = re.compile(rf"INSERT INTO (?P<table>{_TABLE}) \((?P<columns>[^()]++)\) VALUES ")
_ASSIGNMENT = re.compile(rf"(?:^|, )({_QUOTED}) = ")
_VALUE = r"(?:%s|NULL)"
_CASES = re.compile(
    rf"\(?(?:CAST\()?CASE (?:WHEN \({_TABLE}\.{_QUOTED} = %s\) THEN "
    rf"(?:{_VALUE}|\(CAST\({_VALUE} AS \w++\)\)) )++ELSE NULL END"
    r"(?:\)::[\w(), \[\]]++| AS \w++\)\))?"
)
_THEN = re.compile(rf"THEN (?:\(CAST\()?({_VALUE})")

_LONG = 8000  # Longer statements are bulk ones, seldom repeated: not worth keeping or parsing.


class Column(NamedTuple):
    name: str
    params: slice
    expression: str = ""  # If the parameters alone do not tell its value.
    cases: tuple[tuple[int, slice], ...] = ()  # For bulk_update(): where each key and value is.


class Write(NamedTuple):
    tables: frozenset[str]
    keys: slice | None = None  # The parameters that are keys, if only those rows are written.
    columns: tuple[Column, ...] = ()
    returns: bool = False
    cascades: frozenset[str] = frozenset()  # Tables that the database may then write by itself.
    chosen_key_in: str = ""  # The table, for an INSERT that gives its row's key.


_GONE = Column(EXISTS, slice(0), "gone")
CREATED = Column(EXISTS, slice(0), "created")


@cache
def _key_columns() -> dict[str, str | None]:
    models = apps.get_models(include_auto_created=True)
    return {table_name(model._meta.db_table): model._meta.pk.column for model in models}


@cache
def _left_to_the_database() -> dict[str, set[str]]:
    """For each table, those that point at it with a key that Django does not follow on delete."""
    found = defaultdict(set)
    for model in apps.get_models(include_auto_created=True):
        for field in model._meta.local_concrete_fields:
            rule = getattr(field.remote_field, "on_delete", None)
            if rule is DO_NOTHING or type(rule).__name__ == "DatabaseOnDelete":
                target = getattr(getattr(field.related_model, "_meta", None), "db_table", "")
                found[table_name(target)].add(table_name(model._meta.db_table))
    return dict(found)


def _cascades(tables: list[str]) -> frozenset[str]:
    reached: set[str] = set()
    while tables:
        new = _left_to_the_database().get(tables.pop(), set()) - reached
        reached |= new
        tables += new
    return frozenset(reached)


def written_by(sql: str) -> Write | None:
    if len(sql) < _LONG:
        return _parse(sql)
    if (head := _BULK.match(sql)) and ";" not in sql:  # It can write no other table.
        upsert = "DO UPDATE" in sql or "ON DUPLICATE" in sql
        return _tables(head[0], upsert=upsert, returns=" RETURNING " in sql)
    return _whole(sql)


@lru_cache(maxsize=1024)
def _parse(sql: str) -> Write | None:
    write = _whole(sql)
    return write and _narrowed(write, sql)


def _whole(sql: str) -> Write | None:
    sql = _COMMENT.sub(lambda found: " " if found[1] else found[0], sql)
    return _tables(sql, upsert=bool(_UPSERT.search(sql)), returns="RETURNING" in sql.upper())


def _tables(sql: str, *, upsert: bool, returns: bool) -> Write | None:
    tables: set[str] = set()
    emptied: list[str] = []
    listed_to = 0
    for found in _WRITTEN.finditer(sql):
        verb, names = found[1].upper(), [found[3]]
        if verb == "INSERT" and not upsert:
            tables.add(ADDED + table_name(names[0]))
            continue
        if verb in ("TRUNCATE", "UPDATE", "DELETE") and found.end() > listed_to:
            end = _END_OF_TABLES.search(sql, found.end())
            listed_to = end.start() if end else len(sql)
            names += _MORE_TABLES.findall(sql, found.end(), listed_to)
        tables.update(map(table_name, names))
        if verb in ("TRUNCATE", "DELETE"):
            emptied += map(table_name, names)
    if not tables:
        return None
    return Write(frozenset(tables), returns=returns, cascades=_cascades(emptied))


def _narrowed(write: Write, sql: str) -> Write:
    """The same write with its keys and columns, if it names its rows by key and nothing else."""
    if insert := _INSERT.match(sql):
        table, given = table_name(insert["table"]), re.findall(_QUOTED, insert["columns"])
        has_key = _key_columns().get(table) in (name[1:-1] for name in given)
        return write._replace(chosen_key_in=table) if has_key else write
    before, _, after = sql.rpartition(" WHERE ")
    head, keyed = _HEAD.fullmatch(before), _KEYS.fullmatch(after)
    if not head or not keyed or len(write.tables) > 1 or ";" in before:
        return write
    if _key_columns().get(min(write.tables)) != (key := keyed["column"][1:-1]):
        return write
    parts = _ASSIGNMENT.split(head["set"] or "")
    columns, at = [], 0
    for name, value in zip(parts[1::2], parts[2::2], strict=True):
        columns.append(_column(name[1:-1], value, at))
        at = columns[-1].params.stop
    if any(column.name == key for column in columns):
        return write
    keys = slice(at, at + keyed["keys"].count("%s"))
    # A bulk_update() that is not understood would differ from a save() of the very same value.
    known = (one for one in columns if one.cases or "CASE WHEN" not in one.expression)
    return write._replace(keys=keys, columns=tuple(known) if head["set"] else (_GONE,))


def _column(name: str, value: str, at: int) -> Column:
    params = slice(at, at + value.count("%s"))
    if value in ("%s", "NULL"):
        return Column(name, params)
    cases = []
    for result in _THEN.findall(value) if _CASES.fullmatch(value) else ():
        cases.append((at, slice(at + 1, at + 1 + (result == "%s"))))
        at = cases[-1][1].stop
    return Column(name, params, value, tuple(cases))

"""Reuse SQL that the ORM has already written, where it provably cannot vary.

Building a query costs several times more than running it. A caller passes one function that
builds the queryset from its values. Given a *shape*, the function is called once with slots in
place of the values, and later calls only bind. No row, verdict or credential is kept.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from typing import Any

from django.conf import settings
from django.core.exceptions import EmptyResultSet
from django.db import connections
from django.db.models import Expression, Field, Manager, Model, QuerySet
from django.db.models.expressions import Col
from django.db.models.functions.datetime import TimezoneMixin
from django.db.models.sql import Query

from mcp_resources import conversions

Build = Callable[[Sequence[Any]], "QuerySet[Any, Any]"]
Columns = list[Sequence[Any]]

_MAX_SHAPES = 256
_FIELD_HOOKS = ("get_col", "select_format", "get_prep_value", "get_db_prep_value")


def is_stock(owner: object, *methods: str) -> bool:
    """Whether the object's class takes all these methods from Django unchanged."""
    return all(
        getattr(getattr(type(owner), name, None), "__module__", "django.").startswith("django.")
        for name in methods
    )


@cache
def has_plain_manager(model: type[Model]) -> bool:
    """Whether the default manager gives every row, whoever asks and whenever."""
    manager: Any = model._default_manager
    inherited = [name for name in dir(QuerySet) if callable(getattr(QuerySet, name, None))]
    return (
        type(manager).get_queryset is Manager.get_queryset
        and type(manager).all is Manager.all
        and all(
            name not in vars(base)
            for base in manager._queryset_class.__mro__
            if base is not QuerySet and base is not object and base not in QuerySet.__mro__
            for name in inherited
        )
    )


class Slot(Expression):
    """Stands for a value until the statement is bound."""

    def __init__(self, index: int, field: "Field[Any, Any]") -> None:
        super().__init__(output_field=field)
        self.index = index

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


class _Statement:
    def __init__(self, query: Query, alias: str) -> None:
        compiler: Any = query.get_compiler(alias)
        self.sql, self.params = compiler.as_sql()
        self.slots = [(at, p) for at, p in enumerate(self.params) if isinstance(p, Slot)]
        self.converters = compiler.get_converters([column[0] for column in compiler.select])
        self.loads_many = (query.high_mark or len(self.slots)) > 8

    def run(self, alias: str, values: Sequence[Any]) -> Columns:
        connection = connections[alias]
        params = list(self.params)
        for at, slot in self.slots:
            params[at] = slot.output_field.get_db_prep_value(values[slot.index], connection)
        with connection.cursor() as cursor:
            if self.loads_many:
                conversions.load_in_c(cursor, connection)
            cursor.execute(self.sql, params)
            columns = _transposed(cursor.fetchall())
        for at, (converters, expression) in self.converters.items() if columns else ():
            for convert in converters:
                columns[at] = conversions.converted(columns[at], convert, expression, connection)
        return columns


def _transposed(rows: Iterable[Any]) -> Columns:
    return list(zip(*rows, strict=True))


class Statements:
    """The compiled statements of one owner, which die with it."""

    enabled = True  # Off, everything takes the ORM's plain path: the two are tested to agree.

    def __init__(self) -> None:
        self._compiled: dict[Hashable, _Statement | None] = {}

    def fetch(
        self,
        shape: Hashable | None,
        alias: str,
        build: Build,
        fields: Sequence["Field[Any, Any]"],
        values: Sequence[Any],
    ) -> Columns:
        """The columns of ``build(values)``, a ``values_list``; none if it has no rows.

        ``fields`` types the values. ``shape`` must capture all that ``build`` depends on besides
        them, or be None.
        """
        if shape is not None and self.enabled:
            key = (shape, alias, settings.USE_TZ)  # A site's tests may switch it.
            try:
                statement = self._compiled[key]
            except KeyError:
                if len(self._compiled) >= _MAX_SHAPES:
                    self._compiled.clear()
                statement = self._compiled[key] = _compile(alias, build, fields)
            if statement is not None:
                return statement.run(alias, values)
        return _transposed(build(values).using(alias))


def _compile(alias: str, build: Build, fields: Sequence["Field[Any, Any]"]) -> _Statement | None:
    query = build([Slot(index, field) for index, field in enumerate(fields)]).query
    try:
        return _Statement(query, alias) if _is_fixed(query) else None
    except EmptyResultSet:
        return None


def _is_fixed(node: Any) -> bool:
    """Whether only Django's own code writes this SQL, and without the active time zone."""
    if node is None or isinstance(node, Slot):
        return True
    if not type(node).__module__.startswith("django.") or isinstance(node, TimezoneMixin):
        return False
    if isinstance(node, Col):
        return is_stock(node.target, *_FIELD_HOOKS)
    if isinstance(node, Query):
        joined = [getattr(join, "join_field", None) for join in node.alias_map.values()]
        parts = [node.where, *node.select, *node.annotations.values(), *node.combined_queries]
        return all(map(_is_fixed, parts)) and all(
            is_stock(getattr(field, "field", field), "get_extra_restriction") for field in joined
        )
    return all(map(_is_fixed, getattr(node, "get_source_expressions", list)()))

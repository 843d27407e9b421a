"""A rule is a policy's whole verdict for one caller: SQL, plus Python where SQL cannot say."""

import logging
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from django.db import DatabaseError, InterfaceError, connections, router
from django.db.models import Exists, ForeignKey, Model, OneToOneRel, OuterRef, Q, QuerySet
from django.db.models.sql.where import WhereNode
from django.http import HttpRequest

logger = logging.getLogger("mcp_resources")

Fields = frozenset[str]
Verdicts = list[Fields | None]  # For each row, its visible fields, or None if it is hidden.

ALWAYS = ~Q(pk__in=[])  # An empty Q would vanish from an OR.


class Binding(NamedTuple):
    """What a condition is built for."""

    user: Any  # The user's key, or a slot that stands for it.
    by_key: bool  # A few known rows, where a correlated subquery beats listing every grant.


@dataclass(slots=True)
class Rule:
    fields: Fields
    """The most that any row shows."""
    steady: Fields | None
    """What every visible row shows, or None if only the rows can tell."""
    where: Callable[[Binding], Q] | None = None
    judge: Callable[[Sequence[Any]], Verdicts] | None = None
    """Rules on rows that have passed ``where``."""
    shape: Hashable | None = ()
    """Equal shapes promise equal SQL from ``where``. None promises nothing."""
    least: Fields = frozenset()
    """Where ``steady`` is None: what every visible row shows, whatever else it does."""

    @property
    def certain(self) -> Fields:
        return self.least if self.steady is None else self.steady


class Parent(Protocol):
    """The caller's access to another family."""

    rule: Rule
    question: "Question"
    alias: str
    shape: Hashable | None
    sees_all: bool

    def rows(self, binding: Binding) -> QuerySet[Any]: ...

    def visible_values(self, column: str, values: Sequence[Any]) -> set[Any]: ...


@dataclass(slots=True)
class Question:
    """What a policy is asked. ``model`` is None for a function."""

    request: HttpRequest
    model: Any = None
    fields: Fields = frozenset()
    alias: str = ""
    queryset: Callable[[], QuerySet[Any]] | None = None

    def rule(self, where: Callable[[Binding], Q] | None = None, shape: Hashable = ()) -> Rule:
        return Rule(self.fields, self.fields, where, None, shape)

    def rows(self) -> QuerySet[Any]:
        """The rows that the family starts from."""
        rows = self.queryset() if self.queryset else self.model._default_manager.all()
        return rows.using(self.alias)

    def table(self) -> QuerySet[Any]:
        """Every row. Use it only to narrow a query that starts from ``rows``."""
        return QuerySet(self.model, using=self.alias)

    def adopt(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        """A site's queryset, on the database that is being read."""
        pinned = getattr(rows, "_db", None)
        if pinned not in (None, self.alias) and not {pinned, self.alias} <= {
            router.db_for_read(self.model),
            router.db_for_write(self.model),
        }:
            # Its keys say nothing of the rows here.
            raise ValueError(
                f"The policy's rows are in the database {pinned!r}, and the family's in "
                f"{self.alias!r}. Give the family a get_queryset() that uses the same one."
            )
        return rows.using(self.alias)

    def start_from(self, rows: QuerySet[Any]) -> None:
        """Take a site's queryset, in a form that can be filtered and has each row once."""
        self.alias = getattr(rows, "_db", None) or self.alias
        rows = rows.using(self.alias)
        query, many = rows.query, joins_many(rows)
        repeats = many and query.group_by is None
        per_join = any(
            getattr(part, "alias", None) in many
            for annotation in query.annotation_select.values()
            if not annotation.contains_aggregate
            for part in annotation.flatten()
        )
        if is_final(rows) or query.values_select or per_join or (repeats and not query.annotations):
            rows = self.table().filter(among(rows, by_key=False))
        elif repeats:
            rows = rows.distinct()
        self.queryset = rows.defer(None).all

    @classmethod
    def about(cls, request: HttpRequest, model: Any, fields: Fields = frozenset()) -> "Question":
        return cls(request, model, fields, router.db_for_read(model) if model else "")


def reraise_if_database(error: Exception) -> None:
    """A broken database is an outage. Reporting it as "no such row" would be a wrong answer."""
    if isinstance(error, DatabaseError | InterfaceError):
        raise error


def each(decide: Callable[[Any], Fields | None]) -> Callable[[Sequence[Any]], Verdicts]:
    """A judge that rules row by row. A row that makes it raise is hidden."""

    def judge(rows: Sequence[Any]) -> Verdicts:
        verdicts: Verdicts = []
        failure = None
        for row in rows:
            try:
                verdicts.append(decide(row))
            except Exception as error:
                reraise_if_database(error)
                failure = error
                verdicts.append(None)
        if failure:
            logger.error("A policy raised, and so hid rows.", exc_info=failure)
        return verdicts

    return judge


def joins_many(queryset: QuerySet[Any]) -> set[str]:
    """The joined tables, by alias, through which a row could come back more than once."""
    found: set[str] = set()
    for alias, join in queryset.query.alias_map.items():
        field = getattr(join, "join_field", None)
        to_one = field is None or isinstance(field, ForeignKey | OneToOneRel)
        if not to_one or join.parent_alias in found:
            found.add(alias)
    return found


def is_final(queryset: QuerySet[Any]) -> bool:
    """Whether a further filter would fail, or would change which rows the queryset picks."""
    query = queryset.query
    ranked = query.where.contains_over_clause
    return bool(query.is_sliced or query.combinator or query.distinct_fields or ranked)


def among(queryset: QuerySet[Any], by_key: bool, column: str = "pk", outer: str = "pk") -> Q:
    """The condition that the outer column is one of the queryset's, with no duplicates."""
    if not is_final(queryset):
        queryset = queryset.order_by()
        if by_key:
            return Q(Exists(queryset.filter(**{column: OuterRef(outer)})))
    values = queryset.values_list(column, flat=True)
    features = connections[queryset.db].features
    if queryset.query.is_sliced and not features.allow_sliced_subqueries_with_in:
        return Q((f"{outer}__in", list(values)))
    return Q((f"{outer}__in", values))


def condition_of(queryset: QuerySet[Any], by_key: bool, model: Any) -> Q:
    """The condition that a row of the model is in the queryset, which may be of a relative."""
    query = queryset.query
    tables = {alias for alias, uses in query.alias_refcount.items() if uses}
    simple = (
        queryset.model._meta.concrete_model is model._meta.concrete_model
        and tables <= {model._meta.db_table}
        and not (query.annotations or query.extra or is_final(queryset))
    )
    if simple and all(map(_is_local, query.where.leaves())):
        # Lifted out of its subquery, the filter can use the table's indexes.
        return _lifted(query.where)
    return among(queryset, by_key)


def _is_local(lookup: Any) -> bool:
    return hasattr(lookup, "lhs") and not any(
        getattr(part, "subquery", False) for part in lookup.flatten()
    )


def _lifted(node: WhereNode) -> Q:
    # Lookup by lookup: MariaDB compares a whole node with TRUE, and then uses no index.
    parts = [_lifted(part) if isinstance(part, WhereNode) else part for part in node.children]
    condition = Q(*parts, _connector=node.connector) if parts else ALWAYS
    return ~condition if node.negated else condition


def same_database(one: Any, two: Any) -> bool:
    """Whether the routers keep two models together, whichever replica serves a read."""
    return bool(router.db_for_write(one) == router.db_for_write(two))


def both(one: Rule | None, two: Rule | None) -> Rule | None:
    if one is None or two is None:
        return None
    first, second = one.where, two.where
    judges = [judge for judge in (one.judge, two.judge) if judge]
    fields = one.fields & two.fields

    def judge(rows: Sequence[Any]) -> Verdicts:
        verdicts: Verdicts = [fields] * len(rows)
        for side in judges:
            left = [(at, seen) for at, seen in enumerate(verdicts) if seen is not None]
            for (at, seen), verdict in zip(left, side([rows[at] for at, _ in left]), strict=True):
                verdicts[at] = None if verdict is None else seen & verdict
        return verdicts

    return Rule(
        fields,
        None if one.steady is None or two.steady is None else one.steady & two.steady,
        (lambda binding: first(binding) & second(binding)) if first and second else first or second,
        judge if judges else None,
        _joined("&", one, two),
        one.certain & two.certain,
    )


def either(one: Rule | None, two: Rule | None, question: Question) -> Rule | None:
    if one is None or two is None:
        return one or two
    sides = (one, two)
    fields = one.fields | two.fields
    everywhere = [side for side in sides if not side.where and not side.judge]
    for side in everywhere:
        if side.fields == fields:
            return side
    steady = None
    if one.steady is not None and two.steady is not None:
        steady = (one.steady & two.steady).union(*(side.fields for side in everywhere))

    def judge(rows: Sequence[Any]) -> Verdicts:
        # Each side gives its whole verdict: one side's filter with the other's veto would leak.
        return [
            b if a is None else a if b is None else a | b
            for a, b in zip(*(verdicts_of(side, rows, question) for side in sides), strict=True)
        ]

    def where(binding: Binding) -> Q:
        assert one.where and two.where
        # Under OR, PostgreSQL reads a large IN again for every row. EXISTS it may hash or probe.
        if connections[question.alias].vendor == "postgresql":
            binding = binding._replace(by_key=True)
        return one.where(binding) | two.where(binding)

    return Rule(
        fields,
        steady,
        where if one.where and two.where else None,
        judge if one.judge or two.judge or one.fields != two.fields else None,
        _joined("|", one, two),
        one.certain & two.certain,
    )


def verdicts_of(rule: Rule, rows: Sequence[Model], question: Question) -> Verdicts:
    """The rule's whole verdict on rows that have not passed its ``where``."""
    passed = rows
    if rule.where and rows:
        condition = rule.where(Binding(question.request.user.pk, by_key=True))
        matching = question.table().filter(condition, pk__in=[row.pk for row in rows])
        keys = set(matching.values_list("pk", flat=True))
        passed = [row for row in rows if row.pk in keys]
    verdicts = rule.judge(passed) if rule.judge else [rule.fields] * len(passed)
    by_row = dict(zip(map(id, passed), verdicts, strict=True))
    return [by_row.get(id(row)) for row in rows]


def _joined(operator: str, one: Rule, two: Rule) -> Hashable | None:
    return None if one.shape is None or two.shape is None else (operator, one.shape, two.shape)

"""Relations in SQL, always through the target's own families.

Following a relation the usual way would bypass the target's manager, its tenant and its policy.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from django.db import connections
from django.db.models import F, ForeignObjectRel, Q, QuerySet, Window
from django.db.models.functions import Cast, RowNumber

from mcp_resources import typed
from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.conf import conf
from mcp_resources.policies.rules import Fields, among, condition_of, same_database
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading import links
from mcp_resources.reading.access import Access, Rows
from mcp_resources.reading.rights import Rights

NOTHING = Q(pk__in=[])

Match = Callable[[Access], tuple[Q, Fields] | None]
"""For one of the target's families: a condition on its rows, and the fields that it uses."""


class Back(NamedTuple):
    """The way from a relation's targets back to the rows that have them."""

    table: QuerySet[Any]  # The targets.
    owner: Any  # The expression that, on a target, names its owner.
    column: str  # The owner's column that it equals.


def way_back(rights: Rights, access: Access, exposed: Exposed) -> Back:
    field, alias = exposed.field, access.alias
    if not same_database(field.related_model, access.family.model):
        alias = next((target.alias for target in rights.targets(field.related_model)), alias)
    table: QuerySet[Any] = QuerySet(field.related_model, using=alias)
    if isinstance(field, ForeignObjectRel):
        if field.many_to_many:
            return Back(table, F(f"{field.field.name}__pk"), "pk")
        return Back(table, F(field.field.attname), links.target_column(field.field))
    if hasattr(field, "object_id_field_name"):  # A GenericRelation.
        table = table.filter(**{field.content_type_field_name: field.get_content_type()})
        return Back(table, F(field.object_id_field_name), "pk")
    return Back(table, F(f"{field.related_query_name()}__pk"), "pk")


def _owner_values(access: Access, back: Back, rows: Rows) -> Sequence[Any]:
    if back.column == "pk":
        return rows.keys
    owners = access.question.table().filter(pk__in=rows.keys)
    by_key = dict(owners.values_list("pk", back.column))
    return [by_key.get(key) for key in rows.keys]


def _candidates(rights: Rights, back: Back) -> tuple[QuerySet[Any], bool]:
    """The targets that pass the SQL of one of their families, and whether that settles it."""
    model = back.table.model
    conditions, exact = [], True
    for target in rights.targets(model):
        exact = exact and not target.rule.judge
        if target.alias != back.table.db:
            return back.table, False
        conditions.append(condition_of(target.rows(target.binding(by_key=True)), True, model))
    return back.table.filter(reduce(or_, conditions, NOTHING)), exact


class Related(NamedTuple):
    links: list[JSON]
    more: bool


def related_links(
    rights: Rights, access: Access, rows: Rows, exposed: Exposed, limit: int
) -> list[Related]:
    """Each row's first visible targets, by descending key, in two queries for all the rows."""
    back = way_back(rights, access, exposed)
    owners = _owner_values(access, back, rows)
    table, exact = _candidates(rights, back)
    scanned = limit + 1 if exact else max(limit + 1, conf.MAX_SCANNED // len(rows))
    table = table.annotate(mcp_owner=back.owner).filter(mcp_owner__in=owners).order_by("-pk")
    columns = [key.attname for key in table.model._meta.pk_fields]
    if len(rows) > 1:
        newest = [F(column).desc() for column in columns]
        rank = Window(RowNumber(), partition_by=F("mcp_owner"), order_by=newest)
        table = table.annotate(mcp_rank=rank).filter(mcp_rank__lte=scanned)
    pairs = table.order_by(*(F(c).desc() for c in columns))
    # The owner may be part of the key, and under a window Django selects a column only once.
    selected = columns if back.owner.name in columns else ["mcp_owner", *columns]
    at = columns.index(back.owner.name) if selected is columns else 0
    pairs = pairs.values_list(*selected)

    by_owner: dict[str, list[Any]] = defaultdict(list)
    for record in pairs if len(rows) > 1 else pairs[:scanned]:
        owner, key = record[at], record[-len(columns) :]
        # As text, since a generic relation may store its owner's key that way.
        by_owner[str(owner)].append(tuple(key) if len(key) > 1 else key[0])
    found = links.links(rights, table.model, (key for keys in by_owner.values() for key in keys))
    results = []
    for owner in owners:
        keys = by_owner.get(str(owner), [])
        visible = [found[key] for key in dict.fromkeys(keys) if key in found]
        results.append(Related(visible[:limit], len(visible) > limit or len(keys) >= scanned))
    return results


def related_keys(
    rights: Rights, access: Access, row: Rows, exposed: Exposed, after: Q, size: int
) -> tuple[list[Any], int]:
    """The next candidates of one row's relation, and how many were asked for."""
    back = way_back(rights, access, exposed)
    table, exact = _candidates(rights, back)
    limit = size if exact else max(size, conf.MAX_SCANNED)
    table = table.alias(mcp_owner=back.owner).filter(
        after, mcp_owner=_owner_values(access, back, row)[0]
    )
    newest = [F(key.attname).desc() for key in table.model._meta.pk_fields]
    return list(table.order_by(*newest).values_list("pk", flat=True)[:limit]), limit


def leads_to(rights: Rights, access: Access, exposed: Exposed, match: Match | None = None) -> Q:
    """The condition that a relation has a visible target, or one that matches."""
    options = []
    # With no match this stands under NOT or CASE, where PostgreSQL reads a large IN for every row.
    is_postgresql = connections[access.alias].vendor == "postgresql"
    for target in rights.targets(exposed.target):
        matched = match(target) if match else (Q(), frozenset())
        if matched is None:
            continue
        condition, used = matched
        if exposed.kind is Kind.LINK:
            column, own = links.target_column(exposed.field), exposed.field.attname
            if column != "pk" and not hasattr(target.family.model, column):
                continue
            if target.rule.judge and target.alias == access.alias:
                # Judge only the rows that are pointed at.
                condition &= Q((f"{column}__in", access.rows().order_by().values(own)))
            rows = target.settled(condition, used)
            if match is None and not target.rule.judge and rows.db == access.alias:
                options.append(among(rows, True, column, own))
            else:
                options.append(Q((f"{own}__in", _values(rows, column, access.alias))))
            continue
        back = way_back(rights, access, exposed)
        visible = _values(target.settled(condition, used), "pk", back.table.db)
        owner = back.owner
        if hasattr(exposed.field, "object_id_field_name"):
            owner = Cast(owner, typed.stored_as(access.family.model._meta.pk))
        owners = back.table.filter(pk__in=visible).annotate(mcp_owner=owner)
        if match is None and owners.db == access.alias and is_postgresql:
            options.append(among(owners, True, "mcp_owner", back.column))
        else:
            options.append(Q((f"{back.column}__in", _values(owners, "mcp_owner", access.alias))))
    return reduce(or_, options, NOTHING)


def _values(rows: QuerySet[Any], column: str, alias: str) -> Any:
    """For an ``in`` lookup: a subquery, or across databases a list."""
    values = rows.order_by().values_list(column, flat=True)
    if column != "pk":  # A null among them would make the negation match nothing.
        values = values.filter(**{f"{column}__isnull": False})
    return values if rows.db == alias else list(values)

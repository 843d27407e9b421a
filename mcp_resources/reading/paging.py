"""Keyset paging: a page costs the same wherever it is, and survives rows coming and going."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet

from mcp_resources import typed
from mcp_resources.catalog.keys import key_text
from mcp_resources.conf import conf
from mcp_resources.policies.rules import Fields
from mcp_resources.reading.access import Access, Rows, next_batch

Position = list[str | None]


class Ordering(NamedTuple):
    column: str
    field: Any
    descending: bool
    nullable: bool = False


@dataclass
class Selection:
    """Which of the visible rows, and in which order. The default is all, by descending key."""

    condition: Q | None = None
    annotations: Mapping[str, Any] = field(default_factory=dict)
    order: Sequence[Ordering] = ()
    used: Fields = frozenset()
    linked: Sequence[tuple[Access, Fields]] = ()  # What the condition uses of other families.
    keys: Q | None = None  # The part of the condition that looks only at the rows' keys.


EVERYTHING = Selection()


class Page(NamedTuple):
    rows: Rows
    order: Sequence[Ordering]
    next: Position | None

    def position(self, index: int) -> Position:
        return _position(self.rows, self.order, index)


def scan(
    access: Access,
    names: Sequence[str],
    size: int,
    after: Position | None = None,
    selection: Selection = EVERYTHING,
    *,
    instances: bool = False,
) -> Page:
    """Up to ``size`` visible rows. Under a row-by-row policy a page may end early, even empty."""
    ordered = {term.column for term in selection.order}
    order = [*selection.order]
    order += [
        Ordering(key.attname, key, descending=True)
        for key in access.family.key.fields
        if key.attname not in ordered
    ]
    types = [typed.stored_as(term.field) for term in order]

    def load(start: Position | None, limit: int) -> Rows:
        def narrow(rows: QuerySet[Any], values: Sequence[Any]) -> QuerySet[Any]:
            rows = rows.annotate(**selection.annotations).filter(selection.condition or Q())
            if values:
                rows = rows.filter(beyond(order, values))
            return rows.order_by(*map(_term, order))[:limit]

        pairs = zip(types, start or (), strict=False)
        return access.load(
            names,
            narrow,
            shape=("page", limit, start is None) if selection is EVERYTHING else None,
            types=types if start else (),
            values=[None if text is None else kind.to_python(text) for kind, text in pairs],
            extra=[term.column for term in selection.order],
            instances=instances,
        )

    visible = Rows((), {})
    # A first small batch serves the usual case, where most candidates are visible.
    limit, scanned = min(size + 1, conf.MAX_SCANNED) if access.rule.judge else size + 1, 0
    while limit:
        batch = load(after, limit)
        visible += access.judged(batch, selection.used)
        if len(visible) > size:
            return Page(visible.take(slice(size)), order, _position(visible, order, size - 1))
        if len(batch) < limit:
            return Page(visible, order, None)
        after = _position(batch, order, -1)
        scanned += limit
        limit = next_batch(size + 1, len(visible), scanned)
    return Page(visible, order, after)


def _position(rows: Rows, order: Sequence[Ordering], index: int) -> Position:
    values = (rows.columns[term.column][index] for term in order)
    return [None if value is None else key_text(value) for value in values]


def _term(term: Ordering) -> Any:
    direction = F(term.column).desc if term.descending else F(term.column).asc
    return direction(nulls_last=True) if term.nullable else direction()


def beyond(order: Sequence[Ordering], values: Sequence[Any]) -> Q:
    """Rows that sort after these values. Nulls sort last in both directions."""
    options, tied = [], Q()
    for term, value in zip(order, values, strict=True):
        null = Q((f"{term.column}__isnull", True))
        if value is None:
            tied &= null
            continue
        later = Q((f"{term.column}__{'lt' if term.descending else 'gt'}", value))
        options.append(tied & (later | null if term.nullable else later))
        tied &= Q((term.column, value))
    return reduce(or_, options)

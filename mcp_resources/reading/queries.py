"""Filters, ordering and field choice, over only what the caller sees on every row."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import and_, or_
from typing import Any

from django.db.models import Case, F, Q, When
from msgspec import UNSET

from mcp_resources import conditions, typed
from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.catalog.keys import key_value
from mcp_resources.policies.rules import Fields
from mcp_resources.protocol.errors import InvalidParams, shown
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading import cursors, links, paging, search
from mcp_resources.reading.access import Access
from mcp_resources.reading.documents import list_names, page_text
from mcp_resources.reading.paging import Ordering, Selection
from mcp_resources.reading.projection import project, with_title
from mcp_resources.reading.reader import Reader
from mcp_resources.reading.relations import NOTHING, leads_to

MAX_FILTERS = 20
MAX_ORDERINGS = 5


def named_family(reader: Reader, written: str) -> Access:
    name = written.strip().lower().removeprefix("django://").strip("/").replace("/", ".")
    family = reader.catalog.families.get(name)
    if access := family and reader.access(family):
        return access
    accesses = list(reader.accesses())
    short = [access for access in accesses if access.family.name.partition(".")[2] == name]
    if len(short) == 1:
        return short[0]
    known = _listed(access.family.name for access in accesses)
    raise InvalidParams(f"There is no family {shown(written)}. The families are: {known}.")


def _listed(names: Iterable[str]) -> str:
    text = ", ".join(names) or "none"
    return text if len(text) < 4000 else f"{text[:4000]}… (call describe for the rest)"


def choose(written: Any, allowed: dict[str, Exposed], use: str) -> Exposed:
    """Unknown and hidden fields get the same answer."""
    name = str(written).strip()
    folded = [field for key, field in allowed.items() if key.lower() == name.lower()]
    if name in allowed or len(folded) == 1:
        return allowed.get(name) or folded[0]
    raise InvalidParams(f"You cannot {use} {shown(written)}. Use one of: {_listed(allowed)}.")


def queryable(
    reader: Reader, access: Access, suits: Callable[[Exposed], bool] = bool
) -> dict[str, Exposed]:
    return {
        name: field
        for name, field in reader.fields(access).items()
        if field.queryable and name in access.steady and suits(field)
    }


def operators(field: Exposed) -> tuple[str, ...]:
    return conditions.EQUALITY if field.target else conditions.operators_for(field.field)


def is_sortable(field: Exposed) -> bool:
    if field.kind is Kind.LINK:
        return True
    return field.kind is Kind.VALUE and not field.long and "eq" in operators(field)


def selected(reader: Reader, access: Access, filters: Sequence[Any], text: str) -> Selection:
    if len(filters) > MAX_FILTERS:
        raise InvalidParams(f"A query takes at most {MAX_FILTERS} filters.")
    parts, used = [], set()
    allowed = queryable(reader, access) if filters else {}
    for entry in filters:
        field = choose(entry.field, allowed, "filter by")
        used.add(field.name)
        if (
            entry.value is UNSET
            and conditions.operator(entry.op, field.name, operators(field)) != "is_null"
        ):
            raise InvalidParams(f'The filter on "{field.name}" needs a "value".')
        value = None if entry.value is UNSET else entry.value
        if field.target:
            parts.append(_link_condition(reader, access, field, entry.op, value))
        else:
            parts.append(conditions.condition(field.field, field.name, entry.op, value))
    if text.strip():
        found = search.matching(reader, access, text)
        parts.append(found.condition or Q())
        used |= found.used
    return Selection(reduce(and_, parts, Q()), used=frozenset(used))


def _link_condition(reader: Reader, access: Access, field: Exposed, written: Any, value: Any) -> Q:
    op = conditions.operator(written, field.name, conditions.EQUALITY)
    if op == "is_null":
        linked = leads_to(reader, access, field)
        return ~linked if conditions.wants_null(field.name, value) else linked
    values = conditions.values_of(field.name, op, value)
    keys = [key for item in values if item is not None for key in _keys(reader, field, item)]
    options = [leads_to(reader, access, field, lambda _: (Q(pk__in=keys), frozenset()))]
    if None in values:
        options.append(~leads_to(reader, access, field))
    matches = reduce(or_, options, NOTHING)
    return ~matches if op == "ne" else matches


def _keys(reader: Reader, field: Exposed, value: Any) -> Sequence[Any]:
    """The key that a link, its URI or a bare key stands for. A missing row has none."""
    value = value.get("uri") if isinstance(value, dict) else value
    try:
        if not isinstance(value, str | int) or isinstance(value, bool):
            raise ValueError
        if "://" not in str(value) and not field.target._meta.is_composite_pk:
            return [key_value(field.target._meta.pk, str(value).strip())]
        target = reader.resolve(str(value))
        for access in reader.targets(field.target):
            if target and target.owner is access.family and target.values and not target.field:
                return (
                    reader.row(access, target).keys if target.templated else [target.values["pk"]]
                )
        raise ValueError
    except ValueError:
        raise InvalidParams(
            f'{shown(value)} is not a value for "{field.name}". It is a link: give the URI or '
            "the key of the related row, which search or query will find."
        ) from None


def column_of(reader: Reader, access: Access, field: Exposed) -> Any:
    """The field as the caller reads it: a link to a hidden row is null."""
    column = F(field.columns[0])
    if field.kind is not Kind.LINK:
        return column
    visible = When(leads_to(reader, access, field), then=column)
    return Case(visible, output_field=typed.stored_as(field.field))


def _ordered(reader: Reader, access: Access, selection: Selection, terms: Sequence[str]) -> None:
    if len(terms) > MAX_ORDERINGS:
        raise InvalidParams(f"A query orders by at most {MAX_ORDERINGS} fields.")
    allowed = queryable(reader, access, is_sortable) if terms else {}
    order, annotations = [], {}
    used: Fields = selection.used
    for term in terms:
        name, _, direction = term.strip().partition(" ")
        if (direction := direction.strip().lower()) not in ("", "asc", "desc"):
            name = term
        field = choose(name.strip().lstrip("+-"), allowed, "order by")
        used |= {field.name}
        column = field.columns[0]
        if field.kind is Kind.LINK:
            column = f"mcp_order_{len(order)}"
            annotations[column] = column_of(reader, access, field)
        nullable = field.kind is Kind.LINK or field.field.null or field.field.generated
        order.append(
            Ordering(column, field.field, name[:1] == "-" or direction == "desc", nullable)
        )
    selection.order, selection.annotations, selection.used = order, annotations, used


def query(
    reader: Reader,
    *,
    family: str,
    filters: Sequence[Any],
    search: str,
    order_by: Sequence[str],
    fields: Sequence[str],
    limit: int,
    cursor: str,
) -> str:
    access = named_family(reader, family)
    selection = selected(reader, access, filters, search)
    _ordered(reader, access, selection, order_by)
    offered = reader.fields(access)
    names = list(dict.fromkeys(choose(name, offered, "ask for").name for name in fields))
    names = names or list_names(reader, access)
    order = [(term.field.name, term.descending) for term in selection.order]
    context = (str(reader.request.user.pk), access.family.name, filters, search.strip(), order)
    after = cursors.unseal(cursor, context) if cursor.strip() else None
    page = paging.scan(access, with_title(access, names), limit, after, selection)

    def continuation(last: int | None) -> JSON:
        position = page.next if last is None else page.position(last)
        return {} if position is None else {"next_cursor": cursors.seal(position, context)}

    items = project(reader, access, page.rows, names)
    document = {"family": access.family.name}
    return page_text(document, items, lambda: links.default_uris(access, page.rows), continuation)

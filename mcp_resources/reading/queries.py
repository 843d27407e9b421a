"""The query tool: ordering, field choice and paging over the rows that the filters select."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Case, F, When
from django.db.models.functions import Left

from mcp_resources import conditions, typed
from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.protocol.errors import InvalidParams
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading import coverage, cursors, links, paging
from mcp_resources.reading.access import Access
from mcp_resources.reading.documents import list_names, page_text
from mcp_resources.reading.filters import selected
from mcp_resources.reading.names import KEY, choose, is_sortable, key_field, named_family, queryable
from mcp_resources.reading.paging import Ordering, Selection
from mcp_resources.reading.projection import project, with_title
from mcp_resources.reading.reader import Reader
from mcp_resources.reading.relations import leads_to

MAX_ORDERINGS = 5
SORTED_CHARACTERS = 100  # Of a long text, since a cursor holds the values that it stopped at.

_DESCENDS = {"asc": False, "ascending": False, "desc": True, "descending": True}


def column_of(reader: Reader, access: Access, field: Exposed) -> Any:
    """The field as the caller reads it: a link to a hidden row is null."""
    if field.kind is not Kind.LINK:
        return conditions.as_read(field.field, field.columns[0])
    visible = When(leads_to(reader, access, field), then=F(field.columns[0]))
    return Case(visible, output_field=typed.stored_as(field.field))


def _split(names: Sequence[str]) -> list[str]:
    return [name.strip() for entry in names for name in entry.split(",") if name.strip()]


def _ordered(reader: Reader, access: Access, selection: Selection, terms: Sequence[str]) -> None:
    if len(terms) > MAX_ORDERINGS:
        raise InvalidParams(f"A query orders by at most {MAX_ORDERINGS} fields.")
    allowed = queryable(reader, access, is_sortable) if terms else {}
    order, annotations = [], {}
    for term in terms:
        name, _, direction = term.replace(":", " ").rpartition(" ")
        descends = _DESCENDS.get(direction.lower()) if name else None
        if descends is None:
            name, descends = term, term.startswith("-")
        field = choose(name.lstrip("+-"), allowed, "order by")
        if field.name == KEY:
            order += [Ordering(key.attname, key, descends) for key in access.family.key.fields]
            continue
        selection.used |= {field.name}
        column, value = field.columns[0], column_of(reader, access, field)
        if field.long and field.is_text:
            value = Left(value, SORTED_CHARACTERS)
        if not isinstance(value, F):
            column = f"mcp_order_{len(order)}"
            annotations[column] = value
        nullable = field.kind is Kind.LINK or field.field.null or field.field.generated
        order.append(Ordering(column, field.field, descends, nullable))
    selection.order, selection.annotations = order, annotations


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
    _ordered(reader, access, selection, _split(order_by))
    offered = reader.fields(access)
    # Every item has these, so asking for them is no mistake.
    always = {name: Exposed(name, Kind.METHOD) for name in ("uri", "title")}
    always[KEY] = key_field(access)
    chosen = [choose(name, offered | always | offered, "ask for").name for name in _split(fields)]
    names = [name for name in dict.fromkeys(chosen) if name in offered]
    document: JSON = {"family": access.family.name}
    if not chosen:
        names = list_names(reader, access)
        if omitted := [name for name in offered if name not in names]:
            document["omitted"] = omitted
    document |= coverage.notice(access, selection)

    order = [(term.field.name, term.descending) for term in selection.order]
    context = (str(reader.request.user.pk), access.family.name, filters, search.strip(), order)
    after = cursors.unseal(cursor, context) if cursor.strip() else None
    page = paging.scan(access, with_title(access, names), limit, after, selection)

    def continuation(last: int | None) -> JSON:
        position = page.next if last is None else page.position(last)
        return {} if position is None else {"next_cursor": cursors.seal(position, context)}

    items = project(reader, access, page.rows, names, only_to_encode=True)
    return page_text(document, items, lambda: links.default_uris(access, page.rows), continuation)

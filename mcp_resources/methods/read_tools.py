"""The five built-in tools: for assistants that show their model nothing but tools."""

import re
from typing import Annotated, Any, Literal

from django.http import HttpRequest
from msgspec import UNSET, Meta, Struct

from mcp_resources import conditions
from mcp_resources.changes import served
from mcp_resources.content import Embedded, Image
from mcp_resources.functions import Function
from mcp_resources.policies import Public
from mcp_resources.protocol import jsonrpc
from mcp_resources.reading import aggregates, finding, fitting, queries, schema
from mcp_resources.reading.contents import size
from mcp_resources.reading.documents import PAGE_SIZE
from mcp_resources.reading.reader import Reader


class JSONText(str):
    """A result that is already the text of a JSON object."""

    __slots__ = ()


_MAX_RESULT = 39_800
_PART = re.compile(r"(.+)#from=([0-9]{1,9})")
_SCALARS = [{"type": kind} for kind in ("string", "number", "boolean", "null")]


class Filter(Struct, forbid_unknown_fields=True):
    field: Annotated[str, Meta(description='A field from describe, or "pk" for the row\'s key.')]
    op: Annotated[str, Meta(extra_json_schema={"enum": list(conditions.OPERATORS)})] = "eq"
    value: Annotated[
        Any,
        Meta(
            description='A list for "in", [lowest, highest] for "range", true or false for '
            '"is_null". Text ignores case. A date is YYYY-MM-DD, or a whole YYYY-MM or YYYY. For '
            'a link, the row\'s URI or key, or with "contains" part of its title.',
            extra_json_schema={
                "anyOf": [*_SCALARS, {"type": "array", "items": {"anyOf": _SCALARS}}]
            },
        ),
    ] = UNSET


FamilyName = Annotated[str, Meta(description='A name from describe, such as "shop.order".')]
Filters = Annotated[tuple[Filter, ...], Meta(description="Conditions that must all hold.")]
Search = Annotated[str, Meta(description="Words that must all occur in the searched fields.")]


def _reader(request: HttpRequest) -> Reader:
    return request.mcp_reader  # type: ignore[attr-defined, no-any-return]


def describe(
    request: HttpRequest,
    family: Annotated[str, Meta(description="One family, or leave it out for all.")] = "",
) -> Any:
    """List the families (kinds of row) that you may read, with their fields, types, choices,
    links and filter operators ("ops"; a field with none can only be read). Call this before
    query or aggregate."""
    return schema.describe(_reader(request), family=family)


def search(
    request: HttpRequest,
    query: Annotated[str, Meta(description="Words that must all occur. Quote a phrase.")],
) -> Any:
    """Search every family by a few keywords, not by a question. Pass a result's id to fetch to
    read it. "more" has URIs to fetch for further matches, "failed" the families that could
    not be searched, and "incomplete" those where some rows may hide a searched field from you.
    To select by date, amount or status, use query."""
    return finding.find(_reader(request), query)


def fetch(
    request: HttpRequest,
    id: Annotated[str, Meta(description='A URI from a result, a link or a "next".')],
) -> Any:
    """Read one resource by its URI: a row, a collection, a file, or the rest of a cut field.
    If the text is cut, metadata has "next": fetch that for the rest."""
    asked = jsonrpc.checked_text(id, "id").strip()
    uri, start = found.groups() if (found := _PART.fullmatch(asked)) else (asked, "0")
    contents = served.read(_reader(request), uri)
    contents = contents.uncut or contents  # Cut once, below, so that one "next" leads to the end.
    metadata = {"mimeType": contents.mime_type}
    document = {
        "id": asked,
        "title": contents.title,
        "text": f"A file of {len(contents.data)} bytes, attached.",
        "url": contents.url or uri,
        "metadata": metadata,
    }
    if isinstance(contents.data, str):
        # Quoted once more here, even a document that fits on its own may not.
        rest = contents.data[int(start) :]
        document["text"] = text = fitting.head(rest, _MAX_RESULT - size(document) - len(uri))
        if len(text) < len(rest):
            metadata["next"] = f"{uri}#from={int(start) + len(text)}"
        return document
    if contents.mime_type in ("image/png", "image/jpeg", "image/gif", "image/webp"):
        return [document, Image(contents.data, contents.mime_type)]
    return [document, Embedded(uri, contents.data, contents.mime_type)]


def query(
    request: HttpRequest,
    family: FamilyName,
    filters: Filters = (),
    search: Search = "",
    order_by: Annotated[
        tuple[str, ...],
        Meta(description='Fields; "-name" descends. Nulls come last. Default: "-pk".'),
    ] = (),
    fields: Annotated[
        tuple[str, ...], Meta(description="Fields to return. By default, the short ones.")
    ] = (),
    limit: Annotated[int, Meta(ge=1, description="Rows in a page, up to 100.")] = 25,
    cursor: Annotated[
        str, Meta(description="A result's next_cursor, with the same other arguments.")
    ] = "",
) -> Any:
    """List the rows of one family, filtered and ordered, a page at a time. There are more rows
    while the result has next_cursor, even after an empty page. For counts and totals use
    aggregate."""
    return JSONText(
        queries.query(
            _reader(request),
            family=family,
            filters=filters,
            search=search,
            order_by=order_by,
            fields=fields,
            limit=min(limit, PAGE_SIZE),
            cursor=cursor,
        )
    )


def aggregate(
    request: HttpRequest,
    family: FamilyName,
    function: Literal["count", "sum", "average", "minimum", "maximum"] = "count",
    field: Annotated[str, Meta(description="The field to measure. Not needed to count.")] = "",
    filters: Filters = (),
    search: Search = "",
    group_by: Annotated[str, Meta(description="A field to give one figure per value of.")] = "",
    period: Annotated[
        Literal["day", "month", "year"], Meta(description="Groups a date group_by by this.")
    ] = UNSET,  # type: ignore[assignment]
) -> Any:
    """Count the rows of one family, or take the sum, average, minimum or maximum of a field,
    over all the rows that match. Optionally per value of a field, or per day, month or year:
    for monthly totals, set group_by to a date field and period to "month". Only groups that
    have rows are listed. Decimals come as exact strings."""
    return aggregates.aggregate(
        _reader(request),
        family=family,
        function=function,
        field=field,
        filters=filters,
        search=search,
        group_by=group_by,
        period=period or None,
    )


_HINTS = {
    "readOnlyHint": True,
    "destructiveHint": False,
    "idempotentHint": True,
    "openWorldHint": False,
}

_SYNONYMS = conditions.SPELLINGS | {
    "avg": "average",
    "mean": "average",
    "min": "minimum",
    "max": "maximum",
    "total": "sum",
    "daily": "day",
    "monthly": "month",
    "yearly": "year",
    "operator": "op",
    "filter": "filters",
    "orderby": "order_by",
    "sort": "order_by",
    "groupby": "group_by",
    "next_cursor": "cursor",
    "uri": "id",
}

TOOLS = {
    body.__name__: Function(
        "tool",
        body,
        Public(),
        body.__name__,
        title,
        " ".join((body.__doc__ or "").split()),
        annotations=_HINTS,
        synonyms=_SYNONYMS,
    )
    for body, title in (
        (aggregate, "Count and total rows"),
        (describe, "Describe the data"),
        (fetch, "Read a resource"),
        (query, "List and filter rows"),
        (search, "Search everything"),
    )
}

"""The five built-in tools: for assistants that show their model nothing but tools."""

from typing import Annotated, Any, Literal

from django.http import HttpRequest
from msgspec import UNSET, Meta, Struct

from mcp_resources import conditions
from mcp_resources.content import Embedded, Image
from mcp_resources.functions import Function
from mcp_resources.policies import Public
from mcp_resources.protocol import jsonrpc
from mcp_resources.reading import aggregates, finding, queries, schema
from mcp_resources.reading.reader import Reader


class JSONText(str):
    """A result that is already the text of a JSON object."""

    __slots__ = ()


_SCALARS = [{"type": kind} for kind in ("string", "number", "boolean", "null")]


class Filter(Struct, forbid_unknown_fields=True):
    field: str
    op: Annotated[str, Meta(extra_json_schema={"enum": list(conditions.OPERATORS)})] = "eq"
    value: Annotated[
        Any,
        Meta(
            description='A list for "in", [lowest, highest] for "range", true or false for '
            '"is_null". For a link, its URI or key. Dates are YYYY-MM-DD.',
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
    links and filter operators ("ops"). Call this before query or aggregate."""
    return schema.describe(_reader(request), family=family)


def search(
    request: HttpRequest,
    query: Annotated[str, Meta(description="Words that must all occur. Quote a phrase.")],
) -> Any:
    """Search every family by words. Pass a result's id to fetch to read it. "more" has URIs
    to fetch for further matches."""
    return finding.find(_reader(request), query)


def fetch(
    request: HttpRequest,
    id: Annotated[str, Meta(description='A URI from a result, a link or a "next".')],
) -> Any:
    """Read one resource by its URI: a row, a collection, a file, or the rest of a cut field."""
    uri = jsonrpc.checked_text(id, "id")
    contents = _reader(request).read(uri)
    is_text = isinstance(contents.data, str)
    document = {
        "id": uri,
        "title": contents.title,
        "text": contents.data if is_text else f"A file of {len(contents.data)} bytes, attached.",
        "url": contents.url or uri,
        "metadata": {"mimeType": contents.mime_type},
    }
    if isinstance(contents.data, str):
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
        tuple[str, ...], Meta(description='Fields; "-name" descends. Nulls come last.')
    ] = (),
    fields: Annotated[
        tuple[str, ...], Meta(description="Fields to return. By default, the short ones.")
    ] = (),
    limit: Annotated[int, Meta(ge=1, le=100, description="Rows in a page.")] = 25,
    cursor: Annotated[
        str, Meta(description="A result's next_cursor, with the same other arguments.")
    ] = "",
) -> Any:
    """List the rows of one family, filtered and ordered, a page at a time. There are more rows
    while the result has next_cursor. For counts and totals use aggregate."""
    return JSONText(
        queries.query(
            _reader(request),
            family=family,
            filters=filters,
            search=search,
            order_by=order_by,
            fields=fields,
            limit=limit,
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
    over all the rows that match. Optionally per value of a field, or per day, month or year."""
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

TOOLS = {
    body.__name__: Function(
        "tool",
        body,
        Public(),
        body.__name__,
        title,
        " ".join((body.__doc__ or "").split()),
        annotations=_HINTS,
    )
    for body, title in (
        (aggregate, "Count and total rows"),
        (describe, "Describe the data"),
        (fetch, "Read a resource"),
        (query, "List and filter rows"),
        (search, "Search everything"),
    )
}

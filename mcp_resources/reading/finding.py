"""Finding rows by words: across families for the search tool, and for completion."""

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import zip_longest
from operator import and_, or_

from django.db.models import F, Q

from mcp_resources import uris
from mcp_resources.catalog.fields import Kind
from mcp_resources.catalog.keys import key_text, key_value
from mcp_resources.protocol.errors import InvalidParams
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading import links, paging, search
from mcp_resources.reading.access import Access
from mcp_resources.reading.paging import Ordering, Selection
from mcp_resources.reading.projection import project
from mcp_resources.reading.reader import Reader

MAX_RESULTS = 50
MAX_COMPLETIONS = 100


def find(reader: Reader, text: str) -> JSON:
    """The newest matches of each family, taken in turns so that none crowds out the others."""
    if not search.words(text):
        raise InvalidParams('"query" is empty. Give some words, or list rows with the query tool.')
    found = []
    for access in filter(search.can_search, reader.accesses()):
        with_url = access.family.resource.with_url
        selection = search.matching(reader, access, text)
        names = links.title_names(access)
        page = paging.scan(access, names, MAX_RESULTS, None, selection, instances=with_url)
        found.append((access, page, project(reader, access, page.rows, (), urls=True)))
    turns = zip_longest(*(hits for _, _, hits in found))
    hits = [hit for turn in turns for hit in turn if hit][:MAX_RESULTS]
    result: JSON = {
        # ChatGPT cites only a result that has a url.
        "results": [
            {"id": h["uri"], "title": h["title"], "url": h.get("url", h["uri"])} for h in hits
        ]
    }
    listed = set(map(id, hits))
    more = [
        uris.with_query(access.family.uri, search=text.strip())
        for access, page, own in found
        if page.next or not listed.issuperset(map(id, own))
    ]
    return result | {"more": more[:MAX_RESULTS]} if more else result


def _typed_so_far(access: Access, text: str, path: str | None) -> Selection:
    """Rows whose title has these words, or whose ``path`` starts with them."""
    options, used = [], frozenset[str]()
    if terms := search.words(text):
        title = access.family.fields.get(access.family.title_field or "")
        if title and title.kind is Kind.VALUE and title.name in access.steady:
            used = frozenset({title.name})
            options.append(reduce(and_, (Q((f"{title.columns[0]}__icontains", t)) for t in terms)))
        if path:
            options.append(Q(mcp_variable__istartswith=text.strip()))
    condition = reduce(or_, options, Q(pk__in=[])) if terms else Q()
    return Selection(condition, {"mcp_variable": F(path)} if path else {}, used=used)


def complete_variable(
    access: Access, own_uri: bool, name: str, text: str, known: Mapping[str, str]
) -> tuple[list[str], bool]:
    """Values for a variable of a family's template, and whether there are more."""
    family = access.family
    fields = dict(zip(family.key.variables, family.key.fields, strict=True))
    roots: frozenset[str] = frozenset()
    if own_uri and family.own_uri:
        fields, roots = family.own_uri.fields, family.own_uri.roots & family.declared
    if name not in fields:
        raise InvalidParams(f"The template's variables are: {', '.join(fields)}.")
    selection = _typed_so_far(access, text, name)
    try:
        for other in fields.keys() & known.keys() - {name}:
            if known[other]:
                value = key_value(fields[other], known[other].removeprefix("~"))
                selection.condition = Q((other, value)) & (selection.condition or Q())
    except ValueError:
        return [], False
    selection.used |= roots
    if not roots <= access.fields:
        return [], False
    if name == "pk":
        page = paging.scan(access, (), MAX_COMPLETIONS, None, selection)
        values, more = list(page.rows.keys), page.next is not None
    elif access.rule.judge:
        selection.order = [Ordering("mcp_variable", fields[name], False, nullable=True)]
        page = paging.scan(access, (), 10 * MAX_COMPLETIONS, None, selection)
        values, more = (
            list(dict.fromkeys(page.rows.columns.get("mcp_variable", ()))),
            bool(page.next),
        )
    else:
        rows = access.rows().annotate(**selection.annotations).filter(selection.condition or Q())
        column = rows.order_by("mcp_variable").values_list("mcp_variable", flat=True).distinct()
        values, more = list(column[: MAX_COMPLETIONS + 1]), False
    return [uris.guarded(key_text(value)) for value in values if value is not None], more


def complete_uri(reader: Reader, text: str) -> Iterator[str]:
    """The URIs of rows, from part of a title or from the start of a default URI."""
    for access in reader.accesses():
        prefix = f"{access.family.uri}/"
        if text.startswith(prefix) and not access.family.key.composite:
            selection = _typed_so_far(access, text.removeprefix(prefix), "pk")
        else:
            selection = _typed_so_far(access, "" if prefix.startswith(text) else text, None)
        page = paging.scan(access, (), MAX_COMPLETIONS + 1, None, selection)
        yield from links.row_uris(access, page.rows)

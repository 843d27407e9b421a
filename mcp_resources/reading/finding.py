"""Finding rows by words: across families for the search tool, and for completion."""

from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import accumulate, zip_longest
from operator import and_, or_
from typing import NamedTuple, TypeVar

from django.db.models import F, Q

from mcp_resources import conditions, uris
from mcp_resources.catalog.keys import key_text, key_value
from mcp_resources.protocol.errors import InvalidParams
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading import across, coverage, links, paging, search
from mcp_resources.reading.access import Access, Rows
from mcp_resources.reading.contents import MAX_CHARACTERS, size
from mcp_resources.reading.paging import Ordering, Selection
from mcp_resources.reading.projection import project
from mcp_resources.reading.reader import Reader
from mcp_resources.reading.relations import NOTHING

MAX_RESULTS = 50
MAX_COMPLETIONS = 100

_ROOM_FOR_NOTES = 4000
_KEYS_AT_ONCE = 128

T = TypeVar("T")


class Offer(NamedTuple):
    values: list[str]
    more: bool = False


def _in_turns(lists: Iterable[list[T]]) -> list[T]:
    """So that no family crowds out the others."""
    return [item for turn in zip_longest(*lists) for item in turn if item is not None]


def _fitting(items: list[T], room: int) -> list[T]:
    sizes = accumulate(size(item) + 1 for item in items)
    return [item for item, taken in zip(items, sizes, strict=True) if taken <= room]


def find(reader: Reader, text: str) -> JSON:
    if not search.words(text):
        raise InvalidParams('"query" is empty. Give some words, or list rows with the query tool.')
    outcomes = list(across.each_family(reader, lambda access: _hits(reader, access, text)))
    found = [(access, *outcome) for access, outcome in outcomes if outcome]
    results = _in_turns(hits for _, hits, _, _ in found)[:MAX_RESULTS]
    results = _fitting(results, MAX_CHARACTERS - 3 * _ROOM_FOR_NOTES)
    listed = set(map(id, results))
    notes = {
        "more": [
            uris.with_query(access.family.uri, search=text.strip())
            for access, hits, more, _ in found
            if more or not listed.issuperset(map(id, hits))
        ],
        "incomplete": [access.family.name for access, _, _, unsure in found if unsure],
        "failed": [access.family.name for access, outcome in outcomes if not outcome],
    }
    return {"results": results} | {k: _fitting(v, _ROOM_FOR_NOTES) for k, v in notes.items() if v}


def _hits(reader: Reader, access: Access, text: str) -> tuple[list[JSON], bool, bool]:
    """A family's best or newest matches, whether it has more, and whether it may miss some."""
    if not search.can_search(access):
        return [], False, False
    selection, ranking = search.ranked(reader, access, text)
    names, with_url = links.title_names(access), access.family.resource.with_url
    if ranking is None:
        page = paging.scan(access, names, MAX_RESULTS, None, selection, instances=with_url)
        rows, more = page.rows, page.next is not None
    else:
        rows = Rows((), {})
        for start in range(0, len(ranking), _KEYS_AT_ONCE):
            if len(rows) <= MAX_RESULTS:
                keys = ranking[start : start + _KEYS_AT_ONCE]
                part = access.by_values("pk", keys, names, instances=with_url)
                places = {
                    key: at
                    for at, key in enumerate(part.keys)
                    if not part.fields or selection.used <= part.fields[at]
                }
                rows += part.take(places[key] for key in keys if key in places)
        rows, more = rows.take(range(min(len(rows), MAX_RESULTS))), len(rows) > MAX_RESULTS
    # ChatGPT cites only a result that has a url.
    hits = [
        {"id": hit["uri"], "title": hit["title"], "url": hit.get("url", hit["uri"])}
        for hit in project(reader, access, rows, (), urls=True)
    ]
    return hits, more, bool(coverage.unproven(access, selection))


def _typed_so_far(reader: Reader, access: Access, text: str, start: Q = NOTHING) -> Selection:
    """Rows whose title has these words, or that meet ``start``."""
    terms = search.words(text.strip().strip('"'))
    if not terms:
        return Selection(Q())
    if title := search.title_of(access):
        words = (
            conditions.matches_text(title.field, title.columns[0], "icontains", t) for t in terms
        )
        return Selection(reduce(and_, words) | start, used=frozenset({title.name}))
    if search.searched_fields(access):  # The title is computed, most likely from these.
        found = search.in_fields(reader, access, terms)
        return Selection(or_(found.condition, start), used=found.used)
    return Selection(start)


def complete_variable(
    reader: Reader, access: Access, own_uri: bool, name: str, text: str, known: Mapping[str, str]
) -> Offer:
    """Values for a variable of a family's template."""
    family = access.family
    fields = dict(zip(family.key.variables, family.key.fields, strict=True))
    roots: frozenset[str] = frozenset()
    if own_uri and family.own_uri:
        fields, roots = family.own_uri.fields, family.own_uri.roots & family.declared
    if name not in fields:
        raise InvalidParams(f"The template's variables are: {', '.join(fields)}.")
    if not roots <= access.fields:
        return Offer([])
    start = conditions.matches_text(fields[name], "mcp_variable", "istartswith", text.strip())
    selection = _typed_so_far(reader, access, text, start)
    selection.annotations = {"mcp_variable": F(name)}
    selection.used |= roots
    try:
        for other in fields.keys() & known.keys() - {name}:
            if given := known[other].strip():
                value = key_value(fields[other], given.removeprefix("~"))
                selection.condition = Q((other, value)) & (selection.condition or Q())
    except ValueError:
        return Offer([])
    if name == "pk":
        page = paging.scan(access, (), MAX_COMPLETIONS, None, selection)
        values, more = list(page.rows.keys), page.next is not None
    elif access.rule.judge:
        selection.order = [Ordering("mcp_variable", fields[name], False, nullable=True)]
        page = paging.scan(access, (), 10 * MAX_COMPLETIONS, None, selection)
        values = list(dict.fromkeys(page.rows.columns.get("mcp_variable", ())))
        more = page.next is not None
    else:
        rows = access.rows().annotate(**selection.annotations).filter(selection.condition or Q())
        rows = rows.filter(mcp_variable__isnull=False).order_by("mcp_variable")
        column = rows.values_list("mcp_variable", flat=True).distinct()
        values, more = list(column[: MAX_COMPLETIONS + 1]), False
    return Offer([uris.guarded(key_text(value)) for value in values if value is not None], more)


def complete_uri(reader: Reader, text: str) -> Offer:
    """The URIs of rows, from part of a title or from the start of a URI."""
    search.words(text)  # So that a text that is too long is the caller's error, not a family's.
    outcomes = across.each_family(reader, lambda access: _uris(reader, access, text))
    offers = [offer for _, offer in outcomes if offer]
    return Offer(_in_turns(offer.values for offer in offers), any(offer.more for offer in offers))


def _uris(reader: Reader, access: Access, text: str) -> Offer:
    family, begun = access.family, text.lower()
    prefix = f"{family.uri}/"
    if "://" not in text:
        selection = _typed_so_far(reader, access, text)
    elif prefix.startswith(begun):
        selection = Selection()
    elif begun.startswith(prefix):
        rest, key = text[len(prefix) :], family.key.fields[0]
        start = conditions.matches_text(key, "mcp_variable", "istartswith", rest)
        selection = _typed_so_far(reader, access, rest, start)
        selection.annotations = {"mcp_variable": F(key.attname)}
    elif family.own_uri and begun.startswith(f"{family.own_uri.template.scheme}://"):
        page = paging.scan(access, (), 10 * MAX_COMPLETIONS)
        found = [uri for uri in links.row_uris(access, page.rows) if uri.lower().startswith(begun)]
        return Offer(found, page.next is not None)
    else:
        return Offer([])
    page = paging.scan(access, (), MAX_COMPLETIONS, None, selection)
    return Offer(links.row_uris(access, page.rows), page.next is not None)

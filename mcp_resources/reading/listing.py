"""``resources/list``: collections and fixed resources, then each family's first rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from django.utils import timezone

from mcp_resources.conf import conf
from mcp_resources.functions import Function
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading import cursors, links, paging
from mcp_resources.reading.access import Access, Rows
from mcp_resources.reading.contents import JSON_TYPE, MAX_CHARACTERS, size
from mcp_resources.reading.faults import Absent, contained
from mcp_resources.reading.reader import Reader
from mcp_resources.reading.values import redacted

PAGE_SIZE = 100

Listed = tuple[JSON | None, JSON]
"""An entry, and the state to go on from after it. No entry: a scan has reached its bound."""


def page(reader: Reader, cursor: str | None) -> JSON:
    return _paged(reader, "resources", cursor, lambda state: _walk(reader, state, PAGE_SIZE + 1))


def template_page(reader: Reader, cursor: str | None) -> JSON:
    def walk(state: JSON) -> Iterator[Listed]:
        found = templates(reader)
        known = [entry["uriTemplate"] for entry in found]
        start = known.index(state["uri"]) + 1 if state.get("uri") in known else state.get("at", 0)
        for index in range(start, len(found)):
            yield found[index], {"uri": known[index], "at": index}

    return _paged(reader, "resourceTemplates", cursor, walk)


def _paged(
    reader: Reader, key: str, cursor: str | None, walk: Callable[[JSON], Iterator[Listed]]
) -> JSON:
    context = (str(reader.request.user.pk), key)
    state = cursors.unseal(cursor, context) if cursor else {}
    entries: list[JSON] = []
    room = MAX_CHARACTERS
    for entry, following in walk(state):
        room -= size(entry) + 1
        if entry is None or len(entries) == PAGE_SIZE or (room < 0 and entries):
            state = following if entry is None else state
            return {key: entries, "nextCursor": cursors.seal(state, context)}
        entries.append(entry)
        state = following
    return {key: entries}


def whole(reader: Reader) -> list[tuple[str, ...]]:
    """The list for a digest. An edit that moves only ``lastModified`` is no reason to refetch."""
    entries = (entry for entry, _ in _walk(reader, {}, 1000) if entry)
    return [(e["uri"], e.get("title", ""), e.get("description", "")) for e in entries]


def _walk(reader: Reader, state: JSON, batch: int) -> Iterator[Listed]:
    accesses = list(reader.accesses())
    if "family" not in state:
        heads = [_collection_entry(access) for access in accesses]
        heads += [
            function_entry(function, "uri")
            for function in reader.catalog.resources.values()
            if "{" not in function.uri and reader.may_use(function)
        ]
        heads = sorted(heads[: conf.MAX_LISTED], key=lambda entry: entry["uri"])
        for entry in heads:
            if entry["uri"] > state.get("uri", ""):
                yield entry, {"uri": entry["uri"]}
        room = None if conf.MAX_LISTED is None else conf.MAX_LISTED - len(heads)
        state = {"family": "", "share": None, "room": room}
        state |= _shares(accesses, room) if room else {}

    for access in accesses:
        name = access.family.name
        if name < state["family"] or state["room"] == 0:
            continue
        if name != state["family"]:
            share = state["share"]
            left = None
            if share is not None:  # Rows added since the shares were set must not pass the limit.
                left = min(share + (name <= state["extra_to"]), state["room"])
            state = state | {"family": name, "after": None, "left": left}
        for listed in _rows(access, state, batch):
            yield listed
            state = listed[1]


def _rows(access: Access, state: JSON, batch: int) -> Iterator[Listed]:
    names = [*links.title_names(access)]
    moment = access.family.last_modified_field
    if moment is not None and moment in access.fields:
        names.append(moment)
    after, left, room = state["after"], state["left"], state["room"]

    def load() -> tuple[paging.Page, list[JSON]]:
        found = paging.scan(access, names, batch if left is None else min(batch, left), after)
        return found, list(_row_entries(access, found.rows, moment in names))

    # A broken family keeps only its collection, whose read gives the error.
    while left != 0 and (loaded := contained(access.family, load)) is not Absent.FAILED:
        found, entries = loaded
        for index, entry in enumerate(entries):
            left, room = left and left - 1, room and room - 1
            yield entry, state | {"after": found.position(index), "left": left, "room": room}
        if (after := found.next) is None:
            return
        if len(found.rows) < batch and left != 0:  # The scan ran out among hidden rows.
            if left is not None:
                return
            yield None, state | {"after": after}


def _shares(accesses: Sequence[Access], room: int) -> JSON:
    """The fair share: each family lists ``share`` rows, and those up to ``extra_to`` one more."""
    counts = dict.fromkeys(accesses, 0)
    hungry, limit = list(accesses), 0
    while hungry:
        # Count a family only as far as its share can reach, which grows as others fall short.
        spare = room - sum(counts.values()) + sum(counts[access] for access in hungry)
        share, extra = divmod(spare, len(hungry))
        if share >= limit:
            limit = min(room + 1, 2 * share + 1)
            counts |= {access: _count(access, limit) for access in hungry}
        still = [access for access in hungry if counts[access] > share]
        if len(still) == len(hungry):
            return {"share": share, "extra_to": hungry[extra - 1].family.name if extra else ""}
        hungry = still
    return {"share": room, "extra_to": ""}


def _count(access: Access, limit: int) -> int:
    found = contained(access.family, paging.scan, access, (), limit)
    return 0 if found is Absent.FAILED else len(found.rows)


def row_type(access: Access) -> str:
    return "text/markdown" if access.family.is_markdown else JSON_TYPE


def _row_entries(access: Access, rows: Rows, dated: bool) -> Iterator[JSON]:
    if not rows:
        return
    family, kind = access.family, row_type(access)
    moments: Sequence[Any] = [None] * len(rows)
    if dated and (name := family.last_modified_field):
        moments = redacted(rows, name, rows.columns[family.fields[name].columns[0]])
    for key, uri, title, moment in zip(
        rows.keys, links.row_uris(access, rows), links.titles(access, rows), moments, strict=True
    ):
        name = f"{family.name}/{family.key.text(key)}"
        entry: JSON = {"uri": uri, "name": name, "title": title, "mimeType": kind}
        if hasattr(moment, "tzinfo"):
            aware = moment if moment.tzinfo else timezone.make_aware(moment)
            entry["annotations"] = {"lastModified": aware}
        yield entry


def _collection_entry(access: Access) -> JSON:
    family = access.family
    searchable = any(name in access.fields for name, _, _ in family.search_fields)
    how = (
        'All that you may see, 100 a page: follow "next" for the rest'
        f"{', or add ?search=words' if searchable else ''}. "
        f"One row is {family.uri}/{family.key.template}."
    )
    return {
        "uri": family.uri,
        "name": family.name,
        "title": family.title,
        "description": f"{family.resource.description} {how}".strip(),
        "mimeType": JSON_TYPE,
    }


def function_entry(function: Function, uri_key: str) -> JSON:
    kind = {"mimeType": function.mime_type} if function.mime_type else {}
    return {uri_key: function.uri} | function.entry() | kind


def templates(reader: Reader) -> list[JSON]:
    found = []
    for access in reader.accesses():
        family = access.family
        about = {"description": text} if (text := str(family.resource.description)) else {}
        row = {"title": family.row_title, "mimeType": row_type(access)} | about
        default = f"{family.uri}/{family.key.template}"
        found.append({"uriTemplate": default, "name": family.name} | row)
        if family.own_uri and links.shows_own_uri(access, access.fields):
            own = family.own_uri.template.text
            found.append({"uriTemplate": own, "name": f"{family.name}.path"} | row)
        found.append(
            {
                "uriTemplate": f"{family.uri}{{?search,cursor}}",
                "name": f"{family.name}.list",
                "title": family.title,
                "mimeType": JSON_TYPE,
            }
        )
    return found + [
        function_entry(function, "uriTemplate")
        for function in reader.catalog.resources.values()
        if "{" in function.uri and reader.may_use(function)
    ]

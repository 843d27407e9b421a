"""The documents of a family: a row, a collection, and one field of a row."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import Q
from django.template import Context, Template, loader
from msgspec import json

from mcp_resources import degraded, typed, uris
from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.catalog.keys import key_text
from mcp_resources.families import ModelResource
from mcp_resources.protocol.errors import InvalidParams, ProtocolError, shown
from mcp_resources.protocol.jsonrpc import JSON, encode
from mcp_resources.reading import coverage, cursors, files, fitting, links, paging, search
from mcp_resources.reading.access import Access, Rows
from mcp_resources.reading.contents import MAX_CHARACTERS, Contents, dumps, size
from mcp_resources.reading.projection import LINKS_IN_A_ROW, project, with_title
from mcp_resources.reading.relations import related_keys
from mcp_resources.reading.rights import Rights

PAGE_SIZE = 100
_TEMPLATE_ROOM = 3000  # For a template's own text, so that most rows need no second part.


def row_document(
    rights: Rights, access: Access, row: Rows, names: Sequence[str], offset: str = ""
) -> Contents:
    """``offset`` is into the Markdown of a family that is served so."""
    family = access.family
    [document] = project(rights, access, row, names, LINKS_IN_A_ROW, urls=True)
    if "errors" in document:
        degraded.note()
    for name in family.with_choices:
        if name in document["fields"]:
            field = family.fields[name]
            value = row.columns[field.columns[0]][0]
            for choice, label in field.field.flatchoices:
                if choice == value:
                    document.setdefault("labels", {})[name] = str(label)
    [uri] = links.default_uris(access, row)
    room = MAX_CHARACTERS - (_TEMPLATE_ROOM if family.is_markdown else 0)
    text = fitting.fit_row(document, uri, room)
    contents = Contents(text, title=document["title"], url=document.get("url", ""))
    if family.is_markdown:
        markdown = _markdown(family.resource, document)
        if rights.trace:
            rights.trace.beyond.append(markdown)
        part = _part({"uri": uri}, markdown, offset)
        onward = f"\n\n[Cut here. Read on at {part['next']}]" if "next" in part else ""
        contents.data, contents.mime_type = part["text"] + onward, "text/markdown"
    return contents


def _markdown(resource: ModelResource, document: JSON) -> str:
    template: Any = resource.template_name and loader.get_template(resource.template_name)
    if not template:
        text = resource.render(document)
    elif isinstance(getattr(template, "template", None), Template):
        # Through its backend, it would escape for HTML and group the digits of numbers.
        text = template.template.render(Context(document, autoescape=False, use_l10n=False))
    else:
        text = template.render(document)
    for name, cut in document.get("truncated", {}).items():
        text += f"\n\n[{name} is cut here. Read on at {cut['uri']}]"
    for name, error in document.get("errors", {}).items():
        text += f"\n\n[{name}: {error}]"
    return "".join(text)


def list_names(rights: Rights, access: Access) -> list[str]:
    fields = rights.fields(access)
    return [name for name in access.family.list_fields if name in fields]


def page_text(
    document: JSON,
    items: list[Any],
    row_uris: Callable[[], Sequence[str]],
    continuation: Callable[[int | None], JSON],
) -> str:
    """A page as JSON, with fewer items if it must.

    ``continuation`` takes the index of the last item that fitted, or None if all did.
    """
    if items and isinstance(items[0], dict) and any("errors" in item for item in items):
        degraded.note()
    whole = encode(document | {"items": items} | continuation(None))
    text = whole.decode()
    if len(whole) > MAX_CHARACTERS and items:
        items = json.decode(whole)["items"]  # As dicts, which can be cut.
        # Twice the continuation, since another item's may be longer.
        room = MAX_CHARACTERS - size(document) - 2 * size(continuation(0))
        kept = fitting.fit_items(items, row_uris(), room)
        last = len(kept) - 1 if len(kept) < len(items) else None
        text = dumps(document | {"items": kept} | continuation(last))
    return text


def collection(rights: Rights, access: Access, query: dict[str, str], holder: Any) -> Contents:
    """``holder`` is whom its cursors are for."""
    family = access.family
    text = query.get("search", "").strip()
    selection = search.matching(rights, access, text) if text else paging.EVERYTHING
    context = (holder, family.name, text)
    after = cursors.unseal(query["cursor"], context) if query.get("cursor") else None
    names = list_names(rights, access)
    page = paging.scan(access, with_title(access, names), PAGE_SIZE, after, selection)

    def continuation(last: int | None) -> JSON:
        position = page.next if last is None else page.position(last)
        if position is None or (rights.trace and access.rule.judge):
            return {}  # Whether a scan ran out depends on hidden rows, so digests ignore it.
        cursor = rights.seal(position, *context)
        return {"next": uris.with_query(family.uri, search=text, cursor=cursor)}

    uri = uris.with_query(family.uri, search=text, cursor=query.get("cursor"))
    document: JSON = {"uri": uri, "title": family.title}
    if omitted := [name for name in rights.fields(access) if name not in names]:
        document["omitted"] = omitted
    if text and not rights.trace:  # It is no change to the rows, so digests ignore it.
        document |= coverage.notice(access, selection)
    items = project(rights, access, page.rows, names, only_to_encode=True)
    body = page_text(document, items, lambda: links.default_uris(access, page.rows), continuation)
    return Contents(body, title=document["title"])


def field_document(
    rights: Rights, access: Access, row: Rows, field: Exposed, query: dict[str, str], holder: Any
) -> Contents | None:
    """None if the row has nothing there."""
    uri = uris.field_uri(links.default_uris(access, row)[0], field.name)
    title = f"{links.titles(access, row)[0]}: {field.name}"
    document: JSON = {"uri": uri, "title": title}
    if field.kind is Kind.FILE:
        storage, name = field.field.storage, row.columns[field.columns[0]][0]
        if not name:
            return None
        read = (
            files.fingerprint(storage, name)
            if rights.trace
            else files.read_file(storage, name, uri)
        )
        read.title = title
        if rights.trace or not isinstance(read.data, str):
            return read
        if "offset" not in query and size(read.data[:MAX_CHARACTERS]) <= MAX_CHARACTERS:
            return read
        part = _part(document | {"mimeType": read.mime_type}, read.data, query.get("offset", ""))
        return Contents(dumps(part), title=title, uncut=None if "offset" in query else read)
    if field.kind is Kind.MANY:
        text = _relation(rights, access, row, field, document, query.get("cursor"), holder)
        return Contents(text, title=title)
    [projected] = project(rights, access, row, [field.name])
    if "errors" in projected:
        raise ProtocolError(projected["errors"][field.name], {"uri": uri})
    if field.name not in projected["fields"]:
        return None
    value = projected["fields"][field.name]
    if rights.trace:
        rights.trace.beyond.append(value)
    return Contents(dumps(_part(document, value, query.get("offset", ""))), title=title)


def _part(document: JSON, value: Any, written: str) -> JSON:
    """A text from an offset on. Any other value that is too large is the text of its JSON."""
    written = written.strip() or "0"
    if not isinstance(value, str):
        if written == "0" and size(whole := document | {"value": value}) <= MAX_CHARACTERS:
            return whole
        value = dumps(value)
        document["encoding"] = "json"
    if not (written.isascii() and written.isdigit()) or int(written[:20]) > len(value):
        raise InvalidParams(f"offset must be from 0 to {len(value)}, not {shown(written)}.")
    uri, offset = document["uri"], int(written[:20])
    room = MAX_CHARACTERS - 2 * size(document) - 100  # The URI appears again as "next".
    text = fitting.head(value[offset : offset + room], room)
    document |= {"offset": offset, "length": len(value), "text": text}
    if offset + len(text) < len(value):
        document["next"] = uris.with_query(uri, offset=offset + len(text))
    document["uri"] = uris.with_query(uri, offset=offset)
    return document


def _relation(
    rights: Rights,
    access: Access,
    row: Rows,
    field: Exposed,
    document: JSON,
    cursor: str | None,
    holder: Any,
) -> str:
    uri = document["uri"]
    order = [paging.Ordering(key.attname, key, True) for key in field.target._meta.pk_fields]
    after = Q()
    if cursor:
        texts = zip(order, cursors.unseal(cursor, (holder, uri)), strict=True)
        after = paging.beyond(
            order, [typed.stored_as(t.field).to_python(text) for t, text in texts]
        )
    keys, asked = related_keys(rights, access, row, field, after, PAGE_SIZE + 1)
    located = list(links.locate(rights, field.target, keys, full=True))
    seen = {key for _, rows in located for key in rows.keys}
    visible = [key for key in dict.fromkeys(keys) if key in seen]
    listed = visible[:PAGE_SIZE]
    on_page = set(listed)

    items: dict[Any, JSON] = {}
    row_uris: dict[Any, str] = {}
    for target, rows in located:
        rows = rows.take(index for index, key in enumerate(rows.keys) if key in on_page)
        projected = project(rights, target, rows, list_names(rights, target))
        items.update(zip(rows.keys, projected, strict=True))
        row_uris.update(zip(rows.keys, links.default_uris(target, rows), strict=True))

    def continuation(last: int | None) -> JSON:
        if last is not None or len(visible) > PAGE_SIZE:
            key = listed[-1 if last is None else last]
        elif len(keys) == asked and not rights.trace:
            key = keys[-1]
        else:
            return {}
        position = [key_text(part) for part in (key if len(order) > 1 else [key])]
        return {"next": uris.with_query(uri, cursor=rights.seal(position, holder, uri))}

    document["uri"] = uris.with_query(uri, cursor=cursor)
    page = [items[key] for key in listed]
    return page_text(document, page, lambda: [row_uris[key] for key in listed], continuation)

"""Keeping a document within what clients accept. Every cut is named, with the URI of the rest."""

from collections.abc import Sequence
from typing import Any

from mcp_resources import uris
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading import trace
from mcp_resources.reading.contents import MAX_CHARACTERS, dumps, size

_NOTE = 60  # A cut's entry in "truncated", besides its name and URI.


def head(text: str, room: int) -> str:
    """The longest start of the text whose JSON form fits, or nearly."""
    kept = text[:room]
    while len(kept) > 1 and (taken := size(kept) - 2) > room:
        kept = kept[: max(1, min(len(kept) - 1, len(kept) * room // taken))]
    return kept


def fit_row(document: JSON, row_uri: str, room: int = MAX_CHARACTERS) -> str:
    """The document's JSON, after cutting its largest fields until it fits."""
    text = dumps(document)
    if (taken := len(text.encode())) <= room:
        return text
    fields = document["fields"]
    if tracing := trace.active.get():
        tracing.beyond.append(text)
    sizes = {name: size(value) for name, value in fields.items()}
    left = room - (taken - sum(sizes.values()))
    for done, name in enumerate(sorted(sizes, key=sizes.__getitem__)):
        share = left // (len(sizes) - done)
        rest = uris.field_uri(row_uri, name)
        note = _NOTE + size(name) + len(rest)
        if sizes[name] <= max(share, note):
            left -= sizes[name]
            continue
        left -= max(share, note)
        document.setdefault("truncated", {})[name] = _cut(fields, name, rest, max(share - note, 0))
    return dumps(document)


def _cut(fields: JSON, name: str, uri: str, room: int) -> JSON:
    value = fields[name]
    if isinstance(value, str):
        fields[name] = head(value, room)
        return {"length": len(value), "uri": f"{uri}?offset={len(fields[name])}"}
    if isinstance(value, list):
        fields[name] = value[: _count(value, room)]
    else:
        del fields[name]
    return {"uri": uri}


def _count(items: Sequence[Any], room: int) -> int:
    for count, item in enumerate(items):
        room -= size(item) + 1
        if room < 0:
            return count
    return len(items)


def fit_items(items: list[JSON], row_uris: Sequence[str], room: int) -> list[JSON]:
    """As many items as fit, and at least one."""
    for item, uri in zip(items, row_uris, strict=True):
        fit_row(item, uri, room if len(items) == 1 else room // 4)
    return items[: max(_count(items, room), 1)]

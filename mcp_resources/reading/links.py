"""A row's URI and title, and links, which exist only where the caller may see the target."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.db.models import Model

from mcp_resources import degraded
from mcp_resources.catalog.keys import key_text
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading.access import Access, Rows
from mcp_resources.reading.faults import Absent
from mcp_resources.reading.rights import Rights
from mcp_resources.reading.values import note_shown, plain_values

MAX_TITLE = 200


def title_names(access: Access) -> tuple[str, ...]:
    """What to load for ``titles``."""
    name = access.family.title_field
    return (name,) if name is not None and name in access.fields else ()


def default_uris(access: Access, rows: Rows) -> list[str]:
    prefix, text = f"{access.family.uri}/", access.family.key.text
    return [f"{prefix}{key if type(key) is int else text(key)}" for key in rows.keys]


def shows_own_uri(access: Access, visible: frozenset[str]) -> bool:
    """A template is not used where it would spell out a field that is kept from this caller."""
    own = access.family.own_uri
    return own is not None and own.roots.isdisjoint(access.family.declared - visible)


def row_uris(access: Access, rows: Rows) -> list[str]:
    found = default_uris(access, rows)
    if own := access.family.own_uri:
        for index in range(len(rows)):
            values = {name: rows.columns[alias][index] for name, alias in own.aliases.items()}
            visible = rows.fields[index] if rows.fields else access.fields
            if None not in values.values() and shows_own_uri(access, visible):
                texts = {name: key_text(value) for name, value in values.items()}
                found[index] = own.template.expand(texts) or found[index]
    return found


def titles(access: Access, rows: Rows, known: Sequence[Any] | None = None) -> list[str]:
    """``known`` has the title field's values, if they have been worked out already."""
    if known is None:
        names = title_names(access)
        known = plain_values(access, rows, names)[names[0]] if names else [None] * len(rows)
        note_shown(access, rows, names)
    return [
        value
        if type(value) is str and 0 < len(value) <= MAX_TITLE
        else _unusual_title(access, value, key)
        for value, key in zip(known, rows.keys, strict=True)
    ]


def _unusual_title(access: Access, value: Any, key: Any) -> str:
    if value is Absent.FAILED:
        degraded.note()
    if value is None or value == "" or isinstance(value, Absent | Model | dict | list):
        parts = ", ".join(map(key_text, access.family.key.parts(key)))
        value = f"{access.family.row_title} {parts}"
    text = key_text(value)
    return text if len(text) <= MAX_TITLE else f"{text[: MAX_TITLE - 1]}…"


def locate(
    rights: Rights,
    model: type[Model],
    values: Iterable[Any],
    column: str = "pk",
    *,
    full: bool = False,
) -> Iterator[tuple[Access, Rows]]:
    """The visible rows among these, each in the first family that shows it.

    They carry their titles, and with ``full`` their list fields.
    """
    left = dict.fromkeys(value for value in values if value is not None)
    for access in rights.targets(model):
        if left and (column == "pk" or hasattr(access.family.model, column)):
            names = title_names(access)
            if full:
                names += tuple(n for n in access.family.list_fields if n in access.fields)
            if rows := access.by_values(column, left, names):
                for value in rows.keys if column == "pk" else rows.columns[column]:
                    left.pop(value, None)
                yield access, rows


def links(
    rights: Rights, model: type[Model], values: Iterable[Any], column: str = "pk"
) -> dict[Any, JSON]:
    """A link for each of these rows that the caller may see, by key."""
    found = {}
    for access, rows in locate(rights, model, values, column):
        keys = rows.keys if column == "pk" else rows.columns[column]
        for key, uri, title in zip(keys, row_uris(access, rows), titles(access, rows), strict=True):
            found[key] = {"uri": uri, "title": title}
    return found


def target_column(key: Any) -> str:
    """The column of the related model that a foreign key points at."""
    return "pk" if key.target_field.primary_key else str(key.target_field.attname)

"""Visible rows as whole documents: ``{"uri", "title", "url"?, "fields"}``."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any

from django.db.models import Model
from msgspec import Struct, defstruct

from mcp_resources import uris
from mcp_resources.catalog.fields import RELATIONS, Exposed, Kind
from mcp_resources.catalog.keys import key_value
from mcp_resources.encodings import to_json
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading import links
from mcp_resources.reading.access import Access, Rows
from mcp_resources.reading.faults import Absent, contained
from mcp_resources.reading.files import mime_type
from mcp_resources.reading.relations import related_links
from mcp_resources.reading.rights import Rights
from mcp_resources.reading.values import note_shown, plain_values, redacted, whole_column

LINKS_IN_A_ROW = 100
LINKS_IN_A_PAGE = 20
_LINKS_IN_A_DIGEST = 100_000


class _Item(Struct, gc=False):
    uri: str
    title: str
    fields: Struct


@lru_cache(maxsize=1024)
def _fields_struct(names: tuple[str, ...]) -> type[Struct]:
    renamed = {f"f{index}": name for index, name in enumerate(names)}
    return defstruct("Fields", list(renamed), rename=renamed, gc=False)


def with_title(access: Access, names: Sequence[str]) -> list[str]:
    """What to load in order to project these fields."""
    return list(dict.fromkeys((*names, *links.title_names(access))))


def project(
    rights: Rights,
    access: Access,
    rows: Rows,
    names: Sequence[str],
    most_links: int = LINKS_IN_A_PAGE,
    *,
    urls: bool = False,
    only_to_encode: bool = False,
) -> list[Any]:
    """The number of queries depends on the fields, never on the rows.

    Each document is a dict. ``only_to_encode`` allows structs, which are far quicker to make.
    """
    if not rows:
        return []
    fields = access.family.fields
    loaded = with_title(access, names)
    plain = [n for n in loaded if fields[n].kind not in RELATIONS and fields[n].kind != Kind.FILE]
    columns = plain_values(access, rows, plain)
    note_shown(access, rows, loaded)
    title = links.title_names(access)
    titles = links.titles(access, rows, columns[title[0]] if title else [None] * len(rows))

    cut: list[tuple[int, str]] = []
    for name in names:
        field = fields[name]
        if name not in columns:
            values = whole_column(access, rows, _referring, rights, field, most_links, cut)
            columns[name] = redacted(rows, name, values)
        elif field.kind is not Kind.VALUE:
            columns[name] = _with_links(rights, columns[name], access)

    values, row_uris = [columns[name] for name in names], links.row_uris(access, rows)
    # A tuple is a column just as the database gave it.
    absent = any(type(one) is not tuple and Absent in map(type, one) for one in values)
    if only_to_encode and names and not (absent or cut or urls):
        return list(map(_Item, row_uris, titles, map(_fields_struct(tuple(names)), *values)))

    lines = zip(*values, strict=True) if names else [()] * len(rows)
    mappings = map(dict, map(zip, repeat(names), lines))
    documents: list[JSON] = [
        {"uri": uri, "title": title, "fields": mapping}
        for uri, title, mapping in zip(row_uris, titles, mappings, strict=True)
    ]
    if absent:
        for document in documents:
            _drop_absent(document)
    for index, name in cut:
        if name in documents[index]["fields"]:
            row_uri = f"{access.family.uri}/{access.family.key.text(rows.keys[index])}"
            rest = uris.field_uri(row_uri, name)
            documents[index].setdefault("truncated", {})[name] = {"uri": rest}
    if urls and access.family.resource.with_url:
        for index, obj in enumerate(rows.objects or ()):
            if url := _url(rights, access, obj):
                document = documents[index]
                documents[index] = {"uri": document["uri"], "title": "", "url": url} | document
    return documents


def _drop_absent(document: JSON) -> None:
    for name, value in list(document["fields"].items()):
        if type(value) is Absent:
            del document["fields"][name]
            if value is Absent.FAILED:
                document.setdefault("errors", {})[name] = "This field could not be read."


def _url(rights: Rights, access: Access, obj: Any) -> str | None:
    url = contained(access.family, access.family.resource.get_url, rights.request, obj)
    if url is Absent.FAILED:
        return None
    # A signature in the query changes by itself, and would make every recheck notify.
    return url and url.partition("?")[0] if rights.trace else url


def _referring(
    access: Access,
    rows: Rows,
    rights: Rights,
    field: Exposed,
    most_links: int,
    cut: list[tuple[int, str]],
) -> Sequence[Any]:
    """The values of a file or a relation. Rows whose list is not whole are added to ``cut``."""
    if field.kind is Kind.FILE:
        return [
            {
                "uri": uris.field_uri(uri, field.name),
                "name": name.rpartition("/")[2],
                "mimeType": mime_type(name),
            }
            if name
            else None
            for uri, name in zip(
                links.default_uris(access, rows), rows.columns[field.columns[0]], strict=True
            )
        ]
    if field.kind is Kind.LINK:
        keys = rows.columns[field.columns[0]]
        found = links.links(rights, field.target, keys, links.target_column(field.field))
        return list(map(found.get, keys))
    if field.kind is Kind.GENERIC:
        pairs = zip(*(rows.columns[column] for column in field.columns), strict=True)
        targets = [_generic_target(access.alias, *pair) for pair in pairs]
        link_to = _resolver(rights, [target for target in targets if target])
        return [target and link_to(*target) for target in targets]
    if field.kind is Kind.REVERSE_ONE:
        related = related_links(rights, access, rows, field, 1)
        return [next(iter(one.links), None) for one in related]
    whole = rights.trace if len(rows) == 1 else None
    related = related_links(
        rights, access, rows, field, _LINKS_IN_A_DIGEST if whole else most_links
    )
    if whole and (not rows.fields or field.name in rows.fields[0]):
        whole.beyond.append(related[0].links)
    cut += [(i, field.name) for i, one in enumerate(related) if one.more or one.links[most_links:]]
    return [one.links[:most_links] for one in related]


def _generic_target(alias: str, type_key: Any, key: Any) -> tuple[type[Model], Any] | None:
    from django.contrib.contenttypes.models import ContentType

    if type_key is None or key is None:
        return None
    try:
        model = ContentType.objects.db_manager(alias).get_for_id(type_key).model_class()
        return (model, key_value(model._meta.pk, str(key))) if model else None
    except (ContentType.DoesNotExist, ValueError):
        return None


def _resolver(
    rights: Rights, targets: Sequence[tuple[type[Model], Any]]
) -> Callable[[type[Model], Any], JSON | None]:
    by_model = defaultdict(list)
    for model, key in targets:
        by_model[model].append(key)
    found = {model: links.links(rights, model, keys) for model, keys in by_model.items()}
    return lambda model, key: found[model].get(key)


def _with_links(
    rights: Rights, values: Sequence[Any], access: Access | None = None
) -> Sequence[Any]:
    """Rows that a method returned follow the link rule, like any relation."""
    targets: list[tuple[type[Model], Any]] = []

    def replaced(value: Any, replace: Callable[[type[Model], Any], Any]) -> Any:
        if isinstance(value, Model):
            return replace(value._meta.model, value.pk)
        if type(value) is dict:
            return {key: replaced(item, replace) for key, item in value.items()}
        if type(value) is list:
            items = [(item, replaced(item, replace)) for item in value]
            return [new for old, new in items if new is not None or not isinstance(old, Model)]
        return value

    replaced(list(values), lambda model, key: targets.append((model, key)))
    if not targets:
        return values
    link_to = (
        contained(access.family, _resolver, rights, targets)
        if access
        else _resolver(rights, targets)
    )
    if link_to is Absent.FAILED:
        return [value if value is Absent.HIDDEN else link_to for value in values]
    return [replaced(value, link_to) for value in values]


def linked(rights: Rights, value: Any) -> Any:
    """JSON data from a site's function, with the rows in it as links."""
    return _with_links(rights, [to_json(value, lambda row: row)])[0]

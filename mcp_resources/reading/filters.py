"""A tool call's filters and search words as one condition. A link to a hidden row is null."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import Any

from django.db import models
from django.db.models import Model, Q
from msgspec import UNSET

from mcp_resources import conditions, typed
from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.catalog.keys import Key, key_value
from mcp_resources.conf import conf
from mcp_resources.policies.rules import Fields
from mcp_resources.protocol.errors import InvalidParams, shown
from mcp_resources.reading import search
from mcp_resources.reading.access import Access
from mcp_resources.reading.names import KEY, choose, filter_operators, queryable
from mcp_resources.reading.paging import Selection
from mcp_resources.reading.reader import Reader
from mcp_resources.reading.relations import NOTHING, leads_to

MAX_FILTERS = 20


def selected(reader: Reader, access: Access, filters: Sequence[Any], text: str) -> Selection:
    if len(filters) > MAX_FILTERS:
        raise InvalidParams(f"A query takes at most {MAX_FILTERS} filters.")
    parts, used, keys = [], set(), Q()
    linked: list[tuple[Access, Fields]] = []
    allowed = queryable(reader, access) if filters else {}
    for entry in filters:
        field = choose(entry.field, allowed, "filter by")
        used.add(field.name)
        op = conditions.operator(entry.op, field.name, filter_operators(reader, field))
        if entry.value is UNSET and op != "is_null":
            raise InvalidParams(f'The filter on "{field.name}" needs a "value".')
        value = None if entry.value is UNSET else entry.value
        parts.append(_condition(reader, access, field, op, value))
        if field.name == KEY:
            keys &= parts[-1]
        elif field.target and _asks_title(op, value):
            titles = ((one, search.title_of(one)) for one in reader.targets(field.target))
            linked += [(target, frozenset({title.name})) for target, title in titles if title]
    if text.strip():
        found = search.matching(reader, access, text)
        parts.append(found.condition or Q())
        used |= found.used
        linked += found.linked
    condition = reduce(and_, parts, Q())
    return Selection(condition, used=frozenset(used - {KEY}), linked=linked, keys=keys)


def _condition(reader: Reader, access: Access, field: Exposed, op: str, value: Any) -> Q:
    if field.kind is Kind.VALUE and not (field.name == KEY and op in conditions.EQUALITY):
        return conditions.condition(field.field, field.name, op, value, field.columns[0])
    if _asks_title(op, value):
        text = typed.parse(models.TextField(), field.name, value)
        return leads_to(reader, access, field, lambda target: _titled(target, text))
    if op == "is_null":
        op, value = "eq" if conditions.wants_null(field.name, value) else "ne", None
    values = conditions.values_of(field.name, op, value)
    matches = _points_at(reader, access, field, [item for item in values if item is not None])
    if None in values and field.name != KEY:
        is_generic = field.kind is Kind.GENERIC
        matches |= ~(_generic_links if is_generic else leads_to)(reader, access, field)
    return ~matches if op == "ne" else matches


def _asks_title(op: str, value: Any) -> bool:
    return op == "contains" and not _is_uri(value)


def _titled(target: Access, text: str) -> tuple[Q, Fields] | None:
    title = search.title_of(target)
    if title is None:
        return None
    condition = conditions.matches_text(title.field, title.columns[0], "icontains", text)
    return condition, frozenset({title.name})


def _points_at(reader: Reader, access: Access, field: Exposed, values: list[Any]) -> Q:
    model = access.family.model if field.name == KEY else field.target
    rows = [row for value in values for row in _rows_named(reader, model, field.name, value)]
    keys = [key for _, key in rows]
    if not keys:
        return NOTHING
    if field.name == KEY:
        return Q(pk__in=keys)
    if field.kind is not Kind.GENERIC:
        return leads_to(reader, access, field, lambda _: (Q(pk__in=keys), frozenset()))
    return _generic_links(reader, access, field, rows)


def _is_uri(value: Any) -> bool:
    return isinstance(value, dict) or "://" in str(value)


def _rows_named(reader: Reader, model: Any, name: str, value: Any) -> list[tuple[Any, Any]]:
    """The model and key that a link, its URI or a bare key stands for. A missing row has none."""
    written = value.get("uri") if isinstance(value, dict) else value
    try:
        if not isinstance(written, str | int) or isinstance(written, bool):
            raise ValueError
        if len(text := str(written).strip()) > typed.MAX_TEXT:
            raise ValueError
        if model and not _is_uri(text):
            key = Key(model)
            return [(model, key.parse(text) if key.composite else key_value(key.fields[0], text))]
        target = reader.resolve(text)
        if not target or not target.values or target.field or not hasattr(target.owner, "model"):
            raise ValueError
        for access in reader.targets(model or target.owner.model):
            if target.owner is access.family:
                keys = reader.row(access, target).keys if target.templated else [target.values[KEY]]
                return [(access.family.model, key) for key in keys]
        raise ValueError
    except ValueError:
        raise InvalidParams(
            f'{shown(value)} is not a value for "{name}". Give a row\'s URI, which search or query '
            f"will find{', or its key' if model else ''}."
        ) from None


def _generic_links(
    reader: Reader, access: Access, field: Exposed, to: list[tuple[Any, Any]] | None = None
) -> Q:
    """The rows whose generic link leads to a visible row: any, or one of these.

    In Python, because the link holds its key as text that the database cannot always match.
    """
    from django.contrib.contenttypes.models import ContentType

    types = ContentType.objects.db_manager(access.alias)
    type_column, key_column = field.columns
    if to is None:
        stored = access.rows().order_by().values_list(*field.columns).distinct()
        pairs = list(stored[: conf.MAX_SCANNED + 1])
        if len(pairs) > conf.MAX_SCANNED:
            raise InvalidParams(f'"{field.name}" has too many targets to test for null. Use "eq".')
    else:
        exact = not field.field.for_concrete_model
        pairs = [(types.get_for_model(m, not exact).pk, str(key)) for m, key in to]
    by_type = defaultdict(list)
    for type_key, text in pairs:
        if type_key is not None and text is not None:
            by_type[type_key].append(text)
    matches = NOTHING
    for type_key, texts in by_type.items():
        if model := types.get_for_id(type_key).model_class():
            visible = _visible(reader, model, texts)
            matches |= Q((type_column, type_key), (f"{key_column}__in", visible))
    return matches


def _visible(reader: Reader, model: type[Model], texts: list[Any]) -> list[Any]:
    keys = {}
    for text in texts:
        try:
            keys[text] = key_value(model._meta.pk, str(text))
        except ValueError:
            continue
    found = reader.links(model, keys.values())
    return [text for text, key in keys.items() if key in found]

"""The values of fields that are not relations."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from django.db.models import JSONField

from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.encodings import column_to_json, html_to_markdown, to_json
from mcp_resources.policies.rules import logger, reraise_if_database
from mcp_resources.protocol.jsonrpc import encode
from mcp_resources.reading import trace
from mcp_resources.reading.access import Access, Rows
from mcp_resources.reading.faults import Absent, contained
from mcp_resources.reading.serializing import representer
from mcp_resources.statements import is_stock

_LONG_NUMBER = re.compile(rb"[:,\[]-?[0-9]{16}")


def plain_values(access: Access, rows: Rows, names: Sequence[str]) -> dict[str, Sequence[Any]]:
    """JSON data for each field, row by row. What a method returns may still hold model rows."""
    family = access.family
    fields = [family.fields[name] for name in names]
    if methods := [field.name for field in fields if field.kind is Kind.METHOD]:
        contained(family, family.resource.prepare, access.request, rows.objects, methods)
    serialized = [field.name for field in fields if field.kind is Kind.SERIALIZED]
    output = whole_column(access, rows, _serialized, serialized) if serialized else []
    found: dict[str, Sequence[Any]] = {}
    for field in fields:
        if field.kind is Kind.VALUE:
            values = rows.columns[field.columns[0]]
            found[field.name] = _encoded(access, field, values) if field.encode else values
        elif field.kind is Kind.METHOD:
            found[field.name] = whole_column(access, rows, _method_values, field)
        else:
            found[field.name] = [
                data if isinstance(data, Absent) else data.get(field.name, Absent.HIDDEN)
                for data in output
            ]
        found[field.name] = redacted(rows, field.name, found[field.name])
    return found


def whole_column(
    access: Access, rows: Rows, work: Callable[..., Sequence[Any]], *args: Any
) -> Sequence[Any]:
    """``work(access, rows, *args)``. If a query of its fails, it is the field that fails."""
    values = contained(access.family, work, access, rows, *args)
    return [values] * len(rows) if values is Absent.FAILED else values


def redacted(rows: Rows, name: str, values: Sequence[Any]) -> Sequence[Any]:
    if not rows.fields:
        return values
    return [
        v if name in seen else Absent.HIDDEN for v, seen in zip(values, rows.fields, strict=True)
    ]


def _encoded(access: Access, field: Exposed, values: Sequence[Any]) -> Sequence[Any]:
    assert field.encode is not None
    kinds = set(map(type, values))
    if Absent not in kinds:
        with suppress(Exception):
            if field.encode is to_json:
                if _is_parsed_json(field) and _needs_no_change(values):
                    return values
                return column_to_json(values, kinds)
            return list(map(field.encode, values))
    return [v if type(v) is Absent else _guarded(access, field.encode, v) for v in values]


def _is_parsed_json(field: Exposed) -> bool:
    """Whether its values come straight from ``json.loads``."""
    stored = field.field
    is_json = isinstance(stored, JSONField) and stored.decoder is None
    return is_json and not field.needs_instance and is_stock(stored, "from_db_value")


def _needs_no_change(parsed: Sequence[Any]) -> bool:
    """Whether ``to_json`` would only copy it. For a large value, asking is far quicker."""
    try:
        text = encode(parsed)  # Refuses a lone surrogate.
        if b"null" in text:  # As which it writes a float that is not finite, such as 1e999.
            json.dumps(parsed, allow_nan=False, check_circular=False)
    except ValueError:
        return False
    return not _LONG_NUMBER.search(text)


def _method_values(access: Access, rows: Rows, field: Exposed) -> list[Any]:
    return [
        Absent.HIDDEN
        if rows.fields and field.name not in rows.fields[index]
        else _guarded(access, _computed, access, field, obj)
        for index, obj in enumerate(rows.objects or ())
    ]


def _computed(access: Access, field: Exposed, obj: Any) -> Any:
    assert field.compute is not None
    value = field.compute(access.request, obj)
    return field.encode(value) if field.encode else to_json(value, _kept)


def _kept(row: Any) -> Any:
    return row


def _serialized(access: Access, rows: Rows, names: list[str]) -> list[Any]:
    output = representer(access.family, access.request, names)
    html = set(names).intersection(access.family.resource.html_fields)

    def represent(obj: Any) -> Any:
        data = to_json({name: v for name, v in output(obj).items() if name in names}, _kept)
        return data | {name: html_to_markdown(data[name]) for name in html & data.keys()}

    return [_guarded(access, represent, obj) for obj in rows.objects or ()]


def _guarded(access: Access, function: Callable[..., Any], *args: Any) -> Any:
    """One bad value must not sink its row or its page."""
    try:
        return function(*args)
    except Exception as error:
        reraise_if_database(error)
        logger.exception("A field of %s could not be read.", access.family.name)
        return Absent.FAILED


def note_shown(access: Access, rows: Rows, names: Sequence[str]) -> None:
    """Tell the trace which columns the caller reads as they are stored."""
    tracing = trace.active.get()
    if tracing is None:
        return
    fields = [access.family.fields[name] for name in names]
    # Not links, whose hidden targets all read as null, nor fields that encrypt at each save.
    columns = {
        field.name: field.field.column
        for field in fields
        if field.kind in (Kind.VALUE, Kind.FILE)
        and is_stock(field.field, "get_prep_value", "get_db_prep_value", "get_db_prep_save")
    }
    by_fields: dict[frozenset[str], list[Any]] = {}
    for index, key in enumerate(rows.keys):
        by_fields.setdefault(rows.fields[index] if rows.fields else access.fields, []).append(key)
    for visible, keys in by_fields.items():
        shown = [column for name, column in columns.items() if name in visible]
        tracing.shown(access.family.model, keys, shown, access.alias)

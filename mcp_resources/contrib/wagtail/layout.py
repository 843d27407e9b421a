"""A row's values as one Markdown text: short facts in a list, then the prose in order."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from django.db import models

from mcp_resources.contrib.wagtail import markdown as md
from mcp_resources.contrib.wagtail import schema

_LEADS = {"body", "content", "intro", "introduction", "text"}  # These need no heading at the top.
_LABELS = {"full_url": "URL", "draft": "Unpublished draft"}
_LONGEST_FACT = 160


def layout(model: Any, values: Mapping[str, Any], written: Collection[str] = ()) -> str:
    """``written`` names the values that are Markdown already, besides rich text and streams."""
    facts, prose, headed = [], [], False
    for name, value in values.items():
        field = schema.fields_of(model).get(name)
        is_markdown = schema.is_rich(field) or name in written
        is_list = isinstance(value, list) and (name == "children" or schema.is_children(field))
        text = _rows(field, value) if is_list and value else _text(field, value, is_markdown)
        if not text:
            continue
        label = _LABELS.get(name) or schema.label(model, name)
        is_text = isinstance(value, str) and not isinstance(field, models.CharField)
        is_long = is_text and (len(text) > _LONGEST_FACT or "\n\n" in text) and " " in text
        if not (is_list or is_markdown or is_long or name in _LEADS):
            facts.append(f"{label}: {text}")
            continue
        headed = headed or name not in _LEADS
        prose += [f"## {label}" * headed, text]
    return md.paragraphs([md.bullets(facts), *prose])


def _text(field: Any, value: Any, is_markdown: bool = False) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value if is_markdown or schema.is_rich(field) else md.plain(value)
    if isinstance(field, models.JSONField):
        return md.plain(json.dumps(value, ensure_ascii=False)) if value != {} else ""
    target = getattr(field, "related_model", None)
    if isinstance(value, list):
        return ", ".join(filter(None, (_text(field, item) for item in value)))
    if not isinstance(value, dict):
        return str(value)
    if schema.is_children(field) and not _is_link(value):
        cells = ((schema.label(target, n), _cell(target, n, v)) for n, v in value.items())
        return f"({'; '.join(f'{label}: {text}' for label, text in cells if text)})"
    if isinstance(field, models.FileField):
        return md.link(md.plain(value["name"]), value["uri"])
    if target or _is_link(value):
        return md.reference(value, image=bool(target and schema.inherits(target, schema.IMAGE)))
    return md.plain(json.dumps(value, ensure_ascii=False))


def _is_link(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"uri", "title"}


def _cell(model: Any, name: str, value: Any) -> str:
    return _text(schema.fields_of(model).get(name), value)


def _rows(field: Any, rows: list[Any]) -> str:
    """Child rows: a table if they are short and have several fields, and otherwise a list."""
    if field is None or not all(isinstance(row, dict) and not _is_link(row) for row in rows):
        return md.bullets(_text(None, row) for row in rows)
    model = field.related_model
    cells = [{name: _cell(model, name, value) for name, value in row.items()} for row in rows]
    names = [name for name in cells[0] if any(row.get(name) for row in cells)]
    if len(names) <= 1:
        return md.bullets(row.get(name, "") for row in cells for name in names)
    if any("\n" in text or len(text) > _LONGEST_FACT for row in cells for text in row.values()):
        return md.bullets(
            md.paragraphs(row[n] and f"{schema.label(model, n)}: {row[n]}" for n in names)
            for row in cells
        )
    head = [schema.label(model, name) for name in names]
    return md.table(head, ([row.get(name, "") for name in names] for row in cells))

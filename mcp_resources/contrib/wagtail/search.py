"""Searching with the site's backend, so that only exposed fields decide a match.

The SQLite and MySQL backends index a row as one text and cannot be told which fields to use. So
where a model indexes more than is exposed, a hit counts only if its exposed text has the words.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from django.contrib.contenttypes.models import ContentType
from django.db.models import Q, QuerySet
from wagtail import blocks
from wagtail.fields import StreamField
from wagtail.rich_text import get_text_for_indexing
from wagtail.search import index
from wagtail.search.backends import get_search_backend
from wagtail.search.query import And, Phrase, PlainText

from mcp_resources.contrib.wagtail import schema
from mcp_resources.contrib.wagtail.blocks import parts

# As long as any backend's token, or a part of one could match only thanks to a hidden field.
_TOKEN = re.compile(r"\w+(?:[.@/]\w+)*")
_MOST_RANKED = 300
_NOT_SEARCHED = (index.FilterField, index.AutocompleteField)


def indexed_fields(model: Any) -> set[str]:
    """The fields whose text the backend searches. Text from other rows counts as "name__"."""
    found = set()
    for entry in model.get_search_fields() if index.class_is_indexed(model) else ():
        if isinstance(entry, index.SearchField):
            field = schema.fields_of(model).get(entry.field_name)
            found.add(entry.field_name + "__" * bool(field and field.is_relation))
        elif isinstance(entry, index.RelatedFields):
            inner = {f.field_name for f in entry.fields if not isinstance(f, _NOT_SEARCHED)}
            is_tags = schema.is_tags(schema.fields_of(model).get(entry.field_name))
            if inner:
                found.add(entry.field_name + "__" * (not is_tags or inner != {"name"}))
    return found


def in_index(
    rows: QuerySet[Any], terms: Sequence[str], exposed: Callable[[Any], Collection[str]]
) -> list[Any]:
    """The keys of the rows that match. ``exposed`` gives the fields of each specific model."""
    terms = [term for term in terms if _TOKEN.search(term)]
    if not terms:
        return []
    query = And([Phrase(t) if " " in t else PlainText(t, operator="and") for t in terms])
    # A backend accepts only the filters that a model has declared, so ours come afterwards.
    everything = rows.model._default_manager.using(rows.db).only("pk")
    hits = _hits(query, everything)
    whole, confirmed = set[Any](), []
    wanted = [_spaced(term) for term in terms]
    for model, keys in _by_type(rows.filter(pk__in=hits)).items():
        indexed = indexed_fields(model)
        names = indexed.intersection(exposed(model))
        streams = [f for f in model._meta.fields if isinstance(f, StreamField) and f.name in names]
        if names == indexed and not any(_is_rewritten(f.stream_block) for f in streams):
            whole.update(keys)
            continue
        for key, text in _texts(model._base_manager.using(rows.db).filter(pk__in=keys), names):
            tokens = _spaced(text)
            if all(term in tokens for term in wanted):
                confirmed.append(key)
    # The backend's rank of the others may rest on what is not exposed.
    return [key for key in hits if key in whole] + sorted(confirmed, reverse=True)


def _hits(query: Any, rows: QuerySet[Any]) -> list[Any]:
    backend = get_search_backend()
    if type(backend).__name__ == "SQLiteSearchBackend":  # To rank, it searches again for each hit.
        found = backend.search(query, rows.order_by(), order_by_relevance=False)
        if len(keys := [hit.pk for hit in found]) > _MOST_RANKED or len(keys) < 2:
            return sorted(keys, reverse=True)
    return [hit.pk for hit in backend.search(query, rows)]


def in_columns(rows: Any, terms: Sequence[str], names: Sequence[str]) -> list[Any]:
    """The same for fields that are not indexed. Markup and the keys in it never match."""
    fields = schema.fields_of(rows.model)
    for term in terms:
        for word in _TOKEN.findall(term):
            options = Q(pk__in=[])
            for name in names:
                column = f"{name}__name" if schema.is_tags(fields[name]) else name
                for spelling in {word, json.dumps(word)[1:-1], json.dumps(word.title())[1:-1]}:
                    options |= Q((f"{column}__icontains", spelling))
            rows = rows.filter(options)
    return [
        key
        for key, text in _texts(rows.order_by("-pk"), names)
        if all(term.casefold() in text.casefold() for term in terms)
    ]


def _by_type(rows: QuerySet[Any]) -> dict[Any, list[Any]]:
    if not issubclass(rows.model, schema.Page):
        return {rows.model: list(rows.values_list("pk", flat=True))}
    found = defaultdict(list)
    types = ContentType.objects.db_manager(rows.db)
    for key, kind in rows.values_list("pk", "content_type"):
        found[types.get_for_id(kind).model_class() or rows.model].append(key)
    return found


def _spaced(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(text.lower()))} "


def _texts(rows: Any, names: Collection[str]) -> Iterator[tuple[Any, str]]:
    fields = {name: field for name, field in schema.fields_of(rows.model).items() if name in names}
    tags = defaultdict(list)
    for name in filter(lambda name: schema.is_tags(fields[name]), fields):
        for key, tag in rows.values_list("pk", f"{name}__name"):
            tags[key].append(tag or "")
    columns = [name for name, field in fields.items() if not field.is_relation]
    for key, *values in rows.values_list("pk", *columns):
        texts = list(tags[key])
        for name, value in zip(columns, values, strict=True):
            field = fields[name]
            if isinstance(field, StreamField):
                texts += _block_texts(field.stream_block, list(value.raw_data))
            elif value is not None:
                texts.append(get_text_for_indexing(value) if schema.is_rich(field) else str(value))
        yield key, " ".join(texts)


def _is_rewritten(block: Any) -> bool:
    """Whether some block in it may show less than it indexes."""
    inner = [*getattr(block, "child_blocks", {}).values(), getattr(block, "child_block", None)]
    return hasattr(block, "to_markdown") or any(_is_rewritten(b) for b in inner if b is not None)


def _block_texts(block: Any, raw: Any) -> Iterator[str]:
    """What Wagtail indexes of a block, without loading the rows that it has chosen."""
    if not raw or not getattr(block, "search_index", True):
        return
    if hasattr(block, "to_markdown"):
        yield block.to_markdown(raw)
        return
    if isinstance(block, blocks.FieldBlock) and not isinstance(block, blocks.ChooserBlock):
        yield from map(str, block.get_searchable_content(block.to_python(raw)))
    for child, value in parts(block, raw):
        yield from _block_texts(child, value)

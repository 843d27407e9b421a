"""The values of content fields for many rows at once, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from django.db import models
from modelcluster.fields import ParentalManyToManyField
from wagtail.models import DraftStateMixin

from mcp_resources.contrib.wagtail import schema
from mcp_resources.contrib.wagtail.blocks import field_markdown
from mcp_resources.contrib.wagtail.references import References
from mcp_resources.encodings import encoder_for, to_json

Values = dict[str, Any]


class Entry:
    """A row and the fields wanted of it. ``saved`` is the revision that it was made from."""

    def __init__(self, row: Any, names: Iterable[str], saved: Mapping[str, Any] = {}) -> None:
        self.row = row
        self.fields = {name: schema.fields_of(row._meta.model)[name] for name in names}
        self.saved = saved
        self.related: dict[str, Any] = {}

    @classmethod
    def from_revision(cls, model: Any, names: Iterable[str], saved: Mapping[str, Any]) -> "Entry":
        # Revision.as_object() would run several queries for each row.
        stored = [field for field in model._meta.concrete_fields if field.name in saved]
        row = model(**{field.attname: field.to_python(saved[field.name]) for field in stored})
        row.pk = saved.get("pk")
        return cls(row, names, saved)


class Loader:
    def __init__(
        self, request: Any, alias: str, content_fields: Callable[[Any], Sequence[str]]
    ) -> None:
        self.request = request
        self.alias = alias
        self.content_fields = content_fields

    def values(self, entries: Sequence[Entry]) -> list[Values]:
        """JSON data for each entry, by field."""
        self._load_related(entries)
        return References(self.request, self.alias).resolved(
            lambda references: [_values(entry, references) for entry in entries]
        )

    def _load_related(self, entries: Sequence[Entry], above: tuple[Any, ...] = ()) -> None:
        by_field = defaultdict(list)
        for entry in entries:
            for name, field in entry.fields.items():
                by_field[name, field].append(entry)
        for (name, field), group in by_field.items():
            if schema.is_locale(field):
                locales = field.related_model._base_manager.using(self.alias)
                codes = dict(locales.values_list("pk", "language_code"))
                found = [codes.get(getattr(entry.row, field.attname)) for entry in group]
            elif schema.is_tags(field):
                found = self._tags(field, group)
            elif schema.is_children(field) and field not in above:
                found = self._child_rows(name, field, group, above)
            elif field.many_to_many or field.one_to_many or isinstance(field, models.OneToOneRel):
                keys = self._joined(group, f"{field.name}__pk", order=field.name)
                kept = isinstance(field, ParentalManyToManyField)
                found = [e.saved.get(name, keys[e]) if kept else keys[e] for e in group]
            else:
                continue
            for entry, value in zip(group, found, strict=True):
                entry.related[name] = value

    def _joined(self, entries: Sequence[Entry], path: str, order: str) -> dict[Entry, list[Any]]:
        by_model, found = defaultdict(list), defaultdict(list)
        for entry in entries:
            by_model[entry.row._meta.model].append(entry.row.pk)
        for model, keys in by_model.items():
            rows = model._base_manager.using(self.alias).filter(pk__in=keys)
            for key, value in rows.order_by(order, path).values_list("pk", path):
                if value is not None:
                    found[key].append(value)
        return {entry: found[entry.row.pk] for entry in entries}

    def _tags(self, field: Any, entries: Sequence[Entry]) -> list[Any]:
        path = f"{field.name}__name"
        names = self._joined(entries, path, order=path)
        for key in schema.parent_keys(field.through):
            accessor = key.remote_field.get_accessor_name()
            drafts = {
                e: [r["tag"] for r in e.saved[accessor]] for e in entries if accessor in e.saved
            }
            tags = field.related_model._base_manager.using(self.alias).order_by("name")
            used = list(tags.filter(pk__in={tag for keys in drafts.values() for tag in keys}))
            names |= {e: [tag.name for tag in used if tag.pk in keys] for e, keys in drafts.items()}
        return [names[entry] for entry in entries]

    def _child_rows(
        self, name: str, field: Any, entries: Sequence[Entry], above: tuple[Any, ...]
    ) -> list[Any]:
        model, key = field.related_model, field.field
        names = self.content_fields(model)
        owners = [entry.row.pk for entry in entries if name not in entry.saved]
        rows = model._default_manager.using(self.alias).filter(**{f"{key.attname}__in": owners})
        # A family of its own has said who sees these rows and which fields, so they are links.
        catalog = self.request.mcp_reader.catalog
        linked = bool(catalog.families_of(model)) or model._meta.concrete_model in catalog.claimed
        by_owner = defaultdict(list)
        for row in rows.order_by(*(rows.query.order_by or model._meta.ordering), "pk"):
            if linked or not isinstance(row, DraftStateMixin) or row.live:
                by_owner[getattr(row, key.attname)].append(row.pk if linked else Entry(row, names))
        found = [
            [Entry.from_revision(model, names, saved) for saved in entry.saved[name]]
            if name in entry.saved
            else by_owner[entry.row.pk]
            for entry in entries
        ]
        inline = [child for children in found for child in children if isinstance(child, Entry)]
        self._load_related(inline, (*above, field))
        return found


def _values(entry: Entry, references: References) -> Values:
    return {name: _value(entry, name, field, references) for name, field in entry.fields.items()}


def _value(entry: Entry, name: str, field: Any, references: References) -> Any:
    if schema.is_tags(field) or schema.is_locale(field):
        return entry.related[name]
    if name in entry.related:
        items = [
            _values(item, references)
            if isinstance(item, Entry)
            else references.link(field.related_model, item)
            for item in entry.related[name]
        ]
        return [item for item in items if item]
    if field.is_relation:
        by_key = isinstance(field, models.ForeignKey) and field.target_field.primary_key
        return (
            references.link(field.related_model, field.value_from_object(entry.row))
            if by_key
            else None
        )
    value = getattr(entry.row, field.attname)
    if schema.is_rich(field):
        return field_markdown(field, value, references)
    if isinstance(field, models.FileField):
        return value.name.rpartition("/")[2] if value else None
    if field.choices:
        return next((str(label) for choice, label in field.flatchoices if choice == value), value)
    encode = encoder_for(field)
    return encode(value) if encode else to_json(value)

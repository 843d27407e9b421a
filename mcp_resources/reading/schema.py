"""What a caller's families hold, in the words that a model needs in order to query them."""

from django.db import models

from mcp_resources import conditions, typed
from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.encodings import to_json
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading import queries, search
from mcp_resources.reading.access import Access
from mcp_resources.reading.contents import MAX_CHARACTERS, dumps
from mcp_resources.reading.reader import Reader

MAX_CHOICES = 100

_TYPES = (
    (models.BooleanField, "boolean"),
    (models.IntegerField, "integer"),
    (models.DecimalField, "decimal"),
    (models.FloatField, "number"),
    (models.DateTimeField, "datetime"),
    (models.DateField, "date"),
    (models.TimeField, "time"),
    (models.DurationField, "duration"),
    (models.UUIDField, "uuid"),
    (models.JSONField, "json"),
    (models.BinaryField, "base64"),
    (models.CharField | models.TextField | models.GenericIPAddressField, "text"),
)
_KINDS = {Kind.GENERIC: "link", Kind.REVERSE_ONE: "link", Kind.SERIALIZED: "computed"}


def type_name(field: Exposed) -> str:
    if field.kind is not Kind.VALUE:
        return _KINDS.get(field.kind, field.kind.value)
    stored = typed.stored_as(field.field)
    named = (name for kind, name in _TYPES if isinstance(stored, kind))
    return next(named, stored.get_internal_type().removesuffix("Field").lower())


def describe(reader: Reader, *, family: str) -> JSON:
    if family.strip():
        return {"families": [_family(reader, queries.named_family(reader, family))]}
    accesses = list(reader.accesses())
    detailed, size = [], 0
    for access in accesses:
        detailed.append(_family(reader, access))
        if (size := size + len(dumps(detailed[-1]))) > MAX_CHARACTERS:
            break
    else:
        return {"families": detailed}
    note = 'There are too many families to show their fields. Call describe with "family".'
    brief = [{"family": one.family.name, "title": one.family.title} for one in accesses]
    if len(dumps(brief)) > MAX_CHARACTERS:
        brief = [{"family": one.family.name} for one in accesses]
    return {"families": brief, "note": note}


def _family(reader: Reader, access: Access) -> JSON:
    family = access.family
    usable = queries.queryable(reader, access)
    entry: JSON = {"family": family.name, "title": family.title, "uri": family.uri}
    if family.resource.description:
        entry["description"] = str(family.resource.description)
    entry["searchable"] = search.can_search(access)
    entry["fields"] = {
        name: _field(reader, field, name in usable) for name, field in reader.fields(access).items()
    }
    return entry


def _field(reader: Reader, field: Exposed, usable: bool) -> JSON:
    entry: JSON = {"type": type_name(field)}
    label = str(getattr(field.field, "verbose_name", None) or field.name)
    if label.lower() != field.name.replace("_", " ").lower():
        entry["label"] = label
    if field.description:
        entry["help"] = str(field.description)
    if field.target:
        entry["to"] = [target.family.name for target in reader.targets(field.target)]
    if field.kind is Kind.VALUE and (choices := field.field.flatchoices):
        entry["choices"] = [
            {"value": to_json(value), "label": str(text)} for value, text in choices[:MAX_CHOICES]
        ]
        if len(choices) > MAX_CHOICES:
            entry["more_choices"] = len(choices) - MAX_CHOICES
    ops = queries.operators(field) if usable else ()
    entry["ops"] = "all" if ops == conditions.OPERATORS else " ".join(ops)
    return entry

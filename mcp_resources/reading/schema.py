"""What a caller's families hold, in the words that a model needs in order to query them."""

from collections.abc import Iterator

from django.db import models
from django.utils import timezone
from django.utils.text import Truncator

from mcp_resources import typed
from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.encodings import to_json
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading import across, names, search
from mcp_resources.reading.access import Access
from mcp_resources.reading.contents import MAX_CHARACTERS, size
from mcp_resources.reading.reader import Reader

MAX_CHOICES = 300
MAX_HELP = 1000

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
    """The fullest description that fits."""
    now = typed.localised(timezone.now())
    today = timezone.localdate(now) if timezone.is_aware(now) else now.date()
    site = {"today": today.isoformat(), "time_zone": timezone.get_current_timezone_name()}
    for result in (
        _one(reader, names.named_family(reader, family)) if family.strip() else _all(reader)
    ):
        if size(result) <= MAX_CHARACTERS:
            break
    return result | site


def _one(reader: Reader, access: Access) -> Iterator[JSON]:
    for most_choices in (MAX_CHOICES, 20, 0):
        entry = _family(reader, access, most_choices)
        yield {"families": [entry]}
    types = {name: {"type": field["type"]} for name, field in entry["fields"].items()}
    yield {"families": [entry | {"fields": types}], "note": "There is room only for the types."}


def _all(reader: Reader) -> Iterator[JSON]:
    detailed, taken = [], 0
    for access, entry in across.each_family(reader, lambda one: _family(reader, one, 20)):
        detailed.append(entry or _heading(access) | {"error": "It cannot be read just now."})
        if (taken := taken + size(detailed[-1])) > MAX_CHARACTERS:
            break
    yield {"families": detailed}
    accesses = list(reader.accesses())
    note = 'There is no room for the details. Call describe with "family" for those of one.'
    brief = [{"family": one.family.name, "title": one.family.title} for one in accesses]
    fields = [{"field_names": list(reader.fields(one))} for one in accesses]
    yield {"families": [a | b for a, b in zip(brief, fields, strict=True)], "note": note}
    yield {"families": brief, "note": note}
    listed = [one.family.name for one in accesses]
    while listed:
        left_out = len(accesses) - len(listed)
        rest = f" {left_out} more families are not listed; search covers them." if left_out else ""
        yield {"families": listed, "note": note + rest}
        listed = listed[: len(listed) * 9 // 10]


def _heading(access: Access) -> JSON:
    family = access.family
    entry: JSON = {"family": family.name, "title": family.title, "uri": family.uri}
    if family.resource.description:
        entry["description"] = Truncator(str(family.resource.description)).chars(4 * MAX_HELP)
    return entry


def _family(reader: Reader, access: Access, most_choices: int) -> JSON:
    usable = names.queryable(reader, access)
    return _heading(access) | {
        "searchable": search.can_search(access),
        "fields": {
            name: _field(reader, field, name in usable, most_choices)
            for name, field in reader.fields(access).items()
        },
    }


def _field(reader: Reader, field: Exposed, usable: bool, most_choices: int) -> JSON:
    entry: JSON = {"type": type_name(field)}
    label = str(getattr(field.field, "verbose_name", None) or field.name)
    if label.lower() != field.name.replace("_", " ").lower():
        entry["label"] = label
    if field.description:
        entry["help"] = Truncator(str(field.description)).chars(MAX_HELP)
    if field.target:
        entry["to"] = [target.family.name for target in reader.targets(field.target)]
    if field.kind is Kind.VALUE and field.field.null:
        entry["nullable"] = True
    if field.kind is Kind.VALUE and (choices := field.field.flatchoices):
        entry["choices"] = [
            {"value": to_json(value), "label": str(text)} for value, text in choices[:most_choices]
        ]
        if len(choices) > most_choices:
            entry["more_choices"] = len(choices) - most_choices
    entry["ops"] = " ".join(names.filter_operators(reader, field) if usable else ())
    return entry

"""What each name in a family's ``fields`` is, and how it is read."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from enum import Enum
from typing import Any

from django.core.exceptions import ObjectDoesNotExist
from django.db import models
from django.http import HttpRequest

from mcp_resources import typed
from mcp_resources.catalog.problems import Mistake
from mcp_resources.credentials import is_credential_field
from mcp_resources.encodings import Encoder, encoder_for, html_to_markdown, to_json
from mcp_resources.families import ModelResource
from mcp_resources.statements import is_stock

# The rich text fields of django-tinymce and both django-ckeditor packages.
_HTML_CLASSES = {"HTMLField", "RichTextField", "CKEditor5Field"}
_LONG_TYPES = {"TextField", "JSONField", "BinaryField", "ArrayField", "HStoreField"}


class Kind(Enum):
    VALUE = "value"
    FILE = "file"
    LINK = "link"
    GENERIC = "generic link"
    REVERSE_ONE = "reverse link"
    MANY = "links"
    METHOD = "computed"
    SERIALIZED = "serialized"


RELATIONS = (Kind.LINK, Kind.GENERIC, Kind.REVERSE_ONE, Kind.MANY)


@dataclass(frozen=True, slots=True)
class Exposed:
    name: str
    kind: Kind
    field: Any = None  # The model field or relation; for SERIALIZED, the serializer's field.
    columns: tuple[str, ...] = ()
    encode: Encoder | None = None
    compute: Callable[[HttpRequest, Any], Any] | None = None
    needs_instance: bool = False
    long: bool = False  # Left out of collections by default.
    queryable: bool = False  # The database holds exactly what the caller reads.
    description: Any = ""

    @property
    def target(self) -> Any:
        """The model that a relation points to, if there is just one."""
        return self.field.related_model if self.kind in RELATIONS else None

    @property
    def is_text(self) -> bool:
        return self.kind is Kind.VALUE and isinstance(
            typed.stored_as(self.field), models.CharField | models.TextField
        )


def model_fields(model: type[models.Model]) -> dict[str, Any]:
    """The model's fields and relations, by every name that a site would use for them."""
    found: dict[str, Any] = {}
    for field in model._meta.get_fields():
        if not isinstance(field, models.CompositePrimaryKey):
            for name in (getattr(field, "accessor_name", None), getattr(field, "attname", None)):
                if name:
                    found.setdefault(name, field)
            found[field.name] = field
    return found


def resolve(resource: ModelResource, name: str) -> Exposed:
    """Raises Mistake."""
    model = resource.model
    known = model_fields(model)
    field = model._meta.pk if name == "pk" and not model._meta.is_composite_pk else known.get(name)
    if method := family_method(resource, name):  # First, so that a family can restate a field.
        return method
    refuse_credential(name, field)
    if field is not None:
        return from_model_field(name, field, html=name in resource.html_fields)
    attribute = getattr(model, name, None)
    is_inherited = name.startswith("_") or hasattr(models.Model, name)
    if attribute is None or is_inherited or isinstance(attribute, models.Manager | type):
        close = get_close_matches(name, known, 1)
        raise Mistake(
            "E003",
            f"{name!r} is not a field of {model._meta.label}, nor a method of it or of the family.",
            f"Did you mean {close[0]!r}?" if close else f"Its fields are: {', '.join(known)}.",
        )
    if getattr(attribute, "alters_data", False):
        raise Mistake("E003", f"{name!r} changes data.", "Expose only methods that read.")
    is_method = inspect.isfunction(inspect.getattr_static(model, name, None))
    if is_method and not _takes(attribute, 1):
        raise Mistake(
            "E003",
            f"The method {name!r} needs arguments, or is async.",
            "Call it from a method of the family.",
        )
    return from_attribute(name, [name], html=name in resource.html_fields)


def from_attribute(name: str, path: Sequence[str], *, html: bool = False) -> Exposed:
    """A property or method of the row. Rows among its values become links."""

    def compute(request: HttpRequest, value: Any) -> Any:
        for step in path:
            try:
                value = None if value is None else getattr(value, step)
            except ObjectDoesNotExist:
                return None
            if callable(value) and not isinstance(value, models.Manager):
                value = value()
        return value

    encode = html_to_markdown if html else None
    return Exposed(name, Kind.METHOD, None, (), encode, compute, needs_instance=True, long=True)


def _takes(function: Callable[..., Any], count: int) -> bool:
    """Whether a plain call with this many arguments gives its value."""
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    return not inspect.iscoroutinefunction(function)


def refuse_credential(name: str, field: Any) -> None:
    if is_credential_field(name, field):
        raise Mistake(
            "E005",
            f"{name!r} holds credentials and cannot be exposed.",
            "Remove it. If it is no secret, return it from a method of the family.",
        )


def family_method(resource: ModelResource, name: str) -> Exposed | None:
    method = resource.get_method(name)
    if method is None:
        return None
    takes_only_the_row = _takes(method, 1)
    if not takes_only_the_row and not _takes(method, 2):
        raise Mistake(
            "E003",
            f"The method {name!r} cannot be called as a field.",
            f"Write it as {name}(self, obj) or {name}(self, request, obj).",
        )
    return Exposed(
        name,
        Kind.METHOD,
        encode=html_to_markdown if name in resource.html_fields else None,
        compute=(lambda request, obj: method(obj)) if takes_only_the_row else method,
        needs_instance=True,
        long=True,
        description=inspect.getdoc(method) or "",
    )


def from_model_field(name: str, field: Any, *, html: bool = False) -> Exposed:
    about = getattr(field, "help_text", "")
    if field.is_relation:
        if field.related_model is None:
            key = field.model._meta.get_field
            columns = (key(field.ct_field).attname, key(field.fk_field).attname)
            return Exposed(name, Kind.GENERIC, field, columns)
        forward = getattr(field, "field", field)
        if type(forward) is models.ForeignObject:  # No single column to follow.
            return from_attribute(name, [getattr(field, "accessor_name", None) or field.name])
        if field.many_to_many or field.one_to_many:
            return Exposed(name, Kind.MANY, field, long=True, queryable=True, description=about)
        if isinstance(field, models.ForeignKey):
            return Exposed(
                name, Kind.LINK, field, (field.attname,), queryable=True, description=about
            )
        return Exposed(name, Kind.REVERSE_ONE, field, queryable=True)
    if isinstance(field, models.FileField):
        return Exposed(name, Kind.FILE, field, (field.attname,), description=about)
    stored = typed.stored_as(field)
    html = html or not _HTML_CLASSES.isdisjoint(base.__name__ for base in type(field).__mro__)
    computed = not is_stock(inspect.getattr_static(field.model, field.attname, None), "__get__")
    return Exposed(
        name,
        Kind.VALUE,
        field,
        (field.attname,),
        html_to_markdown if html else encoder_for(stored) or (to_json if computed else None),
        needs_instance=computed,
        long=stored.get_internal_type() in _LONG_TYPES,
        queryable=True,
        description=about,
    )

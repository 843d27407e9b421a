"""A site's DRF serializer as the source of a family's values."""

from typing import Any

from mcp_resources.catalog.fields import (
    RELATIONS,
    Exposed,
    Kind,
    from_attribute,
    from_model_field,
    model_fields,
    refuse_credential,
)
from mcp_resources.catalog.problems import Mistake
from mcp_resources.families import ModelResource

_RESHAPING = ("format", "decimal_places", "source")


def declared_fields(resource: ModelResource) -> dict[str, Any]:
    """The serializer's fields before any request or row narrows them.

    Its own ``__init__`` and ``get_fields`` are not run: they may need a user or the database.
    """
    from rest_framework.serializers import Serializer

    kind: Any = resource.serializer_class
    try:
        serializer = object.__new__(kind)
        Serializer.__init__(serializer)
        stock = next(base for base in kind.__mro__ if _is_drf(vars(base).get("get_fields")))
        found: dict[str, Any] = stock.get_fields(serializer)
        for name, field in found.items():
            field.bind(name, serializer)
    except Exception as error:
        raise Mistake(
            "E011",
            f"serializer_class cannot list its fields: {error!r}.",
            "Give a subclass of DRF's Serializer, and correct its Meta.",
        ) from error
    return found


def listed_names(resource: ModelResource, declared: dict[str, Any]) -> list[str]:
    """The fields of a serializer that names them one by one. ``"__all__"`` would grow by itself."""
    meta = getattr(resource.serializer_class, "Meta", None)
    if meta is not None and not isinstance(getattr(meta, "fields", None), list | tuple):
        return []
    return [name for name, field in declared.items() if not field.write_only]


def resolve_declared(resource: ModelResource, name: str, field: Any) -> Exposed:
    """``field`` is None if the serializer does not declare it. Raises Mistake."""
    if field is not None and not field.write_only:
        return resolve_serialized(resource, name, field)
    if field is not None or not _overrides(resource.serializer_class, "__init__", "get_fields"):
        raise Mistake(
            "E011",
            f"{name!r} is not among the fields that the serializer gives out.",
            "Add it to the serializer, or make it a method of the family.",
        )
    # It may be added for some callers, and is shown only to them.
    source = model_fields(resource.model).get(name)
    refuse_credential(name, source)
    if source is not None and (exposed := from_model_field(name, source)).kind is not Kind.VALUE:
        return exposed
    return Exposed(name, Kind.SERIALIZED, needs_instance=True, long=True)


def resolve_serialized(resource: ModelResource, name: str, field: Any) -> Exposed:
    """Raises Mistake."""
    from rest_framework import serializers

    inner = getattr(field, "child_relation", None) or getattr(field, "child", field)
    if isinstance(field, serializers.BaseSerializer) or isinstance(
        inner, serializers.BaseSerializer
    ):
        raise Mistake(
            "E011",
            f"{name!r} is a nested serializer, which would bypass the related model's policy.",
            "Use a related field: it becomes a link.",
        )
    first, *rest = field.source_attrs or [name]
    source = model_fields(resource.model).get(first)
    refuse_credential(first, source)
    html = name in resource.html_fields
    stored = None if source is None else from_model_field(name, source, html=html)
    custom = any(_overrides(type(f), "to_representation", "get_attribute") for f in (field, inner))
    is_related = isinstance(inner, serializers.RelatedField)

    if field.source_attrs and (is_related or (source is not None and source.is_relation)):
        if rest and source is not None:
            raise Mistake(
                "E011",
                f"{name!r} reads {field.source!r} across a relation, bypassing its policy.",
                f"Expose {first!r}, which becomes a link with the related row's title.",
            )
        if custom or isinstance(field, serializers.BooleanField):
            raise Mistake(
                "E011",
                f"{name!r} is a relation with a custom field, so it cannot be known what it hides.",
                "Leave it out of fields, or restate it as a family method that returns rows.",
            )
        return stored or from_attribute(name, field.source_attrs)
    if field.source_attrs and stored and not rest and not custom:
        # A file's name alone does not give its content away, as its URL does.
        gives_file = isinstance(field, serializers.FileField) and getattr(field, "use_url", True)
        if gives_file if stored.kind is Kind.FILE else _passes_through(field, stored):
            return stored
    long = stored is not None and stored.long and stored.kind not in RELATIONS
    about = field.help_text or ""
    return Exposed(name, Kind.SERIALIZED, field, needs_instance=True, long=long, description=about)


def rewrites_rows(serializer_class: Any) -> bool:
    return _overrides(serializer_class, "to_representation", "data", "_readable_fields")


def _passes_through(field: Any, stored: Exposed) -> bool:
    """Whether the serializer gives the column as it is, so that it can be queried too."""
    from rest_framework.serializers import CharField

    if rewrites_rows(type(field.parent)) or field.source != stored.name:
        return False
    if stored.name in field.parent._declared_fields:
        return isinstance(field, CharField) and stored.is_text
    options = getattr(getattr(field.parent, "Meta", None), "extra_kwargs", {})
    return not any(option in options.get(stored.name, ()) for option in _RESHAPING)


def _overrides(kind: Any, *names: str) -> bool:
    """Whether code other than DRF's defines any of these."""
    return any(
        name in vars(base) and not _is_drf(base) and base is not object
        for base in kind.__mro__
        for name in names
    )


def _is_drf(code: Any) -> bool:
    return getattr(code, "__module__", "").startswith("rest_framework.")

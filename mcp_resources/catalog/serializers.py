"""A site's DRF serializer as the source of a family's values."""

from typing import Any

from django.http import HttpRequest

from mcp_resources.catalog.fields import (
    Exposed,
    Kind,
    from_model_field,
    model_fields,
    refuse_credential,
)
from mcp_resources.catalog.problems import Mistake
from mcp_resources.families import ModelResource


def serializer_fields(resource: ModelResource) -> dict[str, Any]:
    """The serializer's readable fields, as it declares them before any request narrows them."""
    from django.contrib.auth.models import AnonymousUser
    from rest_framework.request import Request

    assert resource.serializer_class is not None
    request = Request(HttpRequest())
    request.user = AnonymousUser()
    try:
        serializer = resource.serializer_class(context={"request": request})
        found = serializer.get_fields()
        for name, field in found.items():
            field.bind(name, serializer)
    except Exception as error:
        raise Mistake(
            "E011",
            f"serializer_class cannot list its fields: {error!r}.",
            "It is given only a request as context, which may be anonymous.",
        ) from error
    return {name: field for name, field in found.items() if not field.write_only}


def listed_names(resource: ModelResource) -> list[str]:
    """The fields of a serializer that names them one by one. ``"__all__"`` would grow by itself."""
    meta = getattr(resource.serializer_class, "Meta", None)
    if meta is not None and not isinstance(getattr(meta, "fields", None), list | tuple):
        return []
    return list(serializer_fields(resource))


def resolve_serialized(resource: ModelResource, name: str, field: Any) -> Exposed:
    from rest_framework import serializers

    if isinstance(field, serializers.BaseSerializer) or isinstance(
        getattr(field, "child", None), serializers.BaseSerializer
    ):
        raise Mistake(
            "E011",
            f"{name!r} is a nested serializer, which would bypass the related model's policy.",
            "Use a related field: it becomes a link.",
        )
    first, *rest = field.source_attrs or [name]
    source = model_fields(resource.model).get(first)
    refuse_credential(first, source)
    if source is not None and source.is_relation and rest:
        raise Mistake(
            "E011",
            f"{name!r} reads {field.source!r} across a relation, bypassing that model's policy.",
            f"Expose {first!r}, which becomes a link with the related row's title.",
        )
    if source is not None and not rest:
        exposed = from_model_field(name, source, html=name in resource.html_fields)
        if exposed.kind is not Kind.VALUE:
            return exposed
        if _is_untouched(field.parent, name):
            return exposed
    if field.source_attrs and isinstance(
        field, serializers.RelatedField | serializers.ManyRelatedField
    ):
        # Over a property. The rows that it returns become links, as a method's do.
        return Exposed(
            name,
            Kind.METHOD,
            compute=lambda request, obj: serializers.get_attribute(obj, field.source_attrs),  # type: ignore[attr-defined]
            needs_instance=True,
            long=True,
        )
    long = source is not None and from_model_field(name, source).long
    about = field.help_text or ""
    return Exposed(name, Kind.SERIALIZED, field, needs_instance=True, long=long, description=about)


def rewrites_rows(serializer_class: Any) -> bool:
    return not serializer_class.to_representation.__module__.startswith("rest_framework.")


def _is_untouched(serializer: Any, name: str) -> bool:
    """Whether the serializer passes the column through, so that it can be queried too."""
    return name not in serializer._declared_fields and not rewrites_rows(type(serializer))

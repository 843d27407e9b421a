"""Keys as text in URIs, and a family's own URI template."""

import base64
import datetime
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.db import models

from mcp_resources import typed, uris
from mcp_resources.catalog.fields import refuse_credential
from mcp_resources.catalog.problems import Mistake

_INTEGER = re.compile(r"-?[0-9]{1,19}")


def key_text(value: Any) -> str:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, datetime.datetime) else str(value)


def key_value(field: "models.Field[Any, Any]", text: str) -> Any:
    """Raises ValueError if no row can have this value."""
    field = typed.stored_as(field)
    if isinstance(field, models.IntegerField) and not hasattr(field, "from_db_value"):
        if not _INTEGER.fullmatch(text := text.strip()) or not -(2**63) <= int(text) < 2**63:
            raise ValueError(text)
        return int(text)
    if "\0" in text:
        raise ValueError(text)
    try:
        value = field.to_python(text)
        if isinstance(value, datetime.datetime):
            value = typed.localised(value)
        field.get_prep_value(value)
    except Exception:  # A third-party field may raise anything.
        raise ValueError(text) from None
    if not _is_storable(value):
        raise ValueError(text)
    return value


def _is_storable(value: Any) -> bool:
    """Databases answer a value beyond their range with an error, rather than with no row."""
    if isinstance(value, Decimal | float):
        return Decimal(value).is_finite() and abs(Decimal(value).adjusted()) < 300
    if isinstance(value, datetime.datetime):
        return 1 < value.year < 9999
    if isinstance(value, datetime.timedelta):
        return abs(value.days) < 10**8
    return value is not None


class Key:
    """A model's primary key, single or composite."""

    def __init__(self, model: type[models.Model]) -> None:
        self.fields: Sequence[Any] = model._meta.pk_fields
        self.columns = tuple(field.attname for field in self.fields)
        self.composite = len(self.fields) > 1
        names = [field.name for field in self.fields] if self.composite else ["pk"]
        self.variables: list[str] = names
        self.template = ",".join(f"{{{name}}}" for name in names)

    def parts(self, key: Any) -> Sequence[Any]:
        return key if self.composite else (key,)

    def text(self, key: Any) -> str:
        if type(key) is int:
            return str(key)
        return ",".join(uris.escape(key_text(part)) for part in self.parts(key))

    def parse(self, text: str) -> Any:
        """Raises ValueError."""
        if not self.composite:
            return key_value(self.fields[0], uris.unescape(text))
        parts = zip(self.fields, text.split(","), strict=True)
        return tuple(key_value(field, uris.unescape(part)) for field, part in parts)


class OwnURI:
    """A family's ``uri``. Raises Mistake."""

    def __init__(self, model: type[models.Model], text: str) -> None:
        self.template = checked_template(text)
        if self.template.query or self.template.greedy:
            raise Mistake("E008", f"uri {text!r} may only use plain variables.", "Write {name}.")
        paths = {name: _path(model, name) for name in self.template.variables}
        self.fields = {name: typed.stored_as(path[-1]) for name, path in paths.items()}
        self.roots = frozenset(
            name for path in paths.values() for name in (path[0].name, path[0].attname)
        )
        self.aliases = {name: f"mcp_uri_{index}" for index, name in enumerate(paths)}
        if not _identifies(model, list(paths.values())):
            raise Mistake(
                "E009",
                f"The variables of uri {text!r} do not identify one row.",
                "Include {pk}, a unique field, or every field of a unique constraint.",
            )


def checked_template(text: str) -> uris.Template:
    try:
        template = uris.Template(text)
        if template.scheme == uris.SCHEME:
            raise ValueError(f"{uris.SCHEME}:// is kept for the default URIs")
    except (ValueError, TypeError) as error:
        raise Mistake(
            "E008", f"uri {text!r} is not valid: {error}.", 'Write it like "notes://notes/{pk}".'
        ) from None
    return template


def _path(model: Any, variable: str) -> list[Any]:
    path = []
    for name in variable.split("__"):
        try:
            field = model and (model._meta.pk if name == "pk" else model._meta.get_field(name))
        except FieldDoesNotExist:
            field = None
        if not getattr(field, "column", None) or field.many_to_many:
            raise Mistake(
                "E008",
                f"The uri variable {variable!r} is not a column of the row or of its parent.",
                "Use a field's name, or a path through foreign keys such as project__slug.",
            )
        refuse_credential(name, field)
        path.append(field)
        model = field.related_model
    return path


def _identifies(model: Any, paths: list[list[Any]]) -> bool:
    meta = model._meta
    fixed = {
        path[0].name
        for path in paths
        if len(path) == 1
        or _identifies(path[0].related_model, [p[1:] for p in paths if p[0] is path[0] and p[1:]])
    }
    unique = [[field.name] for field in meta.concrete_fields if field.unique]
    unique.append([field.name for field in meta.pk_fields])
    for owner in (model, meta.concrete_model, *meta.all_parents):
        unique += owner._meta.unique_together
        unique += [constraint.fields for constraint in owner._meta.total_unique_constraints]
    return any(fixed.issuperset(meta.get_field(name).name for name in names) for names in unique)

"""Exposures in plain words."""

from collections.abc import Iterator
from typing import Any

from django.db import models
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from mcp_resources import policies, typed
from mcp_resources.admin.subject import names_in
from mcp_resources.catalog.fields import Exposed, Kind, model_fields
from mcp_resources.models import Exposure
from mcp_resources.policies.base import Both, Combined

OPERATORS = {
    "eq": gettext_lazy("is"),
    "ne": gettext_lazy("is not"),
    "in": gettext_lazy("is one of"),
    "contains": gettext_lazy("contains"),
    "starts_with": gettext_lazy("starts with"),
    "lt": gettext_lazy("is less than"),
    "lte": gettext_lazy("is at most"),
    "gt": gettext_lazy("is more than"),
    "gte": gettext_lazy("is at least"),
    "empty": gettext_lazy("is empty"),
    "not_empty": gettext_lazy("is not empty"),
}

_TYPES = (
    (models.BooleanField, gettext_lazy("Yes or no")),
    (models.EmailField, gettext_lazy("Email address")),
    (models.URLField, gettext_lazy("Web address")),
    (models.TextField, gettext_lazy("Long text")),
    (models.CharField, gettext_lazy("Text")),
    (models.DateTimeField, gettext_lazy("Date and time")),
    (models.DateField, gettext_lazy("Date")),
    (models.TimeField, gettext_lazy("Time")),
    (models.DurationField, gettext_lazy("Duration")),
    (models.IntegerField, gettext_lazy("Whole number")),
    (models.DecimalField, gettext_lazy("Number")),
    (models.FloatField, gettext_lazy("Number")),
    (models.UUIDField, gettext_lazy("Identifier")),
    (models.JSONField, gettext_lazy("Structured data")),
)


def field_label(name: str, field: Any) -> str:
    return str(getattr(field, "verbose_name", None) or name.replace("_", " "))


def field_type(exposed: Exposed) -> str:
    if exposed.kind is Kind.MANY:
        return _("Links to %s") % str(exposed.target._meta.verbose_name_plural)
    if exposed.target:
        return _("Link to %s") % str(exposed.target._meta.verbose_name)
    if exposed.kind is Kind.GENERIC:
        return _("Link to any row")
    if exposed.kind is Kind.FILE:
        return _("Image") if isinstance(exposed.field, models.ImageField) else _("File")
    if exposed.kind is not Kind.VALUE:
        return _("Computed")
    if exposed.field.choices:
        return _("Choice")
    stored = typed.stored_as(exposed.field)
    return str(next((word for kind, word in _TYPES if isinstance(stored, kind)), _("Other")))


def path_label(model: Any, path: str) -> str:
    if path == "pk":
        return _("the user themselves")
    labels = []
    for name in path.split("__"):
        field = model_fields(model).get(name) if model else None
        labels.append(field_label(name, field))
        model = getattr(field, "related_model", None)
    return " → ".join(labels)


def lifetime(ms: int) -> str:
    if not ms:
        return _("Always fetch afresh")
    if ms % 3_600_000 == 0:
        return ngettext("%d hour", "%d hours", ms // 3_600_000) % (ms // 3_600_000)
    if ms % 60_000 == 0:
        return ngettext("%d minute", "%d minutes", ms // 60_000) % (ms // 60_000)
    return _("%s seconds") % f"{ms / 1000:g}"


def audience(exposure: Exposure, model: Any) -> str:
    """Empty for a narrowing that leaves the audience to the code."""
    label = str(dict(Exposure.Audience.choices).get(exposure.policy, exposure.policy))
    argument = exposure.policy_argument
    if argument and exposure.policy in ("owner", "via"):
        argument = path_label(model, argument)
    return f"{label} ({argument})" if argument else label


def conditions(exposure: Exposure, model: Any) -> list[str]:
    said = []
    for entry in exposure.conditions if isinstance(exposure.conditions, list) else ():
        if isinstance(entry, dict):
            name, op, value = str(entry.get("field")), str(entry.get("op")), entry.get("value")
            field = model_fields(model).get(name) if model else None
            labels = {str(key): label for key, label in getattr(field, "flatchoices", ())}
            labels = {"True": _("yes"), "False": _("no")} | labels
            values = value if isinstance(value, list) else [] if value is None else [value]
            shown = ", ".join(str(labels.get(str(one), one)) for one in values)
            said.append(f"{field_label(name, field)} {OPERATORS.get(op, op)} {shown}".strip())
    return said


def policy(one: policies.Policy, model: Any, *, nested: bool = False) -> str:
    """A policy from code."""
    if isinstance(one, Combined):
        left, right = (
            policy(side, model, nested=type(side) is not type(one)) for side in one.sides
        )
        pattern = (
            _("%(one)s, and also %(other)s")
            if isinstance(one, Both)
            else _("%(one)s; or %(other)s")
        )
        joined = pattern % {"one": left, "other": right}
        return f"({joined})" if nested else joined
    kind = type(one)
    if isinstance(one, policies.Where) and kind.__module__ == policies.Where.__module__:
        who = _("everyone") if one.allow_anonymous else _("signed-in users")
        rows = [_lookup(model, path, value) for path, value in one.lookups.items()]
        rows += [_("a condition in code holds")] if one.conditions else []
        return _("%(who)s if %(rows)s") % {"who": who, "rows": ", ".join(rows)} if rows else who
    if isinstance(one, policies.Owner):
        who = path_label(model, one.path)
        return who if one.path == "pk" else _("the row's %s") % who
    if isinstance(one, policies.Via):
        return _("whoever sees the %s") % path_label(model, one.relation)
    if isinstance(one, policies.ModelPermission):
        if one.perm is None:
            return _("users with the view permission")
        return _("users with the permission %s") % one.permission(model)
    if isinstance(one, policies.ObjectPermission | policies.Guardian):
        return _("users granted that row")
    if isinstance(one, policies.SameAsAdmin):
        return _("same as the admin")
    return _("the site's policy %s") % kind.__name__


def _lookup(model: Any, path: str, value: Any) -> str:
    # Never str() of anything else: a queryset would run.
    shown = value if issubclass(type(value), str | int | float) else "…"
    if path not in model_fields(model):
        return f"{path_label(model, path)} {shown}"
    return conditions(Exposure(conditions=[{"field": path, "op": "eq", "value": shown}]), model)[0]


def changes(old: Exposure | None, new: Exposure, model: Any) -> Iterator[str]:
    """Sentences for the history."""
    blank = Exposure(policy="")
    before = old or blank
    if before.enabled != new.enabled:
        yield _("Switched on.") if new.enabled else _("Switched off.")
    kept = set(names_in(before.fields)).difference(names_in(before.dropped_fields))
    if added := [name for name in new.fields if name not in kept]:
        yield _("Added fields: %s.") % ", ".join(added)
    if removed := [name for name in names_in(before.fields) if name not in new.fields]:
        yield _("Removed fields: %s.") % ", ".join(removed)
    for (label, was), (_label, now) in zip(
        _settings(before, model), _settings(new, model), strict=True
    ):
        if was != now:
            yield changed(label, was if old else None, now)


def changed(label: Any, was: Any, now: Any) -> str:
    """``was`` is None for something new."""
    words = {"what": capfirst(label), "was": was or _("none"), "now": now or _("none")}
    if was is None:
        return _("%(what)s: %(now)s.") % words
    return _("%(what)s: from “%(was)s” to “%(now)s”.") % words


def _settings(exposure: Exposure, model: Any) -> list[tuple[str, str]]:
    return [
        (_("who may read"), audience(exposure, model)),
        (_("row conditions"), "; ".join(conditions(exposure, model))),
        (_("title field"), exposure.title_field),
        (_("search fields"), ", ".join(names_in(exposure.search_fields))),
        (_("web address"), _("yes") if exposure.with_url else _("no")),
        (_("cache lifetime"), lifetime(exposure.ttl_ms)),
        (_("description"), exposure.description),
    ]

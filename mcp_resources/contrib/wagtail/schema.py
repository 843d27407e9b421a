"""What Wagtail's models and fields are, and which of them are content."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from django.db import models
from django.utils.text import capfirst
from modelcluster.fields import ParentalKey
from taggit.managers import TaggableManager
from wagtail.fields import RichTextField, StreamField
from wagtail.models import (
    Collection,
    CollectionMember,
    DraftStateMixin,
    Locale,
    LockableMixin,
    PageViewRestriction,
    RevisionMixin,
    Site,
)

from mcp_resources.credentials import is_credential_field

# Wagtail 8 lets a site swap the base page model, and 7.4 has no function that gives it.
Page: Any = PageViewRestriction._meta.get_field("page").related_model

# By name, because importing a class fails unless its app is installed.
IMAGE = "wagtail.images.models.AbstractImage"
DOCUMENT = "wagtail.documents.models.AbstractDocument"
_MAILING_FORM = "wagtail.contrib.forms.models.EmailFormMixin"
_FORM = "wagtail.contrib.forms.models.FormMixin"
_TABS = "wagtail.admin.panels.group.TabbedInterface"
_RECORDS = (
    "wagtail.contrib.forms.models.AbstractFormSubmission",
    "wagtail.images.models.AbstractRendition",
    "wagtail.models.audit_log.BaseLogEntry",
    "wagtail.models.view_restrictions.BaseViewRestriction",
)

_EDITORIAL = {
    Page: "alias_of aliases content_type depth draft_title latest_revision_created_at numchild "
    "owner path url_path",
    DraftStateMixin: "expire_at expired go_live_at has_unpublished_changes live_revision",
    RevisionMixin: "latest_revision",
    LockableMixin: "locked locked_at locked_by",
    CollectionMember: "file_hash uploaded_by_user",
    Collection: "depth numchild path",
}


def inherits(model: Any, path: str) -> bool:
    return any(f"{base.__module__}.{base.__name__}" == path for base in model.__mro__)


def is_internal(model: Any) -> bool:
    """Whether it is Wagtail's bookkeeping: revisions, restrictions, logs, indexes and the like."""
    if issubclass(model, (Page, CollectionMember, Collection, Locale, Site)):
        return False
    tables = (model._meta.concrete_model, *model._meta.all_parents)
    own = any(table.__module__.startswith(("wagtail.", "modelsearch.")) for table in tables)
    return own or any(inherits(model, path) for path in _RECORDS)


@cache
def fields_of(model: Any) -> dict[str, Any]:
    """The model's fields and relations, by the names that a family uses."""
    return {getattr(f, "accessor_name", None) or f.name: f for f in model._meta.get_fields()}


def parent_keys(model: Any) -> list[Any]:
    return [field for field in model._meta.fields if isinstance(field, ParentalKey)]


def is_rich(field: Any) -> bool:
    return isinstance(field, StreamField | RichTextField)


def is_tags(field: Any) -> bool:
    return isinstance(field, TaggableManager)


def is_children(field: Any) -> bool:
    return isinstance(field, models.ManyToOneRel) and isinstance(field.field, ParentalKey)


def is_locale(field: Any) -> bool:
    return isinstance(field, models.ForeignKey) and field.related_model is Locale


@cache
def withheld_fields(model: Any) -> frozenset[str]:
    """What tells of drafts, hidden pages, editors or mail, and Wagtail's own plumbing."""
    names = {
        n for kind, text in _EDITORIAL.items() if issubclass(model, kind) for n in text.split()
    }
    if inherits(model, _MAILING_FORM):
        names |= {"to_address", "from_address", "subject"}
    fields = fields_of(model)
    through = {field.through for field in fields.values() if is_tags(field)}
    for name, field in fields.items():
        target = field.related_model
        inherited = any(getattr(end, "parent_link", False) for end in (field, field.remote_field))
        if inherited or target in through or (target and is_internal(target)):
            names.add(name)
    return frozenset(names)


@cache
def content_fields(model: Any) -> tuple[str, ...]:
    """What a site has marked as a model's public content, as far as that can be told."""
    fields = fields_of(model)
    if declared := getattr(model, "api_fields", None):
        names = [
            name
            for entry in declared
            if (name := getattr(entry, "name", entry)) in fields
            # A serializer on a plain value may be there to mask it.
            and (not getattr(entry, "serializer", None) or is_rich(fields[name]))
        ]
    else:
        names = [name for name in _panels(model) if name in fields]
        if issubclass(model, Page):
            # A plain field on a page is as likely to be an editor's note as it is content.
            names = [name for name in names if is_rich(fields[name]) or is_tags(fields[name])]
        elif not hasattr(model, "panels") and not hasattr(model, "edit_handler"):
            names = [field.name for field in model._meta.fields if field.editable]
            names = [name for name in names if not fields[name].primary_key]
    skipped = withheld_fields(model) | {key.name for key in parent_keys(model)}
    if inherits(model, _FORM):
        skipped |= {"thank_you_text"}  # It is for those who have sent the form.
    return tuple(
        name
        for name in names
        if name not in skipped and not is_credential_field(name, fields[name])
    )


def label(model: Any, name: str) -> str:
    """What editors know the field as."""
    field = fields_of(model).get(name)
    text = _panels(model).get(name) if is_children(field) else getattr(field, "verbose_name", "")
    return str(capfirst(text or name.replace("_", " ")))


@cache
def _panels(model: Any) -> dict[str, Any]:
    """The heading of each field on the editor's first tab that needs no permission."""
    panels = getattr(model, "content_panels", None) or getattr(model, "panels", ())
    if handler := getattr(model, "edit_handler", None):
        panels = handler.children[:1] if inherits(type(handler), _TABS) else [handler]
    return dict(_named(panels))


def _named(panels: Any) -> Iterator[tuple[str, Any]]:
    for panel in panels:
        if isinstance(panel, str):
            yield panel, ""
        elif not getattr(panel, "permission", None):
            if name := getattr(panel, "field_name", None) or getattr(panel, "relation_name", None):
                yield name, panel.heading
            yield from _named(getattr(panel, "children", ()))

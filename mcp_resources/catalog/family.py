"""A declaration, checked and compiled into what the reader needs."""

import inspect
import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.db import models
from django.template import TemplateDoesNotExist, TemplateSyntaxError, loader
from django.utils.text import capfirst

from mcp_resources import typed, uris
from mcp_resources.catalog import serializers
from mcp_resources.catalog.fields import Exposed, Kind, family_method, resolve
from mcp_resources.catalog.keys import Key, OwnURI
from mcp_resources.catalog.problems import Mistake, Problem, noting
from mcp_resources.credentials import is_credential_model
from mcp_resources.families import ModelResource
from mcp_resources.policies import Policy
from mcp_resources.statements import Statements, has_plain_manager

if TYPE_CHECKING:
    from mcp_resources.models import Exposure

_NAME = re.compile(r"[a-z0-9_-]+\.[a-z0-9_-]+")
_OPTIONS = [name for name in vars(ModelResource) if not name.startswith("_")]
_WAGTAIL_APP = "mcp_resources.contrib.wagtail"


def default_name(model: type[models.Model]) -> str:
    return model._meta.label_lower.lower()


def family_name(model: type[models.Model], name: str | None) -> str:
    name = str(name or default_name(model)).strip().lower()
    return name if "." in name else f"{model._meta.app_label.lower()}.{name}"


def checked_policy(policy: Any) -> Policy:
    if not isinstance(policy, Policy):
        raise Mistake(
            "E006",
            f"policy must be a Policy instance, not {policy!r}.",
            'Say who may read, as in policy = Owner("author") or policy = SignedIn().',
        )
    return policy


def checked_caching(ttl_ms: Any, scope: Any) -> None:
    if type(ttl_ms) is not int or ttl_ms < 0 or scope not in ("private", "public"):
        raise Mistake(
            "E012",
            f"ttl_ms={ttl_ms!r} with cache_scope={scope!r} is not valid.",
            'ttl_ms is a whole number, 0 or more. cache_scope is "private" or "public".',
        )


def dependency_tables(depends_on: Sequence[Any]) -> frozenset[str]:
    try:
        if isinstance(depends_on, str):
            raise TypeError("it must be a list")
        found = [apps.get_model(item) if isinstance(item, str) else item for item in depends_on]
        return frozenset(m._meta.db_table for one in found for m in (one, *one._meta.all_parents))
    except (LookupError, ValueError, AttributeError, TypeError) as error:
        raise Mistake(
            "E013", f"depends_on is not valid: {error}", 'List models, or labels like "blog.Tag".'
        ) from None


class Family:
    """Never changed once built. With an error among its ``problems``, it is not served."""

    serialized: frozenset[str] = frozenset()
    title_field: str | None = None
    last_modified_field: str | None = None
    list_fields: tuple[str, ...] = ()
    search_fields: tuple[tuple[str, str, str], ...] = ()
    """Each is a field, the linked family's field or "", and the lookup."""

    def __init__(
        self,
        resource: ModelResource,
        *,
        exposure: "Exposure | None" = None,
        in_code: bool = True,
        only: Sequence[str] | None = None,
        also: Policy | None = None,
    ) -> None:
        """``only`` and ``also`` narrow the declaration's fields and rows."""
        self.resource = resource
        self.exposure = exposure
        self.in_code = in_code
        self.model: Any = resource.model
        self.name = family_name(self.model, resource.name)
        self.uri = f"{uris.SCHEME}://{self.name.replace('.', '/')}"
        self.key = Key(self.model)
        self.statements = Statements()
        self.problems: list[Problem] = []
        self.fields: dict[str, Exposed] = {}
        self.serializer_fields: dict[str, Any] = {}
        self.own_uri: OwnURI | None = None
        self.depends_on: frozenset[str] = frozenset()
        self.policy = Policy()

        for step in (
            self._model,
            self._fields,
            self._policy,
            self._uri,
            self._caching,
            self._dependencies,
            self._url,
            self._template,
            self._spelling,
        ):
            with noting(self.problems):
                step()
        self.declared = frozenset(self.fields)
        if only is not None:
            self.fields = {name: field for name, field in self.fields.items() if name in only}
        if also is not None:
            self.policy &= also
        self.names = frozenset(self.fields)
        if self.declared:
            with noting(self.problems):
                self._roles()
        self.with_choices = [
            name for name, f in self.fields.items() if f.kind is Kind.VALUE and f.field.choices
        ]
        self.narrows_fields = resource.overrides("get_fields")
        self.is_markdown = bool(resource.template_name) or resource.overrides("render")
        self.is_plain = not resource.overrides("get_queryset") and has_plain_manager(self.model)

    def __repr__(self) -> str:
        return f"<Family {self.name}>"

    @property
    def row_title(self) -> str:
        return str(capfirst(self.model._meta.verbose_name))

    @property
    def title(self) -> str:
        title = str(capfirst(self.model._meta.verbose_name_plural))
        return title if self.name == default_name(self.model) else f"{title} ({self.name})"

    def _model(self) -> None:
        if is_credential_model(self.model):
            raise Mistake(
                "E005",
                f"{self.model._meta.label} holds credentials and cannot be exposed.",
                "Remove this family.",
            )
        if _is_wagtail_content(self.model) and not apps.is_installed(_WAGTAIL_APP):
            raise Mistake(
                "E018",
                "As a plain model, this would expose Wagtail's drafts and restricted content.",
                f'Add "{_WAGTAIL_APP}" to INSTALLED_APPS.',
            )
        if not _NAME.fullmatch(self.name):
            raise Mistake(
                "E001",
                f"The name {self.name!r} cannot be part of a URI.",
                'Set name to ASCII letters, digits, "_" and "-" around one dot, like "blog.draft".',
            )

    def _fields(self) -> None:
        resource = self.resource
        names = _names(resource, "fields")
        if resource.serializer_class:
            self.serializer_fields = serializers.declared_fields(resource)
            if not names:
                names = resource.fields = serializers.listed_names(resource, self.serializer_fields)
        if not names or "__all__" in names:
            raise Mistake(
                "E002",
                "fields names no field.",
                'List each field to expose. There is no "__all__".',
            )
        for name in names:
            with noting(self.problems):
                if resource.serializer_class and not family_method(resource, name):
                    declared = self.serializer_fields.get(name)
                    self.fields[name] = serializers.resolve_declared(resource, name, declared)
                    self.serialized |= {name}
                else:
                    self.fields[name] = resolve(resource, name)

    def _policy(self) -> None:
        checked_policy(self.resource.policy)
        self.policy = checked_policy(self.resource.get_policy())
        for message in self.policy.problems(self.model):
            self.problems.append(Problem("E007", message, "Correct the policy's arguments."))

    def _uri(self) -> None:
        if self.resource.uri is not None:
            self.own_uri = OwnURI(self.model, self.resource.uri)

    def _caching(self) -> None:
        checked_caching(self.resource.ttl_ms, self.resource.cache_scope)

    def _dependencies(self) -> None:
        self.depends_on = dependency_tables(self.resource.depends_on)

    def _url(self) -> None:
        resource = self.resource
        has_url = hasattr(self.model, "get_absolute_url") or resource.overrides("get_url")
        if resource.with_url and not has_url:
            raise Mistake(
                "E014",
                "with_url is on, but the model has no get_absolute_url().",
                "Add that method, override get_url(), or turn with_url off.",
            )

    def _template(self) -> None:
        try:
            if self.resource.template_name:
                loader.get_template(self.resource.template_name)
        except (TemplateDoesNotExist, TemplateSyntaxError, TypeError) as error:
            raise Mistake(
                "E014", f"template_name cannot be loaded: {error!r}.", "Correct the template."
            ) from None

    def _spelling(self) -> None:
        """What is silently ignored may have been meant to hide something."""
        for name in self.fields.keys() & _OPTIONS:
            restated = inspect.ismethod(getattr(self.resource, name))
            if restated and not callable(getattr(ModelResource, name)):
                message = f"The method {name!r} has the name of an option, so it is not a field."
                self.problems.append(Problem("E003", message, "Give the method another name."))
        for name in sorted(set(dir(self.resource)) - {*dir(ModelResource), *self.fields}):
            if not name.startswith("_") and (close := get_close_matches(name, _OPTIONS, 1, 0.88)):
                message = f"{name!r} is not an option, and has no effect."
                self.problems.append(Problem("W004", message, f"Did you mean {close[0]!r}?"))

    def _roles(self) -> None:
        """Options that name fields. Each must be exposed, or it would leak what it holds."""
        resource = self.resource
        plain = (Kind.VALUE, Kind.METHOD, Kind.SERIALIZED)
        for name in _names(resource, "html_fields"):
            self._role("html_fields", name, lambda field: field.kind in plain)
        title = resource.title_field
        if title and self._role("title_field", title, lambda field: field.kind in plain):
            self.title_field = title

        stamped = [n for n, f in self.fields.items() if getattr(f.field, "auto_now", False)]
        moments = [name for name in stamped if _is_moment(self.fields[name])]
        moment = resource.last_modified_field or next(iter(moments), None)
        if moment and self._role("last_modified_field", moment, _is_moment):
            self.last_modified_field = moment

        self.list_fields = tuple(
            [name for name, field in self.fields.items() if not field.long]
            if resource.list_fields is None
            else [n for n in _names(resource, "list_fields") if self._role("list_fields", n, bool)]
        )

        searched = []
        for entry in _names(resource, "search_fields"):
            lookup = {"^": "istartswith", "=": "iexact"}.get(entry[:1], "icontains")
            name, _, remote = entry.lstrip("^=").partition("__")
            suits = _is_link if remote else _is_searchable
            # An engine matches on fields of any kind. The others remain as its fallback.
            accepts = bool if resource.overrides("search") else suits
            if self._role("search_fields", name, accepts) and suits(self.fields[name]):
                searched.append((name, remote, lookup))
        if not resource.search_fields and self.title_field:
            field = self.fields[self.title_field]
            searched = [(field.name, "", "icontains")] if _is_searchable(field) else []
        self.search_fields = tuple(searched)

    def _role(self, option: str, name: str, suits: Callable[[Exposed], bool]) -> bool:
        if name in self.fields and not suits(self.fields[name]):
            message = f"{option} cannot use {name!r}: it is not the right kind of field."
            hint = "Choose another of the fields."
            if self.fields[name].kind is Kind.SERIALIZED:
                hint += " The serializer alters this one, so the stored value is not used."
            self.problems.append(Problem("E004", message, hint))
        elif name not in self.declared and name not in self.resource.fields:
            message = f"{option} names {name!r}, which is not exposed."
            self.problems.append(Problem("E004", message, f"Add {name!r} to fields."))
        else:
            return name in self.fields
        return False


def _names(resource: ModelResource, option: str) -> list[str]:
    value = getattr(resource, option)
    if not isinstance(value, list | tuple) or not all(isinstance(name, str) for name in value):
        raise Mistake(
            "E002",
            f"{option} must be a list of names, not {value!r}.",
            'Name each field, as in ["title", "body"]. There is no "__all__".',
        )
    return list(value)


def _is_wagtail_content(model: Any) -> bool:
    """One of Wagtail's models, or a child row of one."""
    parents = [f.related_model for f in model._meta.fields if type(f).__name__ == "ParentalKey"]
    classes = (base for one in (model, *parents) for base in one.__mro__)
    return any(
        base.__module__.startswith("wagtail.") and issubclass(base, models.Model)
        for base in classes
    )


def _is_moment(field: Exposed) -> bool:
    return field.kind is Kind.VALUE and isinstance(
        typed.stored_as(field.field), models.DateTimeField
    )


def _is_link(field: Exposed) -> bool:
    return field.queryable and field.target is not None


def _is_searchable(field: Exposed) -> bool:
    return field.kind is Kind.VALUE and not isinstance(field.field, models.BinaryField)

"""The exposure that a form is about, and what may be chosen for it."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any

from django.apps import apps
from django.contrib import admin
from django.contrib.auth import get_user_model
from django.db.models import ForeignKey, ForeignObjectRel

from mcp_resources.admin.sight import Sight
from mcp_resources.catalog import current
from mcp_resources.catalog.catalog import Catalog
from mcp_resources.catalog.exposures import can_pick, condition_fields, pickable_fields, site_named
from mcp_resources.catalog.family import default_name
from mcp_resources.catalog.fields import Exposed
from mcp_resources.conf import conf
from mcp_resources.credentials import is_credential_model
from mcp_resources.families import instantiate
from mcp_resources.models import Exposure
from mcp_resources.policies import Guardian, Owner, Policy

_MAX_HOPS = 3
_MAX_OWNERS = 60


def fresh_catalog() -> Catalog:
    """Another process may have saved a moment ago, and the admin must not miss that."""
    current.invalidate()
    return current.current()


def model_of(catalog: Catalog, exposure: Exposure) -> Any:
    """None if the model is gone."""
    if declared := catalog.declared.get(exposure.name.lower()):
        return declared.model
    try:
        return apps.get_model(exposure.model)
    except (LookupError, ValueError):
        return None


def names_in(value: Any) -> list[str]:
    """What can be made of a stored list of names, however damaged."""
    return [name for name in value if isinstance(name, str)] if isinstance(value, list) else []


def draft(catalog: Catalog, model_label: str, family_name: str) -> Exposure | None:
    """What a new form starts from: a model to expose, or a family in code to narrow."""
    if declared := catalog.declared.get(family_name.strip().lower()):
        model, fields = default_name(declared.model), list(declared.fields)
        return Exposure(name=declared.name, model=model, fields=fields, policy="")
    picked = model_of(catalog, Exposure(model=model_label.strip()))
    if picked is None or not can_pick(picked):
        return None
    resource, label = instantiate(picked), default_name(picked)
    fields = list(resource.get_suggested_fields())
    return Exposure(
        name="" if label in catalog.declared or label in catalog.exposures else label,
        model=label,
        fields=fields,
        title_field=resource.title_field or "",
        with_url=resource.with_url,
        policy=resource.get_suggested_policy(),
    )


class Subject:
    def __init__(self, catalog: Catalog, exposure: Exposure, sight: Sight, *, is_new: bool) -> None:
        self.catalog = catalog
        self.exposure = exposure
        self.sight = sight
        self.is_new = is_new
        self.model = model_of(catalog, exposure)
        self.declared = catalog.declared.get(exposure.name.lower())
        self.dropped = names_in(exposure.dropped_fields)

    @property
    def is_editable(self) -> bool:
        if self.declared:
            return True
        return self.model is not None and not self.exposure.narrows_code and can_pick(self.model)

    @cached_property
    def pickable(self) -> dict[str, Exposed]:
        """The model's own fields, then the relations that point to it."""
        found = pickable_fields(self.model).items()
        return dict(sorted(found, key=lambda one: isinstance(one[1].field, ForeignObjectRel)))

    @cached_property
    def columns(self) -> dict[str, Any]:
        return condition_fields(self.model)

    @cached_property
    def fields(self) -> dict[str, Exposed]:
        """On offer. A delegate may also keep what is there, as long as it reaches no further."""
        if self.declared:
            return self.declared.fields
        kept = () if self.is_new else set(names_in(self.exposure.fields)).difference(self.dropped)
        return {
            name: field
            for name, field in self.pickable.items()
            if name in kept or self.sight.sees(self.model, name)
        }

    def stored_argument(self, policy: str) -> str:
        argument = self.exposure.policy_argument
        return argument if self.exposure.policy == policy and argument not in self.dropped else ""

    @cached_property
    def admin_site(self) -> Any:
        """The site that "same as the admin" means: the one on record, or else this one."""
        exposure = self.exposure
        stored = not self.is_new and exposure.policy == "admin"
        return (stored and site_named(exposure.policy_argument)) or self.sight.site

    @property
    def admin_argument(self) -> str:
        return "" if admin.site == self.admin_site else str(self.admin_site.name)

    @cached_property
    def owners(self) -> list[str]:
        """Paths that lead to a user, shortest first."""
        paths = ["pk"] if _is_user(self.model) else []
        for hops in range(1, _MAX_HOPS + 1):
            paths += islice(_paths_to_user(self.model, hops, (self.model,)), _MAX_OWNERS)
        paths = [path for path in paths if self.sight.sees(self.model, path)][:_MAX_OWNERS]
        stored = self.stored_argument("owner")
        if stored and stored not in paths and not any(Owner(stored).problems(self.model)):
            paths.append(stored)
        return paths

    @cached_property
    def parents(self) -> dict[str, Any]:
        """Each foreign key, with the model that it points to."""
        return {
            field.name: field.related_model
            for field in self.model._meta.fields
            if isinstance(field, ForeignKey)
            and not is_credential_model(field.related_model)
            and (field.name == self.stored_argument("via") or self.sees_parent(field.name))
        }

    def sees_parent(self, relation: str) -> bool:
        return self.sight.sees(self.model, f"{relation}__pk")

    @cached_property
    def named(self) -> list[str]:
        return [
            label
            for label, policy in conf.POLICIES.items()
            if isinstance(policy, Policy) and not any(policy.problems(self.model))
        ]

    @property
    def audiences(self) -> list[str]:
        possible = {
            "owner": self.owners,
            "via": self.parents,
            "named": self.named,
            "guardian": not any(Guardian().problems(self.model)),
            "public": not self.declared,  # It would take nothing away.
        }
        return [value for value in Exposure.Audience.values if possible.get(value, True)]

    @property
    def offers_url(self) -> bool:
        has_url = hasattr(self.model, "get_absolute_url")
        if self.declared or not (has_url or instantiate(self.model).overrides("get_url")):
            return False
        return (self.exposure.with_url and not self.is_new) or self.sight.sees_url(self.model)


def _is_user(model: Any) -> bool:
    users: Any = get_user_model()._meta.concrete_model
    return issubclass(model, users)


def _paths_to_user(model: Any, hops: int, visited: tuple[Any, ...]) -> Iterator[str]:
    for field in model._meta.get_fields():
        target = field.related_model
        if target is None or is_credential_model(target):
            continue
        if hops == 1:
            if _is_user(target):
                yield field.name
        # Backwards only just before the user, as through a table of members.
        elif not _is_user(target) and target not in visited and (field.concrete or hops == 2):
            for rest in _paths_to_user(target, hops - 1, (*visited, target)):
                yield f"{field.name}__{rest}"

"""An exposure as a family. Nothing in the record is trusted: it may not come from the form."""

from functools import reduce
from operator import and_
from typing import Any

from django.apps import apps
from django.db.models import Model, Q
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from mcp_resources import conditions, policies, typed
from mcp_resources.catalog.family import Family
from mcp_resources.catalog.fields import Exposed, model_fields, resolve
from mcp_resources.catalog.problems import Mistake
from mcp_resources.conf import conf
from mcp_resources.credentials import is_credential_model
from mcp_resources.families import ModelResource, instantiate
from mcp_resources.models import Exposure
from mcp_resources.policies import Policy
from mcp_resources.protocol.errors import InvalidParams

EMPTINESS = ("empty", "not_empty")

_TEXT_TYPES = ("CharField", "SlugField", "TextField", "FileField", "FilePathField")
_REPAIR: Any = _("Open this exposure in the admin, correct it and save.")


def _mistake(id: str, message: Any, *args: Any) -> Mistake:
    # Lazy, because one catalog serves admins of every language.
    text: Any = format_lazy(message, *args)
    return Mistake(id, text, _REPAIR)


def can_pick(model: type[Model]) -> bool:
    hidden = model._meta.auto_created or model._meta.swapped or is_credential_model(model)
    return not hidden and instantiate(model).can_be_picked()


def pickable_fields(model: type[Model]) -> dict[str, Exposed]:
    """What the admin may expose of a model: never a credential, and never a model's method."""
    resource = instantiate(model)
    names = [
        getattr(field, "accessor_name", None) or field.name
        for field in dict.fromkeys(model_fields(model).values())
    ]
    withheld = resource.get_withheld_fields()
    found = {}
    for name in (*names, *resource.get_extra_fields()):
        try:
            if name not in withheld:
                found[name] = resolve(resource, name)
        except Mistake:
            continue
    return found


def condition_fields(model: type[Model]) -> dict[str, Any]:
    """The columns that a row condition may test. It would give away any other."""
    return {
        name: exposed.field
        for name, exposed in pickable_fields(model).items()
        if getattr(exposed.field, "column", None) and not exposed.field.many_to_many
    }


def row_condition(field: Any, entry: dict[str, Any]) -> Q:
    """Raises InvalidParams."""
    if entry["op"] not in EMPTINESS:
        return conditions.condition(field, entry["field"], entry["op"], entry.get("value"))
    empty = Q((f"{field.attname}__isnull", True))
    if typed.stored_as(field).get_internal_type() in _TEXT_TYPES:
        empty |= Q((field.attname, ""))
    return empty if entry["op"] == "empty" else ~empty


def site_named(name: str) -> Any:
    """The admin site that an exposure names, or None. The default site's name is ""."""
    if not apps.is_installed("django.contrib.admin"):
        return None
    from django.contrib.admin.sites import all_sites, site

    if not name:
        return site
    # A custom site that was given no name shares the default one's.
    named = [one for one in all_sites if one.name == name and site != one]
    if len(named) > 1:
        named = [one for one in named if one.is_registered(Exposure)]
    return named[0] if len(named) == 1 else None


def picked_family(exposure: Exposure) -> Family:
    """The family that an exposure makes by itself. Raises Mistake."""
    try:
        model = apps.get_model(exposure.model)
    except (LookupError, ValueError):
        raise _mistake("E020", _("The model “{}” is gone."), exposure.model) from None
    if exposure.narrows_code:
        raise _mistake("E020", _("The family that this limited is no longer in code."))
    if not can_pick(model):
        raise _mistake("E020", _("“{}” cannot be exposed from the admin."), exposure.model)

    chosen = _texts(exposure.fields)
    offered = pickable_fields(model).keys() - _texts(exposure.dropped_fields)
    fields = [name for name in chosen if name in offered]
    if not fields:
        raise _mistake("E020", _("None of its fields is left to expose."))
    policy = _restriction(exposure, model)
    if policy is None or not exposure.policy:
        raise _mistake("E021", _("Nobody has been chosen to read it."))
    options = {
        "name": exposure.name,
        "fields": fields,
        "policy": policy,
        "description": exposure.description,
        "title_field": exposure.title_field if exposure.title_field in fields else None,
        "search_fields": [name for name in _texts(exposure.search_fields) if name in fields],
        "with_url": exposure.with_url,
        "ttl_ms": exposure.ttl_ms,
    }
    resource = instantiate(model, type("Picked", (ModelResource,), options))
    family = Family(resource, exposure=exposure, in_code=False)
    return _noting_lost(family, [name for name in chosen if name not in offered])


def narrowed_family(declared: Family, exposure: Exposure) -> Family:
    """A family from code under an exposure, which can only take away. Raises Mistake."""
    only = set(_texts(exposure.fields)).difference(_texts(exposure.dropped_fields))
    also = _restriction(exposure, declared.model)
    for message in () if also is None else also.problems(declared.model):
        raise Mistake("E021", message, _REPAIR)
    family = Family(declared.resource, exposure=exposure, only=list(only), also=also)
    return _noting_lost(family, [name for name in exposure.fields if name not in family.fields])


def _noting_lost(family: Family, lost: list[str]) -> Family:
    if lost:
        message = _("These fields are gone or cannot be exposed: {}.")
        family.problems.append(_mistake("W020", message, ", ".join(lost)).problem)
    return family


def _texts(value: Any) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise _mistake("E020", _("A list of field names is damaged."))
    return value


def _restriction(exposure: Exposure, model: type[Model]) -> Policy | None:
    audience = _audience(exposure) if exposure.policy else None
    if exposure.conditions == []:
        return audience
    # Public, because the conditions narrow the rows and leave the audience to the other side.
    rows = policies.Public(_conditions(exposure, model))
    return rows if audience is None else audience & rows


def _audience(exposure: Exposure) -> Policy:
    argument = exposure.policy_argument
    dropped = _texts(exposure.dropped_fields)
    match exposure.policy:
        case "admin" if site := site_named(argument):
            return policies.SameAsAdmin(site)
        case "permission":
            return policies.ModelPermission()
        case "owner" if argument not in dropped:
            return policies.Owner(argument)
        case "via" if argument not in dropped:
            return policies.Via(argument)
        case "guardian":
            return policies.Guardian()
        case "signed_in":
            return policies.SignedIn()
        case "public":
            return policies.Public()
        case "named" if isinstance(named := conf.POLICIES.get(argument), Policy):
            return named
    raise _mistake(
        "E021", _("“{}” decided who may read, and is gone."), argument or exposure.policy
    )


def _conditions(exposure: Exposure, model: type[Model]) -> Q:
    usable = condition_fields(model)
    dropped = _texts(exposure.dropped_fields)
    parts = []
    try:
        for entry in exposure.conditions:
            name = entry["field"]
            if name not in usable or name in dropped:
                message = _("A row condition tests “{}”, which is gone or cannot be used.")
                raise _mistake("E022", message, name)
            parts.append(row_condition(usable[name], entry))
        return reduce(and_, parts)
    except InvalidParams as error:
        raise _mistake("E022", _("A row condition no longer works. {}"), error.message) from None
    except (KeyError, TypeError):
        raise _mistake("E022", _("The row conditions are damaged.")) from None

"""An exposure as a family. Nothing in the record is trusted: it may not come from the form."""

from functools import reduce
from operator import and_
from typing import Any

from django.apps import apps
from django.db.models import Model, Q

from mcp_resources import conditions, policies
from mcp_resources.catalog.family import Family
from mcp_resources.catalog.fields import Exposed, model_fields, resolve
from mcp_resources.catalog.problems import Mistake, Problem
from mcp_resources.conf import conf
from mcp_resources.credentials import is_credential_field
from mcp_resources.families import ModelResource, instantiate
from mcp_resources.models import Exposure
from mcp_resources.policies import Policy
from mcp_resources.protocol.errors import InvalidParams

_REPAIR = "Open this exposure in the admin, correct it and save."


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


def picked_family(exposure: Exposure) -> Family:
    """The family that an exposure makes by itself. Raises Mistake."""
    try:
        model = apps.get_model(exposure.model)
    except (LookupError, ValueError):
        raise Mistake("E020", f"The model {exposure.model!r} is gone.", _REPAIR) from None
    if exposure.narrows_code:
        raise Mistake("E020", "The family that this narrowed is no longer in code.", _REPAIR)
    if not instantiate(model).can_be_picked():
        raise Mistake("E020", f"{exposure.model} cannot be exposed from the admin.", _REPAIR)

    chosen = _texts(exposure.fields)
    offered = pickable_fields(model).keys() - _texts(exposure.dropped_fields)
    fields = [name for name in chosen if name in offered]
    policy = _restriction(exposure, model)
    if policy is None or not exposure.policy:
        raise Mistake("E021", "Nobody has been chosen to read it.", _REPAIR)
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
    if lost := [name for name in chosen if name not in offered]:
        message = f"These fields are gone or cannot be exposed: {', '.join(lost)}."
        family.problems.append(Problem("W020", message, _REPAIR))
    return family


def narrowed_family(declared: Family, exposure: Exposure) -> Family:
    """A family from code under an exposure, which can only take away. Raises Mistake."""
    only = set(_texts(exposure.fields)).difference(_texts(exposure.dropped_fields))
    also = _restriction(exposure, declared.model)
    for message in () if also is None else also.problems(declared.model):
        raise Mistake("E021", message, _REPAIR)
    return Family(declared.resource, exposure=exposure, only=list(only), also=also)


def _texts(value: Any) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise Mistake("E020", "A list of field names is damaged.", _REPAIR)
    return value


def _restriction(exposure: Exposure, model: type[Model]) -> Policy | None:
    audience = _audience(exposure) if exposure.policy else None
    if not exposure.conditions:
        return audience
    # Public, because the conditions narrow the rows and leave the audience to the other side.
    rows = policies.Public(_conditions(exposure, model))
    return rows if audience is None else audience & rows


def _audience(exposure: Exposure) -> Policy:
    argument = exposure.policy_argument
    dropped = _texts(exposure.dropped_fields)
    match exposure.policy:
        case "admin" if not argument:
            return policies.SameAsAdmin()
        case "admin" if apps.is_installed("django.contrib.admin"):
            from django.contrib.admin.sites import all_sites

            for site in all_sites:
                if site.name == argument:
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
    raise Mistake("E021", f"The policy {exposure.policy} {argument!r} is gone.", _REPAIR)


def _conditions(exposure: Exposure, model: type[Model]) -> Q:
    known = model_fields(model)
    parts = []
    try:
        for entry in exposure.conditions:
            name = entry["field"]
            field = known.get(name)
            usable = getattr(field, "column", None) and not is_credential_field(name, field)
            if not usable or name in exposure.dropped_fields:
                raise InvalidParams(f"The field {name!r} is gone or cannot be used.")
            parts.append(conditions.condition(field, name, entry["op"], entry.get("value")))
    except (InvalidParams, KeyError, TypeError) as error:
        raise Mistake("E022", f"A row condition no longer works. {error}", _REPAIR) from None
    return reduce(and_, parts)

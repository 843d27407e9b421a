"""What a change to the exposures would give away, and to whom."""

from typing import Any, NamedTuple

from mcp_resources.catalog.catalog import Catalog
from mcp_resources.catalog.family import Family
from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.models import Exposure
from mcp_resources.policies import Policy, Via
from mcp_resources.policies.base import Both, Combined

_SIGNED_IN_ONLY = ("admin", "permission", "owner", "guardian")


class Widening(NamedTuple):
    family: Family
    fields: list[str]
    """Those that somebody may read on a row where they could not before."""
    target: Family | None = None
    """Set if the fields are links, which show more only because this family does."""


def widenings(before: Catalog, after: Catalog) -> list[Widening]:
    """What may show more than it did, also by following a parent or by linking to a row."""
    opened = [one for one in after.families.values() if _admits_more(before, after, one, ())]
    found = [Widening(family, list(family.fields)) for family in opened]
    for name, family in after.families.items():
        if family in opened:
            continue
        old = before.families[name]
        added = [field for field in family.fields if field not in old.fields]
        if added or (family.resource.with_url and not old.resource.with_url):
            found.append(Widening(family, added))
        for target in opened:
            if links := [n for n, f in family.fields.items() if _may_lead_to(after, f, target)]:
                found.append(Widening(family, links, target))
    return found


def _may_lead_to(catalog: Catalog, field: Exposed, family: Family) -> bool:
    return (
        family in catalog.families_of(field.target) if field.target else field.kind is Kind.GENERIC
    )


def is_public(catalog: Catalog, family: Family, seen: tuple[Family, ...] = ()) -> bool:
    """Whether the family may show a row to someone who has not signed in."""

    def admits(policy: Policy) -> bool:
        if isinstance(policy, Combined):
            return (all if isinstance(policy, Both) else any)(map(admits, policy.sides))
        if isinstance(policy, Via):
            parent = _parent(catalog, family, policy)
            return parent is not None and is_public(catalog, parent, (*seen, family))
        return policy.allow_anonymous

    return family not in seen and admits(family.policy)


def _parent(catalog: Catalog, family: Family, via: Via) -> Family | None:
    target = family.model._meta.get_field(via.relation).related_model
    return catalog.parent_family(target, via.family)


def _admits_more(before: Catalog, after: Catalog, family: Family, seen: tuple[Any, ...]) -> bool:
    old = before.families.get(family.name)
    if old is None or _is_looser(family.exposure or Exposure(policy=""), old.exposure):
        return True
    for via in family.policy.parts():
        if isinstance(via, Via) and (parent := _parent(after, family, via)) and parent not in seen:
            was = _parent(before, family, via)
            if was is None or was.name != parent.name:
                return True
            if _admits_more(before, after, parent, (*seen, parent)):
                return True
    return False


def _is_looser(new: Exposure, old: Exposure | None) -> bool:
    if old is None:
        return False
    if any(entry not in new.conditions for entry in old.conditions or ()):
        return True
    if old.policy in ("", "public") or (
        old.policy == "signed_in" and new.policy in _SIGNED_IN_ONLY
    ):
        return False
    return (new.policy, new.policy_argument) != (old.policy, old.policy_argument)

"""Wagtail's own rules, which hold on top of any policy, and the one policy that lifts them."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from wagtail.models import DraftStateMixin

from mcp_resources.contrib.wagtail import visibility
from mcp_resources.policies import Policy, SignedIn, Via
from mcp_resources.policies.base import Both, Either

__all__ = ["CanEdit", "signed_in_or_can_edit"]


class CanEdit(Policy):
    """Editors see the pages and snippets that Wagtail lets them edit, live or not."""

    def filter(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return visibility.editable(request, queryset)

    def problems(self, model: type[Model]) -> Iterator[str]:
        if not _has_drafts(model):
            yield "CanEdit() is for pages, snippets with draft state, and their child rows."


signed_in_or_can_edit = SignedIn() | CanEdit()


class Published(Policy):
    """Live rows, under the view restrictions that they inherit."""

    def __init__(self, allow_anonymous: bool) -> None:
        self.allow_anonymous = allow_anonymous

    def filter(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return visibility.published(request, queryset)


def guarded(policy: Policy, model: Any) -> Policy:
    """The policy, with ``Published`` on every way through it that does not pass ``CanEdit``."""
    keys = [key.name for key in visibility.ruling_keys(model)]
    own_rule = visibility.has_own_rule(model)

    def lifts(one: Policy) -> bool:
        # The parent's family is guarded itself, and may show drafts to editors.
        return any(
            isinstance(part, CanEdit)
            or (isinstance(part, Via) and not own_rule and keys == [part.relation])
            for part in one.parts()
        )

    def guard(one: Policy) -> Policy:
        if not lifts(one):
            return one & Published(one.may_admit_anonymous())
        if isinstance(one, Either):
            return guard(one.sides[0]) | guard(one.sides[1])
        if isinstance(one, Both):
            left, right = one.sides
            return guard(left) & right if lifts(left) else left & guard(right)
        return one

    return guard(policy) if own_rule or keys else policy


def _has_drafts(model: Any) -> bool:
    if visibility.has_own_rule(model):
        return issubclass(model, DraftStateMixin)
    keys = visibility.ruling_keys(model)
    return bool(keys) and all(_has_drafts(key.related_model) for key in keys)

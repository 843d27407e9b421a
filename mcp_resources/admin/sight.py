"""What the person at the picker can see for themselves, which bounds what they may expose."""

from collections.abc import Iterable
from typing import Any

from django.db import router
from django.http import HttpRequest
from django.utils.translation import gettext as _

from mcp_resources.admin.reach import Widening
from mcp_resources.catalog.family import Family
from mcp_resources.catalog.fields import Kind, model_fields
from mcp_resources.policies import SameAsAdmin
from mcp_resources.policies.rules import Question


class Sight:
    """A superuser's is unlimited. A delegate's is what this admin site shows them."""

    def __init__(self, request: HttpRequest, site: Any) -> None:
        self.request = request
        self.site = site
        self.unlimited = bool(getattr(request.user, "is_superuser", False))
        self._fields: dict[Any, frozenset[str] | None] = {}

    def opens(self, model: Any) -> bool:
        """Whether they may see anything of the model."""
        return self.unlimited or (
            self.site.is_registered(model)
            and self.site.get_model_admin(model).has_view_or_change_permission(self.request)
        )

    def sees_every_row(self, model: Any) -> bool:
        return self.unlimited or self._seen(model) is not None

    def sees(self, model: Any, path: str) -> bool:
        """Whether they see this field on every row, and each relation on the way to it."""
        if self.unlimited:
            return True
        for name in path.split("__"):
            seen = self._seen(model)
            if seen is None or name not in {*seen, "pk"}:
                return False
            model = getattr(model_fields(model).get(name), "related_model", None)
        return True

    def sees_url(self, model: Any) -> bool:
        return self.unlimited or (
            self.sees_every_row(model)
            and hasattr(model, "get_absolute_url")
            and self.site.get_model_admin(model).view_on_site is True
        )

    def obstacle(self, family: Family, names: Iterable[str]) -> str | None:
        """Why these fields of the family's rows are more than they can see, if they are."""
        if self.unlimited:
            return None
        model, computed = family.model, (Kind.METHOD, Kind.SERIALIZED)
        words = {"models": model._meta.verbose_name_plural}
        if not self.sees_every_row(model):
            return _("The admin may not show you all %(models)s in full.") % words
        hidden = [n for n in names if family.fields[n].kind in computed or not self.sees(model, n)]
        in_uri = family.own_uri.fields if family.own_uri else ()
        hidden += [path for path in in_uri if not self.sees(model, path)]
        if family.resource.with_url and not self.sees_url(model):
            hidden.append(_("web address"))
        if hidden:
            words["fields"] = ", ".join(hidden)
            return _("The admin does not show you these fields of %(models)s: %(fields)s.") % words
        return None

    def obstacles(self, widenings: Iterable[Widening]) -> list[str]:
        return [reason for one in widenings if (reason := self.obstacle(*one))]

    def _seen(self, model: Any) -> frozenset[str] | None:
        """The fields that they see on every row, or None if some row may be kept from them."""
        if model not in self._fields:
            self._fields[model] = self._decide(model)
        return self._fields[model]

    def _decide(self, model: Any) -> frozenset[str] | None:
        if model is None or not self.opens(model):
            return None
        question = Question.about(self.request, model, frozenset(model_fields(model)))
        rule = SameAsAdmin(self.site).rule(question)
        if rule is None or rule.judge:
            return None
        # By the query and not by today's rows: an exposure also covers tomorrow's.
        rows = self.site.get_model_admin(model).get_queryset(self.request)
        query = rows.query
        if query.where or query.is_sliced or query.combinator or query.distinct_fields:
            return None
        return rule.steady if rows._db in (None, router.db_for_write(model)) else None

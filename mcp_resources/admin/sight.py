"""What the person at the picker can see for themselves, which bounds what they may expose."""

from collections.abc import Iterable
from typing import Any

from django.db import router
from django.db.models import ForeignObjectRel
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
            field = model_fields(model).get(name) if model else None
            ends = [(model, name)]
            if isinstance(field, ForeignObjectRel):  # The admin shows it from its other end.
                ends.append((field.related_model, field.field.name))
            if not any(end in (self._seen(owner) or ()) for owner, end in ends):
                return False
            model = getattr(field, "related_model", None)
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
        if not self.sees_every_row(model):
            return _("The admin may not show you all %s in full.") % str(
                model._meta.verbose_name_plural
            )
        hidden = [n for n in names if family.fields[n].kind in computed or not self.sees(model, n)]
        in_uri = family.own_uri.fields if family.own_uri else ()
        hidden += [path for path in in_uri if not self.sees(model, path)]
        if family.resource.with_url and not self.sees_url(model):
            hidden.append(_("web address"))
        return _not_shown(model, hidden)

    def obstacles(self, widenings: Iterable[Widening]) -> list[str]:
        reasons = (
            _not_shown(family.model, [n for n in names if not self.sees(family.model, n)])
            if target
            else self.obstacle(family, names)
            for family, names, target in widenings
        )
        return list(dict.fromkeys(filter(None, reasons)))

    def _seen(self, model: Any) -> frozenset[str] | None:
        """The fields that they see on every row, or None if some row may be kept from them."""
        if model not in self._fields:
            self._fields[model] = self._decide(model)
        return self._fields[model]

    def _decide(self, model: Any) -> frozenset[str] | None:
        if model is None or not self.opens(model):
            return None
        question = Question.about(self.request, model, frozenset({"pk", *model_fields(model)}))
        rule = SameAsAdmin(self.site).rule(question)
        if rule is None or rule.judge:
            return None
        # By the query and not by today's rows: an exposure also covers tomorrow's.
        rows = self.site.get_model_admin(model).get_queryset(self.request)
        query = rows.query
        if query.where or query.is_sliced or query.combinator or query.distinct_fields:
            return None
        return rule.steady if rows._db in (None, router.db_for_write(model)) else None


def _not_shown(model: Any, names: list[str]) -> str | None:
    words = {"models": model._meta.verbose_name_plural, "fields": ", ".join(names)}
    message = _("The admin does not show you these fields of %(models)s: %(fields)s.")
    return message % words if names else None

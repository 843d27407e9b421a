"""Which families one caller may use, decided once a request."""

from collections.abc import Iterator
from typing import Any

from django.db import router
from django.db.models import Model
from django.http import HttpRequest

from mcp_resources import degraded
from mcp_resources.catalog.catalog import Catalog
from mcp_resources.catalog.family import Family
from mcp_resources.catalog.fields import Exposed
from mcp_resources.functions import Function
from mcp_resources.policies.rules import Question, Rule, both, logger, reraise_if_database
from mcp_resources.reading import cursors, trace
from mcp_resources.reading.access import Access
from mcp_resources.reading.faults import contained
from mcp_resources.reading.serializing import serializer_rule
from mcp_resources.reading.tenancy import missed_keys, unscoped_models


class Rights:
    def __init__(self, request: HttpRequest, catalog: Catalog) -> None:
        self.request = request
        self.catalog = catalog
        self.trace = trace.active.get()
        self.only: frozenset[str] | None = getattr(request, "mcp_families", None)
        """The families that the caller's token is limited to."""
        self._decided: dict[Family, Access | None] = {}
        self._deciding: list[Family] = []
        self._looping: set[Family] = set()
        self._unscoped: dict[frozenset[str], frozenset[type[Model]]] = {}

    def access(self, family: Family) -> Access | None:
        """None if the caller may see nothing of the family."""
        return self._access(family) if self.only is None or family.name in self.only else None

    def accesses(self) -> Iterator[Access]:
        found = (contained(one, self.access, one) for one in self.catalog.families.values())
        return (access for access in found if isinstance(access, Access))

    def targets(self, model: type[Model]) -> list[Access]:
        """Where a link to a row of this model may lead, best first."""
        families = self.catalog.families_of(model)
        table: Any = model._meta.concrete_model
        if table in self.catalog.claimed:
            # A parent's family shows that a parent row exists, not that it has a hidden child.
            families = [family for family in families if issubclass(family.model, table)]
        return [access for family in families if (access := self.access(family))]

    def parent(self, model: type[Model], name: str | None) -> Access | None:
        """For ``Via``, which asks about the user's rights whatever their token is limited to."""
        family = self.catalog.parent_family(model, name)
        return self._access(family) if family else None

    def may_use(self, function: Function) -> bool:
        # A site's function can return anything, so a limited token gets none of them.
        return (self.only is None or function.stored) and function.policy.admits(self.request)

    def fields(self, access: Access) -> dict[str, Exposed]:
        """The caller's fields of a family, in order, without relations that lead to no family."""
        return {
            name: field
            for name, field in access.family.fields.items()
            if name in access.fields
            and (not field.target or self.catalog.families_of(field.target))
        }

    def seal(self, position: Any, *context: Any) -> str:
        # A digest must not move when a scan stops somewhere else.
        return "-" if self.trace else cursors.seal(position, context)

    def _lacks_tenant(self, model: type[Model]) -> bool:
        if (keys := missed_keys(self.request)) and keys not in self._unscoped:
            self._unscoped[keys] = unscoped_models(keys, self.catalog)
        return model in self._unscoped.get(keys, ())

    def _access(self, family: Family) -> Access | None:
        if family in self._deciding:  # A chain of Via that comes back is denied there.
            self._looping.update(self._deciding[self._deciding.index(family) :])
            return None
        # Inside a loop the answer depends on where the chain began, so only the whole one is kept.
        if family in self._decided and not (self._deciding and family in self._looping):
            return self._decided[family]
        self._deciding.append(family)
        try:
            access = self._decide(family)
        finally:
            self._deciding.pop()
        if not (self._deciding and family in self._looping):
            self._decided[family] = access
        return access

    def _decide(self, family: Family) -> Access | None:
        request, resource = self.request, family.resource
        # A lagging replica would use a hint up before it shows the change.
        alias = (router.db_for_write if self.trace else router.db_for_read)(family.model)
        question = Question(request, family.model, family.names, alias)
        if not request.user.is_authenticated and not family.policy.may_admit_anonymous():
            return None  # Before get_queryset(), which may assume a user.
        if self.trace:
            self.trace.tables.update(map(trace.table_name, family.depends_on))
            self.trace.tables.update(map(trace.uri_table, filter(None, (family.uri, resource.uri))))
        try:
            if not family.is_plain:
                question.start_from(resource.get_queryset(request).all())
                if self._lacks_tenant(family.model):  # Only now has a lazy one been looked for.
                    return None
            rule = family.policy.rule(question)
            if rule is None:
                return None
            if family.narrows_fields:
                allowed = family.names.intersection(resource.get_fields(request))
                rule = both(rule, Rule(allowed, allowed))
            if family.serialized:
                rule = both(rule, serializer_rule(family, request))
        except Exception as error:
            reraise_if_database(error)
            logger.exception("The family %s raised, and so denies.", family.name)
            degraded.note()
            return None
        return Access(family, question, rule) if rule else None

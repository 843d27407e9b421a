"""django-guardian's grants, as SQL."""

import sys
from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import Any

from django.apps import apps
from django.db import connections, router
from django.db.models import (
    BigIntegerField,
    CharField,
    Exists,
    F,
    IntegerField,
    Model,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    UUIDField,
    Value,
)
from django.db.models.functions import Cast, Replace

from mcp_resources.policies.rules import Binding, Question, Rule, same_database
from mcp_resources.policies.standard import PermissionPolicy


class Guardian(PermissionPolicy):
    """Rows granted to the user or to one of their groups, and every row for a superuser.

    A model-wide permission does not count: add ``| ModelPermission()`` if it should.
    """

    def build(self, question: Question) -> Rule | None:
        from guardian.ctypes import get_content_type
        from guardian.utils import get_user_obj_perms_model

        user, model = question.request.user, question.model
        if getattr(user, "is_superuser", False):
            return question.rule()
        content_type = get_content_type(model).pk
        table = get_user_obj_perms_model(model)
        if same_database(table, model):
            return question.rule(
                lambda binding: self._granted(question, content_type, binding), (self, content_type)
            )
        keys = [
            key
            for grants in self._grants(question, content_type, user.pk, router.db_for_write(table))
            for key in grants.values_list("object_pk", flat=True)
        ]
        return question.rule(lambda binding: Q(pk__in=keys), None)

    def _grants(
        self, question: Question, content_type: int, user: Any, alias: str
    ) -> Iterator[QuerySet[Any]]:
        """The user's own grants, then those of their groups."""
        from guardian.utils import get_group_obj_perms_model, get_user_obj_perms_model

        groups = getattr(question.request.user, "groups")  # noqa: B009
        memberships: QuerySet[Any] = QuerySet(groups.through, using=alias).filter(
            Q((f"{groups.source_field_name}__pk", user))
        )
        for find_table, holder in (
            (get_user_obj_perms_model, Q(user__pk=user)),
            (get_group_obj_perms_model, Q(group__in=memberships.values(groups.target_field_name))),
        ):
            table = find_table(question.model)
            # A subquery is quicker to plan than a join, and planning is most of the time.
            permissions = table._meta.get_field("permission").related_model
            permission: QuerySet[Any] = QuerySet(permissions, using=alias).filter(
                content_type=content_type,
                codename=self.permission(question.model).partition(".")[2],
            )
            grants: QuerySet[Any] = QuerySet(table, using=alias).filter(
                holder, permission=Subquery(permission.order_by().values("pk")[:1])
            )
            yield grants.filter(content_type=content_type) if _is_generic(table) else grants

    def _granted(self, question: Question, content_type: int, binding: Binding) -> Q:
        connection = connections[question.alias]
        key = question.model._meta.pk
        while key.is_relation:
            key = key.target_field
        # MariaDB refuses to compare a cast with a column of another collation.
        probes = binding.by_key and isinstance(key, IntegerField) and connection.vendor != "mysql"
        sources = []
        for grants in self._grants(question, content_type, binding.user, question.alias):
            if _is_generic(grants.model):
                granted = _as_key(key, connection)
                probe = Q(object_pk=Cast(OuterRef("pk"), CharField()))
            else:
                granted = F("content_object")
                probe = Q(content_object=OuterRef("pk"))
            keys = grants.annotate(mcp_key=granted).values_list("mcp_key").order_by()
            sources.append(grants.filter(probe).values_list("pk").order_by() if probes else keys)
        if probes:  # Under an OR, PostgreSQL would plan each EXISTS twice.
            return Q(Exists(sources[0].union(sources[1], all=True)))
        if connection.vendor == "mysql":  # It would run a union again for every row.
            return reduce(or_, (Q(pk__in=source) for source in sources))
        if connection.vendor == "postgresql" and not binding.by_key:
            # Given distinct keys in a page's order, it stops there, and fetches no other granted
            # row. Django keeps a subquery's order only if it is sliced.
            return Q(pk__in=sources[0].union(sources[1]).order_by("-mcp_key")[: sys.maxsize])
        return Q(pk__in=sources[0].union(sources[1], all=True))

    def problems(self, model: type[Model]) -> Iterator[str]:
        if not apps.is_installed("guardian"):
            yield 'Guardian() needs "guardian" in INSTALLED_APPS.'
        elif model._meta.is_composite_pk:
            yield "django-guardian cannot grant rows that have a composite key."


def _is_generic(table: Any) -> bool:
    return bool(table.objects.is_generic())


def _as_key(key: Any, connection: Any) -> Any:
    """A generic grant's text key, as the model's key column holds it."""
    if isinstance(key, UUIDField) and not connection.features.has_native_uuid_field:
        return Replace("object_pk", Value("-"), Value(""))
    if isinstance(key, IntegerField):
        return Cast("object_pk", BigIntegerField())
    return F("object_pk") if isinstance(key, CharField) else Cast("object_pk", key)

"""django-guardian's grants, as SQL."""

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import Any

from django.apps import apps
from django.db import connections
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
    UUIDField,
    Value,
)
from django.db.models.functions import Cast, Replace

from mcp_resources.policies.rules import Binding, Question, Rule
from mcp_resources.policies.standard import PermissionPolicy


class Guardian(PermissionPolicy):
    """Rows granted to the user or to one of their groups, and every row for a superuser.

    A model-wide permission does not count: add ``| ModelPermission()`` if it should.
    """

    def build(self, question: Question) -> Rule | None:
        from guardian.ctypes import get_content_type

        if getattr(question.request.user, "is_superuser", False):
            return question.rule()
        content_type = get_content_type(question.model).pk
        return question.rule(
            lambda binding: self._granted(question, content_type, binding), (self, content_type)
        )

    def _granted(self, question: Question, content_type: int, binding: Binding) -> Q:
        from guardian.utils import get_group_obj_perms_model, get_user_obj_perms_model

        model, alias = question.model, question.alias
        connection = connections[alias]
        key = model._meta.pk
        while key.is_relation:
            key = key.target_field
        groups = getattr(question.request.user, "groups").source_field.remote_field  # noqa: B009
        member_of = QuerySet(groups.related_model, using=alias).filter(
            **{f"{groups.field.name}__pk": binding.user}
        )
        group_column = getattr(question.request.user, "groups").target_field_name  # noqa: B009
        holders = (
            (get_user_obj_perms_model(model), Q(user__pk=binding.user)),
            (get_group_obj_perms_model(model), Q(group__in=member_of.values(group_column))),
        )
        # MariaDB refuses to compare a cast with a column of another collation.
        probes = binding.by_key and isinstance(key, IntegerField) and connection.vendor != "mysql"
        sources = []
        for table, holder in holders:
            grants = QuerySet(table, using=alias).filter(
                holder,
                permission__content_type=content_type,
                permission__codename=self.permission(model).partition(".")[2],
            )
            if table.objects.is_generic():
                grants = grants.filter(content_type=content_type)
                granted = _as_key(key, connection)
                probe = Q(object_pk=Cast(OuterRef("pk"), CharField()))
            else:
                granted = F("content_object")
                probe = Q(content_object=OuterRef("pk"))
            sources.append(grants.filter(probe) if probes else grants.values_list(granted))
        if probes:
            return reduce(or_, (Q(Exists(source)) for source in sources))
        if connection.vendor == "mysql":  # It would run a union again for every row.
            return reduce(or_, (Q(pk__in=source) for source in sources))
        return Q(pk__in=sources[0].order_by().union(sources[1].order_by(), all=True))

    def problems(self, model: type[Model]) -> Iterator[str]:
        if not apps.is_installed("guardian"):
            yield 'Guardian() needs "guardian" in INSTALLED_APPS.'
        elif model._meta.is_composite_pk:
            yield "django-guardian cannot grant rows that have a composite key."


def _as_key(key: Any, connection: Any) -> Any:
    """A generic grant's text key, as the model's key column holds it."""
    if isinstance(key, UUIDField) and not connection.features.has_native_uuid_field:
        return Replace("object_pk", Value("-"), Value(""))
    if isinstance(key, IntegerField):
        return Cast("object_pk", BigIntegerField())
    return F("object_pk") if isinstance(key, CharField) else Cast("object_pk", key)

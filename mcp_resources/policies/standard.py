"""The policies that need nothing but Django."""

import datetime
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.contrib.auth import get_permission_codename, get_user_model
from django.core.exceptions import FieldDoesNotExist, FieldError, ValidationError
from django.db.models import F, ForeignKey, Model, Q, QuerySet
from django.db.models.functions import Now

from mcp_resources.policies import rules
from mcp_resources.policies.base import Builtin
from mcp_resources.policies.rules import Binding, Parent, Question, Rule, Verdicts

_CONSTANTS = (str, int, float, Decimal, UUID, datetime.date, datetime.time, datetime.timedelta)


def _is_constant(value: Any) -> bool:
    # By type, because a lazy object passes isinstance() as whatever it wraps just now.
    kind = type(value)
    if kind is Q:
        return all(map(_is_constant, value.children))
    if kind in (list, tuple, set, frozenset):
        return all(map(_is_constant, value))
    return value is None or kind in (F, Now) or issubclass(kind, _CONSTANTS)


def _narrowing(question: Question, condition: Q, by_key: bool) -> Q:
    matching = question.table().filter(condition)
    return rules.among(matching, by_key) if rules.joins_many(matching) else condition


class Where(Builtin):
    """Any active user sees the rows that match. A callable value is called on each request."""

    def __init__(self, *conditions: Q, **lookups: Any) -> None:
        self.conditions = conditions
        self.lookups = lookups
        self._matches_all = not Q(*filter(None, conditions), **lookups)
        self._constant = _is_constant((conditions, tuple(lookups.values())))

    def __repr__(self) -> str:
        parts = [*map(repr, self.conditions), *(f"{k}={v!r}" for k, v in self.lookups.items())]
        return f"{type(self).__name__}({', '.join(parts)})"

    def _condition(self) -> Q:
        lookups = {name: v() if callable(v) else v for name, v in self.lookups.items()}
        return Q(*self.conditions, **lookups)

    def build(self, question: Question) -> Rule | None:
        if self._matches_all:
            return question.rule()
        condition = self._condition()
        shape = None
        if self._constant:
            shape = (self, repr(condition))  # The site may have changed a list in it.
        else:
            question.table().filter(condition)  # A bad value raises here, and so denies.
        return question.rule(lambda binding: _narrowing(question, condition, binding.by_key), shape)

    def needs_rows(self) -> bool:
        return not self._matches_all or super().needs_rows()

    def problems(self, model: type[Model]) -> Iterator[str]:
        # A callable may need a request's context, so only its lookup's name is checked.
        lookups = {name: F("pk") if callable(v) else v for name, v in self.lookups.items()}
        try:
            QuerySet(model).filter(*self.conditions, **lookups)
        except (FieldError, ValidationError, ValueError, TypeError) as error:
            yield f"{self!r} is not a valid filter: {error}"


class SignedIn(Where):
    """Any active user sees every row."""

    def __init__(self) -> None:
        super().__init__()


class Public(Where):
    """Everyone sees every row, or those that match; anonymous callers too, where allowed."""

    allow_anonymous = True

    def is_same_for_all(self) -> bool:
        return self._constant and not self._extended


class Owner(Builtin):
    """The user or users at the end of the path see the row. ``"pk"`` is a user's own row."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._lookup = "pk" if path in ("pk", "id") else f"{path}__pk"

    def __repr__(self) -> str:
        return f"Owner({self.path!r})"

    def build(self, question: Question) -> Rule | None:
        return question.rule(
            lambda binding: _narrowing(question, Q(**{self._lookup: binding.user}), binding.by_key),
            self,
        )

    def needs_rows(self) -> bool:
        return True

    def problems(self, model: type[Model]) -> Iterator[str]:
        end: Any = model
        try:
            for name in self._lookup.split("__")[:-1]:
                end = end and end._meta.get_field(name).related_model
        except FieldDoesNotExist as error:
            yield f"{self!r}: {error}."
            return
        user = get_user_model()._meta.concrete_model
        if not end or user is None or not issubclass(end, user):
            yield f"{self!r} does not lead from {model._meta.label} to the user model."


class PermissionPolicy(Builtin):
    """A policy about one permission: by default, the model's view permission."""

    def __init__(self, perm: str | None = None) -> None:
        self.perm = perm

    def __repr__(self) -> str:
        return f"{type(self).__name__}({repr(self.perm) if self.perm else ''})"

    def permission(self, model: Any) -> str:
        perm = self.perm or "view"
        if "." in perm:
            return perm
        if perm in ("view", "add", "change", "delete"):
            perm = get_permission_codename(perm, model._meta)
        return f"{model._meta.app_label}.{perm}"

    def needs_rows(self) -> bool:
        return True


class ModelPermission(PermissionPolicy):
    """Holders of the model-wide permission see every row."""

    def build(self, question: Question) -> Rule | None:
        user: Any = question.request.user
        return question.rule() if user.has_perm(self.permission(question.model)) else None

    def needs_rows(self) -> bool:
        return "." not in (self.perm or "") or Builtin.needs_rows(self)


class ObjectPermission(PermissionPolicy):
    """``user.has_perm(perm, row)`` decides, row by row. The model-wide answer is never asked."""

    def build(self, question: Question) -> Rule | None:
        user: Any = question.request.user
        perm = self.permission(question.model)
        rule = question.rule()
        rule.judge = rules.each(lambda row: question.fields if user.has_perm(perm, row) else None)
        return rule


class Via(Builtin):
    """Whoever may see the parent row. Name its ``family`` if the parent model has several."""

    allow_anonymous = True  # The parent decides.

    def __init__(self, relation: str, family: str | None = None) -> None:
        self.relation = relation
        self.family = family

    def __repr__(self) -> str:
        return f"Via({self.relation!r})"

    def build(self, question: Question) -> Rule | None:
        key = question.model._meta.get_field(self.relation)
        reader: Any = getattr(question.request, "mcp_reader")  # noqa: B009
        parent: Parent | None = reader.parent(key.related_model, self.family)
        column = "pk" if key.target_field.primary_key else key.target_field.attname
        if parent is None or not hasattr(parent.question.model, column):
            return None
        joinable = parent.alias == question.alias
        # A family over a child model holds only some of the rows that the key can point at.
        whole = issubclass(key.related_model, parent.question.model._meta.concrete_model)

        def where(binding: Binding) -> Q:
            if not joinable or (parent.sees_all and whole and key.db_constraint):
                return Q(**{f"{key.attname}__isnull": False})
            return rules.among(parent.rows(binding), binding.by_key, column, key.attname)

        def judge(rows: Sequence[Any]) -> Verdicts:
            values = [getattr(row, key.attname) for row in rows]
            visible = parent.visible_values(column, values)
            return [question.fields if value in visible else None for value in values]

        shape = None if parent.shape is None else (self, joinable, parent.shape)
        rule = question.rule(where, shape)
        if parent.rule.judge or not joinable:
            rule.judge = judge
        return rule

    def needs_rows(self) -> bool:
        return True

    def problems(self, model: type[Model]) -> Iterator[str]:
        keys = [field.name for field in model._meta.fields if isinstance(field, ForeignKey)]
        if self.relation not in keys:
            yield f"{self!r} must name a foreign key of {model._meta.label}: one of {keys}."

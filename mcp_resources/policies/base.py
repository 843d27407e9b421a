"""The policy interface, and ``&`` and ``|``."""

from collections.abc import Iterable, Iterator
from inspect import iscoroutinefunction
from typing import Any

from django.db.models import Model, QuerySet
from django.http import HttpRequest

from mcp_resources import degraded
from mcp_resources.policies import rules
from mcp_resources.policies.rules import Binding, Fields, Question, Rule, logger

_HOOKS = ("has_access", "filter", "allows", "fields")


class Policy:
    """Override any of the four hooks. A row is visible when all that are overridden agree."""

    allow_anonymous = False

    def __init_subclass__(cls) -> None:
        for hook in _HOOKS:
            if iscoroutinefunction(getattr(cls, hook)):  # Never awaited, it would count as yes.
                raise TypeError(f"{cls.__name__}.{hook}() must be a plain def, not async.")

    def has_access(self, request: HttpRequest, model: Any) -> bool:
        """Whether the caller may see the family at all. ``model`` is None for a function."""
        return True

    def filter(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        """The rows that the caller may see, in SQL. Prefer this to ``allows``."""
        return queryset

    def allows(self, request: HttpRequest, obj: Any) -> bool:
        """Whether the caller may see this row."""
        return True

    def fields(self, request: HttpRequest, obj: Any) -> Iterable[str] | None:
        """The fields that the caller may see on this row, or None for all."""
        return None

    def __and__(self, other: "Policy") -> "Policy":
        return Both(self, other) if isinstance(other, Policy) else NotImplemented

    def __or__(self, other: "Policy") -> "Policy":
        return Either(self, other) if isinstance(other, Policy) else NotImplemented

    def __bool__(self) -> bool:
        raise TypeError('Combine policies with & and |: "and" and "or" would drop one of them.')

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def rule(self, question: Question) -> Rule | None:
        """The verdict for this caller, or None if they see nothing. Raising denies."""
        user = question.request.user
        if not (user.is_active if user.is_authenticated else self.allow_anonymous):
            return None
        try:
            return self._decide(question)
        except Exception as error:
            rules.reraise_if_database(error)
            logger.exception("The policy %r raised, and so denies.", self)
            degraded.note()
            return None

    def admits(self, request: HttpRequest) -> bool:
        """Whether the caller may use something that has no rows."""
        return not self.needs_rows() and self.rule(Question(request)) is not None

    def needs_rows(self) -> bool:
        return any(self._overrides(hook) for hook in _HOOKS[1:])

    def may_admit_anonymous(self) -> bool:
        return any(part.allow_anonymous for part in self.parts())

    def is_same_for_all(self) -> bool:
        """Whether every caller, anonymous or not, certainly gets the same verdict."""
        return False

    def problems(self, model: type[Model]) -> Iterator[str]:
        """Why this policy cannot apply to the model, for the system checks."""
        if not isinstance(self, Builtin) and not any(map(self._overrides, _HOOKS)):
            yield f"{self!r} overrides none of {', '.join(_HOOKS)}. Is one of them misspelt?"

    def parts(self) -> Iterator["Policy"]:
        """The single policies that this one is made of."""
        yield self

    def _overrides(self, hook: str) -> bool:
        return getattr(type(self), hook) not in (getattr(Policy, hook), getattr(Builtin, hook))

    def _decide(self, question: Question) -> Rule | None:
        request = question.request
        if self._overrides("has_access") and not self.has_access(request, question.model):
            return None
        rule = question.rule()
        if self._overrides("filter"):
            rows = self.filter(request, question.rows())
            if not isinstance(rows, QuerySet) or not issubclass(
                rows.model, question.model._meta.concrete_model
            ):
                raise TypeError("filter() must return a queryset of the family's model.")
            rows = question.adopt(rows)
            rule.where = lambda binding: rules.condition_of(rows, binding.by_key, question.model)
            rule.shape = None
        vetoes, narrows = self._overrides("allows"), self._overrides("fields")

        def decide(obj: Any) -> Fields | None:
            if vetoes and not self.allows(request, obj):
                return None
            shown = self.fields(request, obj) if narrows else None
            return question.fields if shown is None else question.fields.intersection(shown)

        if vetoes or narrows:
            rule.judge = rules.each(decide)
        if narrows:
            rule.steady = None
        return rule


class Builtin(Policy):
    """A policy that builds its rule directly. The hooks are read off that rule.

    So a site can call them from its own policy, or override them to narrow further.
    """

    _extended = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._extended = any(getattr(cls, hook) is not getattr(Builtin, hook) for hook in _HOOKS)

    def build(self, question: Question) -> Rule | None:
        raise NotImplementedError

    def _decide(self, question: Question) -> Rule | None:
        rule = self.build(question)
        return rules.both(rule, super()._decide(question)) if rule and self._extended else rule

    def _own_rule(self, question: Question) -> Rule | None:
        signed_in = question.request.user.is_active
        return self.build(question) if signed_in or self.allow_anonymous else None

    def has_access(self, request: HttpRequest, model: Any) -> bool:
        return self._own_rule(Question.about(request, model)) is not None

    def filter(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        rule = self._own_rule(Question(request, queryset.model, alias=queryset.db))
        if rule is None:
            return queryset.none()
        binding = Binding(request.user.pk, by_key=False)
        return queryset.filter(rule.where(binding)) if rule.where else queryset

    def allows(self, request: HttpRequest, obj: Any) -> bool:
        return self._verdict(request, obj) is not None

    def fields(self, request: HttpRequest, obj: Any) -> Iterable[str] | None:
        verdict = self._verdict(request, obj)
        return None if verdict == _names(obj) else verdict or ()

    def _verdict(self, request: HttpRequest, obj: Any) -> Fields | None:
        question = Question.about(request, type(obj), _names(obj))
        rule = self._own_rule(question)
        return rules.verdicts_of(rule, [obj], question)[0] if rule else None


def _names(obj: Model) -> Fields:
    return frozenset(field.name for field in obj._meta.get_fields())


class Combined(Builtin):
    allow_anonymous = True  # Each side decides.
    symbol: str

    def __init__(self, left: Policy, right: Policy) -> None:
        self.sides = (left, right)

    def __repr__(self) -> str:
        return f"({self.sides[0]!r} {self.symbol} {self.sides[1]!r})"

    def needs_rows(self) -> bool:
        return any(side.needs_rows() for side in self.sides)

    def is_same_for_all(self) -> bool:
        return all(side.is_same_for_all() for side in self.sides)

    def problems(self, model: type[Model]) -> Iterator[str]:
        for side in self.sides:
            yield from side.problems(model)

    def parts(self) -> Iterator[Policy]:
        for side in self.sides:
            yield from side.parts()


class Both(Combined):
    symbol = "&"

    def build(self, question: Question) -> Rule | None:
        left = self.sides[0].rule(question)
        return left and rules.both(left, self.sides[1].rule(question))


class Either(Combined):
    symbol = "|"

    def build(self, question: Question) -> Rule | None:
        return rules.either(self.sides[0].rule(question), self.sides[1].rule(question), question)

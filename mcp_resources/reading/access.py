"""One caller's access to one family: every query for its rows starts here."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, cached_property
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import F, Q, QuerySet
from django.http import HttpRequest

from mcp_resources import typed
from mcp_resources.catalog.family import Family
from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.conf import conf
from mcp_resources.policies.rules import Binding, Fields, Question, Rule
from mcp_resources.protocol.errors import InvalidParams
from mcp_resources.reading import trace
from mcp_resources.reading.salvage import salvage

Narrow = Callable[["QuerySet[Any]", Sequence[Any]], "QuerySet[Any]"]

_KEYS_PER_QUERY = 10_000  # More than any page needs, and fewer than any database allows.
_PROBED_ROWS = 200
_ONLY_KEYS_NARROW = (
    ' Its fields may differ by row too, so only a filter on "pk", such as a range, narrows a total.'
    " To match a link to it, give the row's URI."
)


class Rows:
    """Loaded rows, column by column, which is the quickest form to build documents from."""

    __slots__ = ("columns", "fields", "keys", "objects")

    def __init__(
        self,
        keys: Sequence[Any],
        columns: dict[str, Sequence[Any]],
        objects: Sequence[Any] | None = None,
        fields: Sequence[Fields] | None = None,
    ) -> None:
        self.keys = keys
        self.columns = columns
        self.objects = objects
        self.fields = fields  # Each row's visible fields, if a judge has ruled.

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, indexes: Iterable[int] | slice) -> "Rows":
        chosen = indexes if isinstance(indexes, slice) else list(indexes)

        def pick(values: Any) -> Any:
            if values is None:
                return None
            return values[chosen] if isinstance(chosen, slice) else [values[at] for at in chosen]

        columns = {name: pick(values) for name, values in self.columns.items()}
        return Rows(pick(self.keys), columns, pick(self.objects), pick(self.fields))

    def __add__(self, other: "Rows") -> "Rows":
        if not self or not other:
            return self or other

        def join(one: Any, two: Any) -> Any:
            return None if one is None else [*one, *two]

        return Rows(
            join(self.keys, other.keys),
            {name: join(values, other.columns[name]) for name, values in self.columns.items()},
            join(self.objects, other.objects),
            join(self.fields, other.fields),
        )


class Access:
    def __init__(self, family: Family, question: Question, rule: Rule) -> None:
        self.family = family
        self.question = question
        self.request: HttpRequest = question.request
        self.alias = question.alias
        self.rule = rule
        self.fields = rule.fields
        """The most that the caller sees of any row."""
        self.shape: Hashable | None = None
        if family.is_plain and rule.shape is not None:
            self.shape = (family, rule.shape)
        self.sees_all = family.is_plain and not rule.where and not rule.judge

    @cached_property
    def steady(self) -> Fields:
        """The fields that the caller sees on every row. Only these can be queried.

        Where only the rows can tell, the newest are asked. ``is_unproven`` says if there are more.
        """
        return self._probed[0] if self.rule.steady is None else self.rule.steady

    def is_unproven(self, used: Fields) -> bool:
        """Whether a visible row might hide one of these fields, although they pass for steady."""
        return self.rule.steady is None and not used <= self.rule.least and not self._probed[1]

    @cached_property
    def _probed(self) -> tuple[Fields, bool]:
        """The fields that the newest visible rows all show, and whether those are all the rows."""

        def probe(part: slice) -> Rows:
            return self.load((), lambda rows, _: rows.order_by("-pk")[part])

        seen: list[Fields] = []
        limit, scanned, ended = min(_PROBED_ROWS, conf.MAX_SCANNED), 0, False
        while limit and len(seen) < _PROBED_ROWS:
            batch = probe(slice(scanned, scanned + limit))
            seen += self.judged(batch).fields or ()
            scanned, ended = scanned + limit, len(batch) < limit
            limit = 0 if ended else next_batch(_PROBED_ROWS, len(seen), scanned)
        # Hidden rows size the batches, so what a batch holds beyond the number must not count.
        return self.fields.intersection(*seen[:_PROBED_ROWS]), ended and len(seen) < _PROBED_ROWS

    def rows(self, binding: Binding | None = None) -> QuerySet[Any]:
        """The rows that pass the rule's SQL. If it has a judge, they are not yet all visible."""
        rows = self.question.rows()
        return rows.filter(self.rule.where(binding or self.binding())) if self.rule.where else rows

    def binding(self, *, by_key: bool = False) -> Binding:
        return Binding(self.request.user.pk, by_key)

    def load(
        self,
        names: Sequence[str],
        narrow: Narrow,
        *,
        by_key: bool = False,
        shape: Hashable | None = None,
        types: Sequence[Any] = (),
        values: Sequence[Any] = (),
        extra: Sequence[str] = (),
        instances: bool = False,
        pinned: Sequence[Any] = (),
    ) -> Rows:
        """Rows with what the named fields need, not yet judged.

        ``narrow`` finishes the queryset from ``values``. A ``shape`` promises that it depends on
        nothing else, and lets the statement be reused.
        """
        family = self.family
        fields = [family.fields[name] for name in names]
        own = family.own_uri
        columns = tuple(
            dict.fromkeys(
                (
                    *family.key.columns,
                    *(column for field in fields for column in field.columns),
                    *(own.aliases.values() if own else ()),
                    *extra,
                )
            )
        )

        def queryset(given: Sequence[Any]) -> QuerySet[Any]:
            rows = self.rows(Binding(given[0], by_key))
            if own:
                rows = rows.annotate(**{alias: F(path) for path, alias in own.aliases.items()})
            return narrow(rows, given[1:])

        if pinned and (tracing := trace.active.get()):
            tracing.pin(family.model, pinned, self.alias)
        given = (self.request.user.pk, *values)
        objects = None
        instances = instances or bool(self.rule.judge) or any(f.needs_instance for f in fields)
        reusable = shape is not None and self.shape is not None
        try:
            if instances:
                objects = list(queryset(given))
                data = _attributes(objects, columns, fields)
            else:
                lists = family.statements.fetch(
                    (self.shape, shape, columns, by_key) if reusable else None,
                    self.alias,
                    lambda given: queryset(given).prefetch_related(None).values_list(*columns),
                    (_user_key(), *types),
                    given,
                )
                data = dict(zip(columns, lists or [()] * len(columns), strict=True))
        except Exception as error:
            data, objects = salvage(error, queryset(given), columns, fields, instances)
        parts = [data[column] for column in family.key.columns]
        keys = list(zip(*parts, strict=True)) if family.key.composite else parts[0]
        return Rows(keys, data, objects)

    def judged(self, rows: Rows, used: Fields = frozenset()) -> Rows:
        """The visible rows. A row that hides a ``used`` field must not be found by it."""
        if not self.rule.judge or not rows:
            return rows
        verdicts = self.rule.judge(rows.objects or ())
        rows.fields = [verdict or frozenset() for verdict in verdicts]
        return rows.take(i for i, seen in enumerate(verdicts) if seen is not None and used <= seen)

    def by_values(
        self,
        column: str,
        values: Iterable[Any],
        names: Sequence[str] = (),
        *,
        instances: bool = False,
    ) -> Rows:
        """The visible rows whose unique column, or "pk", is one of the values."""
        wanted = list(values)
        found = Rows((), {})
        meta = self.family.model._meta
        simple = column != "pk" or not self.family.key.composite
        key = meta.pk if column == "pk" else meta.get_field(column)
        field = typed.stored_as(key)

        def narrow(rows: QuerySet[Any], given: Sequence[Any]) -> QuerySet[Any]:
            match = Q((column, given[0])) if len(given) == 1 else Q((f"{column}__in", given))
            return rows.filter(match).order_by()

        for start in range(0, len(wanted), _KEYS_PER_QUERY):
            chunk = wanted[start : start + _KEYS_PER_QUERY]
            # On a relation, Django converts an "in" list at once, so it cannot hold slots.
            reusable = simple and len(chunk) <= (1 if key.is_relation else 128)
            if reusable:  # Padded to a power of two, so that a few statements serve every count.
                chunk += chunk[:1] * ((1 << (len(chunk) - 1).bit_length()) - len(chunk))
            rows = self.load(
                names,
                narrow,
                by_key=True,
                shape=(column, len(chunk)) if reusable else None,
                types=[field] * len(chunk),
                values=chunk,
                extra=() if column == "pk" else (column,),
                instances=instances,
                pinned=chunk if column == "pk" else (),
            )
            found += self.judged(rows)
        return found

    def visible_values(self, column: str, values: Sequence[Any]) -> set[Any]:
        rows = self.by_values(column, set(values) - {None})
        return set(rows.keys if column == "pk" else rows.columns.get(column, ()))

    def settled(self, condition: Q | None = None, used: Fields = frozenset()) -> QuerySet[Any]:
        """The visible rows that match and that show the ``used`` fields, for SQL to work on."""
        if not self.rule.judge:
            return self.rows().filter(condition or Q())
        rows = self.judged(self._candidates(condition, used), used)
        return self.question.table().filter(pk__in=rows.keys)

    def proven(self, used: Fields, keys: Q | None = None) -> QuerySet[Any]:
        """The visible rows among these keys, or an error if one of them hides a ``used`` field.

        It takes no other condition: the error would then tell whether a hidden value meets it.
        """
        rows = self.judged(self._candidates(keys, used))
        if hidden := used - used.intersection(*rows.fields or ()):
            raise InvalidParams(
                f"You cannot use {', '.join(sorted(hidden))} of {self.family.name} for a total: "
                "it is hidden from you on some rows. Leave it out, or list rows with query."
            )
        return self.question.table().filter(pk__in=rows.keys)

    def _candidates(self, condition: Q | None, used: Fields) -> Rows:
        limit = conf.MAX_SCANNED
        rows = self.load((), lambda rows, _: rows.filter(condition or Q()).order_by()[: limit + 1])
        if len(rows) > limit:
            raise InvalidParams(
                f"Access to {self.family.name} is checked row by row, and this needs more than "
                f"{limit} checks. Narrow it with filters."
                + (_ONLY_KEYS_NARROW if self.is_unproven(used) else "")
            )
        return rows


def next_batch(wanted: int, found: int, scanned: int) -> int:
    """How many more rows to load for a judge. A scan takes three batches at most.

    The first had ``wanted`` rows. Its yield sizes the second, and the third is all that is left.
    """
    left = conf.MAX_SCANNED - scanned
    if scanned > wanted:
        return left
    likely = 5 * (wanted - found) * scanned // (4 * found) if found else 500
    return min(max(likely, 100), left)


def _attributes(
    objects: Sequence[Any], columns: Sequence[str], fields: Sequence[Exposed]
) -> dict[str, Any]:
    files = {field.columns[0] for field in fields if field.kind is Kind.FILE}
    return {
        column: [
            getattr(obj, column).name if column in files else getattr(obj, column)
            for obj in objects
        ]
        for column in columns
    }


@cache
def _user_key() -> Any:
    return typed.stored_as(get_user_model()._meta.pk)

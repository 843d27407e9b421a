"""What a site's serializer shows one caller. Whatever it would hide stays hidden."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django.db.models import prefetch_related_objects
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from mcp_resources.catalog.family import Family
from mcp_resources.catalog.fields import Kind, model_fields
from mcp_resources.catalog.problems import Mistake
from mcp_resources.catalog.serializers import resolve_serialized, rewrites_rows
from mcp_resources.policies import rules
from mcp_resources.policies.rules import Fields, Rule, Verdicts


def serializer_rule(family: Family, request: HttpRequest) -> Rule:
    """The fields that the serializer gives: for the request, or row by row if it looks at rows."""
    looked: list[bool] = []

    def look() -> None:
        looked.append(True)
        raise LookupError("There is no row yet.")

    try:
        any_row = _serializer(family, request, SimpleLazyObject(look))
        most = _offered(family, any_row)
    except Exception:
        if not looked:
            raise
    rewrites = rewrites_rows(family.resource.serializer_class)
    if not looked and not rewrites:
        return Rule(most, most)

    def decide(obj: Any) -> Fields:
        obj._mcp_serializer = serializer = _serializer(family, request, obj)
        offered = _offered(family, serializer)
        return _kept(family, serializer, offered) if rewrites else offered

    def judge(rows: Sequence[Any]) -> Verdicts:
        if rewrites and rows:  # It reads every field, and would load relations row by row.
            known = model_fields(family.model)
            sources = {field.source for field in family.serializer_fields.values()}
            many = [n for n in sources if n in known and _is_many(known[n])]
            prefetch_related_objects(rows, *many)
        return rules.each(decide)(rows)

    return Rule(family.names if looked else most, None, judge=judge)


def representer(family: Family, request: HttpRequest, names: Sequence[str]) -> Callable[[Any], Any]:
    """A function from a visible row to the serializer's output, with at least these fields."""
    shared: list[Any] = []

    def represent(obj: Any) -> Any:
        if own := vars(obj).get("_mcp_serializer"):
            return own.data if rewrites_rows(type(own)) else _values(own, obj, names)
        if not shared:
            shared.append(_serializer(family, request, obj))
        shared[0].instance = obj
        return _values(shared[0], obj, names)

    return represent


def _values(serializer: Any, obj: Any, names: Sequence[str]) -> Any:
    # The others are not shown, or are links, which it would load one query at a time.
    fields = serializer.fields
    serializer.fields = {name: fields[name] for name in names if name in fields}
    try:
        return serializer.to_representation(obj)
    finally:
        serializer.fields = fields


def _serializer(family: Family, request: Any, instance: Any) -> Any:
    from rest_framework.request import Request

    assert family.resource.serializer_class is not None
    wrapped = Request(request)
    wrapped.user, wrapped.auth = request.user, getattr(request, "auth", None)
    return family.resource.serializer_class(instance, context={"request": wrapped})


def _is_many(field: Any) -> bool:
    return bool(field.many_to_many or field.one_to_many)


def _offered(family: Family, serializer: Any) -> Fields:
    """The family's fields, less those that this serializer has dropped or swapped for others."""

    def stands(name: str) -> bool:
        field = serializer.fields.get(name)
        if field is None or field.write_only:
            return False
        try:
            now, declared = resolve_serialized(family.resource, name, field), family.fields[name]
        except Mistake:
            return False
        if declared.kind is Kind.SERIALIZED:
            return now.kind in (Kind.VALUE, Kind.SERIALIZED)
        return now.kind is declared.kind and now.field is declared.field

    return frozenset(n for n in family.names if n not in family.serialized or stands(n))


def _kept(family: Family, serializer: Any, offered: Fields) -> Fields:
    """Less the fields that its output lacks, and the links and files that it has altered."""
    mine = offered & family.serialized
    values = {name for name in mine if family.fields[name].kind is Kind.SERIALIZED}
    try:
        data = serializer.data
    except Exception as error:
        rules.reraise_if_database(error)
        return offered - mine | values  # Reading them raises again, which marks them as failed.

    def is_intact(name: str) -> bool:
        field = serializer.fields[name]
        stored = field.get_attribute(serializer.instance)
        missing = stored is None or getattr(stored, "pk", True) is None
        return _is_same(data[name], None if missing else field.to_representation(stored))

    return offered - {n for n in mine if n not in data or not (n in values or is_intact(n))}


def _is_same(given: Any, plain: Any) -> bool:
    """Whether the output is the plain one, or has only expanded its keys into objects."""
    if isinstance(given, list) and isinstance(plain, list):
        return len(given) == len(plain) and all(map(_is_same, given, plain))
    if isinstance(given, Mapping):
        given = given.get("id", given.get("pk", given))
    # A file's URL may be signed anew each time.
    return str(given).partition("?")[0] == str(plain).partition("?")[0]

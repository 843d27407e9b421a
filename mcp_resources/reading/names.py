"""The families and fields that a tool call names, and what the caller may do with each."""

from collections.abc import Callable, Iterable

from mcp_resources import conditions, typed
from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.protocol.errors import InvalidParams, shown
from mcp_resources.reading import search
from mcp_resources.reading.access import Access
from mcp_resources.reading.reader import Reader

KEY = "pk"
"""Every row's own key, which its URI shows whether or not it is among the fields."""

_MAX_LISTED = 4000


def _plain(text: object) -> str:
    return typed.folded(text).replace(" ", "_")


def named_family(reader: Reader, written: str) -> Access:
    name = _plain(written).removeprefix("django://").strip("/").replace("/", ".")
    family = reader.catalog.families.get(name)
    if access := family and reader.access(family):
        return access
    accesses = list(reader.accesses())
    meant = [
        access
        for access in accesses
        if name in (access.family.name.partition(".")[2], _plain(access.family.title))
    ]
    if len(meant) == 1:
        return meant[0]
    known = _listed(access.family.name for access in meant or accesses)
    raise InvalidParams(f"There is no family {shown(written)}. Use one of: {known}.")


def _listed(names: Iterable[str]) -> str:
    text = ", ".join(names) or "none"
    return text if len(text) < _MAX_LISTED else f"{text[:_MAX_LISTED]}… (describe has the rest)"


def choose(written: str, allowed: dict[str, Exposed], use: str) -> Exposed:
    """Unknown and hidden fields get the same answer."""
    name = _plain(written)
    meant = [field for key, field in allowed.items() if key.lower() == name] or [
        field for field in allowed.values() if name in _other_names(field)
    ]
    if written.strip() in allowed or len(meant) == 1:
        return allowed.get(written.strip()) or meant[0]
    raise InvalidParams(f"You cannot {use} {shown(written)}. Use one of: {_listed(allowed)}.")


def _other_names(field: Exposed) -> set[str]:
    if field.name == KEY:
        return {"id"} if getattr(field.field, "name", "") == "id" else set()
    return {
        _plain(getattr(field.field, n, None) or field.name) for n in ("verbose_name", "attname")
    }


def key_field(access: Access) -> Exposed:
    key = access.family.key
    kind = access.family.model._meta.pk if key.composite else typed.stored_as(key.fields[0])
    return Exposed(KEY, Kind.VALUE, kind, key.columns, queryable=True)


def queryable(
    reader: Reader, access: Access, suits: Callable[[Exposed], bool] = bool
) -> dict[str, Exposed]:
    """The key, and the fields that the caller sees on every row."""
    fields = {
        name: field
        for name, field in reader.fields(access).items()
        if (field.queryable or field.kind is Kind.GENERIC) and name in access.steady
    }
    return {name: f for name, f in (fields | {KEY: key_field(access)}).items() if suits(f)}


def operators(field: Exposed) -> tuple[str, ...]:
    if field.target or len(field.columns) > 1:  # A link or a composite key.
        return conditions.EQUALITY
    return conditions.operators_for(field.field)


def filter_operators(reader: Reader, field: Exposed) -> tuple[str, ...]:
    """With "contains" for a link whose rows have a title that the database can match."""
    titled = field.target and any(map(search.title_of, reader.targets(field.target)))
    return (*operators(field), "contains") if titled else operators(field)


def is_sortable(field: Exposed) -> bool:
    return field.kind in (Kind.LINK, Kind.VALUE) and "eq" in operators(field)

"""Search words as a condition, over only the fields that the caller sees on every row."""

from functools import reduce
from itertools import islice
from operator import and_, or_
from typing import Any

from django.db.models import Model, Q, QuerySet
from django.utils.text import smart_split, unescape_string_literal

from mcp_resources.catalog.fields import Exposed, Kind
from mcp_resources.catalog.keys import key_value
from mcp_resources.conditions import matches_text
from mcp_resources.conf import conf
from mcp_resources.policies.rules import Fields, among
from mcp_resources.protocol.errors import InvalidParams
from mcp_resources.reading.access import Access
from mcp_resources.reading.paging import Selection
from mcp_resources.reading.relations import Match, leads_to
from mcp_resources.reading.rights import Rights

MAX_WORDS = 20
MAX_LENGTH = 1000

_STRAIGHT_QUOTES = str.maketrans("\u201c\u201d\u201e", '"""')


def words(text: str) -> list[str]:
    """Split as the admin does: on spaces, keeping quoted phrases whole."""
    if len(text) > MAX_LENGTH or "\0" in text:
        raise InvalidParams(f"A search has at most {MAX_LENGTH} characters, and no NUL.")
    found = [
        unescape_string_literal(word) if word[0] in "\"'" and word[0] == word[1:][-1:] else word
        for word in smart_split(text.translate(_STRAIGHT_QUOTES))
    ]
    if len(found) > MAX_WORDS:
        raise InvalidParams(f"A search has at most {MAX_WORDS} words. Keep the telling ones.")
    return [word.strip() for word in found if word.strip()]


def searched_fields(access: Access) -> list[tuple[str, str, str]]:
    return [entry for entry in access.family.search_fields if entry[0] in access.steady]


def title_of(access: Access) -> Exposed | None:
    """The title field, if the database can match it for this caller."""
    title = access.family.fields.get(access.family.title_field or "")
    return title if title and title.kind is Kind.VALUE and title.name in access.steady else None


def can_search(access: Access) -> bool:
    return _has_engine(access) or bool(searched_fields(access))


def _has_engine(access: Access) -> bool:
    # An engine matches on what it indexed, so it cannot serve a caller who is denied some of it.
    return access.family.resource.overrides("search") and _engine_fields(access) <= access.steady


def matching(rights: Rights, access: Access, text: str) -> Selection:
    """Every match, or an error."""
    selection, keys = _search(rights, access, text, ranking=False)
    if keys and len(keys) > conf.MAX_SCANNED:
        raise InvalidParams(f"The search has over {conf.MAX_SCANNED} matches. Add more words.")
    return selection


def ranked(rights: Rights, access: Access, text: str) -> tuple[Selection, list[Any] | None]:
    """The matches and, if the family's engine ranks them, their keys from the best down."""
    return _search(rights, access, text, ranking=True)


def _search(
    rights: Rights, access: Access, text: str, *, ranking: bool
) -> tuple[Selection, list[Any] | None]:
    terms = words(text)
    if not can_search(access):
        raise InvalidParams(f"{access.family.name} has no fields that you can search. Use filters.")
    if not _has_engine(access):
        return in_fields(rights, access, terms), None
    # Unordered, so that any order is the engine's and not that of some hidden field.
    found = access.family.resource.search(access.request, access.rows().order_by(), text.strip())
    used = _engine_fields(access)
    if isinstance(found, QuerySet):
        if not (found.query.is_sliced or (ranking and found.query.order_by)):
            return Selection(among(found, by_key=False), used=used), None
        found = found.values_list("pk", flat=True)[: conf.MAX_SCANNED + 1]
    keys = list(dict.fromkeys(_key(access, hit) for hit in islice(found, conf.MAX_SCANNED + 1)))
    return Selection(Q(pk__in=keys), used=used), keys


def _key(access: Access, hit: Any) -> Any:
    if isinstance(hit, str):  # As most engines keep their ids.
        return key_value(access.family.model._meta.pk, hit)
    return hit.pk if isinstance(hit, Model) else hit


def in_fields(rights: Rights, access: Access, terms: list[str]) -> Selection:
    entries = searched_fields(access)

    def anywhere(word: str) -> Q:
        options = []
        for name, remote, lookup in entries:
            field = access.family.fields[name]
            if remote:
                options.append(leads_to(rights, access, field, _remote(remote, lookup, word)))
            else:
                options.append(matches_text(field.field, field.columns[0], lookup, word))
        return reduce(or_, options)

    condition = reduce(and_, map(anywhere, terms), Q())
    linked = [
        (target, frozenset({remote}))
        for name, remote, _ in entries
        if remote
        for target in rights.targets(access.family.fields[name].target)
        if _can_match(target, remote)
    ]
    return Selection(condition, used=frozenset(name for name, _, _ in entries), linked=linked)


def _engine_fields(access: Access) -> Fields:
    family = access.family
    named = {entry.lstrip("^=").partition("__")[0] for entry in family.resource.search_fields}
    return frozenset(named) or family.declared


def _can_match(target: Access, name: str) -> bool:
    field = target.family.fields.get(name)
    return field is not None and field.kind is Kind.VALUE and name in target.steady


def _remote(name: str, lookup: str, word: str) -> Match:
    def match(target: Access) -> tuple[Q, Fields] | None:
        if not _can_match(target, name):
            return None
        field = target.family.fields[name]
        return matches_text(field.field, field.columns[0], lookup, word), frozenset({name})

    return match

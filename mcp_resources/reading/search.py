"""Search words as a condition, over only the fields that the caller sees on every row."""

from functools import reduce
from itertools import islice
from operator import and_, or_
from typing import Any

from django.db.models import Model, Q, QuerySet
from django.utils.text import smart_split, unescape_string_literal

from mcp_resources.catalog.fields import Kind
from mcp_resources.conf import conf
from mcp_resources.policies.rules import Fields, among
from mcp_resources.protocol.errors import InvalidParams
from mcp_resources.reading.access import Access
from mcp_resources.reading.paging import Selection
from mcp_resources.reading.relations import NOTHING, Match, leads_to
from mcp_resources.reading.rights import Rights

MAX_WORDS = 20
MAX_LENGTH = 1000


def words(text: str) -> list[str]:
    """Split as the admin does: on spaces, keeping quoted phrases whole."""
    if len(text) > MAX_LENGTH or "\0" in text:
        raise InvalidParams(f"A search has at most {MAX_LENGTH} characters, and no NUL.")
    found = [
        unescape_string_literal(word) if word[0] in "\"'" and word[0] == word[1:][-1:] else word
        for word in smart_split(text)
    ]
    if len(found) > MAX_WORDS:
        raise InvalidParams(f"A search has at most {MAX_WORDS} words. Keep the telling ones.")
    return [word for word in found if word]


def searched_fields(access: Access) -> list[tuple[str, str, str]]:
    return [entry for entry in access.family.search_fields if entry[0] in access.steady]


def can_search(access: Access) -> bool:
    return _has_engine(access) or bool(searched_fields(access))


def _has_engine(access: Access) -> bool:
    # An engine matches on what it indexed, so it cannot serve a caller who is denied some of it.
    return access.family.resource.overrides("search") and _engine_fields(access) <= access.steady


def matching(rights: Rights, access: Access, text: str) -> Selection:
    terms = words(text)
    if not can_search(access):
        raise InvalidParams(f"{access.family.name} has no fields that you can search.")
    if _has_engine(access):
        return Selection(_from_engine(access, text.strip()), used=_engine_fields(access))
    entries = searched_fields(access)

    def anywhere(word: str) -> Q:
        options = []
        for name, remote, lookup in entries:
            field = access.family.fields[name]
            if remote:
                options.append(leads_to(rights, access, field, _remote(remote, lookup, word)))
            else:
                options.append(Q((f"{field.columns[0]}__{lookup}", word)))
        return reduce(or_, options)

    condition = reduce(and_, map(anywhere, terms), Q())
    return Selection(condition, used=frozenset(name for name, _, _ in entries))


def _engine_fields(access: Access) -> Fields:
    family = access.family
    named = {entry.lstrip("^=").partition("__")[0] for entry in family.resource.search_fields}
    return frozenset(named) or family.declared


def _remote(name: str, lookup: str, word: str) -> Match:
    def match(target: Access) -> tuple[Q, Fields] | None:
        field = target.family.fields.get(name)
        if field is None or field.kind is not Kind.VALUE or name not in target.steady:
            return None
        return Q((f"{field.columns[0]}__{lookup}", word)), frozenset({name})

    return match


def _from_engine(access: Access, text: str) -> Q:
    found: Any = access.family.resource.search(access.request, access.rows(), text)
    if isinstance(found, QuerySet) and not found.query.is_sliced:
        return among(found, by_key=False)
    keys = [hit.pk if isinstance(hit, Model) else hit for hit in islice(found, conf.MAX_SCANNED)]
    return Q(pk__in=keys) if keys else NOTHING

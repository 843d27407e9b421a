"""Why a caller cannot read a URI. For the site's developers only: it tells hidden from missing."""

from collections.abc import Iterator
from typing import Any

from django.db import router

from mcp_resources import uris
from mcp_resources.catalog.family import Family
from mcp_resources.policies import Policy
from mcp_resources.policies.rules import Question, verdicts_of
from mcp_resources.reading.reader import Reader, Target


def why_hidden(reader: Reader, uri: str) -> Iterator[str]:
    target = reader.resolve(uri)
    if target is None:
        yield from _why_unknown(reader, uri)
    elif isinstance(target.owner, Family):
        yield from _why_no_row(reader, target.owner, target)
    elif reader.may_use(target.owner):
        yield "The function found nothing there, or an argument has the wrong type."
    else:
        yield f"The policy {target.owner.policy!r} does not admit this user."


def _why_unknown(reader: Reader, uri: str) -> Iterator[str]:
    catalog = reader.catalog
    scheme, _, path = uri.strip().lower().partition("://")
    name = ".".join(path.partition("?")[0].split("/")[:2]) if scheme == uris.SCHEME else ""
    if name in catalog.families:
        yield f"No row of {name} can have this URI: the key, the path or the query is not valid."
    elif errors := catalog.errors(name):
        yield from (f"{name} is not served: {error.message} {error.hint}" for error in errors)
    elif name in catalog.exposures:
        yield f"{name} is turned off in the admin."
    else:
        yield "No family or function has this URI."


def _why_no_row(reader: Reader, family: Family, target: Target) -> Iterator[str]:
    request = reader.request
    question = Question(request, family.model, family.names, router.db_for_read(family.model))
    row = None
    if target.values:
        row = question.table().filter(**target.values).first()
        if row is None:
            yield "There is no such row in the database."
            return
        access = reader.access(family)
        if access and not access.question.rows().filter(pk=row.pk).exists():
            yield "The row exists, but the default manager or get_queryset() leaves it out."
            return
        if access and access.by_values("pk", [row.pk]):
            yield (
                f"The row is visible, but {target.field!r} is empty "
                "or not among this user's fields."
                if target.field
                else "The row is visible, but this URI spells out a field that is kept from them."
            )
            return
    yield f"The policy {family.policy!r} hides it:"
    for part in family.policy.parts():
        yield f"  {part!r} {_verdict(part, question, row)}"


def _verdict(policy: Policy, question: Question, row: Any) -> str:
    rule = policy.rule(question)
    if rule is None:
        return "denies this user every row."
    if row is None:
        return "admits this user."
    hidden = verdicts_of(rule, [row], question)[0] is None
    return "denies this row." if hidden else "admits this row."

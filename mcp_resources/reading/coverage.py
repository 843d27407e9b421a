"""Whether a query covered every visible row, where a policy picks the fields row by row.

A row that hides a field can be neither matched nor ruled out by it. What is said of such rows
depends only on which fields they show: a notice or an error for just those that match would give
their values away.
"""

from collections import defaultdict
from typing import Any

from django.db.models import Q, QuerySet

from mcp_resources.policies.rules import Fields
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading.access import Access
from mcp_resources.reading.paging import Selection


def unproven(access: Access, selection: Selection) -> dict[Access, Fields]:
    """The fields that the selection uses, and that rows which were not probed might hide."""
    found: dict[Access, Fields] = defaultdict(frozenset)
    for owner, used in ((access, selection.used), *selection.linked):
        if owner.is_unproven(used):
            found[owner] |= used
    return found


def notice(access: Access, selection: Selection) -> JSON:
    """For a page, which cannot afford to judge the whole table first."""
    names = [
        name if owner is access else f"{name} of {owner.family.name}"
        for owner, used in unproven(access, selection).items()
        for name in sorted(used)
    ]
    if not names:
        return {}
    return {
        "incomplete": f"Some rows may hide {', '.join(names)} from you. Any that do are left out, "
        "whatever their values."
    }


def whole(access: Access, selection: Selection) -> QuerySet[Any]:
    """For a total: every visible row that matches, or an error."""
    for target, used in dict.fromkeys(selection.linked):
        if target.is_unproven(used):
            target.proven(used)
    if access.is_unproven(selection.used):
        return access.proven(selection.used, selection.keys).filter(selection.condition or Q())
    return access.settled(selection.condition, selection.used)

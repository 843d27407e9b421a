"""Work on every family, where one that is broken must not sink the others."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from mcp_resources.reading import deadline
from mcp_resources.reading.access import Access
from mcp_resources.reading.faults import Absent, contained
from mcp_resources.reading.rights import Rights

T = TypeVar("T")


def each_family(rights: Rights, work: Callable[[Access], T]) -> Iterator[tuple[Access, T | None]]:
    """The result for each of the caller's families, or None where the work failed."""
    for access in rights.accesses():
        deadline.check()  # A cancelled query looks like one family's fault.
        result = contained(access.family, work, access)
        yield access, None if isinstance(result, Absent) else result

"""Counts the faults that were contained, so that an answer made despite one can be told apart.

Compare ``count()`` before and after the work. A fault in a row or a field that the caller cannot
see is not counted: whatever followed from the count would give it away.
"""

from contextvars import ContextVar

_count = ContextVar("mcp_resources_faults", default=0)

count = _count.get


def note() -> None:
    _count.set(count() + 1)

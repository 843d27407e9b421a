"""Noticing that a client has read, at a URI that it follows, something that no recheck has seen.

If the value then goes back, the digests agree and the client is stale. Only the process that holds
the stream can notice; for reads that go to another, there is ``Watch.compare``.
"""

from django.http import HttpRequest

from mcp_resources.changes.recheck import BROKEN, UNREADABLE, context_of, digest_of, traced
from mcp_resources.changes.watches import Caller, Watch
from mcp_resources.protocol.errors import InvalidParams
from mcp_resources.reading.contents import Contents
from mcp_resources.reading.reader import Reader

_callers: dict[str, tuple[Caller, ...]] = {}  # Replaced, never changed: request threads read it.


def add(caller: Caller) -> None:
    user = caller.credential.user
    _callers[user] = (*_callers.get(user, ()), caller)


def remove(caller: Caller) -> None:
    user = caller.credential.user
    _callers[user] = tuple(one for one in _callers[user] if one is not caller)
    if not _callers[user]:
        del _callers[user]


def read(reader: Reader, uri: str) -> Contents:
    """``reader.read(uri)``, for an answer that goes to the client."""
    request = reader.request
    callers = _callers.get(str(request.user.pk), ()) if _callers else ()
    watches = {
        watch: watch.told
        for caller in callers
        if (watch := caller.watches.get(uri)) and caller.context == context_of(request)
    }
    if not watches:
        return reader.read(uri)
    try:
        contents = reader.read(uri)
    except InvalidParams:
        _compare(watches, UNREADABLE)
        raise
    _compare(watches, _digest(request, uri, contents, watches))
    return contents


def _digest(
    request: HttpRequest, uri: str, contents: Contents, watches: dict[Watch, int]
) -> str | None:
    plain = digest_of((contents.data, []))
    if all(watch.last.value == plain for watch in watches):
        return plain
    if contents.degraded and not any(watch.last.degraded for watch in watches):
        return plain  # Read again, the fault may be gone.
    # A recheck leaves out cursors and signatures, and sees past cuts, so read it that way too.
    digest: str | None = traced(request, uri)[0]
    return digest


def _compare(watches: dict[Watch, int], digest: str | None) -> None:
    # It starts no recheck, or a resource that differs at each read would be announced without end.
    for watch, told in watches.items():
        if digest not in (None, BROKEN, watch.last.value) and watch.told == told:
            watch.misled = watch.last.value is not None

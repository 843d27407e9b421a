"""The subscriptions of 2025 clients, whose requests and stream may reach different processes."""

import hashlib
from datetime import timedelta

from django.db import connections, router
from django.db.models import Max, QuerySet
from django.utils import timezone

from mcp_resources.changes.sql import Write
from mcp_resources.changes.subscription import Stored
from mcp_resources.changes.writes import watcher_of
from mcp_resources.conf import conf
from mcp_resources.models import StoredSubscription
from mcp_resources.protocol.errors import InvalidParams

TABLE = "mcp:session"  # Stands for a table in hints; a session is one of its rows.

MOVED = "moved"  # In place of a digest: the client may hold any value, so a new stream tells it.

_RENEWAL = timedelta(hours=1)
_LIFETIME = timedelta(days=1)  # Counted from when the session's stream was last open.
_MAX_SESSIONS_PER_USER = 50


def _all() -> QuerySet[StoredSubscription]:
    return StoredSubscription.objects.using(router.db_for_write(StoredSubscription))


def _key(session: str, uri: str) -> str:
    return hashlib.sha256(f"{session} {uri}".encode()).hexdigest()


def has(session: str, uri: str) -> bool:
    return _all().filter(key=_key(session, uri), expires_at__gt=timezone.now()).exists()


def add(session: str, owner: str, uri: str, digest: str) -> None:
    """``digest`` is taken now, so that a change before the stream hears of this is not lost."""
    now = timezone.now()
    _all().filter(expires_at__lte=now).delete()
    count = _all().filter(session=session).count()
    if count >= conf.MAX_URIS_PER_STREAM:
        raise InvalidParams(f"A session follows at most {count} resources. Unsubscribe from some.")
    if not count:
        sessions = _all().filter(owner=owner).values("session").annotate(last=Max("expires_at"))
        oldest = [
            one["session"] for one in sessions.order_by("-last")[_MAX_SESSIONS_PER_USER - 1 :]
        ]
        _all().filter(session__in=oldest).delete()
    row = StoredSubscription(_key(session, uri), session, owner, uri, digest, now + _LIFETIME)
    _all().bulk_create([row], ignore_conflicts=True)
    _announce(session)


def remove(session: str, uri: str | None = None) -> None:
    rows = _all().filter(session=session)
    (rows if uri is None else rows.filter(key=_key(session, uri))).delete()
    _announce(session)


def _announce(session: str) -> None:
    watcher_of(connections[_all().db]).record(Write(frozenset({TABLE}), slice(0, 1)), [session])


def load(topic: Stored) -> dict[str, str]:
    """Each URI with the digest that it had when subscribed. Keeps the session alive."""
    now = timezone.now()
    rows = _all().filter(session=topic.session, expires_at__gt=now)
    if moved := topic.moved.copy():
        rows.filter(key__in=[_key(topic.session, uri) for uri in moved]).update(digest=MOVED)
        topic.moved.difference_update(moved)
    found = list(rows.values_list("uri", "digest", "expires_at"))
    if any(expires_at < now + _LIFETIME - _RENEWAL for _, _, expires_at in found):
        rows.update(expires_at=now + _LIFETIME)
    return {uri: digest for uri, digest, _ in found}

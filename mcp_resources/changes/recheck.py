"""The re-read: authenticate again, read as the caller, and note what the answer stood on."""

import logging
import re
from collections.abc import Mapping, Sequence
from contextvars import Context
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

from django.db import InterfaceError, OperationalError, router
from django.db.models import Model
from django.http import HttpRequest
from django.utils.translation import get_language

from mcp_resources import degraded
from mcp_resources.catalog import current as catalog
from mcp_resources.changes import stored
from mcp_resources.changes.hints import row_id
from mcp_resources.changes.notify import PROMPTS, TOOLS
from mcp_resources.changes.subscription import Credential, Listing, Stored, Topic
from mcp_resources.credentials import credential_tables
from mcp_resources.protocol.errors import InvalidParams, ProtocolError, Refusal
from mcp_resources.protocol.jsonrpc import encode
from mcp_resources.reading import listing
from mcp_resources.reading.deadline import Deadline
from mcp_resources.reading.reader import Reader
from mcp_resources.reading.trace import Trace, stored_keys, table_name, uri_table

logger = logging.getLogger("mcp_resources")

UNREADABLE = ""  # The digest of what is missing or hidden.
BROKEN = "broken"  # In place of a digest: the site's code raised, or took too long.

_PER_REQUEST = re.compile(
    r"HTTP_(MCP_.*|ACCEPT|ACCEPT_ENCODING|CONTENT_.*|CONNECTION|CACHE_CONTROL|LAST_EVENT_ID"
    r"|BAGGAGE|CF_RAY|.*TRACE.*|.*REQUEST_(ID|START))"
)

Columns = frozenset[tuple[str, str]]
Move = tuple[Topic, str, str]  # With the digests before and after.


class Reading(NamedTuple):
    value: Any  # A digest; for a Stored topic, its URIs; None if the database is away.
    tables: frozenset[str]
    rows: dict[str, tuple[str, Columns]]  # By id: the row's table, and its columns shown.
    degraded: bool = False


class Outcome(NamedTuple):
    readings: dict[Topic | None, Reading]  # Under None, what authenticating stood on.
    error: ProtocolError | None = None
    context: int = 0

    @property
    def refused(self) -> bool:
        """The credential no longer works, as opposed to a fault that may pass."""
        return isinstance(self.error, Refusal) and self.error.status in (401, 403)


def confirmed(credential: Credential, last: Mapping[Topic, Any], known: set[Move]) -> Outcome:
    """A recheck of these topics, repeated if one has moved from its last value.

    The change may have been committed midway: after a revocation that the recheck was too early
    to see, or between two queries, so that it shows by half. The repeat begins after it. So does
    the recheck of a caller who finds a move that is ``known`` from the callers just before.
    """
    first = Context().run(recheck, credential, list(last))
    moves = _moves(last, first)
    if moves <= known:
        return first
    # A list is costly to read, and is announced at most once a second anyway.
    uris = [topic for topic, _, _ in moves if isinstance(topic, str)]
    second = Context().run(recheck, credential, uris)
    if second.error:
        return second
    outcome = second._replace(readings=first.readings | second.readings)
    known |= moves & _moves(last, outcome)
    return outcome


def _moves(last: Mapping[Topic, Any], outcome: Outcome) -> set[Move]:
    return {
        (topic, before, reading.value)
        for topic, before in last.items()
        if isinstance(before, str) and (reading := outcome.readings.get(topic))
        if reading.value not in (before, None, BROKEN)
    }


def recheck(credential: Credential, topics: Sequence[Topic]) -> Outcome:
    readings: dict[Topic | None, Reading] = {}
    outer = Trace()

    def job(request: HttpRequest) -> int:
        if str(request.user.pk) != credential.user:
            raise Refusal(401, "The credential now belongs to someone else, or to nobody.")
        catalog.current()
        # The user object caches permissions, so a read also stands on the ones before it.
        seen: set[str] = set()
        for topic in sorted(topics, key=_breadth):
            value, tracing = traced(request, topic)
            seen |= tracing.tables
            readings[topic] = _reading(value, seen, tracing)
        _note_credential(request, outer)
        return context_of(request)

    try:
        with outer.running():
            context = credential.run(job)
    except ProtocolError as error:
        return unavailable() if outer.cut_off else Outcome({}, error)
    except (OperationalError, InterfaceError) as error:
        logger.warning("A subscription could not be rechecked: %r", error)
        return unavailable()
    except Exception:
        logger.exception("A subscription could not be rechecked. It will be tried again.")
        return unavailable()
    if outer.cut_off:
        return unavailable()
    readings[None] = _reading(None, outer.tables, outer)
    return Outcome(readings, None, context)


def unavailable() -> Outcome:
    return Outcome({}, Refusal(503, "The server cannot check subscriptions just now."))


def context_of(request: HttpRequest) -> int:
    """Equal for a user's requests that must read the same, whatever their method."""
    headers = frozenset(item for item in request.META.items() if _is_lasting(item[0]))
    return hash((request.path.rstrip("/"), get_language(), headers))


@lru_cache(maxsize=256)
def _is_lasting(name: str) -> bool:
    return name.startswith("HTTP_") and not _PER_REQUEST.fullmatch(name)


def digest_of(seen: Any) -> str:
    return blake2b(encode(seen), digest_size=16).hexdigest()


def traced(request: HttpRequest, topic: Topic) -> tuple[Any, Trace]:
    faults = degraded.count()
    with Trace().running() as tracing:
        try:
            with Deadline():
                value = _value(Reader(request), topic, tracing)
        except (OperationalError, InterfaceError) as error:
            logger.warning("A subscribed resource could not be read: %r", error)
            value = None
        except (Exception, SystemExit):  # Either would otherwise reach every other subscriber.
            logger.exception("A subscribed resource could not be read.")
            value = BROKEN
    tracing.degraded = degraded.count() > faults
    return None if tracing.cut_off else value, tracing


def _value(reader: Reader, topic: Topic, tracing: Trace) -> Any:
    if isinstance(topic, Stored):
        tracing.rows[stored.TABLE, topic.session] = set()
        uris = stored.load(topic)
        tracing.tables.clear()  # Other sessions' rows do not matter.
        return uris
    if topic is Listing.RESOURCES:
        seen: Any = listing.whole(reader)
        # Following a thousand rows one by one would cost more than rereading on any write.
        tracing.tables.update(table for table, _ in tracing.rows)
        tracing.rows.clear()
    elif isinstance(topic, Listing):
        is_tools = topic is Listing.TOOLS
        tracing.tables.add(TOOLS if is_tools else PROMPTS)
        functions = (reader.catalog.tools if is_tools else reader.catalog.prompts).values()
        usable = filter(reader.may_use, functions)
        seen = [(f.name, f.title, f.description, f.signature.schema) for f in usable]
    else:
        tracing.tables.add(uri_table(topic))
        try:
            seen = (reader.read(topic).data, tracing.beyond)
        except InvalidParams:
            return UNREADABLE
    return digest_of(seen)


def _breadth(topic: Topic) -> int:
    """Rows first, so that they do not inherit the whole tables that lists stand on."""
    return 2 if not isinstance(topic, str) else topic.partition("?")[0].count("/") < 4


def _note_credential(request: Any, outer: Trace) -> None:
    # Sessions and tokens are written all the time, so only this caller's own rows are followed.
    own = [row for row in (request.user, request.auth) if isinstance(row, Model)]
    for row in own:
        model = row._meta.model
        for table, key in stored_keys(model, [row.pk], router.db_for_write(model)):
            outer.rows[table, key] = set()
            outer.tables.discard(table)
    session = getattr(request, "session", None)
    if session is not None and session.session_key and hasattr(session, "get_model_class"):
        outer.rows[table_name(session.model._meta.db_table), session.session_key] = set()
    outer.tables.difference_update(map(table_name, credential_tables()))
    outer.tables.update(catalog.TABLES)


_shared: dict[Any, Any] = {}


def _interned(items: Any) -> Any:
    """Thousands of watches stand on the same few sets."""
    if len(_shared) > 10_000:
        _shared.clear()
    frozen = frozenset(items)
    return _shared.setdefault(frozen, frozen)


def _reading(value: Any, tables: set[str], tracing: Trace) -> Reading:
    rows = {
        row_id(table, key): (table, _interned(columns))
        for (table, key), columns in tracing.rows.items()
    }
    return Reading(value, _interned(tables), rows, tracing.degraded)

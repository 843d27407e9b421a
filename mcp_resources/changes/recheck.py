"""The re-read: authenticate again, read as the caller, and note what the answer stood on."""

import logging
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

from django.db import DatabaseError, InterfaceError, router
from django.db.models import Model
from django.http import HttpRequest

from mcp_resources.catalog import current as catalog
from mcp_resources.changes import stored
from mcp_resources.changes.hints import row_id
from mcp_resources.changes.notify import PROMPTS, TOOLS
from mcp_resources.changes.subscription import Credential, Listing, Stored, Topic
from mcp_resources.credentials import credential_tables
from mcp_resources.protocol.errors import InvalidParams, ProtocolError, Refusal, TimedOut
from mcp_resources.protocol.jsonrpc import encode
from mcp_resources.reading import listing
from mcp_resources.reading.deadline import Deadline
from mcp_resources.reading.reader import Reader
from mcp_resources.reading.trace import Trace, stored_keys, table_name, uri_table

logger = logging.getLogger("mcp_resources")

UNREADABLE = ""  # The digest of what is missing or hidden.

Columns = frozenset[tuple[str, str]]


class Reading(NamedTuple):
    value: Any  # A digest; for a Stored topic, its URIs; None if the read failed.
    tables: frozenset[str]
    rows: dict[str, tuple[str, Columns]]  # By id: the row's table, and its columns shown.


class Outcome(NamedTuple):
    readings: dict[Topic | None, Reading]  # Under None, what authenticating stood on.
    error: ProtocolError | None = None

    @property
    def refused(self) -> bool:
        """The credential no longer works, as opposed to a fault that may pass."""
        return isinstance(self.error, Refusal) and self.error.status in (401, 403)


def recheck(credential: Credential, topics: Sequence[Topic]) -> Outcome:
    readings: dict[Topic | None, Reading] = {}
    outer = Trace()

    def job(request: HttpRequest) -> None:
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

    try:
        with outer.running():
            credential.run(job)
    except ProtocolError as error:
        return Outcome({}, error)
    except Exception:
        logger.exception("A subscription could not be rechecked. It will be tried again.")
        return Outcome({}, Refusal(503, "The server cannot check subscriptions just now."))
    readings[None] = _reading(None, outer.tables, outer)
    return Outcome(readings)


def traced(request: HttpRequest, topic: Topic) -> tuple[Any, Trace]:
    with Trace().running() as tracing:
        try:
            with Deadline():
                value = _value(Reader(request), topic, tracing)
        except (DatabaseError, InterfaceError, TimedOut) as error:
            logger.warning("A subscribed resource could not be read: %r", error)
            value = None
    return value, tracing


def _value(reader: Reader, topic: Topic, tracing: Trace) -> Any:
    if isinstance(topic, Stored):
        tracing.rows[stored.TABLE, topic.session] = set()
        uris = stored.load(topic.session)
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
        except (DatabaseError, InterfaceError):
            raise
        except Exception:
            logger.exception("A subscribed resource could not be read.")
            return None
    return blake2b(encode(seen), digest_size=16).hexdigest()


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
    return Reading(value, _interned(tables), rows)

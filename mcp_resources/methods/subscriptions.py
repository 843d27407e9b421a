"""Opening a stream in either era, and the messages that it then carries."""

from collections.abc import AsyncGenerator

from mcp_resources.changes import stored
from mcp_resources.changes.hub import current_hub
from mcp_resources.changes.recheck import BROKEN, UNREADABLE, traced
from mcp_resources.changes.subscription import Listing, Stored, Subscription, Topic
from mcp_resources.conf import conf
from mcp_resources.methods.context import Context, Listen, Session, holder_of, server_info
from mcp_resources.protocol import jsonrpc, revisions
from mcp_resources.protocol.errors import InvalidParams, MethodNotFound, NotFound, Refusal
from mcp_resources.protocol.jsonrpc import JSON, Call

KEEP_ALIVE_SECONDS = 15.0

_FLAGS = {listing: f"{listing.value}ListChanged" for listing in Listing}


def listen(context: Context, call: Call) -> Listen:
    if not isinstance(wanted := call.params.get("notifications"), dict):
        raise InvalidParams('"notifications" must be an object that says what to listen for.')
    topics: list[Topic] = []
    for listing, flag in _FLAGS.items():
        if not isinstance(wanted.get(flag), bool | None):
            raise InvalidParams(f'"{flag}" must be true or false.')
        if wanted.get(flag):
            topics.append(listing)
    uris = wanted.get("resourceSubscriptions")
    if not isinstance(uris, list | None) or len(uris or ()) > conf.MAX_URIS_PER_STREAM:
        raise InvalidParams(
            f'"resourceSubscriptions" must be a list of at most {conf.MAX_URIS_PER_STREAM} URIs.'
        )
    topics += [jsonrpc.checked_text(uri, "resourceSubscriptions[]") for uri in uris or ()]
    return Listen(call.id, topics)


def session_stream(session: Session | None) -> Listen:
    """A 2025 stream: every list, and whatever its session subscribes to."""
    return Listen(None, [*Listing, *([Stored(session.key)] if session else [])])


def required_session(context: Context) -> Session:
    if context.session_id is None:
        raise Refusal(400, "This needs the Mcp-Session-Id header that initialize returned.")
    if context.session is None:
        raise Refusal(404, "The session is not known. Send initialize again.")
    return context.session


def subscribe(context: Context, call: Call) -> JSON:
    if not context.can_stream:
        raise MethodNotFound("This server runs under WSGI, which cannot hold streams.")
    uri, session = jsonrpc.text(call.params, "uri"), required_session(context)
    if stored.has(session.key, uri):
        return {}
    digest = UNREADABLE if "\0" in uri else traced(context.request, uri)[0]
    if digest == UNREADABLE:
        raise NotFound(uri)
    if digest in (None, BROKEN):
        raise Refusal(503, "The resource cannot be read just now.")
    stored.add(session.key, holder_of(context.request), uri, digest)
    return {}


def unsubscribe(context: Context, call: Call) -> JSON:
    stored.remove(required_session(context).key, jsonrpc.text(call.params, "uri"))
    return {}


def _tag(listen: Listen) -> JSON:
    return {} if listen.id is None else {"_meta": {revisions.SUBSCRIPTION_ID: listen.id}}


def acknowledgment(listen: Listen, topics: list[Topic]) -> JSON:
    accepted: JSON = {_FLAGS[topic]: True for topic in topics if isinstance(topic, Listing)}
    if uris := [topic for topic in topics if isinstance(topic, str)]:
        accepted["resourceSubscriptions"] = uris
    params = _tag(listen) | {"notifications": accepted}
    return jsonrpc.notification("notifications/subscriptions/acknowledged", params)


def ending(listen: Listen) -> JSON:
    result = revisions.shape_result(_tag(listen), revisions.MODERN, server_info())
    return jsonrpc.result(listen.id, result)


def _notification(listen: Listen, topic: Topic) -> JSON:
    if isinstance(topic, Listing):
        return jsonrpc.notification(f"notifications/{topic.value}/list_changed", _tag(listen))
    return jsonrpc.notification("notifications/resources/updated", _tag(listen) | {"uri": topic})


async def messages(listen: Listen, subscription: Subscription) -> AsyncGenerator[list[JSON], None]:
    """A stream's messages, a few at a time. An empty list asks for a keep-alive."""
    hub = current_hub()
    modern = listen.id is not None
    try:
        await hub.join(subscription)
        if subscription.error:
            yield [jsonrpc.failure(listen.id, subscription.error)] if modern else []
            return
        accepted = [] if subscription.closed else list(subscription.topics)
        yield [acknowledgment(listen, accepted)] if modern else []
        del accepted
        while not subscription.closed:
            topics = await subscription.changes(KEEP_ALIVE_SECONDS)
            if not subscription.closed:
                yield [_notification(listen, topic) for topic in topics]
        if modern:
            yield [ending(listen)]
    finally:
        hub.leave(subscription)

"""The Streamable HTTP endpoint."""

from functools import partial
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse, HttpResponseBase, RawPostDataException
from django.http.request import UnreadablePostError
from rest_framework.views import APIView

from mcp_resources.changes import stored
from mcp_resources.changes.subscription import Credential, Subscription
from mcp_resources.conf import conf
from mcp_resources.methods import audit, dispatch, subscriptions
from mcp_resources.methods.context import Context, Listen, Session, holder_of
from mcp_resources.methods.dispatch import Reply
from mcp_resources.protocol import jsonrpc, revisions
from mcp_resources.protocol.errors import ParseError, Refusal
from mcp_resources.serving import events, rates
from mcp_resources.serving.exchange import exchange, too_large
from mcp_resources.serving.identity import authenticate, user_seen_by_middleware
from mcp_resources.serving.internal import Job, Replay, T, as_caller
from mcp_resources.serving.origins import check_origin


class _EveryDatabase:
    def __contains__(self, alias: str) -> bool:
        return True


class EndpointView(APIView):
    """None of the site's ``REST_FRAMEWORK`` defaults apply: policies decide, and MCP the format."""

    always_challenge = False
    schema = None

    @classmethod
    def as_view(cls, **initkwargs: Any) -> Any:
        view: Any = super().as_view(**initkwargs)
        view.login_required = False
        view._non_atomic_requests = _EveryDatabase()
        return view

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        body = b""
        try:
            check_origin(request)
            _check_method(request)
            body = _body(request)

            def serve(inner: HttpRequest) -> HttpResponseBase:
                session_id = request.META.get("HTTP_MCP_SESSION_ID")
                context = Context(inner, request.META, _can_stream(request), session_id)
                if request.method == "POST":
                    reply = exchange(context, body)
                elif request.method == "GET":
                    reply = Reply(subscriptions.session_stream(_named_session(context)))
                else:
                    return _end_session(context)
                if isinstance(reply.body, Listen):
                    return self._stream(request, inner, reply.body)
                response = _response(reply)
                if context.started and context.can_stream:
                    response["Mcp-Session-Id"] = context.started.id
                return response

            return _authenticated(self.always_challenge, serve, request)
        except Exception as raised:
            error = dispatch.as_protocol_error(raised)
            if error.status in (401, 403):
                error = _counted(request, error)
            envelope = jsonrpc.peek(body)
            audit.record_request(request, str(error.code), {"method": envelope.method})
            return _response(dispatch.failed(envelope.request_id, error))

    def _stream(self, request: Any, inner: HttpRequest, listen: Listen) -> HttpResponseBase:
        if not _can_stream(request):
            return events.ended_at_once(listen)
        replay = Replay.of(request)
        run = partial(_again, replay, self.always_challenge)
        credential = Credential((replay.fingerprint(), inner.user.pk), str(inner.user.pk), run)
        subscription = Subscription(credential, listen.topics, holder_of(inner))
        return events.stream(listen._replace(topics=[]), subscription, request.scope)


def _authenticated(always_challenge: bool, job: Job[T], request: Any) -> T:
    # Asked before the session authenticator looks too.
    session_seen = getattr(getattr(request, "session", None), "accessed", False)
    personalised = session_seen or user_seen_by_middleware(request) is not None
    identity = authenticate(request, always_challenge=always_challenge)

    def enter(inner: Any) -> T:
        inner.mcp_personalised = personalised
        return job(inner)

    return as_caller(request, identity, enter)


def _again(replay: Replay, always_challenge: bool, job: Job[Any]) -> Any:
    return replay.run(partial(_authenticated, always_challenge, job))


def _counted(request: HttpRequest, error: Any) -> Any:
    """Failed sign-ins count against their address.

    Good credentials are never refused for that: behind a proxy, everyone may share the address.
    """
    try:
        rates.charge(f"failed:{request.META.get('REMOTE_ADDR')}")
    except Refusal as refusal:
        return refusal
    return error


def _can_stream(request: HttpRequest) -> bool:
    return isinstance(request, ASGIRequest)


def _check_method(request: HttpRequest) -> None:
    if request.method == "POST":
        return
    revisions.check_supported(version := revisions.header_version(request.META))
    if version != revisions.MODERN and _can_stream(request):
        if request.method == "GET" and "text/event-stream" in request.META.get("HTTP_ACCEPT", ""):
            return
        if request.method == "DELETE" and "HTTP_MCP_SESSION_ID" in request.META:
            return
    message = "This is an MCP endpoint: give its URL to a client, which will POST to it."
    raise Refusal(405, message, {"Allow": "POST"})


def _body(request: HttpRequest) -> bytes:
    try:
        if int(request.META.get("CONTENT_LENGTH") or 0) > conf.MAX_BODY_BYTES:
            raise too_large()
        body = request.body
    except RequestDataTooBig:
        raise too_large(min(conf.MAX_BODY_BYTES, settings.DATA_UPLOAD_MAX_MEMORY_SIZE)) from None
    except (RawPostDataException, UnreadablePostError, ValueError):
        raise ParseError("The body cannot be read. Send it as application/json.") from None
    if len(body) > conf.MAX_BODY_BYTES:
        raise too_large()
    return body


def _named_session(context: Context) -> Session | None:
    """For the GET and DELETE of the 2025 revisions."""
    rates.charge(holder_of(context.request))
    session = subscriptions.required_session(context) if context.session_id else None
    audit.record_request(context.request, "ok")
    return session


def _end_session(context: Context) -> HttpResponse:
    if session := _named_session(context):
        stored.remove(session.key)
    return HttpResponse(status=204)


def _response(reply: Reply) -> HttpResponse:
    if reply.body is None:
        return HttpResponse(status=202)
    headers = {"Content-Type": "application/json", "Cache-Control": "private, no-store"}
    if reply.public or reply.ttl_ms:
        scope = "public" if reply.public else "private"
        headers["Cache-Control"] = f"{scope}, max-age={reply.ttl_ms // 1000}"
    if isinstance(reply.error, Refusal):
        headers |= reply.error.headers
    status = reply.error.status if reply.error else 200
    return HttpResponse(jsonrpc.encode(reply.body), status=status, headers=headers)

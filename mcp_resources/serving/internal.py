"""Running a job as an internal request, through the site's own middleware.

Middleware sets up a site's tenant and language. It has finished by the time a stream is
rechecked, it takes a token's user for anonymous, and on stdio it never runs. This gives all three
the context that an ordinary read would have.
"""

from collections.abc import Callable
from contextvars import copy_context
from functools import cache
from hashlib import sha256
from io import BytesIO
from typing import Any, TypeVar

from django.conf import settings
from django.contrib import auth
from django.core.handlers.base import BaseHandler
from django.core.handlers.wsgi import WSGIRequest
from django.core.signals import setting_changed
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import set_script_prefix

from mcp_resources.conf import conf
from mcp_resources.protocol.errors import Refusal
from mcp_resources.reading.tenancy import SessionData, watch_session
from mcp_resources.serving import admin_gates
from mcp_resources.serving.identity import Identity, assume, user_seen_by_middleware

T = TypeVar("T")
Job = Callable[[HttpRequest], T]

# These differ between one caller's requests without changing who they are or what they see.
_PER_REQUEST = frozenset(
    {
        "CONTENT_LENGTH",
        "REMOTE_PORT",
        "HTTP_TRACEPARENT",
        "HTTP_X_REQUEST_ID",
        "HTTP_X_AMZN_TRACE_ID",
    }
)


@cache
def site_handler() -> BaseHandler:
    """The site's middleware chain, built to run synchronously."""
    handler: Any = BaseHandler()
    handler.load_middleware(is_async=False)
    handler._view_middleware.append(_in_place_of_the_view)
    return handler  # type: ignore[no-any-return]


def _in_place_of_the_view(request: HttpRequest, *view: Any) -> HttpResponseBase | None:
    return request.finish() if isinstance(request, InternalRequest) else None


def _reload(**kwargs: Any) -> None:
    site_handler.cache_clear()


setting_changed.connect(_reload)


class InternalRequest(WSGIRequest):
    mcp_internal = True
    """Lets a site's middleware skip counting or logging such a request."""

    _dont_enforce_csrf_checks = True  # The request that this repeats has passed them.
    finish: Callable[[], HttpResponseBase]
    caller: Any = None

    @property
    def session(self) -> Any:
        try:
            return vars(self)["session"]
        except KeyError:
            raise AttributeError("session") from None

    @session.setter
    def session(self, session: Any) -> None:
        # It may be read, but never extended, replaced or ended from here.
        for name in ("save", "create", "delete", "cycle_key"):
            setattr(session, name, _do_nothing)
            setattr(session, f"a{name}", _await_nothing)
        if self.caller is not None:
            # For middleware that asks the session who is signed in, and signs out any other user.
            session._session_cache = SessionData(_signed_in(self.caller))
        vars(self)["session"] = session


def _do_nothing(*args: Any, **kwargs: Any) -> None:
    return None


async def _await_nothing(*args: Any, **kwargs: Any) -> None:
    return None


def _signed_in(user: Any) -> dict[str, str]:
    """The contents of a new session of this user's."""
    from django.contrib.auth.backends import RemoteUserBackend

    if not user.is_authenticated:
        return {}
    backends = zip(settings.AUTHENTICATION_BACKENDS, auth.get_backends(), strict=True)
    usable = (
        path
        for path, backend in backends
        if hasattr(backend, "get_user") and not isinstance(backend, RemoteUserBackend)
    )
    return {
        auth.SESSION_KEY: user._meta.pk.value_to_string(user),
        auth.BACKEND_SESSION_KEY: next(usable, "django.contrib.auth.backends.ModelBackend"),
        auth.HASH_SESSION_KEY: getattr(user, "get_session_auth_hash", str)(),
    }


class Replay:
    """What it takes to make a request again."""

    __slots__ = ("body", "environ", "scope")

    def __init__(self, environ: dict[str, str], body: bytes = b"", scope: Any = None) -> None:
        self.environ = environ
        self.body = body
        self.scope = scope

    @classmethod
    def of(cls, request: Any) -> "Replay":
        environ = {key: value for key, value in request.META.items() if type(value) is str}
        environ["wsgi.url_scheme"] = request._get_scheme()
        for key in ("PATH_INFO", "SCRIPT_NAME"):  # WSGI carries these as Latin-1.
            environ[key] = environ.get(key, "").encode().decode("latin-1")
        return cls(environ, getattr(request, "_body", b""), getattr(request, "scope", None))

    def reaches(self, path: str, identity: Identity) -> bool:
        """Whether middleware would let this caller open that page. Its view is not run."""
        page = {"REQUEST_METHOD": "GET", "PATH_INFO": path.encode().decode("latin-1")}
        visit = Replay(self.environ | page | {"QUERY_STRING": ""}, scope=self.scope)
        try:
            return visit.run(lambda inner: not _took_for_another(inner, identity.user), identity)
        except Refusal:
            return False

    def fingerprint(self) -> bytes:
        """Equal for requests that give the same caller in the same context."""
        lasting = sorted(item for item in self.environ.items() if item[0] not in _PER_REQUEST)
        return sha256(repr(lasting).encode()).digest()

    def run(self, job: Job[T], identity: Identity | None = None) -> T:
        """The job's result. Raises what it raises, or Refusal if middleware stopped it."""
        return copy_context().run(self._run, job, identity)

    def _run(self, job: Job[T], identity: Identity | None) -> T:
        body = {"wsgi.input": BytesIO(self.body), "CONTENT_LENGTH": str(len(self.body))}
        request = InternalRequest(self.environ | body)
        if self.scope:
            request.scope = self.scope  # type: ignore[attr-defined]
        if identity:
            assume(request, identity)
            request.caller = identity.user
        results: list[T] = []
        errors: list[Exception] = []

        def finish() -> HttpResponseBase:
            try:
                results.append(job(request))
            except Exception as error:
                errors.append(error)
            return HttpResponse(status=204)

        request.finish = finish
        set_script_prefix(request.META["SCRIPT_NAME"])
        response = site_handler().get_response(request)
        if errors:
            raise errors.pop()
        if results:
            return results.pop()
        status = response.status_code
        message = f"The site's middleware turned this caller away, with status {status}."
        if status == 429 or status >= 500:
            wait = {"Retry-After": response.get("Retry-After", "5")}
            raise Refusal(429 if status == 429 else 503, message, wait)
        raise Refusal(403, message)


def as_caller(request: HttpRequest, identity: Identity, job: Job[T]) -> T:
    """Run the job, from inside the middleware, in the context that it gives this caller."""

    closed: set[str] = set()

    def enter(inner: HttpRequest) -> T:
        assume(inner, identity)
        if identity.user.is_authenticated:
            watch_session(inner)
        inner.mcp_closed_admins = closed  # type: ignore[attr-defined]
        policy = conf.CONNECT_POLICY
        if policy is not None and not policy.admits(inner):
            raise Refusal(403, "This account may not connect an assistant to the site.")
        return job(inner)

    def enter_again(inner: HttpRequest) -> T:
        if _took_for_another(inner, identity.user):  # Its tenant would be theirs, or nobody's.
            raise Refusal(403, "The site's middleware replaced this caller with another user.")
        return enter(inner)

    mistaken = _took_for_another(request, identity.user) or _has_stray_session(request, identity)
    entrances = admin_gates.entrances(identity.user)
    if not (mistaken or entrances):
        return enter(request)
    assume(request, identity)
    replay = Replay.of(request)
    closed.update(name for name, path in entrances.items() if not replay.reaches(path, identity))
    # On its way out of those visits, middleware may have cleared a tenant that this request set.
    return replay.run(enter_again, identity if mistaken else None)


def _has_stray_session(request: Any, identity: Identity) -> bool:
    """Whether a cookie came that signed nobody in. A lazy tenant would be looked for in it."""
    session = getattr(request, "session", None)
    unread = getattr(session, "session_key", None) and not getattr(session, "accessed", True)
    return bool(unread and identity.user.is_authenticated)


def _took_for_another(request: Any, user: Any) -> bool:
    """Whether middleware has asked who is calling, and was not told of this user."""
    seen = user_seen_by_middleware(request)
    if seen is not None:
        return bool(seen.pk != user.pk)
    # auth.get_user(request) leaves no other mark.
    return user.is_authenticated and getattr(getattr(request, "session", None), "accessed", False)

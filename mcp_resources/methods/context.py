"""What a transport hands to a method, and what it may get back instead of a result."""

import secrets
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.contrib.auth import get_user_model
from django.core import signing
from django.http import HttpRequest

from mcp_resources import __version__
from mcp_resources.changes.subscription import Topic
from mcp_resources.conf import conf
from mcp_resources.protocol import legacy
from mcp_resources.protocol.jsonrpc import JSON, RequestId
from mcp_resources.reading.reader import Reader
from mcp_resources.scopes import write_scope

_SALT = "mcp_resources.sessions"


class Session(NamedTuple):
    """A 2025 session. It is all in its signed id, so any process can serve it."""

    key: str
    user: str
    revision: str
    client: str

    @classmethod
    def start(cls, request: HttpRequest, revision: str, client: str) -> "Session":
        return cls(secrets.token_hex(16), str(request.user.pk), revision, client)

    @classmethod
    def from_id(cls, request: HttpRequest, session_id: str) -> "Session | None":
        """None unless we issued it, to this user."""
        try:
            session = cls(*signing.Signer(salt=_SALT).unsign_object(session_id))
        except signing.BadSignature:
            return None
        return session if session.user == str(request.user.pk) else None

    @property
    def id(self) -> str:
        return signing.Signer(salt=_SALT).sign_object(self)


@dataclass
class Context:
    request: HttpRequest
    headers: JSON | None  # By their CGI names. None on stdio.
    can_stream: bool
    session_id: str | None = None
    started: Session | None = None  # Set by initialize.

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.request)

    @cached_property
    def session(self) -> Session | None:
        return Session.from_id(self.request, self.session_id) if self.session_id else None

    def agreed_revision(self) -> str:
        """For a message that names none."""
        return self.session.revision if self.session else legacy.OLDEST


class Listen(NamedTuple):
    """A stream to open. It has no id in the 2025 revisions, which acknowledge nothing."""

    id: RequestId | None
    topics: list[Topic]


def server_info() -> JSON:
    return {"name": conf.SERVER_NAME, "version": __version__}


def uncached(result: JSON) -> JSON:
    """The cache hints of a result that depends on the caller, and may change at any time."""
    return result | {"ttlMs": 0, "cacheScope": "private"}


def holder_of(request: HttpRequest) -> str:
    """Whom limits count against."""
    if not request.user.is_authenticated:
        return f"ip:{request.META.get('REMOTE_ADDR')}"
    return f"user:{write_scope(get_user_model())}:{request.user.pk}"  # Each tenant has a user 1.

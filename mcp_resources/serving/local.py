"""Acting as a named user with no HTTP request: for stdio, previews and inspection."""

from typing import Any
from urllib.parse import unquote

from django.conf import settings
from django.contrib.auth import get_user_model
from django.contrib.auth.models import AnonymousUser
from django.db import router
from django.urls import get_script_prefix, reverse

from mcp_resources.protocol.errors import Refusal
from mcp_resources.serving.identity import Identity
from mcp_resources.serving.internal import Job, Replay, T, as_caller


def default_host() -> str:
    named = (host.lstrip(".") for host in settings.ALLOWED_HOSTS if host != "*")
    return next(named, "localhost")


class LocalCaller:
    """Each job runs through the site's middleware, as a freshly loaded user."""

    def __init__(self, user_key: Any, host: str | None = None) -> None:
        """``user_key`` is None for an anonymous caller. ``host`` may start with a scheme."""
        self.user_key = user_key
        scheme, _, host = (host or default_host()).strip().rstrip("/").rpartition("://")
        scheme = scheme or ("https" if settings.SECURE_SSL_REDIRECT else "http")
        prefix = get_script_prefix()
        path = "/" + unquote(reverse("mcp_resources:endpoint")).removeprefix(prefix)
        self._replay = Replay(
            {
                "REQUEST_METHOD": "POST",
                "SCRIPT_NAME": prefix.rstrip("/"),
                "PATH_INFO": path.encode().decode("latin-1"),
                "HTTP_HOST": host,
                "SERVER_NAME": host.partition(":")[0],
                "SERVER_PORT": "443" if scheme == "https" else "80",
                "REMOTE_ADDR": "127.0.0.1",
                "CONTENT_TYPE": "application/json",
                "wsgi.url_scheme": scheme,
            }
        )

    def run(self, job: Job[T]) -> T:
        """Raises Refusal if the user is gone or inactive, or the site turns them away."""
        # The user is loaded inside, like a token's, because their table may be a tenant's.
        return self._replay.run(lambda request: as_caller(request, self._identity(), job))

    def _identity(self) -> Identity:
        if self.user_key is None:
            return Identity(AnonymousUser())
        users = get_user_model()
        rows = users._default_manager.using(router.db_for_write(users))
        user = rows.filter(pk=self.user_key).first()
        if user is None or not user.is_active:
            raise Refusal(401, "The user no longer exists, or is not active.")
        return Identity(user)

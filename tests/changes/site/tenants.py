"""The middleware and router of a site with two tenants."""

import time
from contextvars import ContextVar

from django.contrib.auth import get_user_model
from django.utils import timezone

tenant = ContextVar("tenant", default="default")


def middleware(get_response):
    def respond(request):
        if "X-Slow" in request.headers and getattr(request, "mcp_internal", False):
            time.sleep(0.4)  # So that several commits fall between two rechecks.
        if "X-Last-Seen" in request.headers and request.user.is_authenticated:
            request.session["seen"] = time.time()
            users = get_user_model().objects
            users.filter(pk=request.user.pk).update(last_login=timezone.now())
        token = tenant.set(request.headers.get("X-Tenant", "default"))
        try:
            return get_response(request)
        finally:
            tenant.reset(token)

    return respond


class Router:
    def db_for_read(self, model, **hints):
        return tenant.get() if model._meta.label == "changes.Ticket" else None

    db_for_write = db_for_read

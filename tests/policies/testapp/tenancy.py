"""Tenants as sites write them: middleware sets one, and with none a manager returns everything."""

import threading
from contextlib import contextmanager
from contextvars import ContextVar

from django.conf import settings
from django.contrib import auth
from django.db import models
from django.utils.functional import SimpleLazyObject

_local = threading.local()
_variable = ContextVar("tenant", default=None)
_user = ContextVar("user", default=None)
passes = []


def current():
    return str(getattr(_local, "tenant", None) or _variable.get() or "")


@contextmanager
def entered(tenant):
    if getattr(settings, "TENANT_STORE", "contextvar") == "thread":
        _local.tenant = tenant
        try:
            yield
        finally:
            _local.tenant = None
    else:
        token = _variable.set(tenant)
        try:
            yield
        finally:
            _variable.reset(token)


class TenantManager(models.Manager):
    def get_queryset(self):
        rows = super().get_queryset()
        return rows.filter(tenant=current()) if current() else rows


class UserManager(models.Manager):
    def get_queryset(self):
        rows, user = super().get_queryset(), _user.get()
        return rows.filter(tenant=_of(user)) if user else rows.none()


def noting_the_user(get_response):
    def middleware(request):
        token = _user.set(request.user)
        try:
            return get_response(request)
        finally:
            _user.reset(token)

    return middleware


def _middleware(find):
    def factory(get_response):
        def middleware(request):
            passes.append(getattr(request, "mcp_internal", False))
            with entered(find(request)):
                return get_response(request)

        return middleware

    return factory


def _of(user):
    return getattr(user, "last_name", "")


by_host = _middleware(lambda request: request.get_host().partition(".")[0])
by_user = _middleware(lambda request: _of(request.user))
by_lazy_user = _middleware(lambda request: SimpleLazyObject(lambda: _of(request.user)))
by_get_user = _middleware(lambda request: _of(auth.get_user(request)))
by_session = _middleware(lambda request: request.session.get("org_id"))
by_session_or_user = _middleware(lambda request: request.session.get("org_id", _of(request.user)))
by_session_school = _middleware(lambda request: request.session.get("school"))
by_lazy_session = _middleware(
    lambda request: SimpleLazyObject(lambda: request.session.get("school", ""))
)
by_session_theme = _middleware(lambda request: request.session.get("theme"))

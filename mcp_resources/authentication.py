"""Our bearer tokens, as a DRF authenticator."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from typing import Any

from django.contrib.auth import get_user_model
from django.db import DatabaseError, router, transaction
from django.db.models import Model, QuerySet
from django.utils import timezone
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed

from mcp_resources.models import Token
from mcp_resources.models.token import PREFIX, token_digest
from mcp_resources.reading import trace
from mcp_resources.statements import Statements, has_plain_manager

_LAST_USE_PRECISION = timedelta(minutes=5)  # So that reading seldom writes.
_TOKEN_COLUMNS = ("id", "user_id", "families", "expires_at", "last_used_at")

_statements = Statements()


def bearer_token(request: Any) -> str | None:
    scheme, _, value = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
    return value.strip() if scheme.lower() == "bearer" else None


class TokenAuthentication(BaseAuthentication):
    def authenticate(self, request: Any) -> tuple[Any, Token] | None:
        secret = bearer_token(request)
        if secret is None or not secret.startswith(PREFIX):
            return None  # It may be another authenticator's.
        # Not a replica: a revocation applies to the very next request.
        alias = router.db_for_write(Token)
        found = _find(token_digest(secret, alias), alias)
        if found is None or found[1].expires_at <= timezone.now() or not found[0].is_active:
            raise AuthenticationFailed("The token is not valid, or has expired or been revoked.")
        record_use(found[1], "last_used_at", alias)
        return found

    def authenticate_header(self, request: Any) -> str:
        return 'Bearer realm="mcp"'


@cache
def _user_columns() -> tuple[str, ...]:
    return tuple(field.attname for field in get_user_model()._meta.concrete_fields)


def _lookup(values: Sequence[Any]) -> QuerySet[Any, Any]:
    columns = (*_TOKEN_COLUMNS, *(f"user__{name}" for name in _user_columns()))
    return Token.objects.filter(digest=values[0], revoked_at=None).values_list(*columns)


def _find(digest: str, alias: str) -> tuple[Any, Token] | None:
    field: Any = Token._meta.get_field("digest")
    row = [value for (value,) in _statements.fetch("token", alias, _lookup, [field], [digest])]
    if not row:
        return None
    split, users = len(_TOKEN_COLUMNS), get_user_model()
    token = Token.from_db(alias, _TOKEN_COLUMNS, row[:split])
    user: Any
    if has_plain_manager(users):
        user = users.from_db(alias, _user_columns(), row[split:])
    else:  # As for a session, the manager may hide users: deleted ones, or another tenant's.
        user = users._default_manager.using(alias).filter(pk=token.user_id).first()
    return None if user is None else (user, token)


def record_use(row: Model, column: str, alias: str) -> None:
    """Stamp a credential's row with the time, unless that was done a moment ago."""
    now, last = timezone.now(), getattr(row, column)
    if trace.active.get() or (last is not None and now - last <= _LAST_USE_PRECISION):
        return  # A recheck is not a use.
    try:
        # Under a trace, so that it raises no hint.
        with trace.Trace().running(), transaction.atomic(using=alias):
            type(row)._base_manager.using(alias).filter(pk=row.pk).update(**{column: now})
    except DatabaseError:
        return  # A locked or read-only database must not fail a read.

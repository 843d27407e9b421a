"""The clients that a user has let in."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db import router, transaction
from django.db.models import Q
from django.utils import timezone
from oauth2_provider import models as toolkit

from mcp_resources.contrib.oauth import SCOPE


class Grant(NamedTuple):
    key: Any  # The client's.
    name: str
    last_used_at: datetime


def grants_of(user: Any) -> list[Grant]:
    renewable = Q(refresh_token__isnull=False, refresh_token__revoked=None)
    if lifetime := toolkit.refresh_token_expire_timedelta():
        renewable &= Q(expires__gt=timezone.now() - lifetime)
    live = renewable | Q(expires__gt=timezone.now())
    found: dict[Any, Grant] = {}
    for token in _ours(toolkit.get_access_token_model(), user, live, application__isnull=False):
        client = token.application
        found.setdefault(client.pk, Grant(client.pk, str(client), token.updated))
    return list(found.values())


def revoke(user: Any, key: str) -> None:
    """End the client's access to this endpoint, and leave whatever else it was granted."""
    tokens = toolkit.get_access_token_model()
    with transaction.atomic(using=router.db_for_write(tokens)):
        for code in _ours(toolkit.get_grant_model(), user):
            if str(code.application_id) == key:
                code.delete()
        for token in _ours(tokens, user):
            if str(token.application_id) == key:
                toolkit.revoke_access_token(token)


def _ours(model: Any, user: Any, *conditions: Q, **lookups: Any) -> list[Any]:
    rows = model.objects.using(router.db_for_write(model)).select_related("application")
    rows = rows.filter(*conditions, user=user, scope__contains=SCOPE, **lookups)
    return [row for row in rows.order_by("-updated") if SCOPE in row.scope.split()]

import hashlib
import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import connections, models, router
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_variables

from mcp_resources.conf import conf

PREFIX = "mcp_"


def digest_of(secret: str) -> str:
    # The secret is 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def token_digest(secret: str, alias: str) -> str:
    """Tied to a tenant's schema, if any: in another, the user's key may be someone else's."""
    return digest_of(secret + getattr(connections[alias], "schema_name", ""))


class TokenManager(models.Manager["Token"]):
    @sensitive_variables("secret")
    def issue(
        self,
        user: Any,
        *,
        name: str,
        days: int | None = None,
        families: Sequence[str] | None = None,
        nonce: UUID | None = None,
    ) -> tuple["Token", str]:
        """A new token and its secret, which is not stored and cannot be shown again."""
        secret = PREFIX + secrets.token_urlsafe(32)
        token = self.create(
            user=user,
            name=name,
            digest=token_digest(secret, self._db or router.db_for_write(Token)),
            nonce=nonce,
            families=None if families is None else list(families),
            expires_at=timezone.now() + timedelta(days=conf.TOKEN_DAYS if days is None else days),
        )
        return token, secret

    def active(self) -> models.QuerySet["Token"]:
        return self.filter(revoked_at=None, expires_at__gt=timezone.now())


class Token(models.Model):
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="mcp_tokens", verbose_name=_("user")
    )
    name = models.CharField(_("name"), max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    # Names the form that made the token, so that sending it again makes no second one.
    nonce = models.UUIDField(null=True, unique=True, editable=False)
    families = models.JSONField(_("limited to"), null=True, blank=True)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    expires_at = models.DateTimeField(_("expires"))
    last_used_at = models.DateTimeField(_("last used"), null=True, blank=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True, blank=True)

    objects = TokenManager()

    class Meta:
        default_permissions = ("view",)
        permissions = [("revoke_token", "Can revoke token")]
        verbose_name = _("token")
        verbose_name_plural = _("tokens")

    def __str__(self) -> str:
        return self.name

    @property
    def is_active(self) -> bool:
        return self.revoked_at is None and self.expires_at > timezone.now()

    def revoke(self) -> None:
        if self.revoked_at is None:
            self.revoked_at = timezone.now()
            self.save(update_fields=["revoked_at"])

import hashlib
import secrets

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models


class Order(models.Model):
    owner = models.ForeignKey(User, on_delete=models.CASCADE)
    reference = models.CharField(max_length=20)
    customer = models.CharField(max_length=50)
    status = models.CharField(max_length=10)
    quantity = models.PositiveIntegerField()
    total = models.DecimalField(max_digits=9, decimal_places=2)
    paid = models.BooleanField()
    placed_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.reference


class ApiToken(models.Model):
    """For the peers that leave the storing of tokens to the site."""

    user = models.ForeignKey(User, on_delete=models.CASCADE)
    digest = models.CharField(max_length=64, unique=True)

    def __str__(self) -> str:
        return f"Token {self.pk}"

    @classmethod
    def issue(cls, user: User) -> str:
        secret = secrets.token_urlsafe(32)
        cls.objects.create(user=user, digest=_digest(secret))
        return secret

    @classmethod
    def matching(cls, secret: str) -> "models.QuerySet[ApiToken]":
        return cls.objects.filter(digest=_digest(secret), user__is_active=True)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


# Proxies, since more tables would slow each new SQLite connection, whoever opened it.
OTHER_MODELS = [
    type(f"Extra{n}", (Order,), {"__module__": __name__, "Meta": type("Meta", (), {"proxy": True})})
    for n in range(settings.BENCH["families"] - 1)
]

from django.db import models


class StoredSubscription(models.Model):
    """A 2025 client's ``resources/subscribe``, kept for whichever process holds its stream."""

    key = models.CharField(max_length=64, primary_key=True)  # A hash of the session and the URI.
    session = models.CharField(max_length=64, db_index=True)
    owner = models.CharField(max_length=255, db_index=True)
    uri = models.TextField()
    digest = models.CharField(max_length=64)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.key

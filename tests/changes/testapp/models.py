from uuid import uuid4

from django.conf import settings
from django.db import models


class Owned(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    title = models.CharField(max_length=100, default="First")
    secret = models.CharField(max_length=100, default="")

    class Meta:
        abstract = True


class Folder(Owned):
    id = models.UUIDField(primary_key=True, default=uuid4)


class Note(Owned):
    folder = models.ForeignKey(Folder, models.CASCADE, null=True)
    also_in = models.ManyToManyField(Folder, related_name="+")
    price = models.DecimalField(max_digits=9, decimal_places=2, default=1)
    due = models.DateTimeField(null=True)
    extra = models.JSONField(default=dict)


class Scrap(Note):
    class Meta:
        proxy = True


class Memo(Note):
    to = models.CharField(max_length=100, default="")


class Leaf(Owned):
    """Nothing points at it, so Django deletes it fast."""


class Orphan(models.Model):
    """Only the database could carry a delete on to it."""

    folder = models.ForeignKey(Folder, models.DO_NOTHING, db_constraint=False)


class Beat(Owned):
    count = models.IntegerField(default=0)


class Report(Owned):
    pass


class Granted(Owned):
    pass


class Picked(Owned):
    pass


class Sign(Owned):
    french = models.CharField(max_length=100, default="Premier")


class Ticket(models.Model):
    """Each tenant's are in a database of its own."""

    title = models.CharField(max_length=100)


class Vault(models.Model):
    """Never exposed."""

    key = models.CharField(max_length=100, primary_key=True)
    value = models.CharField(max_length=100)

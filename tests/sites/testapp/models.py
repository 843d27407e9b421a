from django.conf import settings
from django.db import models


class Ticket(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    subject = models.CharField(max_length=100)
    remark = models.CharField(max_length=100, blank=True)
    open = models.BooleanField(default=True)


class Article(models.Model):
    """The README's."""

    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    title = models.CharField(max_length=100)
    body = models.TextField()
    status = models.CharField(max_length=10)

from django.conf import settings
from django.db import models


class Memo(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    title = models.CharField(max_length=100)
    body = models.TextField(blank=True)
    amount = models.DecimalField(max_digits=8, decimal_places=2, default=0)
    rank = models.IntegerField(default=0)
    due = models.DateTimeField(null=True)
    done = models.BooleanField(default=False)
    parent = models.ForeignKey("self", models.SET_NULL, null=True)

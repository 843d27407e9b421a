from django.conf import settings
from django.db import models


class Ticket(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    subject = models.CharField(max_length=100)
    remark = models.CharField(max_length=100, blank=True)
    open = models.BooleanField(default=True)

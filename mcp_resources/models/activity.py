from django.db import models
from django.utils.translation import gettext_lazy as _


class Activity(models.Model):
    """One call. It has no foreign key, so it outlives its user and costs their deletion nothing."""

    at = models.DateTimeField(_("time"), db_index=True)
    user = models.CharField(_("user"), max_length=255, blank=True)
    client = models.CharField(_("client"), max_length=100, blank=True)
    method = models.CharField(_("method"), max_length=100)
    target = models.CharField(_("URI or name"), max_length=500, blank=True)
    outcome = models.CharField(_("outcome"), max_length=20)
    address = models.CharField(_("address"), max_length=45, blank=True)

    class Meta:
        default_permissions = ("view",)
        verbose_name = _("activity entry")
        verbose_name_plural = _("activity entries")

    def __str__(self) -> str:
        return f"{self.method} {self.target}".rstrip()

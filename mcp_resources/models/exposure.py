from django.db import models
from django.utils.translation import gettext_lazy as _


class Exposure(models.Model):
    """The admin's record of a family. Keyed by name, so that fixtures move between sites."""

    class Audience(models.TextChoices):
        ADMIN = "admin", _("Same as the admin")
        PERMISSION = "permission", _("Users with the view permission")
        OWNER = "owner", _("The row's owner")
        VIA = "via", _("Whoever sees the parent")
        GUARDIAN = "guardian", _("Users granted that row")
        SIGNED_IN = "signed_in", _("Any signed-in user")
        PUBLIC = "public", _("Everyone (public)")
        NAMED = "named", _("A policy of this site")

    name = models.CharField(_("name"), max_length=200, primary_key=True)
    model = models.CharField(_("model"), max_length=200)
    enabled = models.BooleanField(_("enabled"), default=True)
    # Such a record never becomes a family of its own, even if the code's declaration goes.
    narrows_code = models.BooleanField(_("narrows a family declared in code"), default=False)
    description = models.TextField(_("description"), blank=True)
    fields = models.JSONField(_("fields"), default=list, blank=True)
    title_field = models.CharField(_("title field"), max_length=200, blank=True)
    search_fields = models.JSONField(_("search fields"), default=list, blank=True)
    policy = models.CharField(
        _("who may read"), max_length=20, choices=Audience, default=Audience.ADMIN, blank=True
    )
    # The relation for "owner" and "via", the label for "named", the site's name for "admin".
    policy_argument = models.CharField(_("policy argument"), max_length=200, blank=True)
    conditions = models.JSONField(_("row conditions"), default=list, blank=True)
    with_url = models.BooleanField(_("include each row's web address"), default=False)
    ttl_ms = models.PositiveIntegerField(_("cache lifetime (ms)"), default=0)
    # Names that a migration removed. While one is listed, a new field of that name is not used.
    dropped_fields = models.JSONField(_("dropped fields"), default=list, blank=True)

    class Meta:
        verbose_name = _("exposure")
        verbose_name_plural = _("exposures")

    def __str__(self) -> str:
        return self.name

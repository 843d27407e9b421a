from django.db import models
from django.utils.translation import gettext_lazy as _


class Prompt(models.Model):
    """A prompt written in the admin."""

    class Audience(models.TextChoices):
        SIGNED_IN = "signed_in", _("Any signed-in user")
        STAFF = "staff", _("Staff")
        GROUP = "group", _("Members of a group")
        PUBLIC = "public", _("Everyone (public)")

    name = models.SlugField(_("name"), max_length=64, primary_key=True)
    title = models.CharField(_("title"), max_length=200, blank=True)
    description = models.TextField(_("description"), blank=True)
    text = models.TextField(
        _("text"), help_text=_("Write {name} where the value of an argument goes.")
    )
    # Each is {"name", "description"?, "required"?, "resource"?}.
    arguments = models.JSONField(_("arguments"), default=list, blank=True)
    audience = models.CharField(
        _("audience"), max_length=20, choices=Audience, default=Audience.SIGNED_IN
    )
    # By name: a foreign key would add a query to the site's own deletes, and not survive fixtures.
    group = models.CharField(_("group"), max_length=150, blank=True)
    enabled = models.BooleanField(_("enabled"), default=True)

    class Meta:
        verbose_name = _("prompt")
        verbose_name_plural = _("prompts")

    def __str__(self) -> str:
        return self.title or self.name

"""The picker, and the package's other pages in the admin."""

from django.apps import apps
from django.contrib import admin

from mcp_resources.admin.activity import ActivityAdmin
from mcp_resources.admin.exposures import ExposureAdmin
from mcp_resources.admin.prompts import PromptAdmin
from mcp_resources.admin.tokens import TokenAdmin
from mcp_resources.models import Activity, Exposure, Prompt, Token

__all__ = ["register_admin"]

_PAGES = {Exposure: ExposureAdmin, Prompt: PromptAdmin, Token: TokenAdmin, Activity: ActivityAdmin}


def register_admin(site: admin.AdminSite) -> None:
    """Add this package's pages to an admin site. The default site has them already."""
    for model, model_admin in _PAGES.items():
        if not site.is_registered(model):
            site.register(model, model_admin)


if apps.is_installed("django.contrib.admin"):
    register_admin(admin.site)

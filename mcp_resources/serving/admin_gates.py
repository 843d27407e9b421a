"""The admin sites that middleware might close to a caller.

A site may keep its admin to superusers, or to one network, by looking at the path. Its
``ModelAdmin`` classes then need not hide anything, so they alone do not tell who sees what.
"""

from functools import cache
from typing import Any
from urllib.parse import unquote

from django.apps import apps
from django.conf import settings
from django.urls import NoReverseMatch, get_script_prefix, reverse

from mcp_resources.statements import is_stock

_INDIFFERENT = ("django.", "corsheaders.", "wagtail.", "whitenoise.")


@cache
def _may_guard(middleware: tuple[str, ...]) -> bool:
    return not all(name.startswith(_INDIFFERENT) for name in middleware)


def entrances(user: Any) -> dict[str, str]:
    """By the name of each site that is worth asking about, the path of its first page."""
    if not (user.is_authenticated and _may_guard(tuple(settings.MIDDLEWARE))):
        return {}
    if not apps.is_installed("django.contrib.admin"):
        return {}
    from django.contrib.admin.sites import all_sites

    found = {}
    for site in list(all_sites):
        if getattr(user, "is_staff", False) or not is_stock(site, "has_permission"):
            try:
                url = reverse(f"{site.name}:index")
            except NoReverseMatch:
                continue
            found[site.name] = "/" + unquote(url).removeprefix(get_script_prefix())
    return found

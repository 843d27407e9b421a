"""Wagtail's admin menu: the picker and the connect page."""

from typing import Any

from django.urls import NoReverseMatch, reverse
from django.utils.translation import gettext_lazy as _
from wagtail import hooks
from wagtail.admin.menu import Menu, MenuItem, SubmenuMenuItem


def _add_items(request: Any, items: list[Any]) -> None:
    user = request.user
    pages = [(_("Connect an assistant"), "mcp_resources:connect", "link")]
    if user.is_staff and any(
        user.has_perm(f"mcp_resources.{a}_exposure") for a in ("view", "change")
    ):
        pages.append(
            (_("Choose what they read"), "admin:mcp_resources_exposure_changelist", "list-ul")
        )
    for label, name, icon in pages:
        try:
            items.append(MenuItem(label, reverse(name), icon_name=icon))
        except NoReverseMatch:  # A Wagtail site need not have Django's admin.
            continue


def _menu_item() -> Any:
    menu = Menu(construct_hook_name="construct_mcp_resources_menu")
    return SubmenuMenuItem(_("AI assistants"), menu, name="mcp", icon_name="comment", order=9500)


hooks.register("construct_mcp_resources_menu", _add_items)
hooks.register("register_admin_menu_item", _menu_item)

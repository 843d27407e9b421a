"""The stored log, read-only."""

from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from mcp_resources.conf import conf
from mcp_resources.models import Activity

Base = admin.ModelAdmin[Activity] if TYPE_CHECKING else admin.ModelAdmin

OUTCOMES = {
    "ok": _("OK"),
    "error": _("Tool error"),
    "-32602": _("Not found or not valid"),
    "-32601": _("Unknown method"),
    "-32603": _("Server error"),
    "401": _("Not signed in"),
    "403": _("Forbidden"),
    "429": _("Over the limit"),
    "503": _("Unavailable"),
}


class _FixedFilter(admin.SimpleListFilter):
    """Has its choices in code: the admin's own filter would scan the table to find them."""

    def queryset(self, request: HttpRequest, queryset: QuerySet[Activity]) -> QuerySet[Activity]:
        chosen = self.value()
        return queryset.filter(**{str(self.parameter_name): chosen}) if chosen else queryset


class OutcomeFilter(_FixedFilter):
    title = _("outcome")
    parameter_name = "outcome"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return list(OUTCOMES.items())


class MethodFilter(_FixedFilter):
    title = _("method")
    parameter_name = "method"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        from mcp_resources.methods.dispatch import METHODS  # Not at every start of the site.

        return [(name, name) for name in METHODS]


class ActivityAdmin(Base):  # type: ignore[misc,valid-type]
    list_display = ("at", "user", "client", "method", "target", "result")
    fields = readonly_fields = (*list_display, "address")
    list_filter = ("at", OutcomeFilter, MethodFilter)
    search_fields = ("user", "client", "target", "address")
    ordering = ("-at", "-pk")
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        # Off the menu while nothing is being stored.
        return {} if conf.ACTIVITY_DAYS is None else super().get_model_perms(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Activity | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Activity | None = None) -> bool:
        return False

    @admin.display(description=_("outcome"), ordering="outcome")
    def result(self, entry: Activity) -> str:
        return str(OUTCOMES.get(entry.outcome, entry.outcome))

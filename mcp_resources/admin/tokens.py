"""Staff can list and revoke tokens. Nobody can read one: only its hash is stored."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.contrib.auth import get_user_model
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from mcp_resources.cascades import DeletedWithOwner
from mcp_resources.models import Token

Base = admin.ModelAdmin[Token] if TYPE_CHECKING else admin.ModelAdmin


class ActiveFilter(admin.SimpleListFilter):
    title = _("status")
    parameter_name = "active"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("yes", _("Active")), ("no", _("Expired or revoked"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Token]) -> QuerySet[Token]:
        active = Token.objects.active().values("pk")
        if self.value() == "yes":
            return queryset.filter(pk__in=active)
        return queryset.exclude(pk__in=active) if self.value() == "no" else queryset


class TokenAdmin(DeletedWithOwner, Base):  # type: ignore[misc,valid-type]
    list_display = ("name", "owner", "active", "limit", "last_used_at", "expires_at")
    fields = readonly_fields = (*list_display, "created_at", "revoked_at")
    list_filter = (ActiveFilter,)
    list_select_related = ("user",)
    ordering = ("-pk",)
    actions = ("revoke",)

    def get_search_fields(self, request: HttpRequest) -> Sequence[str]:
        return ("name", f"user__{get_user_model().USERNAME_FIELD}")

    def has_view_permission(self, request: HttpRequest, obj: Token | None = None) -> bool:
        return super().has_view_permission(request, obj) or self.has_revoke_permission(request)

    def has_revoke_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("mcp_resources.revoke_token")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Token | None = None) -> bool:
        return False

    @admin.display(description=_("user"), ordering="user")
    def owner(self, token: Token) -> str:
        return str(token.user.get_username())

    @admin.display(description=_("active"), boolean=True)
    def active(self, token: Token) -> bool:
        return token.is_active

    @admin.display(description=_("limited to"))
    def limit(self, token: Token) -> str:
        return gettext("No limit") if token.families is None else ", ".join(token.families)

    @admin.action(description=_("Revoke selected tokens"), permissions=["revoke"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[Token]) -> None:
        tokens = list(queryset.filter(revoked_at=None))
        for token in tokens:
            token.revoke()
            self.log_change(request, token, gettext("Revoked."))
        message = ngettext(
            "%(count)d token was revoked.", "%(count)d tokens were revoked.", len(tokens)
        )
        self.message_user(request, message % {"count": len(tokens)})

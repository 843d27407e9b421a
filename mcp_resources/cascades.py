from typing import Any, NoReturn

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest


class DeletedWithOwner:
    """For the ModelAdmin of a credential, which is revoked rather than deleted.

    The admin refuses to delete a user unless it may delete each of their rows.
    """

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is not None

    def delete_view(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise PermissionDenied

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kw: Any) -> Any:
        inherited: Any = super()
        return inherited.render_change_form(request, context | {"show_delete": False}, *args, **kw)

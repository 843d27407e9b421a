"""Finding the user to preview as, among any number of them."""

from typing import Any

from django.contrib.auth import get_user_model
from django.core.exceptions import FieldError, ValidationError
from django.utils.translation import gettext as _

from mcp_resources.admin.sight import Sight
from mcp_resources.policies import SameAsAdmin

_SUGGESTIONS = 10


def _matching(sight: Sight, lookup: str, text: str, limit: int) -> list[Any]:
    """A delegate finds only the users whom the admin shows them."""
    model = get_user_model()
    users, shown = model._default_manager.all(), SameAsAdmin(sight.site)
    if "\0" in text:
        return []
    if not sight.unlimited:
        users = shown.filter(sight.request, users)
    try:
        found = list(users.filter(**{lookup: text}).order_by(model.USERNAME_FIELD)[:limit])
    except (FieldError, ValidationError, ValueError):
        return []
    return [user for user in found if sight.unlimited or shown.allows(sight.request, user)]


def suggestions(sight: Sight, text: str) -> list[str]:
    # A range, because it is the one way to match a prefix that uses the index on every database.
    text, lookup = text.strip(), f"{get_user_model().USERNAME_FIELD}__gte"
    names = {
        str(user.get_username())
        for spelling in {text, text.lower(), text.capitalize()}
        for user in _matching(sight, lookup, spelling, _SUGGESTIONS)
    }
    return sorted(name for name in names if name.lower().startswith(text.lower()))[:_SUGGESTIONS]


def find(sight: Sight, text: str) -> Any:
    """The user with this name or email address; with no text, the one asking."""
    text, me, model = text.strip(), sight.request.user, get_user_model()
    if text in ("", str(me.get_username())):
        return me
    name, email = model.USERNAME_FIELD, model.get_email_field_name()
    by_email = [f"{email}__iexact"] if sight.sees(model, email) else []
    for lookup in (name, f"{name}__iexact", *by_email):
        found = _matching(sight, lookup, text, 2)
        if len(found) == 1:
            return found[0]
        if found:
            raise ValidationError(_("Several users match “%s”. Type the exact username.") % text)
    raise ValidationError(_("There is no user “%s” that you can see.") % text)

from typing import Any

from django.contrib.auth import get_user_model
from django.core.management import CommandError


def find_user(typed: str) -> Any:
    """The active user of that name, in any letter case if only one matches, or that email address.

    Sites whose users sign in by email often give them random usernames.
    """
    users: Any = get_user_model()
    name, rows = users.USERNAME_FIELD, users._default_manager
    found = list(rows.filter(**{f"{name}__iexact": typed.strip()})[:10])
    exact = [user for user in found if str(user.get_username()) == typed.strip()]
    email = users.get_email_field_name()
    if not found and "@" in typed and any(field.name == email for field in users._meta.fields):
        found = list(rows.filter(**{f"{email}__iexact": typed.strip()})[:10])
        if len(found) > 1:
            names = ", ".join(str(user.get_username()) for user in found)
            raise CommandError(f"Several users have the address {typed!r}. Name one: {names}.")
    if not found:
        raise CommandError(f"There is no user with the {name} {typed!r}.")
    if len(exact or found) > 1:
        raise CommandError(f"{typed!r} matches several users. Type it in its exact letter case.")
    user = (exact or found)[0]
    if not user.is_active:
        raise CommandError(f"The user {typed!r} is not active.")
    return user

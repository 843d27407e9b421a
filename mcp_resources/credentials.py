"""Tables and fields that hold credentials, which no declaration or exposure can expose."""

import re
from functools import cache
from typing import Any

from django.apps import apps
from django.db import models

# A model is a credential if it, or a class that it inherits from or proxies, starts like one.
_CLASSES = (
    "allauth.account.models.EmailConfirmation",
    "allauth.idp.",
    "allauth.mfa.",
    "allauth.socialaccount.models.SocialApp",
    "allauth.socialaccount.models.SocialToken",
    "allauth.usersessions.",
    "django.contrib.sessions.",
    "django_otp.",
    "django_rest_passwordreset.",
    "djoser.",
    "knox.",
    "mcp_resources.",
    "oauth2_provider.",
    "oidc_provider.",
    "rest_framework.authtoken.",
    "rest_framework_api_key.",
    "rest_framework_simplejwt.",
    "social_django.",
    "user_sessions.",
    "wagtail.models.api.APIToken",
)
_FIELD_NAME = re.compile(
    r"(\w+_)?(password(_hash|_digest|_salt)?|passwd|api_key|secret_key|private_key|session_key"
    r"|client_secret|(access|refresh|auth|api)_token|(otp|totp)_secret)|get_session_auth_\w+",
    re.IGNORECASE,
)


@cache
def credential_tables() -> frozenset[str]:
    return frozenset(model._meta.db_table for model in apps.get_models() if _is_listed(model))


def _is_listed(model: type[models.Model]) -> bool:
    return any(f"{base.__module__}.{base.__name__}".startswith(_CLASSES) for base in model.__mro__)


def is_credential_model(model: type[models.Model]) -> bool:
    if _is_listed(model) or model._meta.db_table in credential_tables():
        return True
    # Every URI spells out the key.
    return any(is_credential_field(key.name, key) for key in model._meta.pk_fields if key)


def is_credential_field(name: str, field: Any = None) -> bool:
    """``field`` is the model field or relation, if the name is one."""
    if related := getattr(field, "related_model", None):
        return is_credential_model(related)
    if isinstance(field, models.BooleanField | models.DateField):  # must_change_password
        return False
    if isinstance(field, models.GeneratedField):
        sources = models.Q(field.expression).referenced_base_fields
        if any(map(is_credential_field, sources)):
            return True
    column = getattr(field, "column", None) or name
    return bool(_FIELD_NAME.fullmatch(name) or _FIELD_NAME.fullmatch(column))

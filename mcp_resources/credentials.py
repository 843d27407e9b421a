"""Tables and fields that hold credentials, which no declaration or exposure can expose."""

import json
import re
from functools import cache
from typing import Any

from django.apps import apps
from django.db import models
from django.utils.text import camel_case_to_spaces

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
    r"(\w+_)?"
    r"(password|passwd|passphrase|totp|(api|secret|private|session|signing|encryption)_?key"
    r"|(client|api|app|consumer|webhook|signing|shared|token)_?secret"
    r"|(access|refresh|auth|oauth|api|bearer|bot|login|reset|session)_?token"
    r"|(otp|totp|mfa|two_factor)_(secret|key|seed)|(backup|recovery)_codes?)"
    # Another of the same, or another form of it.
    r"(_?\d+|_(hash|hashed|digest|salt|encrypted|raw|read_?only|ro|rw|live|test|old|new))*"
    r"|get_session_auth_\w+",
    re.IGNORECASE,
)
_SUSPECT_WORDS = frozenset(
    {"credential", "hash", "key", "nonce", "otp", "password", "pin", "secret", "token", "webhook"}
)
_SECRET_ENTRY = re.compile(r"""(key|password|secret|token)\\?("\s*:\s*\\?"|=)\w""", re.IGNORECASE)
_RANDOM_MODULES = ("uuid", "secrets", "django.utils.crypto")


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


def may_be_secret(name: str, field: Any) -> bool:
    """Whether a field is worth a warning. Too many such fields are harmless to refuse them."""
    holders = (
        models.CharField
        | models.TextField
        | models.UUIDField
        | models.BinaryField
        | models.JSONField
    )
    if not isinstance(field, holders) or field.choices:
        return False
    if getattr(field.default, "__module__", None) in _RANDOM_MODULES and not field.primary_key:
        return True  # An unguessable value is often all that a link asks for.
    kind = camel_case_to_spaces(field.model.__name__).split()[-1]
    words = name.lower().split("_") + ([] if name in ("name", "title", "description") else [kind])
    return any(word.removesuffix("s") in _SUSPECT_WORDS for word in words)


def holds_a_secret(value: Any) -> bool:
    """Whether a value seems to hold one in JSON or in a URL, as an integration's settings do."""
    return bool(_SECRET_ENTRY.search(json.dumps(value)))

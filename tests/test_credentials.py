"""No declaration and no exposure can serve a credential."""

import uuid

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.base_session import AbstractBaseSession
from django.contrib.sessions.models import Session
from django.db import models
from django.test.utils import isolate_apps
from rest_framework import serializers
from rest_framework.authtoken.models import Token as DRFToken

from mcp_resources.catalog.current import current
from mcp_resources.catalog.exposures import pickable_fields
from mcp_resources.credentials import is_credential_field, is_credential_model, may_be_secret
from mcp_resources.models import Exposure, Token
from mcp_resources.policies import SignedIn
from mcp_resources.testing import Client
from tests.policies.kit import expose, person


@pytest.fixture
def root(db, registry):
    return Client(person("root", is_staff=True, is_superuser=True, password="md5$salt$hash"))


def model(*bases, meta=None, **fields):
    options = type("Meta", (), {"app_label": "perms"} | (meta or {}))
    with isolate_apps("tests.policies.testapp"):
        return type("Made", bases, {"__module__": __name__, "Meta": options} | fields)


def text(**options):
    return models.CharField(max_length=40, **options)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Session,
        lambda: Token,
        lambda: model(DRFToken),
        lambda: model(AbstractBaseSession),
        lambda: model(Session, meta={"proxy": True}),
        lambda: model(Token, meta={"proxy": True}),
        lambda: model(Session, extra=text()),
        lambda: model(models.Model, meta={"managed": False, "db_table": "django_session"}),
        lambda: model(models.Model, api_key=text(primary_key=True)),
        lambda: model(
            models.Model, of=models.OneToOneField(Session, models.CASCADE, "+", primary_key=True)
        ),
    ],
)
def test_tables_that_hold_credentials_or_have_one_as_their_key(make):
    assert is_credential_model(make())


@pytest.mark.parametrize(
    "module",
    ["oauth2_provider.models", "knox.models", "allauth.mfa.models", "social_django.models"],
)
def test_a_sites_own_model_over_another_packages_token_base(module):
    base = type(
        "Base", (models.Model,), {"__module__": module, "Meta": type("M", (), {"abstract": True})}
    )
    assert is_credential_model(model(base))


def test_fields_by_name_column_and_source():
    made = model(
        models.Model,
        hashed_password=text(),
        PASSWORD=text(),
        stripe_api_key=text(),
        pw=text(db_column="password"),
        copy=models.GeneratedField(
            expression=models.F("hashed_password"), output_field=text(), db_persist=True
        ),
        visit=models.ForeignKey(Session, models.CASCADE, "+"),
        password_hint=text(),
        must_change_password=models.BooleanField(),
        keyword=text(),
    )
    allowed = [f.name for f in made._meta.fields if not is_credential_field(f.name, f)]
    assert allowed == ["id", "password_hint", "must_change_password", "keyword"]
    assert not is_credential_model(made)


@pytest.mark.parametrize(
    "name",
    [
        *("api_key_readonly", "apikey", "api_key_2", "password2", "access_token_encrypted"),
        *("totp", "mfa_secret", "recovery_codes", "password_reset_token", "webhook_secret"),
    ],
)
def test_other_spellings_and_forms_of_a_credential(name):
    assert is_credential_field(name, text())


@pytest.mark.parametrize("name", ["api_key_name", "token_count", "sort_key", "secretary"])
def test_what_only_sounds_like_one_is_not_refused(name):
    assert not is_credential_field(name, text())


def suspects(made):
    return [field.name for field in made._meta.fields if may_be_secret(field.name, field)]


def test_what_may_be_a_secret_by_its_name_or_random_default():
    made = model(
        models.Model,
        id=models.UUIDField(primary_key=True, default=uuid.uuid4),
        code=models.UUIDField(default=uuid.uuid4),
        ping_key=text(),
        token=text(),
        tokens=models.FloatField(),
        token_type=text(choices=[("a", "A")]),
        keywords=text(),
    )
    assert suspects(made) == ["code", "ping_key", "token"]


def test_what_may_be_a_secret_by_its_model():
    with isolate_apps("tests.policies.testapp"):

        class LoginCredential(models.Model):
            name = text()
            data = models.BinaryField()

            class Meta:
                app_label = "perms"

    assert suspects(LoginCredential) == ["data"]


class Renaming(serializers.Serializer):
    harmless = serializers.CharField(source="password")


@pytest.mark.parametrize(
    ("exposed", "fields", "options"),
    [
        (Session, ["expire_date"], {}),
        (Token, ["name"], {}),
        (User, ["username", "password"], {}),
        (User, ["username", "get_session_auth_hash"], {}),
        (User, ["username", "mcp_tokens"], {}),
        (User, ["username"], {"uri": "users://all/{pk}/{password}"}),
        (User, ["harmless"], {"serializer_class": Renaming}),
    ],
)
def test_a_declaration_is_a_check_error_and_is_not_served(exposed, fields, options, root):
    expose(exposed, SignedIn(), fields, **options)
    assert [problem.id for problem in current().errors(exposed._meta.label_lower)] == ["E005"]
    assert root.resources() == []


@pytest.mark.parametrize(
    "record",
    [
        {"fields": ["username", "password"]},
        {"fields": ["username"], "title_field": "password"},
        {"fields": ["username"], "search_fields": ["password"]},
        {"model": "sessions.session", "fields": ["session_key"]},
        {"model": "mcp_resources.token", "fields": ["digest"]},
    ],
)
def test_an_exposure_written_straight_to_the_database_serves_none(record, root):
    root.http.force_login(User.objects.get())
    Exposure.objects.create(**{"name": "auth.user", "model": "auth.user"} | record, policy="public")
    entries = root.resources()
    heard = str([entries, *(root.read(entry["uri"]) for entry in entries)])
    for secret in ("salt", Session.objects.get().pk, root.token.digest):
        assert secret not in heard
    assert root.tool("search", query="salt")["results"] == []
    assert "password" not in pickable_fields(User)

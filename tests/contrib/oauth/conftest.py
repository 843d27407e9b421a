import importlib
import sys
from datetime import timedelta

import pytest
from django.apps import AppConfig, apps
from django.urls import clear_url_caches, set_script_prefix
from django.utils import timezone

from mcp_resources.contrib.oauth import AUTHENTICATION_CLASSES, oauth_settings
from tests.contrib.oauth.assistant import Assistant


def reload_urls():
    for name in ("mcp_resources.contrib.oauth.urls", "mcp_resources.urls", "tests.urls"):
        if name in sys.modules:
            importlib.reload(sys.modules[name])
    clear_url_caches()


@pytest.fixture(autouse=True)
def _usual_urls_afterwards():
    """Autouse, so that it ends after the settings are back."""
    yield
    set_script_prefix("/")
    reload_urls()


@pytest.fixture
def oauth(db, registry, settings):
    """Turns OAuth on. Call it to change MCP_RESOURCES."""
    config = AppConfig.create("mcp_resources.contrib.oauth")
    config.apps, config.models = apps, {}
    apps.app_configs[config.label] = config

    def configure(provider=None, **options):
        settings.OAUTH2_PROVIDER = oauth_settings() if provider is None else provider
        settings.MCP_RESOURCES = {"AUTHENTICATION_CLASSES": AUTHENTICATION_CLASSES, **options}
        reload_urls()

    configure()
    yield configure
    del apps.app_configs[config.label]


@pytest.fixture
def alice(django_user_model):
    return django_user_model.objects.create_user("alice")


@pytest.fixture
def assistant(oauth, alice):
    return Assistant(alice)


@pytest.fixture
def hours_ago():
    return lambda hours: timezone.now() - timedelta(hours=hours)

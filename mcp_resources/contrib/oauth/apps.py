from django.apps import AppConfig, apps
from django.core import checks
from django.core.exceptions import ImproperlyConfigured


class OAuthConfig(AppConfig):
    name = "mcp_resources.contrib.oauth"
    label = "mcp_resources_oauth"

    def ready(self) -> None:
        if not apps.is_installed("oauth2_provider"):
            raise ImproperlyConfigured(
                'OAuth needs "oauth2_provider" in INSTALLED_APPS, from django-mcp-resources[oauth].'
            )
        from mcp_resources.contrib.oauth.checks import check_oauth

        checks.register(check_oauth, "mcp_resources")

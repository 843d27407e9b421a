from django.apps import AppConfig
from django.core import checks


class OAuthConfig(AppConfig):
    name = "mcp_resources.contrib.oauth"
    label = "mcp_resources_oauth"

    def ready(self) -> None:
        from mcp_resources.contrib.oauth.checks import check_oauth

        checks.register(check_oauth, "mcp_resources")

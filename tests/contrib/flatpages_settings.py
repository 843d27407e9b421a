from tests.settings import *  # noqa: F403
from tests.settings import INSTALLED_APPS, MIDDLEWARE

INSTALLED_APPS = [*INSTALLED_APPS, "django.contrib.sites", "django.contrib.flatpages"]
MIDDLEWARE = [*MIDDLEWARE, "django.contrib.flatpages.middleware.FlatpageFallbackMiddleware"]
SITE_ID = 1
MCP_RESOURCES = {"ALLOW_ANONYMOUS": True}

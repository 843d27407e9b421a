"""A site with Wagtail, guardian and OAuth; or, given a number of families, with those alone."""

from benchmarks.site.settings import *  # noqa: F403
from benchmarks.site.settings import BENCH, INSTALLED_APPS, MIDDLEWARE
from mcp_resources.contrib.oauth import AUTHENTICATION_CLASSES, oauth_settings

INSTALLED_APPS = [
    *(app for app in INSTALLED_APPS if not app.startswith("benchmarks.")),
    "benchmarks.site.wide",
    "guardian",
    "oauth2_provider",
    "mcp_resources.contrib.oauth",
]
if not BENCH["families"]:
    INSTALLED_APPS += [
        "benchmarks.site.wide.cms",
        "mcp_resources.contrib.wagtail",
        *(f"wagtail.{app}" for app in ("documents", "images", "search", "admin")),
        "wagtail",
        "taggit",
    ]

MIDDLEWARE = ["benchmarks.site.wide.middleware.count_queries", *MIDDLEWARE]
ROOT_URLCONF = "benchmarks.site.wide.urls"
MEDIA_ROOT = BENCH["media"]
AUTHENTICATION_BACKENDS = [
    "django.contrib.auth.backends.ModelBackend",
    "benchmarks.site.wide.backends.OwnerBackend",
]
ANONYMOUS_USER_NAME = None
SILENCED_SYSTEM_CHECKS = ["guardian.W001"]  # Its backend would add queries to ObjectPermission.
LANGUAGE_CODE = "en"
WAGTAIL_SITE_NAME = "Wide"
WAGTAILADMIN_BASE_URL = "http://127.0.0.1"
OAUTH2_PROVIDER = oauth_settings()
MCP_RESOURCES = {"RATE_LIMIT": None, "AUTHENTICATION_CLASSES": AUTHENTICATION_CLASSES}

if BENCH["redis"]:
    backend = "channels_redis.pubsub.RedisPubSubChannelLayer"
    CHANNEL_LAYERS = {"default": {"BACKEND": backend, "CONFIG": {"hosts": [BENCH["redis"]]}}}

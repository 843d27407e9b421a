"""The suite sends no credentials, so this site admits anonymous callers."""

import os

SECRET_KEY = "for-tests-only"
ALLOWED_HOSTS = ["localhost", "127.0.0.1"]
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "mcp_resources",
    "tests.conformance.site",
]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": os.environ["DATABASE"]}}
ROOT_URLCONF = "tests.conformance.site.urls"
MCP_RESOURCES = {"ALLOW_ANONYMOUS": True}

"""The tests' settings with this folder's app alone. SITE holds the overrides, as JSON."""

import json
import os

from tests.changes.site import SETTINGS
from tests.settings import *  # noqa: F403

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "guardian",
    "mcp_resources",
    "tests.changes.testapp.apps.Config",
    "tests.changes.site",
]
ROOT_URLCONF = "tests.changes.site.urls"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}
globals().update(SETTINGS | json.loads(os.environ["SITE"]))

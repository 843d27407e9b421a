"""What `startproject` writes, with DEBUG off, plus the apps of one side."""

import json
import os

# A `benchmarks.sites.Site`, and the database settings chosen for it.
BENCH = json.loads(os.environ["BENCH"])

SIDE_APPS = {
    "ours": ["mcp_resources"],
    "mcpz": ["django_mcpz", "django_mcpz.bearer_tokens"],
    # Its app only imports each mcp.py, and the one here registers our side.
    "stateless": [],
    "drf": ["rest_framework"],
    "floor": [],
}

SECRET_KEY = "not-a-secret-this-site-only-runs-benchmarks-on-loopback"
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1"]
ROOT_URLCONF = "benchmarks.site.urls"
DATABASES = {"default": BENCH["database"]}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
STATIC_URL = "static/"
TIME_ZONE = "UTC"

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "benchmarks.site.shop",
    *BENCH["apps"],
    *SIDE_APPS[BENCH["side"]],
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

# With DEBUG off, Django would tell only the admins' mailboxes why a request failed.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "ERROR"},
}

if "guardian" in INSTALLED_APPS:
    ANONYMOUS_USER_NAME = None
    AUTHENTICATION_BACKENDS = [
        "django.contrib.auth.backends.ModelBackend",
        "guardian.backends.ObjectPermissionBackend",
    ]

# The peers have no rate limit unless one is asked for.
MCP_RESOURCES = {"RATE_LIMIT": None}

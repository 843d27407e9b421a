"""The demo site. Its key and passwords are public, so serve it on loopback only."""

import os
from pathlib import Path

from mcp_resources.contrib.oauth import AUTHENTICATION_CLASSES, oauth_settings

DATA_DIR = Path(os.environ.get("DEMO_DATA_DIR") or Path(__file__).resolve().parent.parent / ".demo")
DATA_DIR.mkdir(parents=True, exist_ok=True)

SECRET_KEY = "django-insecure-for-the-demo-only"
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]

INSTALLED_APPS = [
    "project",  # First, so that its templates win.
    "project.blog",
    "project.notes",
    "project.shop",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "mcp_resources",
    "mcp_resources.contrib.oauth",
    "oauth2_provider",
]

OAUTH2_PROVIDER = oauth_settings()
MCP_RESOURCES = {
    "SERVER_NAME": "Fernhill Seeds",
    "AUTHENTICATION_CLASSES": AUTHENTICATION_CLASSES,
    "ACTIVITY_DAYS": 30,
}
# Articles and orders link to tags and order lines. Those are picked in the admin, and checks
# never read the database.
SILENCED_SYSTEM_CHECKS = ["mcp_resources.W001"]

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
            ],
        },
    },
]

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "db.sqlite3",
        # Readers and a writer, in several threads and processes, without "database is locked".
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
        },
    },
}

# With DEBUG off, Django would only mail its errors.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler", "level": "WARNING"}},
    "loggers": {
        name: {"handlers": ["stderr"], "propagate": False} for name in ("django", "mcp_resources")
    },
}

ROOT_URLCONF = "project.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
STATIC_URL = "/static/"
MEDIA_URL = "/media/"
MEDIA_ROOT = DATA_DIR / "media"
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"

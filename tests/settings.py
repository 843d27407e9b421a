"""Settings of the in-process tests. conftest.py starts the database and fills in its address."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

ENGINES = {"sqlite": "sqlite3", "postgresql": "postgresql", "mariadb": "mysql"}
TEST_DB = os.environ.get("MCP_TEST_DB", "sqlite").strip().lower()
if TEST_DB not in ENGINES:
    raise ValueError(f"MCP_TEST_DB is {TEST_DB!r}; it must be one of {', '.join(ENGINES)}.")

# Until then the address is one that cannot exist, so that no run finds the machine's own server.
DATABASES = {
    alias: {"ENGINE": f"django.db.backends.{ENGINES[TEST_DB]}", "NAME": alias, "HOST": os.devnull}
    for alias in ("default", "other")
}

TEST_APPS = [
    ".".join(path.parent.relative_to(ROOT).parts)
    for path in sorted(ROOT.glob("tests/**/testapp/apps.py"))
]

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    *(["django.contrib.postgres"] if TEST_DB == "postgresql" else []),
    "guardian",
    "rules",
    "taggit",
    "mcp_resources",
    *TEST_APPS,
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
            ],
        },
    },
]

AUTHENTICATION_BACKENDS = [
    "django.contrib.auth.backends.ModelBackend",
    "guardian.backends.ObjectPermissionBackend",
    "rules.permissions.ObjectPermissionBackend",
]
ANONYMOUS_USER_NAME = None  # Or guardian adds a user of its own to every test.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

SECRET_KEY = "for-tests-only"
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "testserver", ".test"]
ROOT_URLCONF = "tests.urls"
STATIC_URL = "/static/"
MEDIA_URL = "/media/"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"

"""A site to subscribe to, served inside the tests' process or in processes of its own."""

SETTINGS = {
    "MIDDLEWARE": [
        "django.middleware.gzip.GZipMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.locale.LocaleMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "tests.changes.site.tenants.middleware",
    ],
    "DATABASE_ROUTERS": ["tests.changes.site.tenants.Router"],
    "AUTHENTICATION_BACKENDS": [
        "django.contrib.auth.backends.ModelBackend",
        "guardian.backends.ObjectPermissionBackend",
    ],
    # So that whatever arrives came by a hint.
    "MCP_RESOURCES": {"SWEEP_SECONDS": 3600, "RATE_LIMIT": None},
}

from tests.harness.docs import examples
from tests.settings import *  # noqa: F403
from tests.settings import INSTALLED_APPS

INSTALLED_APPS = [
    *(app for app in INSTALLED_APPS if app.startswith("django.")),
    "tests.contrib.wagtail.cms",
    "wagtail.contrib.forms",
    "wagtail.contrib.redirects",
    "wagtail.contrib.table_block",
    "wagtail.contrib.typed_table_block",
    "wagtail.embeds",
    "wagtail.users",
    "wagtail.snippets",
    "wagtail.documents",
    "wagtail.images",
    "wagtail.search",
    "wagtail.admin",
    "wagtail",
    "taggit",
]
exec(examples("wagtail.md", "Setting up")[0])
exec(examples("wagtail.md", "Drafts for editors")[1])

AUTHENTICATION_BACKENDS = ["django.contrib.auth.backends.ModelBackend"]
ROOT_URLCONF = "tests.contrib.wagtail.cms.urls"
LANGUAGE_CODE = "en"
WAGTAIL_CONTENT_LANGUAGES = LANGUAGES = [("en", "English"), ("de", "German")]
WAGTAIL_I18N_ENABLED = True
WAGTAIL_SITE_NAME = "Test"
WAGTAILADMIN_BASE_URL = "http://cms.test"
WAGTAILDOCS_SERVE_METHOD = "direct"  # Where a document's own URL is the unchecked media URL.
WAGTAILEMBEDS_FINDERS = []

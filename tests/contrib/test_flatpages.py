import sys

import pytest
from django.apps import apps
from django.contrib.auth.models import User

from mcp_resources.testing import Client
from tests.harness.docs import run_examples
from tests.harness.processes import ROOT, run

PAGES = "django://flatpages/flatpage"


@pytest.mark.e2e
def test_the_recipe(db, registry):
    if not apps.is_installed("django.contrib.flatpages"):
        # The sites framework would change how the other tests' apps find their host.
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
        run([*command, "--ds", "tests.contrib.flatpages_settings"], cwd=ROOT)
        return
    pages = run_examples("flatpages.md")["FlatPage"].objects
    about = pages.create(url="/about/", title="About", content="<h2>Us</h2><p>We <b>bake</b>.</p>")
    rota = pages.create(url="/rota/", title="Rota", content="bake", registration_required=True)
    other = pages.create(url="/other/", title="Another site's", content="bake")
    about.sites.add(1)
    rota.sites.add(1)
    other.sites.create(domain="other.test")

    visitor, member = Client(), Client(User.objects.create(username="member"))
    for client, titles in [(visitor, ["About"]), (member, ["Rota", "About"])]:
        assert [row["title"] for row in client.rows(PAGES)] == titles
        assert [row["title"] for row in client.rows(f"{PAGES}?search=bake")] == titles
    assert not member.can_read(f"{PAGES}/{other.pk}")
    assert visitor.post("resources/read", uri=f"{PAGES}/{rota.pk}").json().get("result") is None
    document = visitor.read(f"{PAGES}/{about.pk}")
    assert document["fields"]["content"] == "## Us\n\nWe **bake**."
    assert document["url"] == "http://testserver/about/"

"""The README's declaration, run as a site's own would be."""

from django.core import checks

from mcp_resources.testing import Client
from tests.harness.docs import run_examples
from tests.sites.testapp.models import Article


def test_the_declaration(db, registry, django_user_model):
    run_examples("../README.md", "Or declare them in code", Article=Article)
    notices = [message.id for message in checks.run_checks(tags=["mcp_resources"])]
    assert notices == ["mcp_resources.W001"]  # Users have no family, so the author is left out.

    alice, bob = (django_user_model.objects.create(username=name) for name in ("alice", "bob"))
    rows = Article.objects
    published = rows.create(title="Tea", body="Boil water.", status="published", author=alice)
    draft = rows.create(title="Coffee", status="draft", author=alice)
    base = "django://sites_test/article"
    assert Client(bob).read(f"{base}/{published.pk}") == {
        "uri": f"{base}/{published.pk}",
        "title": "Tea",
        "fields": {"title": "Tea", "body": "Boil water."},
    }
    assert Client(alice).can_read(f"{base}/{draft.pk}")
    assert not Client(bob).can_read(f"{base}/{draft.pk}")

"""The examples in docs/permissions.md."""

import pytest

from mcp_resources.testing import Client
from tests.harness.docs import run_examples
from tests.policies.kit import person
from tests.policies.testapp import models, tenancy
from tests.policies.testapp.models import Folder, Invoice, Note, Tag


@pytest.fixture(autouse=True)
def names(registry):
    given = {name: getattr(models, name) for name in ("Folder", "Invoice", "Note", "Tag")}
    return run_examples("permissions.md", get_current_tenant=tenancy.current, **given)


def fields(user, model):
    return [row["fields"] for row in Client(user).rows(f"django://perms/{model}")]


def test_notes_are_seen_through_their_folder_and_scores_by_staff(alice):
    staff = person("staff", is_staff=True)
    folder = Folder.objects.create(owner=alice)
    folder.members.add(staff)
    for state in ("open", "draft"):
        Note.objects.create(title=state, state=state, folder=folder, score=3)
    assert [(row["title"], row.get("score")) for row in fields(alice, "note")] == [("open", None)]
    assert [(row["title"], row.get("score")) for row in fields(staff, "note")] == [("open", 3)]


def test_the_custom_policy(alice, bob):
    Tag.objects.create(title="t", secret="s", owner=alice).members.set([alice, bob])
    assert fields(alice, "tag") == [{"title": "t", "secret": "s"}]
    assert fields(bob, "tag") == [{"title": "t"}]
    assert fields(person("carol"), "tag") == []


def test_a_tenant_can_be_required(alice):
    for tenant in ("acme", "zeta"):
        Invoice.objects.create(tenant=tenant, title=tenant)
    assert not Client(alice).can_read("django://perms/invoice")
    with tenancy.entered("acme"):
        assert fields(alice, "invoice") == [{"title": "acme"}]


def test_the_connect_policy(alice, names, settings):
    settings.MCP_RESOURCES = names["MCP_RESOURCES"]
    users = (alice, person("allowed", "view_group"))
    assert [Client(user).post("resources/list").status_code for user in users] == [403, 200]

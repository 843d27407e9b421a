import re
from pathlib import Path

import pytest

from mcp_resources import ModelResource, register
from mcp_resources.conf import DEFAULTS
from mcp_resources.policies import Owner
from mcp_resources.testing import CallError, Client
from tests.harness import ROOT
from tests.harness.docs import run_examples
from tests.sites.testapp.models import Ticket


@pytest.fixture
def users(db, registry, django_user_model):
    @register(Ticket)
    class Tickets(ModelResource):
        name = "support.ticket"
        fields = ["subject"]
        policy = Owner("owner")

    return [django_user_model.objects.create(username=name) for name in ("alice", "bob")]


def test_the_manuals_example_passes(users):
    run_examples("testing.md", Ticket=Ticket)["test_tickets_are_private"](*users)
    assert Ticket.objects.count() == 1


def test_rows_and_resources_walk_every_page(users):
    Ticket.objects.bulk_create(Ticket(owner=users[0], subject="Help") for _ in range(250))
    client = Client(users[0])
    assert len({row["uri"] for row in client.rows("django://support/ticket")}) == 250
    assert len(client.resources()) == 251


def test_a_refusal_is_not_mistaken_for_a_hidden_row(users):
    with pytest.raises(CallError) as refused:
        Client().can_read("django://support/ticket/1")
    assert refused.value.code == 401


def test_a_tool_error_raises(users):
    with pytest.raises(CallError, match=r"support\.ticket"):
        Client(users[0]).tool("query", family="nothing")


def test_the_manual_lists_every_setting_with_its_default():
    rows = re.findall(
        r"^\| `([A-Z_]+)` \| (.+?) \|", Path(ROOT, "docs/settings.md").read_text(), re.M
    )
    assert {name for name, _ in rows} == set(DEFAULTS)
    literal = {name: eval(text.strip("`")) for name, text in rows if text.startswith("`")}
    assert literal == {name: DEFAULTS[name] for name in literal}

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from mcp_resources import ModelResource, register, resource
from mcp_resources.models import Exposure
from mcp_resources.policies import ModelPermission, Owner, Where
from tests.sites.testapp.models import Ticket

BASE = "django://sites_test/ticket"


def inspect(*args):
    out = StringIO()
    call_command("mcp_inspect", *args, "--user", " Alice ", stdout=out)
    return out.getvalue()


@pytest.fixture
def tickets(db, registry, django_user_model):
    @register(Ticket)
    class Tickets(ModelResource):
        fields = ["subject"]
        title_field = "subject"
        policy = (Owner("owner") & Where(open=True)) | ModelPermission()

        def get_queryset(self, request):
            return Ticket.objects.exclude(subject="Spam")

    @resource("help://rota", policy=ModelPermission("auth.view_user"))
    def rota(request):
        return "Monday"

    alice, bob = (django_user_model.objects.create(username=name) for name in ("alice", "bob"))
    for key, owner, subject in ((1, alice, "Mine \x9b31m"), (2, bob, "His"), (3, alice, "Spam")):
        Ticket.objects.create(pk=key, owner=owner, subject=subject)


def test_the_overview_counts_visible_rows_and_names_what_is_hidden(tickets):
    shown = inspect()
    assert f"sites_test.ticket: 1 visible at {BASE}" in shown
    assert "  fields: subject" in shown
    assert "resource help://rota: hidden by ModelPermission('auth.view_user')" in shown


def test_a_document_is_shown_without_control_characters(tickets):
    shown = inspect(f"{BASE}/1")
    assert "\x9b" not in shown
    assert json.loads(shown.replace("\\x9b", ""))["fields"] == {"subject": "Mine 31m"}


@pytest.mark.parametrize(
    ("uri", "reasons"),
    [
        (
            f"{BASE}/2",
            [
                "Owner('owner') denies this row",
                "Where(open=True) admits this row",
                "ModelPermission() denies this user every row",
            ],
        ),
        (f"{BASE}/3", ["get_queryset() leaves it out"]),
        (f"{BASE}/4", ["no such row"]),
        (f"{BASE}/abc", ["the key, the path or the query is not valid"]),
        (f"{BASE}/1/remark", ["not among this user's fields"]),
        ("help://rota", ["does not admit this user"]),
        ("django://auth/group/1", ["No family or function"]),
    ],
)
def test_it_says_why_a_uri_is_hidden(tickets, uri, reasons):
    with pytest.raises(CommandError) as hidden:
        inspect(uri)
    assert all(reason in str(hidden.value) for reason in reasons)


def test_it_says_that_a_family_is_turned_off(tickets):
    Exposure.objects.create(
        name="sites_test.ticket", model="sites_test.ticket", narrows_code=True, enabled=False
    )
    with pytest.raises(CommandError, match="turned off in the admin"):
        inspect(f"{BASE}/1")
    assert "not served. It is turned off" in inspect()


def test_a_mistyped_host_is_named(tickets, settings):
    settings.ALLOWED_HOSTS = ["example.com"]
    with pytest.raises(CommandError, match="not among the site's ALLOWED_HOSTS"):
        inspect("--host", "exmaple.com")

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from mcp_resources.models import Activity

LIST = "/admin/mcp_resources/activity/"


@pytest.fixture
def entry(db):
    common = {"at": timezone.now(), "method": "resources/read"}
    Activity.objects.create(user="bob", target="django://shop/order/2", outcome="-32602", **common)
    return Activity.objects.create(user="alice", client="<b>Helpful</b>", outcome="ok", **common)


def test_it_can_be_searched_and_filtered(admin_client, entry):
    assert "&lt;b&gt;Helpful" in admin_client.get(LIST).text
    for query in ({"q": " ORDER/2 "}, {"outcome": "-32602", "method": "resources/read"}):
        assert [row.user for row in admin_client.get(LIST, query).context["cl"].result_list] == [
            "bob"
        ]


def test_nobody_can_alter_it(admin_client, entry):
    assert admin_client.get(f"{LIST}{entry.pk}/change/").status_code == 200
    for page in ("add/", f"{entry.pk}/change/", f"{entry.pk}/delete/"):
        assert admin_client.post(LIST + page, {"post": "yes"}).status_code == 403


def test_it_needs_the_permission(client, entry):
    client.force_login(User.objects.create_user("staff", is_staff=True))
    assert client.get(LIST).status_code == 403


def test_it_is_on_the_menu_only_when_stored(admin_client, settings):
    assert LIST not in admin_client.get("/admin/").text
    settings.MCP_RESOURCES = {"ACTIVITY_DAYS": 30}
    assert LIST in admin_client.get("/admin/").text


def test_it_outlives_a_user_and_adds_no_query_to_their_deletion(entry):
    user = User.objects.create_user("alice")
    with CaptureQueriesContext(connection) as queries:
        user.delete()
    assert Activity._meta.db_table not in str(queries.captured_queries)
    assert Activity.objects.filter(user="alice").exists()

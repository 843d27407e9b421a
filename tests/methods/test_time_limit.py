import pytest
from django.db import connection

from mcp_resources import tool
from mcp_resources.policies import SignedIn
from mcp_resources.testing import CallError
from tests.methods.families import expose, refusal
from tests.methods.testapp.models import Item, Shelf

# Hours of work, so a test that ends has cancelled it.
ENDLESS = (
    "(SELECT COUNT(*) FROM tools_item a, tools_item b, tools_item c, tools_item d, tools_item e "
    "WHERE a.id + b.id + c.id + d.id + e.id < 0) = 0"
)
RUNNING = {
    "postgresql": "SELECT query FROM pg_stat_activity WHERE state = 'active'",
    "mysql": "SELECT info FROM information_schema.processlist",
}


@pytest.mark.timeout(60, method="thread")  # A signal cannot stop a driver that is waiting.
@pytest.mark.django_db(transaction=True)
def test_a_slow_query_is_cancelled_and_the_connection_lives_on(caller, settings):
    asked = []
    expose(Item, get_queryset=lambda self, request: Item.objects.extra(where=[ENDLESS]))
    expose(Shelf, search=lambda self, request, rows, text: asked.append(text) or [])
    Item.objects.bulk_create(Item(name="oak") for _ in range(300))
    before = connection.connection

    settings.MCP_RESOURCES = {"QUERY_SECONDS": 0.2}
    assert "limit of 0.2 s" in refusal(caller, "query", family="item")
    assert "Narrow it" in refusal(caller, "aggregate", family="item")
    assert "cancelled" in refusal(caller, "search", query="oak")
    with pytest.raises(CallError, match="cancelled"):
        caller.read("django://tools/item")
    assert not asked

    settings.MCP_RESOURCES = {}
    assert caller.tool("aggregate", family="shelf")["value"] == 0
    assert connection.connection is before
    if connection.vendor in RUNNING:
        with connection.cursor() as cursor:
            cursor.execute(RUNNING[connection.vendor])
            assert "tools_item e" not in str(cursor.fetchall())


def test_a_sites_own_tool_has_no_limit(caller, monkeypatch):
    monkeypatch.setattr("mcp_resources.reading.deadline.Deadline.__enter__", None)
    tool(policy=SignedIn(), name="slow")(lambda request: {"done": True})
    assert caller.tool("slow") == {"done": True}

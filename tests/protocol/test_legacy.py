import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from mcp_types.methods import validate_server_result

from mcp_resources.models import StoredSubscription
from tests.protocol.wire import LEGACY, MODERN, Wire, initialize, message, modern, outcome

OLDEST = LEGACY[-1]


@pytest.fixture
def alice(site):
    return Wire(site.alice.user, asgi=True).start()


@pytest.mark.parametrize(
    ("asked", "agreed"),
    [*zip(LEGACY, LEGACY, strict=True), ("2024-11-05", LEGACY[0]), (MODERN, LEGACY[0])],
)
def test_initialize_agrees_on_a_revision(site, asked, agreed):
    for headers in ({}, {"MCP-Protocol-Version": asked}):
        result = site.alice.send(initialize(asked), headers).json()["result"]
        validate_server_result("initialize", agreed, result)
        assert result["protocolVersion"] == agreed


@pytest.mark.parametrize("revision", LEGACY)
def test_ping_and_an_unknown_method(site, revision):
    assert site.alice.speak(revision, "ping").json()["result"] == {}
    # 404 would tell these clients that their session is gone.
    assert outcome(site.alice.speak(revision, "no/such")) == (200, -32601)


def test_the_oldest_revision_has_no_titles_or_structured_content(site):
    def result(method, **params):
        return site.alice.speak(OLDEST, method, **params).json()["result"]

    for method, key in [
        ("resources/list", "resources"),
        ("resources/templates/list", "resourceTemplates"),
        ("prompts/list", "prompts"),
        ("tools/list", "tools"),
    ]:
        assert {"title" in entry for entry in result(method)[key]} == {False}
    assert "Seeds" in [entry["name"] for entry in result("resources/list")["resources"]]
    assert "Measure" in [tool["annotations"]["title"] for tool in result("tools/list")["tools"]]
    assert result("tools/call", name="measure").keys() == {"content"}
    newer = site.alice.modern("tools/list").json()["result"]["tools"]
    assert not any("title" in tool["annotations"] for tool in newer)


def test_with_no_header_the_session_names_the_revision_or_else_it_is_the_oldest(site, alice):
    call = message("tools/call", name="measure")
    assert "structuredContent" in alice.send(call).json()["result"]
    assert "structuredContent" not in site.alice.send(call).json()["result"]


def test_a_batch_answers_each_request_and_no_notification(site):
    replies = site.alice.send(
        [
            message("ping", 1),
            message("notifications/initialized", None),
            message("notifications/cancelled", None) | {"params": 5},
            message("resources/read", 2, uri=site.his),
            initialize(OLDEST) | {"id": 3},
            modern("subscriptions/listen", 4, notifications={}),
            "nonsense",
        ]
    ).json()
    assert [(reply.get("id"), reply.get("error", {}).get("code")) for reply in replies] == [
        (1, None),
        (2, -32002),
        (3, -32600),
        (4, -32020),
        (None, -32600),
    ]
    assert site.alice.send([message("notifications/initialized", None)]).status_code == 202


@pytest.mark.parametrize("revision", [MODERN, *LEGACY[:-1]])
def test_later_revisions_have_no_batches(site, revision):
    response = site.alice.send([message("ping")], {"MCP-Protocol-Version": revision})
    assert outcome(response) == (400, -32600)


def test_a_session_id_is_visible_ascii_and_nothing_is_stored_for_it(site, alice):
    assert re.fullmatch("[!-~]+", alice.headers["Mcp-Session-Id"])
    assert not StoredSubscription.objects.exists()
    assert "Mcp-Session-Id" not in alice.modern("server/discover")
    assert "Mcp-Session-Id" not in site.alice.send(initialize(OLDEST))  # WSGI has no use for one.


@pytest.mark.parametrize("session", [None, "from-another-server"])
def test_reads_need_no_session(site, alice, session):
    response = alice.send(message("resources/read", uri=site.hers), {"Mcp-Session-Id": session})
    assert outcome(response) == (200, None)


def test_subscribing_needs_the_callers_own_session(site, alice):
    his = Wire(site.bob.user, asgi=True).start().headers["Mcp-Session-Id"]
    for session, status in ((None, 400), ("forged", 404), (his, 404)):
        headers = {"Mcp-Session-Id": session}
        assert (
            alice.send(message("resources/subscribe", uri=site.hers), headers).status_code == status
        )
    headers = {"Mcp-Session-Id": his, "Accept": "text/event-stream"}
    assert alice.send(headers=headers, verb="GET").status_code == 404
    assert alice.send(headers=headers, verb="DELETE").status_code == 404
    assert outcome(alice.send(message("resources/subscribe", uri=site.his))) == (200, -32002)
    assert not StoredSubscription.objects.exists()


def test_subscribing_again_reads_no_row_and_writes_nothing(site, alice, steady_catalog):
    subscribe = message("resources/subscribe", uri=site.hers)
    alice.send(subscribe)
    with CaptureQueriesContext(connection) as queries:
        for _ in range(5):
            assert alice.send(subscribe).json()["result"] == {}
    assert len(queries) == 5 * 2  # The token, and the stored subscription.
    assert all(query["sql"].startswith("SELECT") for query in queries)
    assert StoredSubscription.objects.count() == 1


def test_a_sessions_subscriptions_are_bounded(settings, alice):
    settings.MCP_RESOURCES = {"MAX_URIS_PER_STREAM": 2}
    outcomes = [
        outcome(alice.send(message("resources/subscribe", uri=f"test://echo/{w}"))) for w in "abac"
    ]
    assert outcomes == [(200, None)] * 3 + [(200, -32602)]


def test_unsubscribe_and_delete_drop_what_was_stored(site, alice):
    for uri in (site.hers, "test://echo/a"):
        alice.send(message("resources/subscribe", uri=uri))
    for _ in range(2):
        assert alice.send(message("resources/unsubscribe", uri=site.hers)).json()["result"] == {}
    assert StoredSubscription.objects.count() == 1
    assert alice.send(verb="DELETE").status_code == 204
    assert not StoredSubscription.objects.exists()

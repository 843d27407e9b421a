import logging
import sqlite3
from contextlib import closing
from datetime import timedelta

import httpx
import pytest
from django.contrib.auth.models import User
from django.db import OperationalError, connection
from django.db.backends.signals import connection_created
from django.db.models import QuerySet
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from mcp_resources import resource, testing, tool
from mcp_resources.changes import publisher
from mcp_resources.methods import activity
from mcp_resources.models import Activity
from mcp_resources.policies import ModelPermission, SignedIn
from tests.harness import Demo, wait_until


@pytest.fixture
def alice(db, registry):
    @resource("notes://diary", policy=SignedIn())
    def diary(request) -> str:
        return "private content"

    @tool(policy=SignedIn())
    def echo(request, words: str) -> str:
        """Says it back."""
        return words

    return testing.Client(User.objects.create_user("alice"), headers={"User-Agent": "Helpful/1"})


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO, "mcp_resources.audit")

    def columns(*names):
        entries = [record.mcp for record in caplog.records if hasattr(record, "mcp")]
        return [tuple(entry[name] for name in names) for entry in entries]

    return columns


@pytest.fixture
def stored(transactional_db, settings, monkeypatch):
    """The stored log as it runs outside tests, but writing only when it is flushed."""
    settings.MCP_RESOURCES = {"ACTIVITY_DAYS": 30}
    monkeypatch.setattr(activity, "under_test", lambda: False)
    monkeypatch.setattr(activity, "BATCH_SECONDS", 3600)
    monkeypatch.setattr(activity, "_PRUNE_SECONDS", 10**6)
    monkeypatch.setattr(activity._writer, "current", None)

    def flushed(column):
        activity.flush()
        return list(Activity.objects.order_by("pk").values_list(column, flat=True))

    yield flushed
    activity.flush()
    activity._writer.current._queues.clear()


def test_calls_are_logged_without_content_or_secrets(alice, logged, caplog):
    alice.read("notes://diary")
    alice.can_read("django://no/such?search=private")
    alice.tool("echo", words="private words")
    assert logged("user", "client", "method", "target", "outcome") == [
        ("alice", "Helpful/1", "resources/read", "notes://diary", "ok"),
        ("alice", "Helpful/1", "resources/read", "django://no/such", "-32602"),
        ("alice", "Helpful/1", "tools/call", "echo", "ok"),
    ]
    assert "private" not in caplog.text
    assert alice.headers["Authorization"].split()[1] not in caplog.text


def test_refusals_are_logged(alice, logged, settings, caplog):
    stranger = testing.Client(headers={"Authorization": "Bearer mcp_mistyped"})
    stranger.http.force_login(User.objects.create_user("cookie"))
    stranger.post("resources/list")
    settings.MCP_RESOURCES = {"CONNECT_POLICY": ModelPermission("auth.view_user")}
    alice.post("resources/list")
    settings.MCP_RESOURCES = {"RATE_LIMIT": "1/day"}
    alice.post("resources/list")
    alice.post("resources/list")
    expected = [("", "401"), ("alice", "403"), ("alice", "ok"), ("alice", "429")]
    assert logged("user", "outcome") == expected
    assert "mistyped" not in caplog.text


def test_messages_that_reach_no_method_are_logged(alice, logged):
    for body in ({"id": 1, "method": "resources/list"}, []):
        alice.http.post("/mcp", body, content_type="application/json", headers=alice.headers)
    assert logged("user", "method", "outcome") == [
        ("alice", "resources/list", "-32600"),
        ("alice", "POST", "-32600"),
    ]


def test_a_sites_tests_store_nothing(alice, settings, monkeypatch):
    settings.MCP_RESOURCES = {"ACTIVITY_DAYS": 30}
    monkeypatch.setattr(activity._writer, "current", None)
    alice.read("notes://diary")
    assert activity._writer.current is None
    assert not Activity.objects.exists()


def test_batches_are_written_off_the_request_with_no_hint_or_idle_connection(
    stored, alice, monkeypatch
):
    with CaptureQueriesContext(connection) as queries:
        for _ in range(3):
            alice.read("notes://diary")
    assert Activity._meta.db_table not in str(queries.captured_queries)
    assert not Activity.objects.exists()

    hints, opened = [], []
    monkeypatch.setattr(publisher, "has_audience", lambda: True)
    monkeypatch.setattr(publisher, "publish", hints.append)

    def note(connection, **kwargs):
        opened.append(connection)

    connection_created.connect(note)
    assert stored("user") == ["alice"] * 3
    assert [one.connection for one in opened] == [None]
    assert hints == []


def test_odd_text_stays_on_one_line_and_sinks_no_batch(stored, alice, logged, caplog):
    alice.post("resources/read", uri="a\0b\nuser='admin'" + "é" * 1000)
    alice.read("notes://diary")
    odd, plain = stored("target")
    assert odd.startswith(r"a\x00b\nuser=")
    assert (len(odd), plain) == (500, "notes://diary")
    assert len(caplog.text.splitlines()) == 2


def test_old_entries_are_pruned(stored, alice, monkeypatch):
    monkeypatch.setattr(activity, "_PRUNED_AT_ONCE", 2)
    for days in (31, 32, 33, 29):
        Activity.objects.create(at=timezone.now() - timedelta(days=days), user=str(days))
    alice.read("notes://diary")
    activity.flush()
    assert stored("user") == ["29", "alice"]


def test_entries_wait_while_the_database_is_down(stored, alice, monkeypatch, caplog):
    def locked(*args, **kwargs):
        raise OperationalError("database is locked")

    alice.read("notes://diary")
    with monkeypatch.context() as patch:
        patch.setattr(QuerySet, "bulk_create", locked)
        assert stored("user") == stored("user") == []
    assert stored("user") == ["alice"]
    assert caplog.text.count("cannot be written") == 1


def test_a_caller_past_the_limit_cannot_fill_the_table(stored, alice, settings):
    settings.MCP_RESOURCES = {"ACTIVITY_DAYS": 30, "RATE_LIMIT": "1/day"}
    for _ in range(5):
        alice.post("resources/list")
    assert stored("outcome") == ["ok", "429"]


@pytest.mark.e2e
@pytest.mark.parametrize("kind", ["daphne", "uvicorn"])
def test_a_stream_is_stored_and_so_is_the_last_call_before_shutdown(tmp_path, kind):
    site = Demo(tmp_path, kind)

    def entries():
        with closing(sqlite3.connect(tmp_path / "db.sqlite3")) as database:
            query = "SELECT user, method, outcome FROM mcp_resources_activity ORDER BY id"
            return database.execute(query).fetchall()

    with site:
        headers = {"Authorization": f"Bearer {site.token('bob')}", "Accept": "text/event-stream"}
        with httpx.stream("GET", site.mcp_url, headers=headers, trust_env=False):
            assert wait_until(entries) == [("bob", "GET", "ok")]
        httpx.post(site.mcp_url, json={}, trust_env=False)
        site.stop()
        assert entries()[1:] == [("", "POST", "401")]


def test_fetch_is_logged_with_its_uri(alice, logged):
    alice.tool("fetch", id="notes://diary")
    assert logged("method", "target") == [("tools/call", "fetch notes://diary")]

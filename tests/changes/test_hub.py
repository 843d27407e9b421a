"""Streams on a server in a thread of this process, so on each database."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvicorn
from django.core.cache import cache
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage
from django.core.handlers.asgi import ASGIHandler
from django.db import connection

from mcp_resources import notify_changed, resource
from mcp_resources.changes import hub, lanes
from mcp_resources.models import Exposure, StoredSubscription, Token
from mcp_resources.policies import Policy, SignedIn
from mcp_resources.serving.tuned import TunedApplication
from tests.changes.site import SETTINGS, actions, families
from tests.changes.site.scenes import NOTES, SCENES
from tests.changes.streams import (
    END,
    LIST,
    Session,
    exchange,
    listen,
    listening,
    play,
    read,
)
from tests.changes.testapp.models import Note, Picked, Vault
from tests.harness import wait_until
from tests.reading.testapp.models import Post

# Emptying the database takes longer than most checks, so each test holds several.
pytestmark = pytest.mark.django_db(transaction=True, databases=["default", "other"])


def act(name, *arguments):
    return actions.ACTIONS[name](*arguments)


@pytest.fixture
def port(registry, settings):
    for name, value in SETTINGS.items():
        setattr(settings, name, value)
    families.declare()
    config = uvicorn.Config(TunedApplication(ASGIHandler()), log_config=None, loop="asyncio")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join(20)
    assert not thread.is_alive()
    assert not hub._hubs


def test_every_change_arrives_and_nothing_else_does(port, subtests):
    for name in SCENES:
        with subtests.test(name):
            play(name, port, act)


def test_what_a_stream_carries(port, subtests):
    alice, bob = act("world"), act("world")

    with subtests.test("hidden, missing, invalid and broken URIs are left out alike"):
        others = [bob["note"], f"{NOTES}/999999999", f"{NOTES}/abc", "nonsense", "test://broken"]
        with listen(port, alice, [*others, alice["note"], alice["note"]]) as stream:
            assert stream.accepted == [alice["note"]]
            act("rename", bob["key"], "Bob's")
            stream.expect(act, alice, [])

    with subtests.test("only the kinds asked for, each with its id"):
        tag = {"io.modelcontextprotocol/subscriptionId": 7}
        with listen(port, alice, [alice["note"]]) as stream:
            assert stream.acknowledgment["params"]["_meta"] == tag
            assert list(stream.acknowledgment["params"]["notifications"]) == [
                "resourceSubscriptions"
            ]
            act("rename", alice["key"], "Her list changes too")
            assert stream.message()["params"] == {"_meta": tag, "uri": alice["note"]}
            stream.expect(act, alice, [], lists=True)

    with subtests.test("a list is announced at most once a second"):
        started = time.monotonic()
        with listen(port, alice, [LIST]) as stream:
            for number in range(30):
                act("rename", alice["key"], str(number))
                time.sleep(0.04)
            heard = stream.settle(act, alice, lists=True)
            assert 1 <= heard.count(LIST) == len(heard) <= time.monotonic() - started + 1

    with subtests.test("streams that share a credential are each told"):
        alice = act("world")
        with listen(port, alice, [alice["note"]]) as one:
            with listen(port, alice, [alice["note"]]) as two:
                act("rename", alice["key"], "Both")
                assert one.event() == two.event() == alice["note"]
            act("rename", alice["key"], "One")
            one.expect(act, alice, [alice["note"]])

    with subtests.test("nothing is kept once the clients have gone"):
        [only] = hub._hubs.values()
        wait_until(lambda: not only.streams)
        assert not only.callers
        assert not any(vars(only._index).values())


def test_a_value_that_changes_is_read_and_changes_back(port, subtests):
    """By writes whose hints hold no values, while the recheck is held up."""
    alice, bob = act("world"), act("world")
    alice["headers"]["X-Slow"] = "yes"
    note = alice["note"]
    with listen(port, alice, [note]) as stream:
        with subtests.test("a table-wide update"):
            act("rename_by_table", alice["user"], "Briefly")
            assert read(port, alice, note)["title"] == "Briefly"
            act("rename_by_table", alice["user"], "First")
            stream.expect(act, alice, [note])
        with subtests.test("access lost and regained"):
            act("give", alice["key"], bob["user"])
            assert read(port, alice, note) is None
            act("give", alice["key"], alice["user"])
            stream.expect(act, alice, [note])
        with subtests.test("a read alone tells nothing"):
            read(port, alice, note)
            Note.objects.update(secret="Hidden")
            stream.expect(act, alice, [])


def test_a_commit_between_two_queries_of_a_recheck_is_announced_once(port):
    alice = act("world")
    row = Picked.objects.create(owner_id=alice["user"])
    uri, waiting = f"django://changes/torn/{row.pk}", []

    def title_again(self, row):
        if waiting:
            with ThreadPoolExecutor(1) as writer:
                writer.submit(waiting.pop()).result()
        return Picked.objects.get(pk=row.pk).title

    def rename():
        Picked.objects.update(title="Second")
        connection.close()

    families.expose(Picked, ["title", "again"], name="changes.torn", again=title_again)
    with listen(port, alice, [uri]) as stream:
        stream.expect(act, alice, [])
        waiting.append(rename)
        notify_changed(uri)
        stream.expect(act, alice, [uri])
        stream.expect(act, alice, [])


def test_a_credential_revoked_during_a_recheck_hears_of_no_later_change(port):
    alice, waiting = act("world"), []

    def revoke_and_write():
        act("revoke", alice["user"])
        cache.set("late", "Changed")
        connection.close()

    @resource("test://late", policy=SignedIn())
    def late(request):
        if waiting:
            with ThreadPoolExecutor(1) as writer:
                writer.submit(waiting.pop()).result()
        return cache.get("late", "First")

    with listen(port, alice, ["test://late"]) as stream:
        stream.expect(act, alice, [])
        waiting.append(revoke_and_write)
        notify_changed("test://late")
        assert [stream.event(), stream.event()] == [END, None]


def test_what_another_process_has_just_exposed_can_be_followed(port, steady_catalog):
    alice = act("world")
    uri = f"django://changes/picked/{Picked.objects.create(owner_id=alice['user']).pk}"
    picked = {"name": "changes.picked", "model": "changes.picked", "fields": ["title"]}
    Exposure.objects.create(**picked, policy="owner", policy_argument="owner", enabled=False)
    assert read(port, alice, uri) is None
    with connection.cursor() as cursor:  # With no hint.
        cursor.cursor.execute(f"UPDATE {Exposure._meta.db_table} SET enabled = true")
    with listen(port, alice, [uri]) as stream:
        assert stream.accepted == [uri]


def test_faults_are_no_changes(port, subtests, monkeypatch, caplog):
    alice, uri = act("world"), "test://outside/a"
    monkeypatch.setattr(hub, "_RETRY_SECONDS", (0.01, 0.02))

    with subtests.test("a resource that breaks"), listen(port, alice, [uri]) as stream:
        act("set_outside", "a", "raise", uri)
        wait_until(lambda: caplog.text.count("could not be read") == 3)
        stream.expect(act, alice, [])
        assert caplog.text.count("could not be read") == 3
        act("set_outside", "a", "Mended", uri)
        stream.expect(act, alice, [uri])

    for owner, name in [(lanes, "_recheck_all"), (hub.Hub, "_announce")]:
        with subtests.test(f"a fault in {name}"), listen(port, alice, [uri]) as stream:
            caplog.clear()
            with monkeypatch.context() as patch:
                patch.setattr(owner, name, lambda *_: 1 / 0)
                act("set_outside", "a", f"During {name}", uri)
                wait_until(lambda: "ZeroDivisionError" in caplog.text)
            act("set_outside", "a", f"During {name}", uri)
            stream.expect(act, alice, [uri])


def test_a_contained_fault_is_announced_only_if_it_lasts(port, subtests, monkeypatch):
    faults = []  # One for each read that is to fail.

    def flaky(*args):
        return faults.pop() / 0 if faults else True

    policy = type("Flaky", (Policy,), {"has_access": flaky})()
    families.expose(Picked, ["title", "mood"], name="changes.moody", mood=flaky)
    families.expose(Vault, ["value"], policy, name="changes.guarded", title_field=None)
    alice = act("world")
    row = Picked.objects.create(owner_id=alice["user"])
    moody, guarded = f"django://changes/moody/{row.pk}", "django://changes/guarded"

    def fail_once(uri):
        faults.append(1)
        notify_changed(uri)
        wait_until(lambda: not faults)

    for topic, uri in [(moody, moody), (guarded, guarded), (LIST, guarded)]:
        with subtests.test(f"{topic} fails once"), listen(port, alice, [topic]) as stream:
            fail_once(uri)
            stream.expect(act, alice, [], lists=True)

    families.expose(Post, ["title", "attachment"], SignedIn())
    post = Post.objects.create(attachment=ContentFile(b"Words", "a.txt"))
    file = f"django://reading/post/{post.pk}/attachment"
    monkeypatch.setattr(FileSystemStorage, "get_modified_time", flaky)
    with subtests.test("storage fails once"), listen(port, alice, [file]) as stream:
        fail_once(file)
        stream.expect(act, alice, [])

    with subtests.test("the client read the fault"), listen(port, alice, [moody]) as stream:
        faults.append(1)
        assert "errors" in read(port, alice, moody)
        notify_changed(moody)
        stream.expect(act, alice, [moody])

    with subtests.test("it lasts"), listen(port, alice, [moody]) as stream:
        faults += [1] * 1000
        for title in ("Along with the fault", "During the fault"):
            Picked.objects.update(title=title)
            stream.expect(act, alice, [moody])
        faults.clear()
        notify_changed(moody)
        stream.expect(act, alice, [moody])


def test_a_stream_ends_with_its_credential(port, subtests):
    for ending in (["revoke"], ["expire", -1], ["deactivate"]):
        alice = act("world")
        with subtests.test(ending[0]), listen(port, alice, [alice["note"]]) as stream:
            act(ending[0], alice["user"], *ending[1:])
            act("rename", alice["key"], "Too late")
            assert [stream.event(), stream.event()] == [END, None]

    with subtests.test("revoked with no hint"):
        alice = act("world")
        with listen(port, alice, [alice["note"]]) as stream, connection.cursor() as cursor:
            cursor.cursor.execute(f"DELETE FROM {Token._meta.db_table}")
            act("rename", alice["key"], "Too late")
            assert stream.event() == END

    for ending in ("sign_out", "change_password"):
        alice = act("world")
        key, csrf = act("sign_in", alice["user"]), "c" * 32
        alice["headers"] = {"Cookie": f"sessionid={key}; csrftoken={csrf}", "X-CSRFToken": csrf}
        writing = {"X-Last-Seen": "yes"}
        with subtests.test(ending), listen(port, alice, [alice["note"]], **writing) as stream:
            before = act("session", key)
            stream.expect(act, alice, [])
            assert act("session", key) == before
            act(ending, key if ending == "sign_out" else alice["user"])
            assert stream.event() == END
            assert act("session", key) == ([] if ending == "sign_out" else before)

    with subtests.test("a recheck is not a use"):
        alice = act("world")
        with listen(port, alice, []) as stream:
            Token.objects.update(last_used_at=None)
            stream.expect(act, alice, [])
            assert Token.objects.get(user=alice["user"]).last_used_at is None


def test_limits(port, settings, subtests):
    limits = {"MAX_STREAMS_PER_USER": 2, "MAX_URIS_PER_STREAM": 3}
    settings.MCP_RESOURCES = settings.MCP_RESOURCES | limits
    alice, bob = act("world"), act("world")

    with subtests.test("URIs"):
        refused = exchange(port, *listening(alice["headers"], [NOTES] * 4))
        assert "at most 3 URIs" in refused.json["error"]["message"]

    with subtests.test("streams"), listen(port, alice, []):
        with listen(port, alice, []), listen(port, bob, []):
            refused = exchange(port, *listening(alice["headers"], []))
            assert (refused.status, refused.getheader("Retry-After")) == (429, "30")
            assert "2 streams open" in refused.json["error"]["message"]
        [only] = hub._hubs.values()
        wait_until(lambda: only.streams == 1)
        with listen(port, alice, [NOTES]) as again:
            assert again.accepted == [NOTES]

    with subtests.test("a 2025 session's URIs"):
        session = Session(port, alice)
        session.subscribe(port, NOTES, NOTES)
        refused = session.call(port, "resources/subscribe", uri=alice["note"])
        assert "at most 3 resources" in refused.json["error"]["message"]

    with subtests.test("a user's sessions"):
        for _ in range(51):
            Session(port, bob)
        stored = StoredSubscription.objects.filter(owner=f"user:default/:{bob['user']}")
        assert stored.values("session").distinct().count() == 50


def test_the_sweep_finds_what_no_hint_told(port, settings):
    settings.MCP_RESOURCES = settings.MCP_RESOURCES | {"SWEEP_SECONDS": 0.2}
    alice, uri = act("world"), "test://outside/b"
    with listen(port, alice, [uri, alice["note"]]) as stream:
        cache.set("b", "Changed")
        stream.expect(act, alice, [uri])

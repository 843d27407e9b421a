"""A site's own writes behave as they would without us."""

import json
import queue

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction

from mcp_resources import notify_changed
from mcp_resources.changes import hints, publisher, writes
from tests.changes.testapp.models import Leaf, Note, Vault

committing = pytest.mark.django_db(transaction=True)


@pytest.fixture
def heard(monkeypatch):
    """Stands where a hub would. Call it for the hints so far."""
    found = queue.SimpleQueue()
    publisher.flush()
    monkeypatch.setattr(publisher, "listeners", [found.put])

    def take():
        publisher.flush()
        return [found.get() for _ in range(found.qsize())]

    return take


@pytest.fixture
def alice(db):
    return User.objects.create(username="alice")


def test_writes_gain_no_query_and_no_callback(
    alice, heard, django_assert_num_queries, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks() as callbacks, django_assert_num_queries(5):
        leaf = Leaf.objects.create(owner=alice)
        leaf.save()
        Leaf.objects.bulk_create([Leaf(owner=alice) for _ in range(50)])
        Leaf.objects.update(title="All")
        notify_changed(Leaf.objects.all())
        assert Leaf.objects.all().delete()[0] == 51  # Fast: the rows are not loaded.
    assert callbacks == []


def test_a_sites_own_wrapper_comes_and_goes(alice):
    before, seen = list(connection.execute_wrappers), []
    with connection.execute_wrapper(lambda run, *given: seen.append(1) or run(*given)):
        alice.save()
    assert (seen, connection.execute_wrappers) == ([1], before)
    assert connection.mcp_watcher in before


def test_the_databases_errors_are_untouched(alice, heard):
    with pytest.raises(IntegrityError), transaction.atomic():
        User.objects.create(username="alice")


@pytest.mark.parametrize("name", ["written_by", "record_rows"])
def test_a_fault_of_ours_does_not_fail_a_save(alice, heard, monkeypatch, caplog, name):
    monkeypatch.setattr(writes, name, lambda *_: 1 / 0)
    assert Leaf.objects.create(pk=1, owner=alice) == Leaf.objects.get()
    assert "was not noticed" in caplog.text


def test_notify_changed_says_what_it_takes():
    with pytest.raises(TypeError, match="a row, a queryset, a model or a URI"):
        notify_changed("blog.Article")


@committing
def test_what_is_published(alice, heard, subtests, tmp_path, monkeypatch):
    def mentions(table):
        return [one for one in heard() if table in json.dumps(vars(one))]

    with subtests.test("one small message for 100,000 writes, and only once it commits"):
        leaf, statements = Leaf.objects.create(owner=alice), []
        with transaction.atomic():
            with connection.execute_wrapper(lambda *given: statements.append(given[1:])):
                Vault.objects.filter(pk="a").update(value="b")
            for _ in range(100_000):  # Past the hook, but not on to the database.
                connection.mcp_watcher(lambda *_: None, *statements[0])
            assert len(connection.mcp_watcher.pending.statements) <= 1000
            assert not mentions("changes_vault")
        [message] = mentions("changes_vault")
        assert (message.tables, message.rows) == (["changes_vault"], [])

    with subtests.test("manual transaction management"):
        transaction.set_autocommit(False)
        try:
            Note.objects.update(title="Held")
            assert not mentions("changes_note")
            transaction.commit()
        finally:
            transaction.set_autocommit(True)
        assert mentions("changes_note")

    with subtests.test("the first stream opens during a transaction"):
        with transaction.atomic(), monkeypatch.context() as patch:
            patch.setattr(publisher, "listeners", [])
            Note.objects.update(title="Unheard")
        assert any(one.everything for one in heard())

    with subtests.test("no key and no value"):
        Vault.objects.create(key="private-key").save()
        Vault.objects.filter(pk="private-key").update(value="private-value")
        sent = json.dumps([vars(one) for one in heard()])
        assert "changes_vault" in sent
        assert "private" not in sent

    with subtests.test("a value that cannot be hashed"), monkeypatch.context() as patch:
        patch.setattr(hints, "_plain", lambda _: 1 / 0)
        leaf.save()
        assert any("changes_leaf" in one.tables for one in heard())

    with subtests.test("loaddata and schema changes"):
        fixture = tmp_path / "rows.json"
        fixture.write_text('[{"model": "changes.vault", "pk": "k", "fields": {"value": "v"}}]')
        call_command("loaddata", fixture, verbosity=0)
        assert Vault.objects.get(pk="k").value == "v"
        assert mentions("changes_vault")
        with connection.schema_editor() as editor:
            editor.delete_model(Vault)
            editor.create_model(Vault)
        assert not Vault.objects.exists()

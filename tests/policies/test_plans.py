"""Past work_mem, PostgreSQL reads an IN under OR or NOT again for every row, and times out."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from mcp_resources.policies import Owner
from mcp_resources.testing import Client
from tests.policies.kit import expose, person
from tests.policies.testapp.models import Folder, Note

pytestmark = pytest.mark.skipif(connection.vendor != "postgresql", reason="PostgreSQL's planner")


def test_alternatives_and_empty_relations_are_asked_with_exists(db, registry):
    alice = person("alice")
    used, empty = Folder.objects.bulk_create([Folder(), Folder()])
    used.members.add(alice)
    empty.members.add(alice)
    Note.objects.create(folder=used)
    folders = expose(Folder, Owner("owner") | Owner("members"), ["title", "notes"])
    notes = expose(Note, Owner("owner") | Owner("folder__members"))

    client, no_notes = Client(alice), [{"field": "notes", "op": "is_null", "value": True}]
    with CaptureQueriesContext(connection) as queries:
        assert client.tool("aggregate", family=notes)["value"] == 1
        assert client.tool("aggregate", family=folders, filters=no_notes)["value"] == 1
    counts = [query["sql"] for query in queries if "COUNT(" in query["sql"]]
    assert len(counts) == 2
    assert not any(form in sql for sql in counts for form in ('OR "perms_', 'NOT ("perms_'))

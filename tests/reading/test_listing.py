import json
from collections import Counter

import pytest
from django.utils.safestring import mark_safe
from django.utils.translation import gettext_lazy

from mcp_resources import resource
from mcp_resources.policies import SignedIn, Where
from mcp_resources.testing import CallError
from tests.reading.declaring import expose
from tests.reading.testapp.models import Label, Post


def families_with(*counts):
    for index in range(len(counts)):
        expose(Label, "name", name=f"f{index:03}", policy=Where(name=str(index)))
    Label.objects.bulk_create(Label(name=str(i)) for i, n in enumerate(counts) for _ in range(n))


def pages(client, method):
    page = client.call(method)
    yield page
    while "nextCursor" in page:
        page = client.call(method, cursor=page["nextCursor"])
        yield page


@pytest.mark.parametrize(
    ("limit", "counts", "shares"),
    [
        (33, [50, 50, 50], [10, 10, 10]),
        (35, [50, 50, 50], [11, 11, 10]),
        (34, [50, 2, 0, 50], [14, 2, 0, 14]),
        (253, [400, 1, 60], [189, 1, 60]),
        (1000, [3, 2], [3, 2]),
        (4, [9, 9, 9], [1, 0, 0]),
        (3, [9, 9, 9], [0, 0, 0]),
        (None, [1100, 1], [1100, 1]),
    ],
)
def test_rows_are_shared_fairly(alice, settings, limit, counts, shares):
    settings.MCP_RESOURCES = {"MAX_LISTED": limit}
    families_with(*counts)
    entries = alice.resources()
    listed = Counter(entry["name"].partition("/")[0] for entry in entries)
    assert [listed[f"reading.f{i:03}"] - 1 for i in range(len(counts))] == shares
    assert len({entry["uri"] for entry in entries}) == len(entries)
    assert entries == alice.resources()


def test_collections_and_fixed_resources_come_first(alice):
    expose(Post, "title", "changed", title_field="title", description="What we wrote.")
    expose(Label, "name")
    resource("app://about", policy=SignedIn(), name="about")(lambda request: "")
    resource("app://about/{topic}", policy=SignedIn())(lambda request, topic: "")
    row = Post.objects.create(title="Tea")
    about, labels, posts, entry = alice.resources()
    assert about == {"uri": "app://about", "name": "about"}
    assert posts["description"].startswith("What we wrote. ")
    assert all('follow "next"' in one["description"] for one in (posts, labels))
    assert ["?search=" in one["description"] for one in (posts, labels)] == [True, False]
    assert entry == {
        "uri": f"django://reading/post/{row.pk}",
        "name": f"reading.post/{row.pk}",
        "title": "Tea",
        "mimeType": "application/json",
        "annotations": {"lastModified": row.changed.isoformat().replace("+00:00", "Z")},
    }


@pytest.mark.parametrize(
    "options", [{"fields": ["title"]}, {"get_fields": lambda self, request: ["title"]}]
)
def test_last_modified_needs_its_field_to_be_visible(alice, options):
    expose(Post, "title", "changed", **options)
    Post.objects.create()
    assert "annotations" not in alice.resources()[-1]


def test_paging_survives_writes_and_keeps_the_limit(alice, settings):
    settings.MCP_RESOURCES = {"MAX_LISTED": 202}
    families_with(300, 10)
    walk = pages(alice, "resources/list")
    first = [entry["uri"] for entry in next(walk)["resources"]]
    Label.objects.filter(pk=first[-1].rpartition("/")[2]).delete()
    Label.objects.bulk_create(Label(name=str(i % 2)) for i in range(400))
    uris = first + [entry["uri"] for page in walk for entry in page["resources"]]
    assert len(first) == 100
    assert len(set(uris)) == len(uris) == 202


def test_a_cursor_is_its_callers_own(alice, staff):
    families_with(150)
    cursor = alice.call("resources/list")["nextCursor"]
    for client, method in ((staff, "resources/list"), (alice, "resources/templates/list")):
        with pytest.raises(CallError, match="cursor is not valid"):
            client.call(method, cursor=cursor)


def test_three_hundred_families(alice, queries):
    families_with(*[5] * 300)
    for method, key, total in (
        ("resources/list", "resources", 1000),
        ("resources/templates/list", "resourceTemplates", 600),
    ):
        found = list(pages(alice, method))
        assert len({entry["name"] for page in found for entry in page[key]}) == total
        assert len(found) == total // 100
        assert max(len(json.dumps(page)) for page in found) < 40_000
    assert queries(alice.call, "resources/list") <= 2  # The token, and no family's rows.
    assert queries(alice.resources) < 1000  # At most two counts and a page for each family.


def test_long_descriptions_make_pages_shorter(alice):
    for index in range(30):
        expose(Label, "name", name=f"f{index}", description="x" * 2000)
    found = list(pages(alice, "resources/list"))
    assert sum(len(page["resources"]) for page in found) == 30
    assert max(len(json.dumps(page)) for page in found) < 40_000


def test_text_that_is_lazy_or_marked_safe(alice):
    expose(Post, "title", description=mark_safe("Safe."))
    resource("app://a", policy=SignedIn(), title=gettext_lazy("Lazy"))(
        lambda request: mark_safe("x")
    )
    templates = alice.call("resources/templates/list")["resourceTemplates"]
    assert (templates[0]["title"], templates[0]["description"]) == ("Post", "Safe.")
    assert [entry["title"] for entry in alice.resources()] == ["Lazy", "Posts"]
    assert alice.read("app://a") == "x"

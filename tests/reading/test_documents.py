import pytest
from django.contrib.contenttypes.models import ContentType

from mcp_resources import ModelResource, register_base
from mcp_resources.policies import Where
from tests.reading.declaring import expose, link, uri_of
from tests.reading.testapp import models
from tests.reading.testapp.models import Label, LivePost, Post, Remark, Review, Writer


def expose_names(*kinds):
    for model in kinds:
        expose(model, "name", title_field="name", policy=Where(name__startswith="Seen"))


def test_a_row_and_its_collection(alice):
    expose(Post, "title", "body", title_field="title")
    row = Post.objects.create(title="Tea", body="Long")
    head = {"uri": uri_of(row), "title": "Tea"}
    assert alice.read(uri_of(row)) == head | {"fields": {"title": "Tea", "body": "Long"}}
    assert alice.read("django://reading/post") == {
        "uri": "django://reading/post",
        "title": "Posts",
        "omitted": ["body"],
        "items": [head | {"fields": {"title": "Tea"}}],
    }


@pytest.mark.parametrize("options", [{}, {"title_field": "title"}])
def test_a_title_never_comes_from_str(alice, options):
    expose(Post, "title", **options)
    row = Post.objects.create(body="hidden")
    assert alice.read(uri_of(row))["title"] == f"Post {row.pk}"


def test_following_next_reaches_every_row_by_descending_key(alice):
    expose(Label, "name", search_fields=["name"])
    Label.objects.bulk_create(Label(name=f"n{i % 2}") for i in range(250))
    rows = Label.objects.order_by("-pk")
    assert len(alice.read("django://reading/label")["items"]) == 100
    assert [row["uri"] for row in alice.rows("django://reading/label")] == list(map(uri_of, rows))
    found = alice.rows("django://reading/label?search=%20N1")
    assert [row["uri"] for row in found] == list(map(uri_of, rows.filter(name="n1")))


def test_a_url_only_with_with_url(alice):
    expose(Post, "title")
    expose(Post, "title", name="linked", with_url=True)
    row = Post.objects.create(slug="tea")
    assert "url" not in alice.read(uri_of(row))
    assert alice.read(f"django://reading/linked/{row.pk}")["url"] == "http://testserver/posts/tea/"


def test_forward_relations(alice):
    expose_names(Writer, Label)
    expose(Post, "writer", "editor", "labels", "writer_id")
    seen, hidden = (Writer.objects.create(name=name, slug=name) for name in ("Seen", "Hidden"))
    labels = [Label.objects.create(name=name) for name in ("Seen 1", "Hidden", "Seen 2")]
    row = Post.objects.create(writer=hidden, editor=seen)
    row.labels.set(labels)
    links = [link(labels[2], "Seen 2"), link(labels[0], "Seen 1")]
    assert alice.read(uri_of(row))["fields"] == {
        "writer": None,
        "writer_id": None,
        "editor": link(seen, "Seen"),
        "labels": links,
    }
    items = alice.rows(f"{uri_of(row)}/labels")
    assert items == [one | {"fields": {"name": one["title"]}} for one in links]


def test_reverse_relations(alice):
    expose(Writer, "posts", "post_set", "profile", "friends", "pair_set")
    expose(Post, "title", title_field="title", policy=Where(status="live"))
    expose(Label, "post_set")
    expose(models.Profile, "pk")
    expose(models.Pair, "code", title_field="code")
    ann, bob = Writer.objects.create(slug="ann"), Writer.objects.create()
    ann.friends.add(bob)
    profile = models.Profile.objects.create(writer=ann)
    models.Pair.objects.create(writer=ann, code="a")
    post = Post.objects.create(title="Live", writer=ann, editor=ann)
    draft = Post.objects.create(status="draft", writer=ann, editor=ann)
    label = Label.objects.create()
    label.post_set.set([post, draft])
    assert alice.read(uri_of(ann))["fields"] == {
        "posts": [link(post, "Live")],
        "post_set": [link(post, "Live")],
        "profile": link(profile, f"Profile {profile.pk}"),
        "friends": [link(bob, f"Writer {bob.pk}")],
        "pair_set": [{"uri": f"django://reading/pair/{ann.pk},a", "title": "a"}],
    }
    assert alice.read(uri_of(bob))["fields"]["profile"] is None
    assert alice.read(uri_of(label))["fields"] == {"post_set": [link(post, "Live")]}
    assert [row["title"] for row in alice.rows(f"{uri_of(ann)}/pair_set")] == ["a"]


def test_generic_relations(alice):
    expose_names(Writer)
    expose(Remark, "about")
    expose(Post, "remarks")
    expose(models.UUIDKeyed, "remarks")
    seen, post = Writer.objects.create(name="Seen"), Post.objects.create()
    keyed = models.UUIDKeyed.objects.create()
    targets = [seen, post, keyed, Writer.objects.create(name="Hidden"), Label.objects.create()]
    remarks = [Remark.objects.create(about=target) for target in targets]
    Remark.objects.create()
    Remark.objects.create(content_type=remarks[0].content_type, object_id="abc")
    stale = ContentType.objects.create(app_label="gone", model="gone")
    Remark.objects.create(content_type=stale, object_id="1")

    about = [row["fields"]["about"] for row in alice.rows("django://reading/remark")][::-1]
    assert [one and one["uri"] for one in about] == [*map(uri_of, targets[:3]), *[None] * 5]
    for owner, remark in zip(targets[1:3], remarks[1:3], strict=True):
        expected = [link(remark, f"Remark {remark.pk}")]
        assert alice.read(uri_of(owner))["fields"]["remarks"] == expected
        assert [row["uri"] for row in alice.rows(f"{uri_of(owner)}/remarks")] == [uri_of(remark)]


def test_a_relation_over_several_columns(alice):
    expose(models.PairNote, "pair")
    expose(models.Pair, "code", "pairnote_set", title_field="code", policy=Where(code="a"))
    writer = Writer.objects.create()
    for code in "ab":
        models.Pair.objects.create(writer=writer, code=code)
    seen, hidden = (models.PairNote.objects.create(writer_key=writer.pk, code=c) for c in "ab")
    uri = f"django://reading/pair/{writer.pk},a"
    assert alice.read(uri_of(seen))["fields"] == {"pair": {"uri": uri, "title": "a"}}
    assert alice.read(uri_of(hidden))["fields"] == {"pair": None}
    assert [one["uri"] for one in alice.read(uri)["fields"]["pairnote_set"]] == [uri_of(seen)]


def test_taggit(alice):
    from taggit.models import Tag

    expose_names(Tag)
    expose(models.Tagged, "tags", list_fields=["tags"])
    one, two = models.Tagged.objects.create(), models.Tagged.objects.create()
    one.tags.add("Seen 1", "Hidden")
    two.tags.add("Seen 1", "Seen 2")
    # The same key under another model must not lend its tags.
    other = Tag.objects.create(name="Seen elsewhere")
    kind = ContentType.objects.get_for_model(Post)
    models.Tagged.tags.through.objects.create(tag=other, content_type=kind, object_id=one.pk)

    rows = alice.rows("django://reading/tagged")
    titles = [[tag["title"] for tag in row["fields"]["tags"]] for row in rows]
    assert titles == [["Seen 2", "Seen 1"], ["Seen 1"]]
    assert alice.read(uri_of(one)) == rows[1]
    assert [tag["title"] for tag in alice.rows(f"{uri_of(one)}/tags")] == ["Seen 1"]


def test_a_relation_without_a_family_is_left_out(alice):
    expose(Post, "title", "writer", "labels")
    row = Post.objects.create(writer=Writer.objects.create())
    assert alice.read(uri_of(row))["fields"] == {"title": ""}
    assert not alice.can_read(f"{uri_of(row)}/labels")


def test_proxies_inheritance_and_unmanaged_models(alice):
    expose(LivePost, "title", title_field="title")
    expose(Review, "title", "stars", "writer", "labels", "remarks")
    expose(models.LabelView, "name")
    expose(Label, "name", title_field="name")
    expose(Writer, "posts")
    expose(Remark, "pk")
    writer, label = Writer.objects.create(), Label.objects.create(name="L")
    draft = Post.objects.create(status="draft", writer=writer)
    review = Review.objects.create(title="Good", stars=5, writer=writer)
    review.labels.add(label)
    remark = review.remarks.create()

    assert not alice.can_read(f"django://reading/livepost/{draft.pk}")
    assert not alice.can_read(f"django://reading/review/{draft.pk}")
    assert alice.read(uri_of(review))["fields"] == {
        "title": "Good",
        "stars": 5,
        "writer": link(writer, f"Writer {writer.pk}"),
        "labels": [link(label, "L")],
        "remarks": [link(remark, f"Remark {remark.pk}")],
    }
    posts = alice.read(uri_of(writer))["fields"]["posts"]
    assert posts == [{"uri": f"django://reading/livepost/{review.pk}", "title": "Good"}]
    assert alice.read(f"django://reading/labelview/{label.pk}")["fields"] == {"name": "L"}


def test_a_custom_user_model(alice):
    expose(models.Account, "get_username", "last_login", title_field="get_username")
    expose(models.Account, "password", name="hashes")
    expose(models.Account, "get_session_auth_hash", name="sessions")
    row = models.Account.objects.create(email="a@example.com", password="hash")
    assert alice.read(uri_of(row))["fields"] == {"get_username": row.email, "last_login": None}
    assert [entry["title"] for entry in alice.resources()] == ["Accounts", row.email]


def test_queries_do_not_grow_with_rows_or_links(alice, queries):
    fields = ["writer", "editor", "labels", "remarks", "review", "length", "cover"]
    expose(Post, *fields, list_fields=fields)
    expose(Remark, "about")
    expose_names(Writer, Label)
    counts = []
    for batch in (2, 30):
        labels = [Label.objects.create(name="Seen") for _ in range(batch)]
        for index in range(batch):
            writer = Writer.objects.create(name="Seen", slug=f"{batch}-{index}")
            row = Review.objects.create(writer=writer, editor=writer).post_ptr
            row.labels.set(labels)
            row.remarks.create()
        uris = ["django://reading/post", "django://reading/remark", f"{uri_of(row)}/labels"]
        counts.append([queries(alice.read, uri) for uri in (*uris, uri_of(row))])
    assert counts[0] == counts[1]


def test_a_template_sees_only_the_redacted_document(alice):
    expose_names(Writer)
    fields = ["title", "body", "writer", "status"]
    expose(Post, *fields, title_field="title", template_name="reading/post.md")
    hidden = Writer.objects.create(name="Hidden")
    row = Post.objects.create(title="A & B", body="<{{ x }}>", slug="secret", writer=hidden)
    [contents] = alice.call("resources/read", uri=uri_of(row))["contents"]
    assert contents["mimeType"] == alice.resources()[-1]["mimeType"] == "text/markdown"
    assert contents["text"] == "# A & B\n\nBy nobody. Published\n\n<{{ x }}>\n"


def test_a_base_adapts_every_family_of_a_kind_of_model(alice):
    @register_base(Post)
    class Base(ModelResource):
        def get_policy(self):
            return self.policy & Where(status="live")

        def get_method(self, name):
            return (lambda obj: obj.body.upper()) if name == "body" else super().get_method(name)

        def render(self, document):
            return f"> {document['fields']['body']}"

    expose(Review, "body")
    assert alice.read(uri_of(Review.objects.create(body="loud"))) == "> LOUD"
    assert not alice.can_read(uri_of(Review.objects.create(status="draft")))

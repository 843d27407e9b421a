import pytest
from rest_framework import serializers

from mcp_resources.policies import Where
from mcp_resources.testing import CallError
from tests.reading.declaring import expose, link, uri_of
from tests.reading.testapp.models import Label, Post, Writer

HIDEABLE = ["slug", "writer", "labels", "attachment"]


class Plain(serializers.ModelSerializer):
    class Meta:
        model = Post
        fields = ["title", *HIDEABLE]

    @property
    def is_staff(self):
        return self.context["request"].user.is_staff


@pytest.fixture
def posts(alice):
    """A published row and a draft."""
    expose(Writer, "name", title_field="name", policy=Where(name="Ann"))
    expose(Label, "name", title_field="name")
    writer, label = Writer.objects.create(name="Ann"), Label.objects.create(name="Tea")
    rows = [
        Post.objects.create(title=s, status=s, slug=f"{s}-slug", writer=writer, attachment="a.txt")
        for s in ("live", "draft")
    ]
    label.post_set.set(rows)
    return rows


def assert_hidden(client, row):
    assert client.read(uri_of(row))["fields"] == {"title": row.title}
    assert not any(client.can_read(f"{uri_of(row)}/{name}") for name in HIDEABLE)
    [item] = [one for one in client.rows("django://reading/post") if one["uri"] == uri_of(row)]
    assert item["fields"] == {"title": row.title}
    with pytest.raises(CallError):
        filters = [{"field": "slug", "op": "eq", "value": row.slug}]
        client.tool("query", family="reading.post", filters=filters)
    with pytest.raises(CallError):
        client.tool("aggregate", family="reading.post", group_by=["writer"])


def assert_shown(client, row):
    fields = client.read(uri_of(row))["fields"]
    assert fields["slug"] == row.slug
    assert fields["writer"] == link(row.writer, "Ann")
    assert [label["title"] for label in fields["labels"]] == ["Tea"]
    assert fields["attachment"]["name"] == "a.txt"


def test_values_come_from_it_and_relations_are_links(alice, posts):
    class Rich(Plain):
        heading = serializers.CharField(source="title")
        changed = serializers.DateTimeField(format="%Y")
        reader = serializers.SerializerMethodField()
        editor = serializers.SerializerMethodField()
        writer = serializers.StringRelatedField()

        class Meta(Plain.Meta):
            fields = [*Plain.Meta.fields, "heading", "changed", "reader", "editor", "body"]
            extra_kwargs = {"body": {"write_only": True}}

        def get_reader(self, obj):
            return self.context["request"].user.username

        def get_editor(self, obj):
            return "withheld"

    expose(Post, serializer_class=Rich, search_fields=["title"])
    live, draft = posts
    assert_shown(alice, live)
    fields = alice.read(uri_of(live))["fields"]
    assert "body" not in fields
    computed = [fields[name] for name in ("heading", "changed", "reader", "editor")]
    assert computed == ["live", str(live.changed.year), "alice", "withheld"]
    assert [row["uri"] for row in alice.rows("django://reading/post?search=dra")] == [uri_of(draft)]
    Writer.objects.update(name="Hidden")
    assert alice.read(uri_of(live))["fields"]["writer"] is None


class DropsInInit(Plain):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        for name in () if self.is_staff else HIDEABLE:
            self.fields.pop(name)


class DropsInGetFields(Plain):
    def get_fields(self):
        fields = super().get_fields()
        return fields if self.is_staff else {"title": fields["title"]}


class MakesWriteOnly(Plain):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        for name in HIDEABLE:
            self.fields[name].write_only = not self.is_staff


class Swaps(Plain):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        for name in () if self.is_staff else HIDEABLE:
            self.fields[name] = serializers.SerializerMethodField("masked")

    def masked(self, obj):
        return "***"


class DropsFromOutput(Plain):
    def to_representation(self, instance):
        data = super().to_representation(instance)
        return data if self.is_staff else {"title": data["title"]}


class Adds(Plain):
    class Meta(Plain.Meta):
        fields = ["title"]

    def get_fields(self):
        return Plain().get_fields() if self.is_staff else super().get_fields()


@pytest.mark.parametrize(
    "kind", [DropsInInit, DropsInGetFields, MakesWriteOnly, Swaps, DropsFromOutput, Adds]
)
def test_fields_dropped_for_a_request(alice, staff, posts, kind):
    expose(Post, "title", *HIDEABLE, serializer_class=kind)
    assert_hidden(alice, posts[0])
    assert_shown(staff, posts[0])
    if kind is not DropsFromOutput:  # Which only a row can tell.
        assert "slug" not in str(alice.tool("describe", family="reading.post"))


class LooksAtItsInstance(Plain):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        if isinstance(self.instance, Post) and self.instance.status == "draft":
            for name in HIDEABLE:
                self.fields.pop(name)


class DropsFromARow(Plain):
    def to_representation(self, instance):
        data = super().to_representation(instance)
        return data if instance.status == "live" else {"title": data["title"]}


class DropsFromData(Plain):
    @property
    def data(self):
        data = super().data
        return data if self.instance.status == "live" else {"title": data["title"]}


@pytest.mark.parametrize("kind", [LooksAtItsInstance, DropsFromARow, DropsFromData])
def test_fields_dropped_for_a_row(alice, posts, kind):
    expose(Post, serializer_class=kind)
    assert_shown(alice, posts[0])
    assert_hidden(alice, posts[1])


def test_altered_values_stay_altered_and_altered_links_are_hidden(alice, posts):
    class Masks(Plain):
        def to_representation(self, instance):
            data = super().to_representation(instance)
            if instance.status == "live":
                return data | {"writer": {"id": instance.writer_id, "secret": "x"}, "added": 1}
            return data | {"slug": "***", "writer": "anonymous", "labels": [], "attachment": None}

    expose(Post, serializer_class=Masks, title_field="slug")
    assert_shown(alice, posts[0])
    document = alice.read(uri_of(posts[1]))
    assert (document["title"], document["fields"]) == ("***", {"title": "draft", "slug": "***"})
    assert "draft-slug" not in str(alice.resources())


def test_a_row_that_makes_it_raise_fails_alone(alice, posts):
    class Raises(Plain):
        def to_representation(self, instance):
            assert instance.status == "live"
            return super().to_representation(instance)

    expose(Post, serializer_class=Raises)
    draft, live = alice.rows("django://reading/post")
    assert (draft["fields"], set(draft["errors"])) == ({}, {"title", "slug"})
    assert live["fields"]["slug"] == "live-slug"


@pytest.mark.parametrize("kind", [Plain, DropsFromARow, LooksAtItsInstance])
def test_queries_do_not_grow_with_rows(alice, posts, queries, kind):
    expose(Post, serializer_class=kind, list_fields=Plain.Meta.fields)
    before = queries(alice.read, "django://reading/post")
    for _ in range(10):
        Post.objects.create(writer=posts[0].writer).labels.set(Label.objects.all())
    assert queries(alice.read, "django://reading/post") == before


def test_a_file_that_it_only_names_cannot_be_read(alice, posts):
    class Names(Plain):
        attachment = serializers.FileField(use_url=False)

    expose(Post, serializer_class=Names)
    assert alice.read(uri_of(posts[0]))["fields"]["attachment"] == "a.txt"
    assert alice.read(f"{uri_of(posts[0])}/attachment")["text"] == "a.txt"

"""No test here may use the database, so any query that a check made would fail it."""

import re

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core import checks
from rest_framework import serializers

from mcp_resources import ModelResource, register, register_base, resource, tool
from mcp_resources.catalog.catalog import Catalog
from mcp_resources.policies import Owner, SignedIn, Via, Where
from tests.harness import ROOT
from tests.reading.declaring import expose
from tests.reading.testapp.models import Base, Chapter, Label, Pair, Post, Writer

pytestmark = pytest.mark.usefixtures("registry")


def messages():
    found = checks.run_checks(tags=["mcp_resources"])
    assert all(message.hint for message in found)
    return found


def ids():
    return [message.id.removeprefix("mcp_resources.") for message in messages()]


def serializer(names, **attributes):
    meta = type("Meta", (), {"model": Post, "fields": names} | attributes.pop("meta", {}))
    return type("Made", (serializers.ModelSerializer,), {"Meta": meta} | attributes)


def serving(*args, **kwargs):
    return {"fields": (), "serializer_class": serializer(*args, **kwargs)}


class Custom(serializers.RelatedField):
    def to_representation(self, value):
        return None


async def coroutine(self, obj):
    return None


MISTAKES = [
    ("E001", {"name": "my blog.post"}),
    ("E001", {"name": "a.b.c"}),
    ("E002", {"fields": []}),
    ("E002", {"fields": "__all__"}),
    ("E002", {"fields": ["__all__"]}),
    ("E002", {"fields": None, "title_field": "title"}),
    ("E002", {"fields": "title"}),
    ("E002", {"search_fields": "title"}),
    ("E002", serving("__all__")),
    ("E003", {"fields": ["titel"]}),
    ("E003", {"fields": ["__str__"]}),
    ("E003", {"fields": ["delete"]}),
    ("E003", {"fields": ["objects"]}),
    ("E003", {"fields": ["excerpt"]}),
    ("E003", {"fields": ["writer__name"]}),
    ("E003", {"fields": ["odd"], "odd": lambda self: None}),
    ("E003", {"fields": ["odd"], "odd": coroutine}),
    ("E004", {"title_field": "body"}),
    ("E004", {"search_fields": ["body"]}),
    ("E004", {"list_fields": ["body"]}),
    ("E004", {"html_fields": ["body"]}),
    ("E004", {"last_modified_field": "title"}),
    ("E004", {"fields": ["cover"], "title_field": "cover"}),
    ("E004", {"fields": ["shout"], "search_fields": ["shout"]}),
    ("E006", {"policy": None}),
    ("E006", {"policy": SignedIn}),
    ("E006", {"policy": [SignedIn()]}),
    ("E007", {"policy": Where(nope=1)}),
    ("E007", {"policy": Owner("writer")}),
    ("E007", {"policy": Via("labels")}),
    ("E008", {"uri": "posts/{pk}"}),
    ("E008", {"uri": 7}),
    ("E008", {"uri": "django://posts/{pk}"}),
    ("E008", {"uri": "x://posts/{nope}"}),
    ("E008", {"uri": "x://posts/{labels__name}/{pk}"}),
    ("E008", {"uri": "x://posts/{title__x}/{pk}"}),
    ("E008", {"uri": "x://posts/{+pk}"}),
    ("E009", {"uri": "x://posts/{slug}"}),
    ("E009", {"uri": "x://posts/{writer__slug}"}),
    ("E009", {"uri": "x://posts"}),
    ("E011", {"serializer_class": dict}),
    ("E011", {"serializer_class": "blog.PostSerializer"}),
    ("E011", serving(["nope"])),
    ("E011", serving(["writer"], meta={"depth": 1})),
    ("E011", serving(["labels"], labels=serializer(["title"])(many=True))),
    ("E011", serving(["by"], by=serializers.CharField(source="writer.secret"))),
    ("E011", serving(["labels"], labels=Custom(many=True, read_only=True))),
    ("E011", {"serializer_class": serializer(["slug"])}),
    (
        "E011",
        {"serializer_class": serializer(["title"], title=Custom(queryset=[], write_only=True))},
    ),
    ("E012", {"ttl_ms": -1}),
    ("E012", {"ttl_ms": "60"}),
    ("E012", {"cache_scope": "shared"}),
    ("E013", {"depends_on": ["no.Such"]}),
    ("E013", {"depends_on": Label}),
    ("E013", {"depends_on": "reading.Label"}),
    ("E014", {"template_name": "absent.md"}),
    ("E014", {"template_name": "reading/broken.md"}),
    ("E017", {"title_field": ["title"]}),
    ("E017", {"__init__": lambda self: None}),
    ("E017", {"get_policy": lambda self: 1 / 0}),
]


@pytest.mark.parametrize(("expected", "options"), MISTAKES)
def test_a_mistake_stops_only_its_own_family(expected, options):
    expose(Post, "title", **options)
    expose(Label, "name")
    assert ids() == [expected]
    assert list(Catalog().families) == ["reading.label"]


@pytest.mark.parametrize(
    "option", [name for name, value in vars(ModelResource).items() if not name.startswith("_")]
)
def test_no_value_of_any_option_makes_a_check_raise(registry, option):
    for value in (None, 7, "x", ["x"], [None], {"x": 1}, Post, object(), lambda *args: 1 / 0):
        with registry.isolated():
            expose(Post, "title", "writer", **{option: value})
            assert all(re.fullmatch(r"[EW]0\d\d", one) for one in ids())


def test_a_sound_declaration_has_no_messages():
    class Querying(serializer(["title", "writer"])):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            list(Label.objects.all())

    expose(Post, serializer_class=Querying, policy=Where(writer__in=Writer.objects.all()))
    expose(Writer, "name", uri="x://writers/{slug}")
    expose(Chapter, "slug", uri="x://writers/{writer__slug}/{slug}", policy=Via("writer"))
    expose(Pair, "code", uri="x://pairs/{writer}/{code}")
    assert ids() == []


@pytest.mark.parametrize(
    "declare",
    [
        lambda family: register(family),
        lambda family: register()(family),
        lambda family: register("reading.Post")(family),
        lambda family: register(Base)(family),
        lambda family: register(Post)(object),
        lambda family: register_base("reading.Post")(family),
        lambda family: register(Post, Post)(family),
    ],
)
def test_a_wrong_registration(declare):
    declare(type("Family", (ModelResource,), {"fields": ["title"], "policy": SignedIn()}))
    expose(Label, "name")
    assert ids() == ["E001"]
    assert list(Catalog().families) == ["reading.label"]


@pytest.mark.parametrize(
    ("expected", "model", "options"),
    [
        ("E005", Session, {"fields": ["expire_date"]}),
        ("E005", User, {"fields": ["password"]}),
        ("E005", User, {"fields": ["username"], "uri": "x://users/{pk}/{password}"}),
        ("E003", Label, {"fields": ["description"], "description": lambda self, obj: "***"}),
        ("E014", Label, {"fields": ["name"], "with_url": True}),
    ],
)
def test_mistakes_with_other_models(expected, model, options):
    expose(model, **options)
    assert ids() == [expected]


def test_overlapping_templates():
    expose(Post, "title", uri="x://things/{pk}")
    expose(Label, "name", uri="x://{pk}/all")
    assert ids() == ["E010"]
    resource("x://things/all", policy=SignedIn())(lambda request: "")
    assert ids() == ["E010", "E010"]


@pytest.mark.parametrize(
    ("expected", "uri", "options", "body"),
    [
        ("E006", "x://a", {}, lambda request: ""),
        ("E008", "a", {"policy": SignedIn()}, lambda request: ""),
        ("E008", None, {"policy": SignedIn()}, lambda request: ""),
        ("E012", "x://a", {"policy": SignedIn(), "ttl_ms": 0.5}, lambda request: ""),
        ("E013", "x://a", {"policy": SignedIn(), "depends_on": ["x"]}, lambda request: ""),
        ("E015", "x://a", {"policy": Owner("user")}, lambda request: ""),
        ("E016", "x://a", {"policy": SignedIn()}, lambda: ""),
        ("E016", "x://a", {"policy": SignedIn()}, lambda request, **rest: ""),
        ("E016", "x://a", {"policy": SignedIn()}, lambda request, key: ""),
        ("E016", "x://a/{key}", {"policy": SignedIn()}, lambda request: ""),
        ("E016", "x://a{?q}", {"policy": SignedIn()}, lambda request, q: ""),
    ],
)
def test_function_resources(expected, uri, options, body):
    resource(uri, **options)(body)
    assert ids() == [expected]
    assert not Catalog().resources


def test_function_names():
    for name in ("search", "two words", "twice", "twice"):
        tool(policy=SignedIn(), name=name)(lambda request: "")
    assert ids() == ["E016"] * 3


def test_warnings_about_other_families_allow_for_the_admin():
    expose(Chapter, "writer", policy=Via("writer"))
    assert ids() == ["W001", "W002"]
    assert all("unless" in one.msg and "if the admin exposes" in one.hint for one in messages())
    expose(Writer, "slug")
    expose(Post, "writer", search_fields=["writer__name"])
    assert ids() == ["W003"]


def test_a_misspelt_hook():
    expose(Post, "title", get_query_set=lambda self, request: None, get_slug=lambda self: None)
    [message] = messages()
    assert (message.id, message.hint) == ("mcp_resources.W004", "Did you mean 'get_queryset'?")


@pytest.mark.parametrize(
    ("expected", "value"),
    [
        ("E030", []),
        ("E030", {"max_listed": 1}),
        ("E031", {"ALLOW_ANONYMOUS": "False"}),
        ("E031", {"MAX_LISTED": 0}),
        ("E031", {"RATE_LIMIT": "often"}),
        ("E031", {"AUTHENTICATION_CLASSES": ["no.Such"]}),
        ("E031", {"POLICIES": {"a": SignedIn}}),
        ("E031", {"CONNECT_POLICY": Owner("pk")}),
    ],
)
def test_settings(settings, expected, value):
    settings.MCP_RESOURCES = value
    assert ids() == [expected]


def test_the_manual_explains_every_check():
    paths = [*ROOT.glob("mcp_resources/catalog/*.py"), ROOT / "mcp_resources/checks.py"]
    used = {one for path in paths for one in re.findall(r'"([EW]0\d\d)"', path.read_text())}
    manual = (ROOT / "docs/exposing.md").read_text()
    assert {one for one in used if one not in manual} == set()

"""Function resources, and cache hints."""

import datetime as dt

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone, translation

from mcp_resources import resource
from mcp_resources.policies import ModelPermission, Public, SignedIn, Where
from mcp_resources.testing import CallError, Client
from tests.reading.declaring import expose, link, uri_of
from tests.reading.testapp.models import Post, Writer


@pytest.mark.parametrize(
    ("value", "options", "expected"),
    [
        ("é", {}, {"mimeType": "text/plain", "text": "é"}),
        ("", {"mime_type": "text/markdown"}, {"mimeType": "text/markdown", "text": ""}),
        (b"\xff", {}, {"mimeType": "application/octet-stream", "blob": "/w=="}),
        (b"\xff", {"mime_type": "image/png"}, {"mimeType": "image/png", "blob": "/w=="}),
        ([dt.date(2026, 1, 1)], {}, {"mimeType": "application/json", "text": '["2026-01-01"]'}),
    ],
)
def test_a_fixed_resource(alice, value, options, expected):
    resource("app://fixed", policy=SignedIn(), **options)(lambda request: value)
    contents = alice.call("resources/read", uri="app://fixed")["contents"]
    assert contents == [{"uri": "app://fixed"} | expected]


def test_variables_become_typed_arguments(alice):
    @resource("app://days/{day}/{count}/{+path}{?loud}", policy=SignedIn())
    async def days(request, day: dt.date, count: int, path: str, loud: bool = False):
        return [day + dt.timedelta(count), path, loud]

    resource("app://days/2026-01-01/0/special", policy=SignedIn())(lambda request: "special")
    assert alice.read("app://days/2026-01-01/2/~a/b%20c") == ["2026-01-03", "~a/b c", False]
    assert alice.read("app://days/2026-01-01/0/a?loud=true") == ["2026-01-01", "a", True]
    assert alice.read("app://days/2026-01-01/0/special") == "special"
    for wrong in ("soon/2/a", "2026-01-01/x/a", "2026-01-01/2", "2026-01-01/2/a?other=1"):
        assert not alice.can_read(f"app://days/{wrong}")
    [template] = alice.call("resources/templates/list")["resourceTemplates"]
    assert template["name"] == "days"


def test_denied_hidden_and_missing_look_the_same(alice):
    expose(Writer, "name", title_field="name", policy=Where(name="Seen"))
    seen, hidden = Writer.objects.create(name="Seen"), Writer.objects.create()
    resource("app://closed", policy=ModelPermission("auth.view_user"))(lambda request: "x")

    @resource("app://writers/{key}", policy=SignedIn())
    def writer(request, key: int):
        if key < 0:
            raise PermissionDenied
        return Writer.objects.get(pk=key)

    assert alice.read(f"app://writers/{seen.pk}") == link(seen, "Seen")
    for path in ("closed", "writers/-1", "writers/0", f"writers/{hidden.pk}"):
        assert not alice.can_read(f"app://{path}")
    assert "app://closed" not in str(alice.resources())


def test_a_function_that_fails_or_gives_too_much(alice, settings):
    settings.MCP_RESOURCES = {"MAX_FILE_BYTES": 10}
    resource("app://large", policy=SignedIn())(lambda request: b"x" * 11)
    resource("app://broken", policy=SignedIn())(lambda request: {}["private"])
    with pytest.raises(CallError, match="larger than 10 bytes"):
        alice.read("app://large")
    with pytest.raises(CallError, match="The server failed") as raised:
        alice.read("app://broken")
    assert "private" not in str(raised.value)


SHARED = {"policy": Public(), "ttl_ms": 60_000, "cache_scope": "public"}
PUBLIC = (60_000, "public", "public, max-age=60")
PRIVATE = (60_000, "private", "private, max-age=60")


def hints(client, uri="django://reading/post"):
    response = client.post("resources/read", uri=uri)
    result = response.json()["result"]
    return result["ttlMs"], result["cacheScope"], response["Cache-Control"]


@pytest.fixture
def open_site(alice, settings):
    settings.MCP_RESOURCES = {"ALLOW_ANONYMOUS": True}


def test_the_default_is_uncached(alice):
    expose(Post, "title", policy=Public())
    assert hints(alice) == (0, "private", "private, no-store")


def test_nothing_is_public_on_a_site_that_asks_for_sign_in(alice):
    expose(Post, "title", **SHARED)
    assert hints(alice) == PRIVATE


def test_public_pages_are_the_same_bytes_for_everyone(alice, open_site):
    expose(Post, "title", "writer", **SHARED)
    expose(Writer, "posts", policy=Public(name=""))
    writer = Writer.objects.create()
    Post.objects.bulk_create(Post(writer=writer) for _ in range(101))
    second = alice.read("django://reading/post")["next"]
    for uri in ("django://reading/post", second, uri_of(Post.objects.first())):
        assert hints(alice, uri) == hints(Client(), uri) == PUBLIC
        assert alice.read(uri) == Client().read(uri)
    assert alice.call("resources/list")["cacheScope"] == "private"


@pytest.mark.parametrize(
    "options",
    [
        {"policy": SignedIn()},
        {"policy": Public(status="live") | Where(status="draft")},
        {"policy": Public(status=lambda: "live")},
        {"get_queryset": lambda self, request: Post.objects.all()},
        {"get_fields": lambda self, request: self.fields},
        {"fields": ["mine"], "mine": lambda self, request, obj: request.user.pk},
        {"fields": ["writer"]},
    ],
)
def test_what_may_depend_on_the_caller_is_private(alice, open_site, options):
    expose(Post, "title", **SHARED | options)
    expose(Writer, "name")
    assert hints(alice) == PRIVATE


def middleware(setup):
    def factory(get_response):
        def run(request):
            with translation.override("en-us"), timezone.override(None):
                setup(request)
                return get_response(request)

        return run

    return factory


from_user = middleware(lambda request: setattr(request, "tenant", request.user.username))
from_session = middleware(lambda request: setattr(request, "tenant", request.session.get("t")))
in_french = middleware(lambda request: translation.activate("fr"))
in_tokyo = middleware(lambda request: timezone.activate("Asia/Tokyo"))


@pytest.mark.parametrize(
    "path",
    [
        *(f"{__name__}.{name}" for name in ("from_user", "from_session", "in_french", "in_tokyo")),
        "django.middleware.locale.LocaleMiddleware",
    ],
)
def test_a_context_chosen_for_the_caller_is_private(alice, open_site, settings, path):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, path]
    expose(Post, "title", **SHARED)
    resource("app://fixed", **SHARED)(lambda request: "x")
    with translation.override("en-us"):
        for client in (alice, Client()):
            assert hints(client) == hints(client, "app://fixed") == PRIVATE


def test_a_database_router_makes_it_private(alice, open_site, settings):
    settings.DATABASE_ROUTERS = [object()]
    expose(Post, "title", **SHARED)
    assert hints(alice) == PRIVATE


def test_a_public_function_cannot_see_who_asked(alice, open_site):
    @resource("app://who", **SHARED)
    def who(request):
        return [request.user.is_authenticated, request.headers.get("Authorization")]

    assert hints(alice, "app://who") == PUBLIC
    assert alice.read("app://who") == [False, None]

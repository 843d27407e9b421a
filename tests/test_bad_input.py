"""Whatever is sent, the reply is JSON-RPC that blames the caller and gives nothing away."""

import json
import logging
import re
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mcp_resources.methods.dispatch import METHODS
from mcp_resources.testing import Client
from tests.protocol.testapp.models import Memo
from tests.protocol.wire import (
    LEGACY,
    MEMOS,
    META,
    MODERN,
    Wire,
    initialize,
    message,
    mirrored,
    modern,
    small_site,
)

examples = settings(
    max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture, "too_slow"]
)

AWKWARD = [
    *("", " ", "\0", "a\0b", "\ud800", "\r\n", "%", "%00", "%ff", "%ed%a0%80", "\\", "'", '"', "~"),
    *("..", "/", "?", "#", "{pk}", "%s", "²", "٣", "ß", "𝔘", "-1", "0", "1", "1e999", "NaN"),
    *(str(2**63), "9" * 40, "9" * 5000, "0000-00-00", "9999-12-31T23:59:59-23:59", "' OR 1=1 --"),
]
texts = st.sampled_from(AWKWARD) | st.text(max_size=12)
numbers = (
    st.sampled_from([2**31, 2**63, -(2**63) - 1, 10**400, 1e308]) | st.integers() | st.floats()
)
values = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)
FIELDS = ["title", "body", "amount", "rank", "due", "done", "parent"]
uris = st.builds(
    lambda form, parts: form.format(*parts),
    st.sampled_from(
        [
            *(MEMOS + end for end in ("/{}", "/{}/{}", "?search={}", "?cursor={}", "?{}={}")),
            *("ROW/{}", "ROW/body?offset={}", "ROW/parent?cursor={}", "memo://rank/{}/{}"),
            *("django://{}/{}", "test://echo/{}", "{}://{}", "{}"),
        ]
    ),
    st.tuples(*[texts | texts.map(lambda text: quote(text, errors="surrogatepass"))] * 2),
)


@pytest.fixture
def site(db, registry, settings, caplog):
    settings.MCP_RESOURCES = {"RATE_LIMIT": None}
    site = small_site()
    Memo.objects.filter(owner=site.bob.user).update(title="Bob's secret")

    def check(response):
        text = response.content.decode()
        assert response.status_code < 500, text
        assert not re.search(r"Traceback|SELECT |protocol_memo|Bob's secret|-32603", text), text
        logged = [one for one in caplog.records if one.levelno >= logging.ERROR]
        caplog.clear()
        assert not logged, logging.Formatter().format(logged[0])
        if response.get("Content-Type") == "application/json":
            replies = json.loads(text, parse_constant=pytest.fail)
            for reply in replies if isinstance(replies, list) else [replies]:
                assert ("result" in reply) != ("error" in reply)
        else:
            assert response.status_code in (202, 204) or text.startswith("event: message")
        return response

    site.check = check
    return site


def requests(site):
    """A valid request for each method, and each tool."""
    query = {"family": "protocol.memo", "filters": [{"field": "rank", "op": "in", "value": [0]}]}
    tools = {
        "describe": {"family": "protocol.memo"},
        "search": {"query": "seeds"},
        "fetch": {"id": site.hers},
        "query": query | {"order_by": ["due"], "fields": ["title"], "limit": 5, "cursor": ""},
        "aggregate": query
        | {"function": "sum", "field": "amount", "group_by": "due", "period": "day"},
        "measure": {"text": "a", "times": 2},
    }
    template = {"type": "ref/resource", "uri": "memo://rank/{rank}/{pk}"}
    listed = [
        ("initialize", initialize(LEGACY[0])["params"]),
        *((method, {"cursor": ""}) for method in METHODS if method.endswith("/list")),
        *(
            (f"resources/{verb}", {"uri": site.hers})
            for verb in ("read", "subscribe", "unsubscribe")
        ),
        ("subscriptions/listen", {"notifications": {"resourceSubscriptions": [site.hers]}}),
        ("prompts/get", {"name": "review", "arguments": {"uri": site.hers, "concern": "tone"}}),
        *(
            (
                "completion/complete",
                {
                    "ref": ref,
                    "argument": {"name": name, "value": "1"},
                    "context": {"arguments": {"rank": "0"}},
                },
            )
            for ref, name in [
                (template, "pk"),
                (template, "rank"),
                ({"type": "ref/prompt", "name": "review"}, "uri"),
            ]
        ),
        *(("tools/call", {"name": name, "arguments": given}) for name, given in tools.items()),
        ("server/discover", {}),
        ("ping", {}),
    ]
    assert {method for method, _ in listed} == set(METHODS)
    return listed


def with_one_replaced(value, new):
    """Every copy of the value in which one part, at any depth, is ``new``."""
    yield new
    if isinstance(value, dict):
        for key, item in value.items():
            yield from (value | {key: other} for other in with_one_replaced(item, new))
    elif isinstance(value, list):
        yield from ([other] for other in with_one_replaced(value[0], new))


@pytest.mark.parametrize("new", ["a\0", "9" * 40, 10**40, -1, None, [], {"a": {}}], ids=repr)
def test_each_parameter_of_each_method(site, new):
    for method, params in requests(site):
        for changed in with_one_replaced(params, new):
            if not isinstance(changed, dict):
                continue
            if method == "subscriptions/listen":
                site.check(site.alice.modern(method, **changed))
            else:
                site.check(site.alice.speak(LEGACY[0], method, **changed))


@examples
@given(data=st.data(), new=values)
def test_whole_requests(site, data, new):
    method, params = data.draw(st.sampled_from(requests(site)))
    is_modern = data.draw(st.booleans())
    body = message(method, **params, **({"_meta": META} if is_modern else {}))
    changed = data.draw(st.sampled_from(list(with_one_replaced(body, new))[::-1]))
    batched = not is_modern and data.draw(st.booleans())
    site.check(
        site.alice.send([changed] if batched else changed, mirrored(body) if is_modern else {})
    )


@examples
@given(at=st.integers(0, 250), cut=st.integers(0, 5), junk=st.binary(max_size=4))
def test_damaged_bytes(site, at, cut, junk):
    body = modern("resources/read", uri=f"{MEMOS}?search=seeds")
    whole = json.dumps(body).encode()
    site.check(site.alice.send(whole[:at] + junk + whole[at + cut :], mirrored(body)))


@examples
@given(uri=uris)
def test_uris(site, uri):
    uri = uri.replace("ROW", site.hers)
    site.check(site.alice.modern("resources/read", uri=uri))
    site.check(site.alice.modern("tools/call", name="fetch", arguments={"id": uri}))


@pytest.fixture
def subscriber(site):
    return Wire(site.alice.user, asgi=True).start()


@settings(examples, max_examples=50)
@given(uri=uris, verb=st.sampled_from(["subscribe", "unsubscribe"]))
def test_uris_to_subscribe_to(site, subscriber, uri, verb):
    site.check(subscriber.send(message(f"resources/{verb}", uri=uri.replace("ROW", site.hers))))


@examples
@given(
    field=st.sampled_from(FIELDS),
    op=st.sampled_from(["eq", "lt", "in", "range", "contains", "is_null"]),
    value=texts | numbers | values,
)
def test_filter_values(site, field, op, value):
    value = [value, value] if op in ("in", "range") else value
    arguments = {"family": "protocol.memo", "filters": [{"field": field, "op": op, "value": value}]}
    site.check(site.alice.modern("tools/call", name="query", arguments=arguments))


HEADERS = ["MCP-Protocol-Version", "Mcp-Method", "Mcp-Name", "Mcp-Session-Id", "Origin", "Accept"]


@examples
@given(
    name=st.sampled_from([*HEADERS, "Authorization", "Content-Length", "Content-Type", "Cookie"]),
    start=st.sampled_from(
        ["", "Bearer ", "Bearer mcp_", "=?base64?", "http://", "a:", "sessionid=", MODERN]
    ),
    value=st.text(st.characters(max_codepoint=255), max_size=12)
    | st.sampled_from([a for a in AWKWARD if a.isascii()]),
    end=st.sampled_from(["", "?="]),
    is_modern=st.booleans(),
)
def test_headers(site, name, start, value, end, is_modern):
    body = (modern if is_modern else message)("resources/read", uri=site.hers)
    headers = (mirrored(body) if is_modern else {}) | {name: start + value + end}
    if name == "Content-Length" and not re.fullmatch(r"\d\d?", headers[name], re.ASCII):
        del headers[name]  # A server refuses these before Django sees them.
    site.check(site.alice.send(body, headers))


@pytest.fixture
def pagers(site):
    """For each kind of cursor: a real one of Alice's, and how to present one."""
    Memo.objects.bulk_create(Memo(owner=site.alice.user, title="More") for _ in range(110))
    client, query = Client(site.alice.user), {"family": "protocol.memo"}

    def refuses(method, params):
        def present(caller, cursor):
            reply = site.check(caller.modern(method, **params(cursor))).json()
            return "error" in reply or reply["result"].get("isError", False)

        return present

    return [
        (
            client.call("resources/list")["nextCursor"],
            refuses("resources/list", lambda cursor: {"cursor": cursor}),
        ),
        (
            client.read(MEMOS)["next"].partition("cursor=")[2],
            refuses("resources/read", lambda cursor: {"uri": f"{MEMOS}?cursor={cursor}"}),
        ),
        (
            client.tool("query", **query)["next_cursor"],
            refuses("tools/call", lambda c: {"name": "query", "arguments": query | {"cursor": c}}),
        ),
    ]


def test_a_cursor_serves_only_its_own_user_and_list(site, pagers):
    for cursor, refuses in pagers:
        assert refuses(site.bob, cursor)
        assert [refuses(site.alice, other) for other, _ in pagers] == [
            other != cursor for other, _ in pagers
        ]


def test_a_stale_cursor(site, pagers, settings):
    Memo.objects.all().delete()
    assert not any(refuses(site.alice, cursor) for cursor, refuses in pagers)
    settings.SECRET_KEY = "rotated"
    assert all(refuses(site.alice, cursor) for cursor, refuses in pagers)


@settings(examples, max_examples=50)
@given(at=st.integers(1, 60), junk=texts)
def test_a_forged_cursor(site, pagers, at, junk):
    for cursor, refuses in pagers:
        changed = "A" if cursor[at] != "A" else "B"
        assert refuses(site.alice, cursor[:at] + changed + junk + cursor[at + 1 :])

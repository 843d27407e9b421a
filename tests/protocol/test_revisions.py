import pytest
from mcp_types.methods import validate_server_result

import mcp_resources
from mcp_resources.testing import Client
from tests.protocol.testapp.models import Memo
from tests.protocol.wire import (
    CAPABILITIES,
    LEGACY,
    MEMOS,
    META,
    MODERN,
    VERSION,
    Wire,
    encoded,
    initialize,
    mirrored,
    modern,
    outcome,
)

LISTS = ["resources/list", "resources/templates/list", "prompts/list", "tools/list"]


def calls(site):
    review = {"type": "ref/prompt", "name": "review"}
    return [
        *((method, {}) for method in LISTS),
        ("resources/read", {"uri": site.hers}),
        ("resources/read", {"uri": f"{MEMOS}?search=nothing"}),
        ("prompts/get", {"name": "review", "arguments": {"uri": site.hers}}),
        ("completion/complete", {"ref": review, "argument": {"name": "uri", "value": "see"}}),
        ("tools/call", {"name": "measure"}),
        ("tools/call", {"name": "query", "arguments": {"family": "protocol.memo"}}),
        ("tools/call", {"name": "fetch", "arguments": {"id": site.his}}),
    ]


def nulls(value, path=""):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in ("structuredContent", "inputSchema"):  # The site's data, not MCP's.
                yield from nulls(item, f"{path}/{key}")
    elif value is None:
        yield path


@pytest.mark.parametrize("revision", [MODERN, *LEGACY])
def test_each_result_has_its_revisions_shape(site, revision):
    for method, params in calls(site):
        result = site.alice.speak(revision, method, **params).json()["result"]
        validate_server_result(method, revision, result)
        assert list(nulls(result)) == []
        hints = {key: result[key] for key in ("resultType", "ttlMs", "cacheScope") if key in result}
        if revision != MODERN:
            assert hints == {}
            continue
        cacheable = method in (*LISTS, "resources/read")
        assert hints == {"resultType": "complete"} | (
            {"ttlMs": 0, "cacheScope": "private"} if cacheable else {}
        )
        assert result["_meta"]["io.modelcontextprotocol/serverInfo"] == {
            "name": "django-mcp-resources",
            "version": mcp_resources.__version__,
        }


@pytest.mark.parametrize("method", LISTS[:3])
def test_an_empty_list_has_cache_hints_too(admin_user, registry, method):
    result = Wire(admin_user).modern(method).json()["result"]
    assert [] in result.values()
    assert {"resultType", "ttlMs", "cacheScope"} < result.keys()


def test_discover_and_initialize_work_alone_and_after_each_other(site):
    for _ in range(2):
        found = site.alice.modern("server/discover").json()["result"]
        validate_server_result("server/discover", MODERN, found)
        assert found["supportedVersions"] == [MODERN, *LEGACY]
        agreed = site.alice.send(initialize(LEGACY[0])).json()["result"]
        assert agreed["capabilities"] == found["capabilities"]


def test_only_asgi_advertises_notifications(site):
    for asgi, expected in ((True, {"subscribe": True, "listChanged": True}), (False, {})):
        found = Wire(site.alice.user, asgi=asgi).modern("server/discover").json()["result"]
        assert found["capabilities"]["resources"] == expected


def test_pages_are_stable_and_the_last_has_no_cursor(site):
    Memo.objects.bulk_create(Memo(owner=site.alice.user, title=str(n)) for n in range(230))
    pages = [site.alice.modern("resources/list").json()["result"]]
    while "nextCursor" in pages[-1]:
        cursor = pages[-1]["nextCursor"]
        pages.append(site.alice.modern("resources/list", cursor=cursor).json()["result"])
    entries = [entry for page in pages for entry in page["resources"]]
    assert [len(page["resources"]) for page in pages] == [100, 100, 32]
    assert len({entry["uri"] for entry in entries}) == 232
    assert entries == Client(site.alice.user).resources()


def test_tool_schemas_are_plain_objects(site):
    tools = site.alice.modern("tools/list").json()["result"]["tools"]
    assert len(tools) == 6
    for tool in tools:
        assert tool["inputSchema"]["type"] == "object"
        assert not {"$schema", "anyOf", "oneOf", "allOf", "$defs"} & tool["inputSchema"].keys()


def test_a_tool_result_is_both_text_and_structured(site):
    result = site.alice.modern("tools/call", name="measure").json()["result"]
    assert result["content"] == [{"type": "text", "text": '{"length":0,"even":false}'}]
    assert result["structuredContent"] == {"length": 0, "even": False}


@pytest.mark.parametrize(("revision", "code"), [(MODERN, -32602), *((r, -32002) for r in LEGACY)])
def test_unknown_invalid_and_hidden_uris_get_one_answer(site, revision, code):
    for uri in (site.his, f"{MEMOS}/0", f"{MEMOS}/abc", f"{MEMOS}/{'9' * 40}", "other://x", ""):
        response = site.alice.speak(revision, "resources/read", uri=uri)
        assert response.status_code == 200
        error = {"code": code, "message": "Resource not found", "data": {"uri": uri}}
        assert response.json() == {"jsonrpc": "2.0", "id": 1, "error": error}


@pytest.mark.parametrize(
    "method", ["no/such", "initialize", "ping", "resources/subscribe", "logging/setLevel"]
)
def test_a_method_outside_the_revision_is_404(site, method):
    assert outcome(site.alice.modern(method)) == (404, -32601)


@pytest.mark.parametrize(
    "meta",
    [
        None,
        {},
        {VERSION: MODERN},
        {CAPABILITIES: {}},
        META | {VERSION: None},
        META | {CAPABILITIES: []},
    ],
)
def test_meta_is_required(site, meta):
    assert outcome(site.alice.modern("tools/list", _meta=meta)) == (400, -32602)


@pytest.mark.parametrize("version", ["2099-01-01", "2024-11-05", "latest"])
def test_an_unsupported_version_names_the_supported_ones(site, version):
    header = {"MCP-Protocol-Version": version}
    for response in (
        site.alice.modern("tools/list", header, _meta=META | {VERSION: version}),
        site.alice.speak(version, "tools/list"),
        site.alice.speak(version, "notifications/initialized", id=None),
        site.alice.send([modern("tools/list")], header),
        site.alice.send(headers=header, verb="GET"),
    ):
        assert outcome(response) == (400, -32022)
        data = {"supported": [MODERN, *LEGACY], "requested": version}
        assert response.json()["error"]["data"] == data


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MCP-Protocol-Version", None),
        ("MCP-Protocol-Version", LEGACY[0]),
        ("Mcp-Method", None),
        ("Mcp-Method", "tools/list"),
        ("Mcp-Method", "Resources/Read"),
        ("Mcp-Name", None),
        ("Mcp-Name", encoded("test://echo/e")),
        ("Mcp-Name", encoded("test://echo/é").replace("base64", "BASE64")),
        ("Mcp-Name", "=?base64?not base64?="),
        ("Mcp-Name", "=?base64?/w==?="),
        ("Mcp-Name", "test://echo/é"),
    ],
)
def test_a_missing_or_different_header_is_a_mismatch(site, name, value):
    response = site.alice.modern("resources/read", {name: value}, uri="test://echo/é")
    assert outcome(response) == (400, -32020)
    assert name in response.json()["error"]["message"]
    assert response.json()["id"] == 1


@pytest.mark.parametrize(
    ("uri", "header"),
    [
        ("test://echo/a", "test://echo/a"),
        ("test://echo/a", encoded("test://echo/a")),
        ("test://echo/世界", encoded("test://echo/世界")),
    ],
)
def test_headers_are_trimmed_and_decoded_then_compared(site, uri, header):
    body = modern("resources/read", uri=uri)
    headers = {k.lower(): f" {v}\t" for k, v in (mirrored(body) | {"Mcp-Name": header}).items()}
    [contents] = site.alice.send(body, headers).json()["result"]["contents"]
    assert (contents["uri"], contents["text"]) == (uri, uri.rpartition("/")[2])

import json
import time
from types import SimpleNamespace

import httpx
import psutil
import pytest

from mcp_resources import resource
from mcp_resources.policies import SignedIn
from mcp_resources.serving import rates
from tests.clients.channel import SETTINGS, Channel
from tests.harness import Server
from tests.protocol.wire import MEMOS, Wire, message, outcome, small_site

PING = message("ping")
MEGABYTE = 1024 * 1024


@pytest.fixture
def site(db, registry):
    return small_site()


@pytest.fixture
def clock(monkeypatch, settings):
    """Three calls a minute, twenty seconds into a minute."""
    settings.MCP_RESOURCES = {"RATE_LIMIT": "3/min"}
    clock = SimpleNamespace(now=20, time=lambda: clock.now)
    monkeypatch.setattr(rates, "time", clock)
    rates._in_process.clear()
    return clock


def padded(size):
    return json.dumps(PING).encode()[:-1].ljust(size - 1) + b"}"


def nested(depth):
    """A request that is this many levels deep in all."""
    inner = b"[" * (depth - 2) + b"]" * (depth - 2)
    return b'{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":%s}}' % inner


@pytest.mark.parametrize("asgi", [False, True])
def test_body_size_also_before_authentication(site, asgi, django_assert_num_queries):
    alice = Wire(site.alice.user, asgi=asgi)
    assert outcome(alice.send(padded(MEGABYTE))) == (200, None)
    with django_assert_num_queries(0):
        for caller in (alice, Wire(asgi=asgi)):
            response = caller.send(padded(MEGABYTE + 1))
            assert outcome(response) == (413, 413)
            assert str(MEGABYTE) in response.json()["error"]["message"]


def test_a_lower_limit_of_djangos_is_the_one_named(site, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 500
    assert "500 bytes" in site.alice.send(padded(501)).json()["error"]["message"]


def test_depth(site):
    assert outcome(site.alice.send(nested(32))) == (200, None)
    assert outcome(site.alice.send(message("ping", wide=[[]] * 100, text="[" * 100))) == (200, None)
    for depth in (33, 400_000):
        response = site.alice.send(nested(depth))
        assert outcome(response) == (400, -32600)
        assert "32 levels" in response.json()["error"]["message"]


def test_uri_and_cursor_length(site):
    uri = "test://echo/".ljust(8192, "a")
    assert outcome(site.alice.modern("resources/read", uri=uri)) == (200, None)
    for response in (
        site.alice.modern("resources/read", uri=uri + "a"),
        site.alice.modern("resources/list", cursor=uri + "a"),
        site.alice.modern(
            "subscriptions/listen", notifications={"resourceSubscriptions": [uri + "a"]}
        ),
    ):
        assert response.json()["error"]["code"] == -32602
        assert "longer than 8192" in response.json()["error"]["message"]


def test_argument_length(site):
    def measure(length):
        arguments = {"text": "é" * length}
        return site.alice.modern("tools/call", name="measure", arguments=arguments).json()["result"]

    assert measure(100_000)["structuredContent"]["length"] == 100_000
    assert measure(100_001)["isError"]
    assert "100000" in measure(100_001)["content"][0]["text"]


def test_filters_in_a_query(site):
    filters = [{"field": "rank", "op": "eq", "value": 0}] * 1000
    arguments = {"family": "protocol.memo", "filters": filters}
    result = site.alice.modern("tools/call", name="query", arguments=arguments).json()["result"]
    assert result["isError"]
    assert "filters" in result["content"][0]["text"]


def test_batch_size(site):
    assert len(site.alice.send([PING] * 50).json()) == 50
    assert outcome(site.alice.send([PING] * 51)) == (400, -32600)


@pytest.mark.parametrize("limit", [{"MAX_FILE_BYTES": 1000}, {"QUERY_SECONDS": 60}])
def test_a_batch_has_the_room_and_time_of_about_one_call(site, settings, monkeypatch, limit):
    settings.MCP_RESOURCES = limit
    reads = []
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + 40 * len(reads))
    monkeypatch.setattr("mcp_resources.methods.dispatch.time", clock)
    if "QUERY_SECONDS" not in limit:
        settings.MCP_RESOURCES = limit | {"QUERY_SECONDS": None}

    @resource("test://large", policy=SignedIn())
    def large(request):
        reads.append(request)
        return "x" * 1000

    replies = site.alice.send([message("resources/read", n, uri="test://large") for n in range(4)])
    assert [one.get("error", {}).get("code") for one in replies.json()] == [None, None, 413, 413]
    assert len(reads) == 2


def test_the_rate_limit_is_on_by_default_and_can_be_turned_off(site, clock, settings):
    del settings.MCP_RESOURCES
    rates.charge(f"user:default/:{site.alice.user.pk}", 5999)
    assert [site.alice.send(PING).status_code for _ in range(2)] == [200, 429]
    settings.MCP_RESOURCES = {"RATE_LIMIT": None}
    assert site.alice.send(PING).status_code == 200


def test_the_rate_is_per_user_and_says_when_to_retry(site, clock):
    assert [site.alice.send(PING).status_code for _ in range(3)] == [200] * 3
    refused = Wire(site.alice.user).modern("resources/read", uri=MEMOS)  # By another token.
    assert (outcome(refused), refused["Retry-After"]) == ((429, 429), "40")
    assert (refused.json()["id"], refused.json()["error"]["data"]) == (1, {"retryAfter": 40})
    assert site.bob.send(PING).status_code == 200
    clock.now += 40
    assert site.alice.send(PING).status_code == 200


@pytest.mark.parametrize("body", [b"{", nested(33), [PING] * 51, message("no/such", None)])
def test_nonsense_counts_as_one_call(site, clock, body):
    assert [site.alice.send(body).status_code == 429 for _ in range(4)] == [False] * 3 + [True]


def test_each_call_of_a_batch_counts(site, clock):
    assert [site.alice.send([PING] * n).status_code for n in (3, 1)] == [200, 429]


def test_failed_sign_ins_count_against_their_address_and_lock_nobody_out(site, clock):
    wrong = {"Authorization": "Bearer mcp_wrong"}
    assert [Wire().send(PING, wrong).status_code for _ in range(4)] == [401, 401, 401, 429]
    assert Wire().send(b"{")["Retry-After"] == "40"
    assert Wire().send(PING, wrong, REMOTE_ADDR="127.0.0.2").status_code == 401
    assert site.alice.send(PING).status_code == 200


def test_anonymous_callers_count_by_address(site, clock, settings):
    settings.MCP_RESOURCES = settings.MCP_RESOURCES | {"ALLOW_ANONYMOUS": True}
    assert [Wire().send(PING).status_code for _ in range(4)] == [200, 200, 200, 429]
    assert Wire().send(PING, REMOTE_ADDR="127.0.0.2").status_code == 200


@pytest.mark.parametrize("backend", ["dummy.DummyCache", "db.DatabaseCache"])
def test_the_rate_holds_with_a_cache_that_cannot_count(site, clock, settings, backend):
    settings.CACHES = {"default": {"BACKEND": f"django.core.cache.backends.{backend}"}}
    assert [site.alice.send(PING).status_code for _ in range(4)] == [200, 200, 200, 429]


@pytest.mark.e2e
def test_the_rate_is_kept_in_a_shared_cache_and_holds_when_that_fails(site, clock, settings, redis):
    backend = "django.core.cache.backends.redis.RedisCache"
    settings.CACHES = {"default": {"BACKEND": backend, "LOCATION": redis.url}}
    assert [site.alice.send(PING).status_code for _ in range(4)] == [200, 200, 200, 429]
    redis.kill()  # The count goes with it.
    assert [site.alice.send(PING).status_code for _ in range(4)] == [200, 200, 200, 429]


PAST_THE_LIMITS = [
    (padded(MEGABYTE + 1), 413),
    (nested(500_000), -32600),
    (b"[" + b"{}," * 340_000 + b"{}]", -32600),
    (b"9" * MEGABYTE, -32700),
    (json.dumps(message("resources/read", uri="a" * 1_000_000)).encode(), -32602),
]
CALLS = {"RATE_LIMIT": "20/day"}


def flood(megabytes=200):
    """By default more than the cap would hold."""
    return (b"x" * MEGABYTE for _ in range(megabytes))


def cap(pid):
    """From now on the process may take 150 MB more, and 30 s of processor time in all."""
    if not hasattr(psutil, "RLIMIT_DATA"):
        pytest.skip("this system cannot cap another process")
    process = psutil.Process(pid)
    process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + 150 * MEGABYTE,) * 2)
    process.rlimit(psutil.RLIMIT_CPU, (30, 30))


@pytest.mark.parametrize("kind", ["daphne", "uvicorn"])
def test_the_tuned_path_refuses_under_a_cap(demo, kind):
    env = demo.env | {"MCP_RESOURCES": json.dumps(CALLS)}
    alice = {"Authorization": f"Bearer {demo.token('alice')}"}
    with (
        Server(kind, settings=SETTINGS, env=env) as server,
        httpx.Client(trust_env=False, timeout=30) as http,
    ):
        assert http.post(server.mcp_url, json=PING, headers=alice).status_code == 200
        cap(server.pid)
        for body, code in PAST_THE_LIMITS:
            reply = http.post(server.mcp_url, content=body, headers=alice).json()
            assert reply["error"]["code"] == code
        # Daphne takes a whole body into memory before it calls any application.
        body = flood(20) if kind == "daphne" else flood()
        assert http.post(server.mcp_url, content=body).status_code == 413
        batch = [message("resources/read", n, uri="test://large") for n in range(10)]
        assert "error" in http.post(server.mcp_url, json=batch, headers=alice).json()[-1]

        for headers in (alice, {"Authorization": "Bearer mcp_wrong"}):
            replies = [http.post(server.mcp_url, json=PING, headers=headers) for _ in range(21)]
            assert [replies[0].status_code == 429, replies[-1].status_code] == [False, 429]
            assert int(replies[-1].headers["Retry-After"]) > 0
        assert "Traceback" not in server.log


def test_stdio_refuses_under_a_cap(demo):
    with Channel(demo, **CALLS) as channel:
        assert channel.ask(PING)["result"] == {}
        cap(channel.process.pid)
        for body, code in PAST_THE_LIMITS:
            assert channel.ask(body)["error"]["code"] == code
        channel.process.stdin.writelines(flood())
        assert channel.ask(b"")["error"]["code"] == 413

        assert [channel.ask(b"{")["error"]["code"] for _ in range(21)][::20] == [-32700, 429]
        refused = channel.ask(message("ping", 7))
        assert (refused["id"], refused["error"]["code"]) == (7, 429)
        assert refused["error"]["data"]["retryAfter"] > 0

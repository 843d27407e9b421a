"""Real servers, PostgreSQL and Redis. Unless a test says so, no sweep runs."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from types import SimpleNamespace

import psutil
import psycopg
import pytest
from redis import Redis as RedisClient

from tests.changes.deployment import (
    LAYERS,
    MODULE,
    PAGE,
    Documented,
    Nginx,
    copies,
    environment,
    layer_settings,
    sweeping,
)
from tests.changes.site.scenes import SCENES
from tests.changes.streams import (
    END,
    Session,
    Stream,
    exchange,
    listen,
    listening,
    modern,
    play,
    read,
    remote,
    send,
)
from tests.harness import Redis, manage, wait_until
from tests.harness.docs import examples

pytestmark = pytest.mark.e2e


@pytest.fixture(scope="module")
def databases(postgresql):
    template = postgresql.create_database()
    code = (
        "from django.core.management import call_command as run;"
        "run('migrate', 'auth'); run('migrate', run_syncdb=True)"
    )
    env = environment(DATABASES={"default": template})
    manage("shell", "--command", code, settings=MODULE, env=env)
    return lambda **options: copies(postgresql, template["NAME"], **options)


def as_another_program(database, sql, *params):
    address = {"host": database["HOST"], "port": database["PORT"], "user": database["USER"]}
    with psycopg.connect(dbname=database["NAME"], **address) as connection:
        connection.execute(sql, params)


@pytest.fixture(scope="module")
def waiting(databases):
    """Streams that have minutes to wait, which they do while the other tests run."""
    aliases = databases()
    with (
        Documented("uvicorn", DATABASES=aliases) as server,
        Nginx(server) as nginx,
        ExitStack() as stack,
    ):
        act = remote(server.port)
        alice, bob, carol = (act("world") for _ in range(3))
        act("expire", carol["user"], 5)
        idle = stack.enter_context(listen(nginx.port, alice, [], **{"Accept-Encoding": "gzip"}))
        doomed = [stack.enter_context(listen(server.port, one, [])) for one in (bob, carol)]
        revoke = "UPDATE mcp_resources_token SET revoked_at = now() WHERE user_id = %s"
        as_another_program(aliases["default"], revoke, bob["user"])
        pool = stack.enter_context(ThreadPoolExecutor(2))
        endings = [pool.submit(stream.event, 60) for stream in doomed]
        yield SimpleNamespace(
            act=act, alice=alice, idle=idle, endings=endings, since=time.monotonic()
        )


@pytest.fixture(scope="module", params=LAYERS)
def site(request, databases, waiting):
    """Two ASGI servers, a WSGI one that writes, and nginx before the first and the last."""
    with ExitStack() as stack:
        redis = stack.enter_context(Redis())
        settings = {"DATABASES": databases(), **layer_settings(request.param, redis)}
        kinds = ["daphne", "uvicorn"][:: 1 if request.param == "pubsub" else -1]
        one, two, wsgi = (
            stack.enter_context(Documented(kind, **settings)) for kind in (*kinds, "gunicorn")
        )
        nginx = stack.enter_context(Nginx(one, wsgi))
        yield SimpleNamespace(
            layer=request.param,
            redis=redis,
            database=settings["DATABASES"]["default"],
            one=one,
            two=two,
            wsgi=wsgi,
            nginx=nginx,
            act=remote(nginx.port),
        )


def test_every_change_crosses_processes(site, subtests):
    # What a write raises does not depend on the layer.
    for name in SCENES if site.layer == "pubsub" else ["saves_and_updates", "there_and_back"]:
        with subtests.test(name):
            play(name, site.nginx.port, site.act)


def test_writers_that_exit_at_once(site):
    alice = site.act("world")
    rename = f"from tests.changes.site.actions import rename; rename({alice['key']}, '%s')\n"
    [flush] = examples(PAGE, "Task queues")
    with listen(site.one.port, alice, [alice["note"]]) as stream:
        site.wsgi.shell(rename % "By a command")
        assert stream.event() == alice["note"]
        site.wsgi.shell(f"{rename % 'By a job'}{flush}\nimport os; os._exit(0)")
        assert stream.event() == alice["note"]
        assert site.act("rename_in_a_fork", alice["key"], "By a child") == 0
        stream.expect(site.act, alice, [alice["note"]])


def test_a_2025_session_spans_processes(site):
    alice, bob, act = site.act("world"), site.act("world"), site.act
    one, two, note = site.one.port, site.two.port, alice["note"]
    session = Session(two, alice)
    assert "error" in session.call(two, "resources/subscribe", uri=bob["note"]).json

    def updates(stream, count=0):
        heard = list(islice((one for one in iter(stream.event, None) if one == note), count))
        return heard + [event for event in stream.settle(act, alice) if event != "list"]

    with session.stream(one) as stream:
        assert updates(stream) == []
        session.subscribe(two, note)
        act("rename", alice["key"], "Straight after subscribing")
        assert updates(stream, 1) == [note]

    act("rename", alice["key"], "First")  # Back to what it was when subscribed, with no stream.
    with session.stream(two) as stream:
        assert updates(stream, 1) == [note]
        assert session.call(one, "resources/unsubscribe", uri=note).json["result"] == {}
        assert updates(stream) == updates(stream) == []
        act("rename", alice["key"], "Unsubscribed")
        assert updates(stream) == []

    stolen = session.headers | bob["headers"]
    assert exchange(one, stolen, method="GET").status == 404


@contextmanager
def overhearing(site):
    """Yields a function for the commands that Redis has been sent since, other than pings."""
    with RedisClient(port=site.redis.port) as client, client.monitor() as monitor:

        def commands():
            client.echo("the-end")
            lines = iter(monitor.connection.read_response, None)
            found = []
            while b"the-end" not in (line := next(lines)):
                found += [line] if b"sequence" in line and b" lua]" not in line else []
            return found

        yield commands


def test_what_reaches_redis(site):
    alice = site.act("world")
    with listen(site.one.port, alice, [alice["note"]]) as stream, overhearing(site) as commands:
        site.act("fill_vault", "private-key", "private-value")
        site.act("save_many", alice["key"], 2000)
        stream.expect(site.act, alice, [alice["note"]])
        sent = commands()
    assert any(b"changes_vault" in line for line in sent)
    assert not any(b"private" in line for line in sent)
    assert 0 < sum(b"changes_note" in line for line in sent) < 10


@pytest.mark.parametrize(("fail", "mend"), [("kill", "start"), ("freeze", "thaw")])
def test_nobody_is_left_stale_by_a_redis_outage(site, fail, mend):
    """Each pair of notes is last written at another stage of the outage."""
    people = [site.act("world") for _ in range(8)]
    with ExitStack() as stack:
        clients = [
            (port, who, stack.enter_context(listen(port, who, [who["note"]])))
            for who, port in zip(people, [site.one.port, site.two.port] * 4, strict=True)
        ]
        stages = [None, getattr(site.redis, fail), None, getattr(site.redis, mend)]
        for stage, happen in enumerate(stages):
            if happen:
                happen()
            for number in range(3):
                for who in people[2 * stage :]:
                    site.act("rename", who["key"], f"Stage {stage}, write {number}")
            if stage == 2:
                local = site.act("world")
                with listen(site.one.port, local, [local["note"]]) as stream:
                    remote(site.one.port)("rename", local["key"], "In the same process")
                    assert stream.event() == local["note"]
        for index, (port, who, stream) in enumerate(clients):
            assert stream.event() == who["note"]
            assert read(port, who, who["note"])["title"] == f"Stage {index // 2}, write 2"
            # That event may be from before the outage, so a second outage has the only write.
            stream.settle(site.act, who)
        getattr(site.redis, fail)()
        for who in people:
            site.act("rename", who["key"], "Only during the outage")
        getattr(site.redis, mend)()
        for _, who, stream in clients:
            stream.expect(site.act, who, [who["note"]])


def test_a_dropped_message_is_made_up_for(site):
    alice = site.act("world")
    with (
        listen(site.one.port, alice, [alice["note"]]) as stream,
        RedisClient(port=site.redis.port) as client,
    ):
        stream.settle(site.act, alice)
        if site.layer == "pubsub":
            client.client_kill_filter(_type="pubsub")
        else:
            client.flushall()
        site.act("rename", alice["key"], "Sent to nobody")
        stream.expect(site.act, alice, [alice["note"]])


def test_a_database_outage_is_no_change(site, postgresql):
    alice, name = site.act("world"), site.database["NAME"]
    uris = [alice["note"], "test://careless"]
    with listen(site.one.port, alice, uris) as stream:
        postgresql.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        try:
            postgresql.execute(
                f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
            )
            for changed in uris:
                site.act("set_outside", "unused", "", changed)
            wait_until(lambda: "could not be rechecked" in site.one.log)
        finally:
            postgresql.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        stream.expect(site.act, alice, [])
        site.act("rename", alice["key"], "Afterwards")
        stream.expect(site.act, alice, [alice["note"]])


def test_wsgi_holds_no_stream(site):
    alice, port = site.act("world"), site.wsgi.port
    found = exchange(port, *modern(alice["headers"], "server/discover")).json["result"]
    assert found["capabilities"]["resources"] == {}
    with Stream(send(port, *listening(alice["headers"], [alice["note"], "list"]))) as stream:
        assert stream.message()["params"]["notifications"] == {}
        assert [stream.event(), stream.event()] == [END, None]
    legacy = alice["headers"] | {"MCP-Protocol-Version": "2025-11-25"}
    assert exchange(port, legacy, method="GET").status == 405


@pytest.mark.parametrize(
    ("kind", "application", "max_age"),
    [
        ("daphne", "application", 600),
        ("daphne", "plain", 0),
        ("uvicorn", "application", 0),
        ("uvicorn", "plain", 600),
    ],
)
def test_a_server_without_redis(databases, postgresql, waiting, kind, application, max_age):
    aliases = databases(CONN_MAX_AGE=max_age)
    with (
        Documented(kind, application, DATABASES=aliases, **sweeping(2)) as server,
        ExitStack() as stack,
    ):
        alice, name = remote(server.port)("world"), aliases["default"]["NAME"]
        streams = [
            stack.enter_context(listen(server.port, alice, [alice["note"]])) for _ in range(50)
        ]
        # With CONN_MAX_AGE, the pool's threads keep theirs, as does the request that made Alice.
        count = f"SELECT count(*) FROM pg_stat_activity WHERE datname = '{name}'"
        wait_until(lambda: postgresql.execute(count)[0][0] <= (9 if max_age else 0))
        if application != "plain":
            assert psutil.Process(server.pid).num_threads() <= 20

        as_another_program(aliases["default"], "UPDATE changes_note SET title = 'Swept'")
        assert {stream.event() for stream in streams} == {alice["note"]}

        assert server.stop(timeout=10) in (0, -15)
        assert {(stream.event(), stream.event()) for stream in streams} == {(END, None)}
        assert all(stream.ended_cleanly for stream in streams)
        assert "Traceback" not in server.log


@pytest.mark.parametrize("kind", ["daphne", "uvicorn"])
def test_a_client_that_stops_reading_is_not_buffered_for(databases, waiting, kind):
    uris, rounds = [f"test://wide/{number}{'x' * 8000}" for number in range(60)], 30
    with Documented(kind, DATABASES=databases()) as server:
        act = remote(server.port)
        alice = act("world")
        alice["headers"]["X-Forwarded-For"] = "127.0.0.1"  # So that both have one address.
        with (
            closing(send(server.port, *listening(alice["headers"], uris))) as stalled,
            listen(server.port, alice, uris) as reading,
        ):
            stalled.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
            response = stalled.getresponse()
            for number in range(rounds):
                act("set_outside", "wide", str(number), uris[0])
                assert {reading.event() for _ in uris} == set(uris)
            act("revoke", alice["user"])
            assert reading.event() == END
            *events, last = [line for line in response.read().splitlines() if b"data: " in line]
    assert "result" in json.loads(last[6:])
    assert len(events) < len(uris) * rounds / 2  # What the kernel's buffers hold.


def test_a_dead_credential_ends_its_stream_within_a_minute_with_no_hint(waiting):
    assert [ending.result() for ending in waiting.endings] == [END, END]


def test_a_stream_outlives_90_idle_seconds_behind_gzip_and_a_default_nginx(waiting):
    time.sleep(max(0, waiting.since + 90 - time.monotonic()))
    assert waiting.idle.comments >= 5
    waiting.idle.expect(waiting.act, waiting.alice, [])

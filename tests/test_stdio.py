import json
import os
import select
import signal
import time

import psutil
import pytest

from tests.clients.channel import Channel
from tests.harness import wait_until
from tests.protocol.wire import LEGACY, initialize, message, modern

SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"
A, B = "test://count/a", "test://count/b"


def bump(name, build=modern):
    return build("tools/call", "bump", name="bump", arguments={"name": name})


def cancel(id_):
    return message("notifications/cancelled", None, requestId=id_)


def summary(one):
    """A response's id, or a notification's kind, subscription and URI."""
    if "method" not in one:
        return (one["id"],)
    params = one.get("params", {})
    subscription = params.get("_meta", {}).get(SUBSCRIPTION, params.get("requestId"))
    return one["method"].removeprefix("notifications/"), subscription, params.get("uri")


def received(channel, count):
    return {summary(channel.receive()) for _ in range(count)}


def test_subscriptions_share_the_channel_and_either_side_can_end_them(demo):
    with Channel(demo) as channel:
        accepted = channel.listen(1, resourceSubscriptions=[A, "django://shop/order/18"])
        assert accepted == {
            "_meta": {SUBSCRIPTION: 1},
            "notifications": {"resourceSubscriptions": [A]},
        }
        channel.listen("1", resourceSubscriptions=[A, B])
        channel.listen(3, toolsListChanged=True)
        channel.send(bump("a"))
        assert received(channel, 4) == {
            ("bump",),
            ("resources/updated", 1, A),
            ("resources/updated", "1", A),
            ("tools/list_changed", 3, None),
        }

        reused = channel.ask(modern("tools/list", 1))
        assert (reused["error"]["code"], "id" in reused) == (-32600, False)

        channel.send(cancel(1), cancel("unknown"), cancel([]), bump("a"))
        assert received(channel, 2) == {("bump",), ("resources/updated", "1", A)}

        last = channel.finish()
        assert len(last) == 4
        for id_ in ("1", 3):
            result, cancelled = (one for one in last if id_ in summary(one))
            assert result["result"]["resultType"] == "complete"
            assert summary(cancelled) == ("cancelled", id_, None)


def test_cancelled_subscriptions_free_their_places_and_ids(demo):
    with Channel(demo, MAX_STREAMS_PER_USER=1) as channel:
        for _ in range(3):
            channel.listen(1, resourceSubscriptions=[A])
            refused = channel.ask(modern("subscriptions/listen", 2, notifications={}))
            assert (refused["id"], refused["error"]["code"]) == (2, 429)
            channel.send(cancel(1))
        assert channel.finish() == []


def test_a_slow_request_holds_up_no_other_and_is_silent_once_cancelled(demo, tmp_path):
    with Channel(demo) as channel:
        channel.send(modern("resources/read", "slow", uri=f"test://wait/{tmp_path}"))
        wait_until((tmp_path / "started").exists)
        channel.send(cancel("slow"))
        assert channel.ask(modern("tools/list", "quick"))["id"] == "quick"
        (tmp_path / "go").touch()
        assert channel.finish() == []


def test_a_2025_client_keeps_its_revision_and_is_notified(demo):
    with Channel(demo) as channel:
        channel.send(initialize(LEGACY[-1]), message("notifications/initialized", None))
        assert channel.receive()["result"]["protocolVersion"] == LEGACY[-1]
        assert [one["id"] for one in channel.ask([message("ping", 2), message("ping", 3)])] == [
            2,
            3,
        ]
        assert channel.ask(message("resources/subscribe", uri=A))["result"] == {}
        channel.send(bump("a", message))
        assert received(channel, 3) == {
            ("bump",),
            ("resources/updated", None, A),
            ("tools/list_changed", None, None),
        }

        assert "resultType" in channel.ask(modern("tools/list"))["result"]
        channel.ask(initialize(LEGACY[0]))
        assert channel.ask([message("ping")])["error"]["code"] == -32600
        assert channel.finish() == []


def test_a_user_who_is_removed_loses_the_subscription_and_the_channel(demo):
    users = "from django.contrib.auth.models import User; User.objects"
    demo.shell(f"{users}.create_user('passing')")
    with Channel(demo, "--user", "passing", SWEEP_SECONDS=0.2) as channel:
        try:
            channel.listen(1, resourceSubscriptions=[A])
        finally:
            demo.shell(f"{users}.get(username='passing').delete()")
        assert [summary(channel.receive()) for _ in range(2)] == [(1,), ("cancelled", 1, None)]
        assert channel.ask(modern("tools/list"))["error"]["code"] == 401
        assert channel.finish() == []


def test_all_input_is_answered_after_its_end(demo):
    with Channel(demo) as channel:
        channel.send(*(message("ping", n) for n in range(200)))
        channel.process.stdin.write(json.dumps(message("ping", 200)).encode())  # No newline.
        assert sorted(one["id"] for one in channel.finish()) == list(range(201))


def test_bad_lines_get_errors_and_the_channel_lives(demo):
    with Channel(demo, MAX_BODY_BYTES=1000) as channel:
        for line, id_, code in [
            (b"{", None, -32700),
            (b"\xff\0", None, -32700),
            (b"5", None, -32600),
            (message("ping", 2, deep=json.loads("[" * 40 + "]" * 40)), 2, -32600),
            (message("ping", 3, pad="x" * 1000), 3, 413),
            (message("ping", 4, pad="x" * 100_000), None, 413),
        ]:
            reply = channel.ask(line)
            assert (reply.get("id"), reply["error"]["code"]) == (id_, code)
        channel.send(
            b"",
            {"jsonrpc": "2.0", "id": 9, "result": {}},
            message("notifications/initialized", None) | {"params": 5},
            message("notifications/cancelled", None) | {"params": 5},
            b" " + json.dumps(message("ping", 5)).encode() + b"\r",
        )
        assert channel.finish() == [{"jsonrpc": "2.0", "id": 5, "result": {}}]


@pytest.mark.parametrize(
    ("program", "unbuffered", "printed"),
    [
        (("django", "mcp_stdio"), "", ["PRINT_IN_SETTINGS", "PRINT_ON_IMPORT"]),
        (("django", "mcp_stdio"), "1", ["PRINT_ON_IMPORT"]),
        (("mcp_resources",), "1", ["PRINT_IN_SETTINGS", "PRINT_ON_IMPORT"]),
    ],
)
def test_prints_while_apps_load_or_in_a_call_go_to_stderr(demo, program, unbuffered, printed):
    env = {"PYTHONUNBUFFERED": unbuffered} | {name: name for name in printed}
    with Channel(demo, program=program, env=env) as channel:
        reply = channel.ask(modern("tools/call", name="shout"))
        assert reply["result"]["structuredContent"] == {"read": ""}
        assert channel.finish() == []
        for text in (*printed, "by print", "by descriptor", "by a child"):
            assert text in channel.stderr


def test_the_site_sees_the_host(demo):
    with Channel(demo, "--host", " https://North.test:8443/ ") as channel:
        [contents] = channel.ask(modern("resources/read", uri="test://host"))["result"]["contents"]
        assert contents["text"].lower() == "https://north.test:8443/"


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["--user", "carol"], "no user"), (["--host", "bad host"], "--host")]
)
def test_a_wrong_user_or_host_stops_the_command(demo, arguments, cause):
    with Channel(demo, *arguments) as channel:
        assert channel.process.wait(60) == 1
        assert channel.process.stdout.read() == b""
        assert cause in channel.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_subscriptions_gracefully(demo, number):
    with Channel(demo) as channel:
        channel.listen(1, resourceSubscriptions=[A])
        channel.process.send_signal(number)
        assert list(map(summary, channel.rest())) == [(1,), ("cancelled", 1, None)]


@pytest.mark.parametrize("then", ["reads again", "closes the pipe", "terminates"])
def test_a_client_that_stops_reading(demo, then):
    with Channel(demo) as channel:
        channel.send(*(modern("resources/read", n, uri="test://large") for n in range(3)))
        assert select.select([channel.process.stdout], [], [], 60)[0]
        if then == "reads again":
            assert sorted(one["id"] for one in channel.finish()) == [0, 1, 2]
        elif then == "closes the pipe":
            channel.process.stdout.close()
        else:
            # Any thread may be given a signal. Linux prefers the one whose id is named.
            threads = psutil.Process(channel.process.pid).threads()
            time.sleep(0.5)  # For the loop to have nothing left to wake up for.
            os.kill(threads[1].id if psutil.LINUX else channel.process.pid, signal.SIGTERM)
        assert channel.process.wait(30) == 0

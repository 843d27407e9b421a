"""A client that shows exactly what a stream carries, and in what order."""

import json
import queue
import socket
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

from mcp_resources.protocol import revisions

LIST = "list"
END = "end"
PATIENCE = 20


def send(port, headers, message=None, *, method="POST", path="/mcp"):
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    connection.request(
        method, path, None if message is None else json.dumps(message), usual | headers
    )
    return connection


def modern(headers, method, **params):
    meta = {revisions.VERSION: revisions.MODERN, revisions.CAPABILITIES: {}}
    named = {"Mcp-Name": params["uri"]} if "uri" in params else {}
    return (
        headers | named | {"MCP-Protocol-Version": revisions.MODERN, "Mcp-Method": method},
        {"jsonrpc": "2.0", "id": 7, "method": method, "params": params | {"_meta": meta}},
    )


def listening(headers, uris):
    wanted = {"resourceSubscriptions": [uri for uri in uris if uri != LIST]}
    wanted |= {"resourcesListChanged": True} if LIST in uris else {}
    return modern(headers, "subscriptions/listen", notifications=wanted)


def exchange(port, headers, message=None, **options):
    """The response, with its JSON as `.json`."""
    with closing(send(port, headers, message, **options)) as connection:
        response = connection.getresponse()
        response.body = response.read()
    is_json = response.getheader("Content-Type") == "application/json"
    response.json = json.loads(response.body) if is_json else None
    return response


def read(port, who, uri):
    """The document, or None."""
    reply = exchange(port, *modern(who["headers"], "resources/read", uri=uri)).json
    return json.loads(reply["result"]["contents"][0]["text"]) if "result" in reply else None


def remote(port):
    """Runs the site's actions in the server at this port."""

    def act(name, *arguments):
        response = exchange(port, {}, list(arguments), path=f"/act/{name}")
        assert response.status == 200, name
        return response.json

    return act


class Stream:
    def __init__(self, connection):
        self._socket = connection.sock
        self._connection = connection
        self.response = connection.getresponse()
        assert self.response.status == 200, self.response.read()
        self.comments = 0
        self.ended_cleanly = False
        self._messages = queue.Queue()
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def _read(self):
        with suppress(OSError, HTTPException):
            while line := self.response.readline():
                self.comments += line.startswith(b":")
                if line.startswith(b"data: "):
                    self._messages.put(json.loads(line[6:]))
            self.ended_cleanly = True
        self._messages.put(None)

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._connection.close()

    def message(self, seconds=PATIENCE):
        """None once the connection has closed."""
        return self._messages.get(timeout=seconds)

    def event(self, seconds=PATIENCE):
        """A URI, LIST, or END for the final result."""
        message = self.message(seconds)
        if message is None:
            return None
        if "result" in message:
            assert message["result"]["resultType"] == "complete"
            return END
        if message["method"] == "notifications/resources/list_changed":
            return LIST
        assert message["method"] == "notifications/resources/updated"
        return message["params"]["uri"]

    def settle(self, act, who, *, lists=False):
        """All that arrives before the sentinels, changed twice, have been announced twice."""
        heard, rounds = [], 0
        # A list is checked at most once a second, so the sentinels go on for that long.
        until = time.monotonic() + 1.2 * lists
        while rounds < 2:
            rounds += time.monotonic() >= until
            act("beat", who["sentinels"][0])
            awaited = set(who["sentinels"])
            while awaited:
                event = self.event()
                assert event not in (None, END)
                awaited.discard(event)
                heard += [] if event in who["sentinels"] else [event]
        return heard

    def expect(self, act, who, expected, **options):
        heard = [self.event() for _ in expected] + self.settle(act, who, **options)
        assert sorted(heard) == sorted(expected), f"Heard {heard}, expected {expected}"


def listen(port, who, uris, **headers):
    """An acknowledged stream that also follows the sentinels."""
    request = listening(who["headers"] | headers, [*uris, *who["sentinels"]])
    stream = Stream(send(port, *request))
    stream.acknowledgment = stream.message()
    assert stream.acknowledgment.get("method") == "notifications/subscriptions/acknowledged"
    accepted = stream.acknowledgment["params"]["notifications"]
    stream.accepted = accepted["resourceSubscriptions"][: -len(who["sentinels"])]
    return stream


def play(name, port, act):
    """Hold a stream at the port while `act` goes through the scene."""
    who = expected = act("step", name)
    try:
        with listen(port, who, who["uris"]) as stream:
            assert stream.accepted == [uri for uri in who["uris"] if uri != LIST], stream.accepted
            while (expected := act("step", name)) is not None:
                stream.expect(act, who, expected, lists=LIST in who["uris"])
    except BaseException:
        while expected is not None:  # So that it cleans up, and starts afresh next time.
            expected = act("step", name)
        raise


class Session:
    """A 2025 client, whose requests may each go to another port."""

    def __init__(self, port, who):
        self.headers = who["headers"] | {"MCP-Protocol-Version": "2025-11-25"}
        client = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        response = self.call(port, "initialize", protocolVersion="2025-11-25", **client)
        self.headers["Mcp-Session-Id"] = response.getheader("Mcp-Session-Id")
        self.subscribe(port, *who["sentinels"])

    def call(self, port, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return exchange(port, self.headers, message)

    def subscribe(self, port, *uris):
        for uri in uris:
            assert self.call(port, "resources/subscribe", uri=uri).json["result"] == {}

    def stream(self, port):
        return Stream(send(port, self.headers, method="GET"))

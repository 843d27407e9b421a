"""One client, which adds up the time that it waited and the queries that it caused."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPResponse
from typing import Any
from urllib.parse import urlencode

from benchmarks.calls import PATH, BenchmarkError, Call
from benchmarks.wide.sites import WideSite

LEGACY = "2025-11-25"
CSRF = "x" * 32
Headers = dict[str, str]


@dataclass
class Caller:
    site: WideSite
    port: int
    credentials: dict[str, str]
    seconds: float = 0
    queries: int = 0
    headers: Any = None  # Of the last response.
    kept: dict[str, Any] = field(default_factory=dict)  # What is prepared once, and not timed.
    child: subprocess.Popen[bytes] | None = None

    def __post_init__(self) -> None:
        self.size = self.site.size
        self.connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        self.used_at = 0.0

    @contextmanager
    def timed(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - started

    def signed(self, credential: str) -> Headers:
        secret = self.credentials[credential]
        if credential in ("token", "oauth"):
            return {"Authorization": f"Bearer {secret}"}
        return {"Cookie": f"sessionid={secret}; csrftoken={CSRF}", "X-CSRFToken": CSRF}

    def request(self, path: str, body: bytes | None, headers: Headers) -> bytes:
        if time.monotonic() - self.used_at > 2:  # Before the server drops it as idle.
            self.connection.close()
            self.connection.connect()
        with self.timed():
            self.connection.request("GET" if body is None else "POST", path, body, headers)
            response = self.connection.getresponse()
            content = response.read()
        self.used_at, self.headers = time.monotonic(), response.headers
        self.queries += int(response.headers.get("X-Queries", 0))
        if response.status != 200:
            raise BenchmarkError(f"{path} was answered {response.status} {content[:300]!r}")
        return content

    def page(self, path: str, /, credential: str = "superuser", **form: Any) -> str:
        headers = self.signed(credential) | {"Content-Type": "application/x-www-form-urlencoded"}
        return self.request(path, urlencode(form, doseq=True).encode() or None, headers).decode()

    def modern(self, method: str, params: Any, credential: str) -> tuple[bytes, Headers]:
        call = Call("", method, params)
        headers = call.headers(self.port)
        del headers["Authorization"]
        return call.body(), headers | self.signed(credential)

    def call(self, method: str, /, credential: str = "token", **params: Any) -> Any:
        return result_of(json.loads(self.request(PATH, *self.modern(method, params, credential))))

    def legacy_headers(self, revision: str = LEGACY) -> Headers:
        session = {"Mcp-Session-Id": self.kept["session"]} if "session" in self.kept else {}
        return {
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": revision,
            **self.signed("token"),
            **session,
        }

    def legacy(self, method: str, /, **params: Any) -> Any:
        body = json.dumps(message(method, params)).encode()
        return result_of(json.loads(self.request(PATH, body, self.legacy_headers())))

    def initialize(self) -> Any:
        self.kept.pop("session", None)
        client = {"name": "benchmark", "version": "1"}
        result = self.legacy(
            "initialize", protocolVersion=LEGACY, capabilities={}, clientInfo=client
        )
        self.kept["session"] = self.headers["Mcp-Session-Id"]
        return result

    def batch(self, uris: list[str]) -> list[Any]:
        messages = [message("resources/read", {"uri": uri}, n) for n, uri in enumerate(uris)]
        body = self.request(PATH, json.dumps(messages).encode(), self.legacy_headers("2025-03-26"))
        return [content_of(result_of(reply)) for reply in json.loads(body)]

    def read(self, uri: str, credential: str = "token") -> Any:
        return content_of(self.call("resources/read", credential, uri=uri))

    def tool(self, name: str, /, **arguments: Any) -> Any:
        return self.call("tools/call", name=name, arguments=arguments)["structuredContent"]

    def walk(self, method: str, key: str) -> list[Any]:
        page = self.call(method)
        entries = page[key]
        while "nextCursor" in page:
            page = self.call(method, cursor=page["nextCursor"])
            entries += page[key]
        return entries

    def listen(self, **wanted: Any) -> Any:
        """What a new stream acknowledges. It is then dropped."""
        request = self.modern("subscriptions/listen", {"notifications": wanted}, "token")
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as stream, self.timed():
            stream.request("POST", PATH, *request)
            return first_event(stream.getresponse())["params"]["notifications"]

    def start_stdio(self) -> None:
        self.stop_stdio()
        with self.timed():
            self.child = self.site.piped("django", "mcp_stdio", "--user", "user1")

    def stop_stdio(self) -> None:
        if self.child:
            self.child.communicate()
            self.child = None

    def stdio(self, method: str, /, **params: Any) -> Any:
        assert self.child and self.child.stdin and self.child.stdout
        with self.timed():
            self.child.stdin.write(Call("", method, params).body() + b"\n")
            self.child.stdin.flush()
            line = self.child.stdout.readline()
        return result_of(json.loads(line or "{}"))

    def close(self) -> None:
        self.stop_stdio()
        self.connection.close()


def message(method: str, params: Any, number: int = 1) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def result_of(reply: Any) -> Any:
    if "result" not in reply or reply["result"].get("isError"):
        raise BenchmarkError(f"The reply was {str(reply)[:300]}")
    return reply["result"]


def content_of(result: Any) -> Any:
    """Parsed JSON, or else the text or the Base64."""
    [content] = result["contents"]
    if content["mimeType"] == "application/json":
        return json.loads(content["text"])
    return content.get("text", content.get("blob"))


def first_event(response: HTTPResponse) -> Any:
    for line in response:
        if line.startswith(b"data:"):
            return json.loads(line[5:])
    raise BenchmarkError(f"A stream ended with no event, and the status {response.status}.")

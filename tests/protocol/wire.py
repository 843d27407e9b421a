"""Messages as they are on the wire, and a small site to send them to."""

import base64
import json
from types import SimpleNamespace

from asgiref.sync import async_to_sync
from django import test
from django.contrib.auth.models import User

from mcp_resources import ModelResource, ResourceURI, prompt, register, resource, tool
from mcp_resources.models import Token
from mcp_resources.policies import Owner, SignedIn
from tests.protocol.testapp.models import Memo

MODERN = "2026-07-28"
LEGACY = ("2025-11-25", "2025-06-18", "2025-03-26")
VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
META = {VERSION: MODERN, CAPABILITIES: {}}
MEMOS = "django://protocol/memo"


def message(method, id=1, **params):
    """A 2025 request, or with ``id=None`` a notification."""
    return {"jsonrpc": "2.0", "method": method, "params": params} | (
        {} if id is None else {"id": id}
    )


def modern(method, id=1, **params):
    return message(method, id, **{"_meta": META} | params)


def initialize(revision):
    client = {"name": "test", "version": "1"}
    return message("initialize", protocolVersion=revision, capabilities={}, clientInfo=client)


def encoded(text):
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="


def mirrored(body):
    """The headers that go with a 2026-07-28 request."""
    headers = {"MCP-Protocol-Version": MODERN, "Mcp-Method": body["method"]}
    name = body["params"].get("uri" if body["method"] == "resources/read" else "name")
    return headers | ({"Mcp-Name": encoded(name)} if isinstance(name, str) else {})


def outcome(response):
    """The HTTP status and the JSON-RPC error's code."""
    return response.status_code, response.json().get("error", {}).get("code")


class Wire:
    def __init__(self, user=None, *, asgi=False):
        self.user = user
        self.headers = {}
        if user:
            self.headers["Authorization"] = f"Bearer {Token.objects.issue(user, name='Test')[1]}"
        http = (test.AsyncClient if asgi else test.Client)(enforce_csrf_checks=True)
        self.http = http

        async def through_asgi(*args, **options):
            return await http.generic(*args, **options)

        self._generic = async_to_sync(through_asgi) if asgi else http.generic

    def send(self, body=b"", headers=None, *, verb="POST", path="/mcp", **options):
        """A header given as None is left out."""
        headers = {k: v for k, v in (self.headers | (headers or {})).items() if v is not None}
        data = body if isinstance(body, bytes) else json.dumps(body)
        options = {"content_type": "application/json"} | options
        return self._generic(verb, path, data, headers=headers, **options)

    def modern(self, method, headers=None, /, **params):
        body = modern(method, **params)
        return self.send(body, mirrored(body) | (headers or {}))

    def speak(self, revision, method, /, **params):
        if revision == MODERN:
            return self.modern(method, **params)
        return self.send(message(method, **params), {"MCP-Protocol-Version": revision})

    def start(self, revision=LEGACY[0]):
        """Opens a 2025 session."""
        self.headers["Mcp-Session-Id"] = self.send(initialize(revision))["Mcp-Session-Id"]
        return self


def small_site():
    """Call it with the fixtures ``db`` and ``registry``."""

    @register(Memo)
    class Memos(ModelResource):
        uri = "memo://rank/{rank}/{pk}"
        fields = ["title", "body", "amount", "rank", "due", "done", "parent"]
        policy = Owner("owner")
        title_field = "title"
        search_fields = ["title", "body"]

    @resource("test://echo/{word}", policy=SignedIn(), title="Echo")
    def echo(request, word: str):
        """The word."""
        return word

    @prompt(policy=SignedIn(), title="Review")
    def review(request, uri: ResourceURI, concern: str = "clarity"):
        """Review a memo."""
        return f"Review it for {concern}."

    @tool(policy=SignedIn(), title="Measure")
    def measure(request, text: str = "", times: int = 1):
        """Count characters."""
        return {"length": len(text), "even": times % 2 == 0}

    alice, bob = (User.objects.create_user(name) for name in ("alice", "bob"))
    hers, his = (Memo.objects.create(owner=user, title="Seeds") for user in (alice, bob))
    return SimpleNamespace(
        alice=Wire(alice), bob=Wire(bob), hers=f"{MEMOS}/{hers.pk}", his=f"{MEMOS}/{his.pk}"
    )

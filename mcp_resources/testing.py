"""A small client, for a site to test what it exposes. It goes through the real endpoint."""

import base64
import json
from typing import Any

from django import test
from django.urls import reverse

from mcp_resources.models import Token
from mcp_resources.protocol import revisions
from mcp_resources.protocol.jsonrpc import JSON


class CallError(Exception):
    """The endpoint answered with a JSON-RPC error, or a tool with ``isError``."""

    def __init__(self, message: str, code: int | None = None, data: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data


class Client:
    """Calls as ``user``, by a token of its own; with no user, anonymously."""

    def __init__(self, user: Any = None, *, headers: dict[str, str] | None = None) -> None:
        self.headers = dict(headers or {})
        if user is not None:
            self.token, secret = Token.objects.issue(user, name="Test client")
            self.headers["Authorization"] = f"Bearer {secret}"
        self.http = test.Client()

    def post(self, method: str, **params: Any) -> Any:
        """The HTTP response to one request."""
        headers = {"MCP-Protocol-Version": revisions.MODERN, "Mcp-Method": method}
        if isinstance(name := params.get(revisions.NAMED_BY.get(method, "")), str):
            headers["Mcp-Name"] = f"=?base64?{base64.b64encode(name.encode()).decode()}?="
        meta = {revisions.VERSION: revisions.MODERN, revisions.CAPABILITIES: {}}
        return self.http.post(
            reverse("mcp_resources:endpoint"),
            {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": meta}},
            content_type="application/json",
            headers=headers | self.headers,
        )

    def call(self, method: str, **params: Any) -> JSON:
        """The result of one request. Raises CallError."""
        response = self.post(method, **params)
        if response.get("Content-Type") != "application/json":
            raise CallError(f"The site answered with status {response.status_code}, not JSON.")
        reply = response.json()
        if "error" in reply:
            raise CallError(**reply["error"])
        return dict(reply["result"])

    def read(self, uri: str) -> Any:
        """Parsed JSON, text or bytes, as the resource's type says."""
        [contents] = self.call("resources/read", uri=uri)["contents"]
        if "blob" in contents:
            return base64.b64decode(contents["blob"])
        is_json = contents["mimeType"] == "application/json"
        return json.loads(contents["text"]) if is_json else contents["text"]

    def can_read(self, uri: str) -> bool:
        try:
            self.read(uri)
        except CallError as error:
            if error.code == -32602 and error.data == {"uri": uri}:
                return False
            raise
        return True

    def rows(self, uri: str) -> list[JSON]:
        """Every item of a collection, following ``next``."""
        page = self.read(uri)
        items = list(page["items"])
        while "next" in page:
            page = self.read(page["next"])
            items += page["items"]
        return items

    def resources(self) -> list[JSON]:
        """Every page of ``resources/list``."""
        page = self.call("resources/list")
        entries = list(page["resources"])
        while "nextCursor" in page:
            page = self.call("resources/list", cursor=page["nextCursor"])
            entries += page["resources"]
        return entries

    def tool(self, name: str, /, **arguments: Any) -> Any:
        """The tool's structured content, or else its content blocks."""
        result = self.call("tools/call", name=name, arguments=arguments)
        if result.get("isError"):
            raise CallError(result["content"][0]["text"])
        return result.get("structuredContent", result["content"])

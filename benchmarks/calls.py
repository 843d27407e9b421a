"""The requests of each kind of work, and the checking of their answers."""

import json
import random
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from http.client import HTTPConnection
from typing import Any

from benchmarks import data

REVISION = "2026-07-28"
PATH = "/mcp/"
COLLECTION = "django://shop/order"


class BenchmarkError(Exception):
    """Something went wrong that would make a figure meaningless."""


@dataclass(frozen=True)
class Call:
    token: str
    method: str
    params: dict[str, Any]
    keys: tuple[int, ...] = ()  # of the rows that the answer must hold, in order

    def body(self) -> bytes:
        meta = {
            "io.modelcontextprotocol/protocolVersion": REVISION,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": {"name": "benchmark", "version": "1"},
        }
        params = {**self.params, "_meta": meta}
        message = {"jsonrpc": "2.0", "id": 1, "method": self.method, "params": params}
        return json.dumps(message).encode()

    def headers(self, port: int) -> dict[str, str]:
        name = self.params.get("uri") or self.params.get("name")
        return {
            "Host": f"127.0.0.1:{port}",
            "Authorization": f"Bearer {self.token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "Content-Length": str(len(self.body())),
            "MCP-Protocol-Version": REVISION,
            "Mcp-Method": self.method,
            **({"Mcp-Name": name} if name else {}),
        }

    def raw(self, port: int) -> bytes:
        headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers(port).items())
        return f"POST {PATH} HTTP/1.1\r\n{headers}\r\n".encode() + self.body()

    def send(self, port: int) -> tuple[int, bytes]:
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        try:
            connection.request("POST", PATH, self.body(), self.headers(port))
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def document(self, port: int) -> Any:
        """The JSON inside the answer, from a resource or from a tool."""
        status, body = self.send(port)
        try:
            result = json.loads(body)["result"]
            [content] = result.get("contents") or result["content"]
            return json.loads(content["text"])
        except (KeyError, ValueError):
            raise BenchmarkError(f"{self.params} was answered {status} {body[:300]!r}") from None


def read_row(side: str, token: str, key: int) -> Call:
    if side == "mcpz":
        return Call(token, "tools/call", {"name": "get_order", "arguments": {"id": key}}, (key,))
    return Call(token, "resources/read", {"uri": f"{COLLECTION}/{key}"}, (key,))


def read_rows(side: str, tokens: list[str], rows: int) -> list[Call]:
    """Rows from all over the table, each read by its owner, in the same order on every side."""
    keys = random.Random(0).sample(range(1, rows + 1), 5_000)
    return [read_row(side, tokens[data.owner(key) - 1], key) for key in keys]


def read_first_pages(side: str, tokens: list[str], rows: int) -> list[Call]:
    method, params = "resources/read", dict[str, Any](uri=COLLECTION)
    if side == "mcpz":
        method, params = "tools/call", {"name": "list_orders", "arguments": {}}
    return [
        Call(token, method, params, tuple(data.keys_of(user, rows)[: data.PAGE]))
        for user, token in enumerate(tokens, start=1)
    ]


def rows_in(document: Any) -> list[tuple[int, dict[str, Any]]]:
    """Each row's key and fields, whichever way the side wraps them and spells their values."""
    items = document if isinstance(document, list) else document.get("items", [document])
    rows = []
    for item in items:
        fields = dict(item.get("fields", item))
        key = int(item["uri"].rpartition("/")[2]) if "uri" in item else fields.pop("id")
        fields["total"] = Decimal(fields["total"])
        fields["placed_at"] = datetime.fromisoformat(fields["placed_at"])
        rows.append((key, fields))
    return rows


def check_answer(port: int, call: Call) -> None:
    found = rows_in(call.document(port))
    if found != [(key, data.fields(key)) for key in call.keys]:
        raise BenchmarkError(
            f"{call.params} gave {len(found)} rows, starting {found[:1]}; "
            f"expected {len(call.keys)}, starting with key {call.keys[0]}."
        )


def check_refusals(port: int, side: str, tokens: list[str]) -> None:
    """A side that skipped the token or the owner would have an unfair start."""
    status, _ = read_row(side, "not-a-token", 1).send(port)
    if status != 401:
        raise BenchmarkError(f"{side} answered {status} to an unknown token.")
    _, body = read_row(side, tokens[1], 1).send(port)
    if data.fields(1)["reference"].encode() in body:
        raise BenchmarkError(f"{side} gave a row to a user who does not own it.")

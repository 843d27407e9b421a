"""Typed arguments: one description gives both the JSON Schema and the validation."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from mcp_resources.protocol.errors import InvalidParams, shown
from mcp_resources.protocol.jsonrpc import JSON

MAX_ARGUMENT_LENGTH = 100_000


class Signature:
    def __init__(self, parameters: Iterable[tuple[str, Any, Any]]) -> None:
        """Each parameter is a name, a type, and a default or ``msgspec.NODEFAULT``."""
        listed = list(parameters)
        self.types = {name: kind for name, kind, _ in listed}
        self._struct = msgspec.defstruct("Arguments", listed, kw_only=True)
        schema = msgspec.json.schema(self._struct)
        root = _inlined(schema, schema["$defs"], ())
        self.properties: dict[str, JSON] = root["properties"]
        self.required: list[str] = root.get("required", [])
        self.schema: JSON = {"type": "object", "properties": self.properties}
        if self.required:
            self.schema["required"] = self.required
        self.schema["additionalProperties"] = False

    def choices(self, name: str) -> list[Any]:
        schema = self.properties.get(name, {})
        return [c for part in (schema, *schema.get("anyOf", ())) for c in part.get("enum", ())]

    def bind(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments as their types, or an error that says how to correct them."""
        given = {}
        for name, value in arguments.items():
            if name not in self.types:
                known = ", ".join(self.types) or "none"
                raise InvalidParams(f"Unknown argument {shown(name)}. The arguments are: {known}.")
            if isinstance(value, str):
                value = self._tidied(name, value)
            # Models send null for an argument that they mean to leave out.
            if value is not None or name in self.required or "anyOf" in self.properties[name]:
                given[name] = value
        try:
            return msgspec.structs.asdict(msgspec.convert(given, self._struct, strict=False))
        except msgspec.ValidationError as error:
            raise InvalidParams(f"Invalid arguments: {str(error)[:500]}") from None

    def _tidied(self, name: str, value: str) -> Any:
        if len(value) > MAX_ARGUMENT_LENGTH:
            raise InvalidParams(f'"{name}" is longer than {MAX_ARGUMENT_LENGTH} characters.')
        if "\0" in value:
            raise InvalidParams(f'"{name}" holds a NUL character.')
        if choices := self.choices(name):
            typed = value.strip().casefold()
            matches = [choice for choice in choices if str(choice).casefold() == typed]
            if value not in choices and len(matches) != 1:
                raise InvalidParams(f'"{name}" must be one of: {", ".join(map(str, choices))}.')
            return value if value in choices else matches[0]
        schema = self.properties[name]
        parts = schema.get("anyOf", [schema])
        is_text = any(p.get("type", "string") == "string" and "format" not in p for p in parts)
        return value if is_text else value.strip()


def _inlined(node: Any, definitions: JSON, inside: tuple[str, ...]) -> Any:
    """The schema without ``$ref``, which several clients do not follow."""
    if isinstance(node, list):
        return [_inlined(item, definitions, inside) for item in node]
    if not isinstance(node, dict):
        return node
    node = dict(node)
    if reference := node.pop("$ref", None):
        name = reference.rpartition("/")[2]
        if name in inside:
            raise TypeError(f"the type {name} contains itself")
        node = {k: v for k, v in definitions[name].items() if k != "title"} | node
        inside = (*inside, name)
    node.pop("$defs", None)
    if "enum" in node and "type" not in node and all(isinstance(v, str) for v in node["enum"]):
        node["type"] = "string"
    return {key: _inlined(value, definitions, inside) for key, value in node.items()}

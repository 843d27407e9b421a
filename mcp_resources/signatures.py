"""Typed arguments: one description gives both the JSON Schema and the validation."""

import copy
import datetime
import re
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import product
from typing import Annotated, Any, get_args, get_origin

import msgspec
import msgspec.inspect
from django.db import models

from mcp_resources import typed
from mcp_resources.protocol.errors import InvalidParams, shown
from mcp_resources.protocol.jsonrpc import JSON

MAX_ARGUMENT_LENGTH = 100_000

_OFFSET = re.compile(r"\d(Z|[+-]\d\d:\d\d)$")
_NULL = {"type": "null"}
_TYPE_NAMES = {str: "string", int: "integer", bool: "boolean", type(None): "null"}
# By a schema's format or type: what reads its values as people type them.
_READERS: dict[str, "models.Field[Any, Any]"] = {
    "boolean": models.BooleanField(),
    "integer": models.IntegerField(),
    "number": models.FloatField(),
    "decimal": models.DecimalField(),
    "date": models.DateField(),
    "date-time": models.DateTimeField(),
    "time": models.TimeField(),
    "duration": models.DurationField(),
    "uuid": models.UUIDField(),
}


class Signature:
    def __init__(
        self, parameters: Iterable[tuple[str, Any, Any]], synonyms: Mapping[str, str] | None = None
    ) -> None:
        """Each parameter is a name, a type, and a default or ``msgspec.NODEFAULT``.

        ``synonyms`` are other spellings of names and choices, accepted but not advertised.
        """
        listed = list(parameters)
        self.types = {name: kind for name, kind, _ in listed}
        self.synonyms = synonyms or {}
        self._struct = msgspec.defstruct(
            "Arguments",
            [(name, _described(kind), _fresh(default)) for name, kind, default in listed],
            kw_only=True,
        )
        schema = msgspec.json.schema(self._struct)
        root = _portable(schema, schema["$defs"], ())
        _name_formats(root, msgspec.inspect.type_info(self._struct))
        self.properties: dict[str, JSON] = root["properties"]
        self.required: list[str] = root.get("required", [])
        for name, _, default in listed:
            if default not in (None, "", (), [], {}, msgspec.NODEFAULT, msgspec.UNSET):
                self.properties[name]["default"] = msgspec.json.decode(msgspec.json.encode(default))
            _drop_null(self.properties[name], default)
        self.schema: JSON = {"type": "object", "properties": self.properties}
        if self.required:
            self.schema["required"] = self.required
        self.schema["additionalProperties"] = False

    def choices(self, name: str) -> list[Any]:
        parts = _parts(self.properties.get(name, {}))
        if any(part.get("type") == "boolean" for part in parts):
            return ["true", "false"]
        return [choice for part in parts for choice in part.get("enum", ()) if choice is not None]

    def bind(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments as their types, or an error that says how to correct them."""
        given = self._object(self.schema, arguments, "")
        try:
            return msgspec.structs.asdict(msgspec.convert(given, self._struct, strict=False))
        except msgspec.ValidationError as error:
            reason = str(error)[:500].replace("`$.", "`")
            raise InvalidParams(f"Invalid arguments: {reason}.") from None

    def _among(self, written: Any, allowed: Iterable[Any]) -> list[Any]:
        """What the caller may have meant."""
        options = list(allowed)
        word = typed.folded(written).replace(" ", "_")
        for meant in (word, self.synonyms.get(word)):
            if found := [one for one in options if typed.folded(one).replace(" ", "_") == meant]:
                return [written] if written in found else found
        return []

    def _object(self, schema: JSON, value: Mapping[str, Any], inside: str) -> JSON:
        known, required = schema["properties"], schema.get("required", ())
        where = f' in "{inside}"' if inside else ""
        given = {}
        for written, item in value.items():
            names = [written] if written in known else self._among(written, known)
            if len(names) != 1 or names[0] in given:
                raise InvalidParams(
                    f"Unknown argument {shown(written)}{where}. "
                    f"The arguments are: {', '.join(known) or 'none'}."
                )
            name, parts = names[0], _parts(known[names[0]])
            # Models send null, or "" where it is no text, for what they mean to leave out.
            if name in required or not (item is None or item == "") or _takes(parts, item):
                given[name] = self._tidied(known[name], item, f"{inside}.{name}".lstrip("."))
        if missing := [name for name in required if name not in given]:
            about = known[missing[0]].get("description", "")
            raise InvalidParams(f'The argument "{missing[0]}" is missing{where}. {about}'.strip())
        return given

    def _tidied(self, schema: JSON, value: Any, name: str) -> Any:
        """The value in the form that its schema asks for, where that is beyond doubt."""
        if isinstance(value, str) and (len(value) > MAX_ARGUMENT_LENGTH or "\0" in value):
            raise InvalidParams(
                f'"{name}" holds a NUL or more than {MAX_ARGUMENT_LENGTH} characters.'
            )
        parts = [part for part in _parts(schema) if part.get("type") != "null"]
        if value is None or len(parts) != 1:
            return value
        [schema] = parts
        kind = schema.get("type", "")
        if kind in ("array", "object"):
            is_text = isinstance(value, str) and value.lstrip().startswith(("[", "{"))
            return self._structure(schema, typed.from_json(value, name) if is_text else value, name)
        if "enum" in schema:
            if len(meant := self._among(value, schema["enum"])) != 1:
                choices = ", ".join(map(str, schema["enum"]))
                raise InvalidParams(f'"{name}" must be one of: {choices}. It is {shown(value)}.')
            return meant[0]
        if schema.get("format") == "time" and _OFFSET.search(str(value)):
            return value  # No column holds such a time, but an argument can.
        reader = _READERS.get(schema.get("format") or kind)
        if reader is None or (kind == "integer" and type(value) is int):
            return str(value) if kind == "string" and type(value) in (int, float) else value
        parsed = typed.parse(reader, name, value)
        if not isinstance(parsed, typed.Days):
            return parsed
        if parsed.following - parsed.first > datetime.timedelta(days=1):
            raise InvalidParams(f'"{name}" needs a day, as YYYY-MM-DD. It is {shown(value)}.')
        return parsed.first if schema["format"] == "date" else typed.midnight(parsed.first)

    def _structure(self, schema: JSON, value: Any, name: str) -> Any:
        if schema["type"] == "array":
            items = value if isinstance(value, list) else [value]
            each = schema.get("items") or {}
            return [self._tidied(each, item, f"{name}[{at}]") for at, item in enumerate(items)]
        if not isinstance(value, dict):
            keys = ", ".join(schema.get("properties", ()))
            raise InvalidParams(f'"{name}" must be an object{keys and f" with the keys {keys}"}.')
        if "properties" in schema:
            return self._object(schema, value, name)
        each = schema.get("additionalProperties", {})
        return {key: self._tidied(each, item, name) for key, item in value.items()}


def _parts(schema: JSON) -> list[JSON]:
    return list(schema.get("anyOf", [schema]))


def _takes(parts: list[JSON], blank: str | None) -> bool:
    if blank is None:
        return any(part.get("type", "null") == "null" for part in parts)
    return any(
        part.get("type", "string") == "string"
        and "format" not in part
        and "" in part.get("enum", [""])
        for part in parts
    )


def _described(kind: Any) -> Any:
    if get_origin(kind) is not Annotated:
        return kind
    base, *notes = get_args(kind)
    return Annotated[base, *(msgspec.Meta(description=n) if type(n) is str else n for n in notes)]


def _fresh(default: Any) -> Any:
    """Each call gets its own copy, or one caller's changes would reach the next."""
    if default is msgspec.NODEFAULT:
        return default
    return msgspec.field(default_factory=partial(copy.deepcopy, default))


def _drop_null(schema: JSON, default: Any) -> None:
    """``X | None = None`` as just X: it can be left out, and some clients refuse ``anyOf``."""
    others = [part for part in schema.get("anyOf", ()) if part != _NULL]
    if default is None and len(others) == 1:
        del schema["anyOf"]
        schema.update(others[0] | schema)


def _name_formats(schema: JSON, info: Any) -> None:
    """msgspec names no format for a time that may be naive, which leaves a model to guess."""
    kinds = msgspec.inspect
    if isinstance(info, kinds.Metadata):
        _name_formats(schema, info.type)
    elif isinstance(info, kinds.UnionType):
        for part, option in product(_parts(schema), info.types):
            _name_formats(part, option)
    elif isinstance(info, kinds.DateTimeType | kinds.TimeType) and schema.get("type") == "string":
        schema["format"] = "time" if isinstance(info, kinds.TimeType) else "date-time"
    elif isinstance(info, kinds.CollectionType) and schema.get("items"):
        _name_formats(schema["items"], info.item_type)
    elif isinstance(info, kinds.DictType) and schema.get("additionalProperties"):
        _name_formats(schema["additionalProperties"], info.value_type)
    for field in getattr(info, "fields", ()):
        if inner := schema.get("properties", {}).get(field.encode_name):
            _name_formats(inner, field.type)


def _portable(node: Any, definitions: JSON, inside: tuple[str, ...]) -> Any:
    """The schema without ``$ref``, which several clients do not follow, and with typed enums."""
    if not isinstance(node, dict):
        return node
    node = {key: value for key, value in node.items() if key not in ("$defs", "discriminator")}
    if reference := node.pop("$ref", None):
        name = reference.rpartition("/")[2]
        if name in inside:
            raise TypeError(f"the type {name} contains itself")
        node = {k: v for k, v in definitions[name].items() if k != "title"} | node
        inside = (*inside, name)
    if len(kinds := {_TYPE_NAMES.get(type(choice)) for choice in node.get("enum", ())}) == 1:
        node.setdefault("type", kinds.pop())
    inline = partial(_portable, definitions=definitions, inside=inside)
    for key, value in node.items():
        if key == "properties":
            node[key] = {name: inline(item) for name, item in value.items()}
        elif key in ("anyOf", "prefixItems"):
            node[key] = list(map(inline, value))
        elif key in ("items", "additionalProperties", "propertyNames"):
            node[key] = inline(value)
    return node

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from mcp_resources.functions import Function
from mcp_resources.methods.context import Context
from mcp_resources.methods.prompts import find_prompt, takes_resource
from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import InvalidParams, shown
from mcp_resources.protocol.jsonrpc import JSON, Call
from mcp_resources.reading import finding, links
from mcp_resources.reading.finding import MAX_COMPLETIONS
from mcp_resources.reading.reader import Reader


def complete(context: Context, call: Call) -> JSON:
    reader = context.reader
    ref, argument = (jsonrpc.mapping(call.params, key) for key in ("ref", "argument"))
    name, text = jsonrpc.text(argument, "name"), jsonrpc.text(argument, "value", "")
    known = jsonrpc.mapping(jsonrpc.mapping(call.params, "context"), "arguments")
    for key, value in known.items():
        jsonrpc.checked_text(value, shown(key))

    more = False
    if ref.get("type") == "ref/prompt":
        prompt = find_prompt(reader, jsonrpc.text(ref, "name"))
        found = _of_function(reader, prompt, name, text, known)
    elif ref.get("type") == "ref/resource":
        found, more = _of_template(reader, jsonrpc.text(ref, "uri"), name, text, known)
    else:
        raise InvalidParams('ref.type must be "ref/prompt" or "ref/resource".')
    values = [str(value) for value in islice(found, MAX_COMPLETIONS + 1)]
    more = more or len(values) > MAX_COMPLETIONS
    total = {} if more else {"total": len(values)}
    return {"completion": {"values": values[:MAX_COMPLETIONS], **total, "hasMore": more}}


def _of_template(
    reader: Reader, template: str, name: str, text: str, known: Mapping[str, str]
) -> tuple[Iterable[Any], bool]:
    function = reader.catalog.resources.get(template)
    if function and reader.may_use(function):
        return _of_function(reader, function, name, text, known), False
    for family in reader.catalog.families.values():
        own = template == family.resource.uri
        is_row = own or template == f"{family.uri}/{family.key.template}"
        if not is_row and template != f"{family.uri}{{?search,cursor}}":
            continue
        access = reader.access(family)
        if access and (not own or links.shows_own_uri(access, access.fields)):
            return (
                finding.complete_variable(access, own, name, text, known) if is_row else ((), False)
            )
    raise InvalidParams(f"Unknown template {shown(template)}. resources/templates/list has them.")


def _of_function(
    reader: Reader, function: Function, name: str, text: str, known: Mapping[str, str]
) -> Iterable[Any]:
    if name in function.complete:
        return function.complete[name](reader.request, text, known)
    if name not in function.signature.types:
        names = ", ".join(function.signature.types) or "none"
        raise InvalidParams(f"Unknown argument {shown(name)}. The arguments are: {names}.")
    if function.kind == "prompt" and takes_resource(function, name):
        return finding.complete_uri(reader, text.strip())
    typed = text.strip().casefold()
    return [one for one in function.signature.choices(name) if typed in str(one).casefold()]
